// Cuts a plan into rectangles that fit in cache. One scheme serves contiguous, broadcast, strided
// and transposed operands: they differ only in how a rectangle is fetched.
#pragma once

#include <algorithm>

#include "cpu/tuning.h"
#include "element/portable.h"
#include "layout/plan.h"

namespace strictops::cpu {

inline int64_t bytes_per_element(const Plan& plan) {
  int64_t bytes = 0;
  for (int i = 0; i < plan.operand_count; ++i) bytes += plan.operand[i].bytes;
  return bytes;
}

inline bool is_broadcast(const Plan& plan, int operand) {
  const int64_t* stride = plan.operand[operand].stride;
  return std::count(stride, stride + plan.ndim, 0) > 0;
}

// Of the dimensions from `first` on, the one along which an operand moves least, but moves.
inline int next_in_memory(const Plan& plan, int operand, int first) {
  const int64_t* stride = plan.operand[operand].stride;
  const auto moves_less = [](int64_t a, int64_t b) { return uint64_t(a - 1) < uint64_t(b - 1); };
  return int(std::min_element(stride + first, stride + plan.ndim, moves_less) - stride);
}

// The cache that an operand takes up. A step adds its gaps, and a broadcast adds nothing.
inline double room_of(const Plan& plan, int operand) {
  double elements = 1;
  int64_t step = kCacheLine;
  for (int d = 0; d < plan.ndim; ++d) {
    const int64_t stride = plan.operand[operand].stride[d];
    if (stride != 0) elements *= plan.size[d], step = lesser(step, stride);
  }
  return lesser<double>(plan.span(operand), elements * step);
}

// With `writes`, operand 0 is an output.
inline bool outgrows_cache(const Plan& plan, bool writes) {
  if (plan.numel() < kStreamingBytes / (kMaxOperands * kCacheLine)) return false;
  double bytes = 0;
  for (int i = 0; i < plan.operand_count; ++i)
    bytes += (writes && i == 0 ? kOutputWeight : 1) * room_of(plan, i);
  return bytes >= kStreamingBytes;
}

// Byte offsets along one side of a tile. A side may run through several short dimensions.
struct Axis {
  int64_t stride;
  const int64_t* offsets = nullptr;  // Null where the steps are even.
  int64_t run = 0;                   // With offsets, the steps are even within runs this long.

  int64_t operator[](int64_t i) const { return offsets ? offsets[i] : i * stride; }
  bool steps_by(int64_t bytes) const { return !offsets && stride == bytes; }
  int64_t even_for(int64_t length) const { return offsets ? run : length; }
};

// The stretches of memory that a whole tile of an operand lies in, as offsets from its corner.
struct Spans {
  int64_t count, bytes;
  int64_t start[kMaxTableLength];
};

// One operand's part of a tile: element (i, j) is at data + across[i] + down[j].
struct Patch {
  char* data;
  int bytes;
  int64_t width, height;
  Axis across, down;
  int64_t ahead = 0;  // From here to the next tile's patch, if that is worth prefetching.
  const Spans* spans = nullptr;
  int64_t lines_for_later = 0;  // Of those spans, to be prefetched after the gather.
  const char* end = nullptr;    // Of the whole operand.

  char* row(int64_t j) const { return data + down[j]; }
  // For prefetching: rows from `height` to twice that are those of the patch that is `ahead`.
  const char* row_or_next(int64_t j) const { return j < height ? row(j) : row(j - height) + ahead; }
  bool has_dense_rows() const { return across.steps_by(bytes); }
  bool is_dense() const {
    return has_dense_rows() && (height == 1 || down.steps_by(width * bytes));
  }
  // How many dense rows at a time follow each other with no gap.
  int64_t joined_rows() const { return down.stride == width * bytes ? down.even_for(height) : 1; }
  // Whether this many bytes from the start of each element are still within the operand.
  bool can_read_past(int count) const {
    return end - (row(height - 1) + across[width - 1]) >= count;
  }
  bool is_aligned() const { return (uintptr_t(data) & (bytes - 1)) == 0; }
};

struct Tile {
  Patch patch[kMaxOperands];
  int64_t short_row;  // Rows shorter than this are best packed into one.
};

class Tiling {
 public:
  // A tile takes its rows in the memory order of `leader`, or of an operand that is transposed.
  // It is larger if it need not pass through L1.
  Tiling(const Plan& plan, bool is_past_cache, int leader, bool is_buffered);
  explicit Tiling(const Plan& plan)
      : Tiling(plan, outgrows_cache(plan, /*writes=*/false), 0, true) {}
  Tiling(const Tiling&) = delete;

