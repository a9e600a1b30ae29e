// Cuts a plan into rectangles that fit in cache. One scheme serves contiguous, broadcast, strided
// and transposed operands: they differ only in how a rectangle is fetched.
#pragma once

#include "cpu/tuning.h"
#include "element/portable.h"
#include "layout/plan.h"

namespace strictops::cpu {

// Byte offsets along one side of a tile. A side may run through several short dimensions.
struct Axis {
  int64_t stride;
  const int64_t* offsets = nullptr;  // Null where the steps are even.
  int64_t run = 0;                   // With offsets, the steps are even within runs this long.

  int64_t operator[](int64_t i) const { return offsets ? offsets[i] : i * stride; }
  bool steps_by(int64_t bytes) const { return !offsets && stride == bytes; }
  int64_t even_for(int64_t length) const { return offsets ? run : length; }
};

// One operand's part of a tile: element (i, j) is at data + across[i] + down[j].
struct Patch {
  char* data;
  int bytes;
  int64_t width, height;
  Axis across, down;
  int64_t ahead = 0;  // From here to the next tile's patch, if that is worth prefetching.

  char* row(int64_t j) const { return data + down[j]; }
  bool has_dense_rows() const { return across.steps_by(bytes); }
  bool is_dense() const {
    return has_dense_rows() && (height == 1 || down.steps_by(width * bytes));
  }
  // How many dense rows at a time follow each other with no gap.
  int64_t joined_rows() const { return down.stride == width * bytes ? down.even_for(height) : 1; }
  bool is_aligned() const { return (uintptr_t(data) & (bytes - 1)) == 0; }
};

struct Tile {
  Patch patch[kMaxOperands];
};

class Tiling {
 public:
  // A tile takes its rows in the memory order of `leader`, or of an operand that is transposed.
  // It is larger if it need not pass through L1.
  explicit Tiling(const Plan& plan, int leader = 0, bool is_buffered = true);
  Tiling(const Tiling&) = delete;

  int64_t count() const { return count_; }
  int64_t tile_width() const { return across_.length; }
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
      advance(next, position);
      for (int i = 0; i < plan_.operand_count && outgrows_cache(); ++i)
        tile.patch[i].ahead = next.patch[i].data - tile.patch[i].data;
      visit(tile);
    }
  }

  // Whether work is past the cache, and the first `operands` have long rows that need no gathering.
  bool suits_streams(int operands) const;

  // A walk by hand. `position` has room for kMaxDims.
  Tile seek(int64_t index, int64_t* position) const;
  void advance(Tile& tile, int64_t* position) const;

 private:
  // The dimensions begin..end of the reordered plan. Only the last is cut between tiles.
  struct Side {
    int begin = 0, end = 0;
    int64_t length = 1;
  };

  bool outgrows_cache() const { return count_ >= kStreamingBytes / tile_bytes_; }
  bool is_whole(const Side& side) const {
    return side.end == side.begin || extent_[side.end - 1] == plan_.size[side.end - 1];
  }
  void extend_across(int64_t enough, int64_t limit, int stop);
  void extend_down(int64_t area, int leader, bool is_transposed);
  void take(Side& side, int dim, int64_t limit);
  Axis axis(const Side& side, int operand, int64_t* table) const;
  int64_t length_at(const Side& side, const int64_t* position) const;
  void set_shape(Tile& tile, const int64_t* position) const;

  Plan plan_;
  Side across_, down_;
  int64_t extent_[kMaxDims];
  int widest_ = 1;
  // Tiles go this far along the cut dimension of `across_` before they move along the others.
  int64_t band_;
  int64_t count_ = 1, tile_bytes_ = 0;
  Tile first_ = {};
  int64_t tables_[kMaxOperands][2][kMaxTableLength];
};

}  // namespace strictops::cpu