  void pack_rows_under(int64_t length) { first_.short_row = length; }

  // Makes walk() visit tiles that share a broadcast input one after another, if it must be
  // gathered.
  void group_repeats(int threads);
  // The same for tiles that share the totals of a reduction, its last operand, if each element of a
  // tile has a total of its own. Returns whether it did.
  bool group_by_totals();

  int64_t short_streamed_row() const { return kShortStreamedRowBytes / widest_; }
  bool has_dense_tiles(int operand) const;
  int64_t count() const { return count_; }
  int64_t tile_width() const { return across_.length; }
  int64_t row_length() const { return plan_.size[0]; }
  // From the end of one of an operand's rows to the start of the next.
  int64_t gap_after_row(int operand) const {
    const int64_t* stride = plan_.operand[operand].stride;
    return plan_.ndim > 1 ? stride[1] - plan_.size[0] * stride[0] : 0;
  }
  // The bytes of the widest operand's element.
  int widest() const { return widest_; }
  // How many tiles make it worth waking a thread, for work `cost` times slower than a copy.
  int64_t grain(int cost) const {
    return greater<int64_t>(kBytesPerTask / (tile_bytes_ * cost), 1);
  }

  // Calls visit(tile) for the tiles begin..end.
  template <class Visit>
  void walk(int64_t begin, int64_t end, Visit visit) const {
    int64_t position[kMaxDims];
    Tile next = seek(begin, position);
    for (int64_t index = begin; index < end; ++index) {
      Tile tile = next;
      const int64_t repeats =
          repeated_ < 0 ? 1
                        : lesser(extent_[repeated_], plan_.size[repeated_] - position[repeated_]);
      advance(next, position);
      for (int64_t left = repeats - 1; left >= 0; --left) {
        const auto step = [&](int i) { return left ? plan_.operand[i].stride[repeated_] : 0; };
        for (int i = 0; i < plan_.operand_count; ++i) {
          if (!prefetches_[i]) continue;
          tile.patch[i].ahead = step(i) ? step(i) : next.patch[i].data - tile.patch[i].data;
        }
        visit(tile);
        for (int i = 0; i < plan_.operand_count; ++i) tile.patch[i].data += step(i);
      }
    }
  }

  // Whether work is large and in long rows, dense in the operands before `first`, and
  // dense or with a small step in the inputs from there to `end`.
  bool suits_streams(int first, int end) const;

  // A walk by hand. `position` has room for kMaxDims.
  Tile seek(int64_t index, int64_t* position) const;
  void advance(Tile& tile, int64_t* position) const;

 private:
  // The dimensions begin..end of the reordered plan. Only the last is cut between tiles.
  struct Side {
    int begin = 0, end = 0;
    int64_t length = 1, longest_table = kMaxTableLength;
  };

  bool is_whole(const Side& side) const {
    return side.end == side.begin || extent_[side.end - 1] == plan_.size[side.end - 1];
  }
  bool group_along(int operand, int64_t most);
  void shape_transposed(int operand);
  void extend_across(int64_t enough, int64_t limit, int stop);
  void widen_across_run(int operand);
  void extend_down(int64_t area, int leader, bool is_transposed);
  void take(Side& side, int dim, int64_t limit);
  Axis axis(const Side& side, int operand, int64_t* table) const;
  const Spans* find_spans(int operand);
  int64_t length_at(const Side& side, const int64_t* position) const;
  void set_shape(Tile& tile, const int64_t* position) const;

  Plan plan_;
  const bool outgrows_cache_;
  bool prefetches_[kMaxOperands];
  Side across_, down_;
  int64_t extent_[kMaxDims];
  int widest_ = 1;
  int repeated_ = -1;  // The dimension of group_along(). A group counts as one tile.
  // Tiles go this far along the cut dimension of `across_` before they move along the others.
  int64_t band_;
  int64_t count_ = 1, tile_bytes_ = 0;
  Tile first_ = {};
  int64_t across_tables_[kMaxOperands][kLongTableLength];
  int64_t down_tables_[kMaxOperands][kMaxTableLength];
  Spans spans_[kMaxOperands];
};

}  // namespace strictops::cpu
