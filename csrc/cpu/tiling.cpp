#include "cpu/tiling.h"

#include <algorithm>
#include <numeric>
#include <span>

namespace strictops::cpu {

namespace {

// An operand whose short rows share cache lines with rows that are far away in operand 0, or -1.
// That is a transpose too, of larger elements.
int regrouped_operand(const Plan& plan, bool is_past_cache) {
  const int64_t row_bytes = plan.size[0] * plan.operand[0].bytes;
  if (!is_past_cache && row_bytes >= kRegroupedCachedBytes) return -1;
  for (int i = 1; i < plan.operand_count && plan.ndim > 2; ++i) {
    const int64_t* stride = plan.operand[i].stride;
    const int next = next_in_memory(plan, i, 1);
    const bool whole_lines = stride[0] == plan.operand[i].bytes && row_bytes % kCacheLine == 0;
    // A repeated element is quick to fetch from anywhere.
    const bool is_short = row_bytes < (stride[0] == 0 ? kCacheLine : kRegroupedBytes);
    const int64_t between =
        std::accumulate(plan.size + 1, plan.size + next, row_bytes, std::multiplies());
    // A tile in the output's order reads lines of the input if it holds all of a short `next`.
    const bool fits_tile = between / row_bytes * plan.size[next] <= kMaxTableLength / 2;
    const int64_t run_bytes = fits_tile ? plan.size[next] * stride[next] : 0;
    const bool stays_cached =
        std::max({row_bytes, plan.size[0] * plan.operand[i].bytes, run_bytes}) >= kCacheLine &&
        between < kReusedWithinBytes;
    if (is_short && !whole_lines && !stays_cached && stride[1] != 0 && next > 1 &&
        stride[next] < kRegroupedBytes)
      return i;
  }
  return -1;
}

// The transposed operand that tiles are shaped for, or -1.
int most_scattered(const Plan& plan) {
  int chosen = transposed_operand(plan);
  for (int i = chosen + 1; chosen >= 0 && i < plan.operand_count; ++i) {
    const int64_t stride = plan.operand[chosen].stride[0];
    if (stride < kYieldingColumnBytes && plan.operand[i].stride[0] > stride &&
        densest_dim(plan, i) > 0)
      chosen = i;
  }
  return chosen;
}

// The densest run of a transposed operand: `depth` elements, `step` bytes apart. The output crosses
// into it at `dim`.
struct Column {
  int dim;
  int64_t depth, step;
};

Column column_of(const Plan& plan, int operand) {
  const int64_t* stride = plan.operand[operand].stride;
  const int densest = densest_dim(plan, operand);
  const int64_t depth = plan.size[densest], step = stride[densest];
  // A run of less than a line may go on along a dimension that the output reaches sooner.
  int64_t row = plan.size[0];
  for (int d = 1; d < densest && depth * step < kCacheLine; row *= plan.size[d++]) {
    if (stride[d] == depth * step && row >= kLeastCrossedRow &&
        plan.size[d] * stride[d] >= kCacheLine)
      return {d, depth * plan.size[d], step};
  }
  return {densest, depth, step};
}

// Unlike room_of(), this counts the gaps between rows. The hardware loses its way at each, so a
// column slice gains a third from prefetching while it still fits in the cache.
int64_t bytes_reached(const Plan& plan) {
  int64_t bytes = 0;
  for (int i = 0; i < plan.operand_count; ++i)
    bytes += lesser(plan.span(i), plan.numel() * kCacheLine);
  return bytes;
}

// Then one gathered tile serves many, and the others are read and written in order.
bool repeats_rows(const Plan& plan, int operand, int64_t area) {
  return plan.operand[operand].stride[1] == 0 && plan.size[1] >= kMostRepeats &&
         plan.size[0] * plan.size[1] >= kLeastRepeatedTiles * area;
}

}  // namespace

// Across follows operand 0, and down follows the leader.
Tiling::Tiling(const Plan& plan, bool is_past_cache, int leader, bool is_buffered)
    : plan_(plan), outgrows_cache_(is_past_cache) {
  for (int i = 0; i < plan.operand_count; ++i) widest_ = std::max(widest_, plan.operand[i].bytes);
  std::fill_n(extent_, plan.ndim, 1);

  const int64_t small_area = kTileBytes / widest_, large_area = kTransposedTileBytes / widest_;
  const int transposed = most_scattered(plan);
  if (transposed >= 0 && !repeats_rows(plan, transposed, small_area)) {
    shape_transposed(transposed);
  } else {
    const int regrouped = regrouped_operand(plan, is_past_cache);
    const int64_t area = is_buffered && regrouped < 0 ? small_area : large_area;
    if (regrouped >= 0) {
      leader = regrouped;
      if (plan.numel() >= kLongTableElements && plan.size[0] >= kLongTableRow)
        across_.longest_table = kLongTableLength;
      const int64_t width = kRegroupedRowBytes / plan.operand[0].bytes;
      extend_across(width / 2, std::max(width, plan.size[0]), next_in_memory(plan, leader, 1));
    } else {
      extend_across(0, area, -1);
    }
    extend_down(area, leader, /*is_transposed=*/false);
  }

  first_.short_row = greater<int64_t>(kShortRow, outgrows_cache_ ? short_streamed_row() : 0);
  static_assert(kMostJoinedTiles * kTileBytes <= kTransposedTileBytes);
  for (int d = 0; d < plan.ndim; ++d) count_ *= ceil_div(plan_.size[d], extent_[d]);
  for (int i = 0; i < plan.operand_count; ++i) {
    Patch& patch = first_.patch[i];
    patch.data = plan.operand[i].data;
    patch.end = patch.data + plan.span(i);
    patch.bytes = plan.operand[i].bytes;
    patch.across = axis(across_, i, across_tables_[i]);
    patch.down = axis(down_, i, down_tables_[i]);
    tile_bytes_ += across_.length * down_.length * patch.bytes;
  }
  const int64_t reached = bytes_reached(plan);
  const bool has_step = plan.ndim == 1 && plan.operand[0].stride[0] > plan.operand[0].bytes;
  const int64_t usual = has_step ? kPrefetchingSteppedBytes : kPrefetchingBytes;
  for (int i = 0; i < plan.operand_count; ++i) {
    Patch& patch = first_.patch[i];
    const bool is_transposed = transposed >= 0 && patch.across.stride > patch.bytes;
    const int64_t least = is_transposed && kIsAvx512 ? kPrefetchingTransposedBytes : usual;
    prefetches_[i] = (outgrows_cache_ || reached >= least) && plan.span(i) >= kLeastPrefetchedSpan;
    if (prefetches_[i]) patch.spans = find_spans(i);
  }
}

// Null if there are too many to list.
const Spans* Tiling::find_spans(int operand) {
  const int64_t* stride = plan_.operand[operand].stride;
  int dims[kMaxDims];
  std::iota(dims, dims + down_.end, 0);
  std::sort(dims, dims + down_.end, [&](int a, int b) { return stride[a] < stride[b]; });
  Spans& spans = spans_[operand];
  spans.count = 1, spans.bytes = plan_.operand[operand].bytes, spans.start[0] = 0;
  for (const int d : std::span(dims, down_.end)) {
    if (stride[d] < spans.bytes + kCacheLine) {
      spans.bytes += stride[d] * (extent_[d] - 1);
      continue;
    }
    if (spans.count * extent_[d] > kMaxTableLength) return nullptr;
    for (int64_t i = spans.count; i < spans.count * extent_[d]; ++i)
      spans.start[i] = spans.start[i - spans.count] + stride[d];
    spans.count *= extent_[d];
  }
  return &spans;
}

void Tiling::group_repeats(int threads) {
  const int64_t most = std::clamp<int64_t>(count_ / (threads * kGroupsPerThread), 1, kMostRepeats);
  for (int i = 1; i < plan_.operand_count; ++i) {
    const Patch& patch = first_.patch[i];
    const bool is_quick = patch.across.steps_by(0) || patch.has_dense_rows();
    if (is_quick && across_.length >= first_.short_row) continue;
    if (group_along(i, most)) return;
  }
}

bool Tiling::group_by_totals() {
  const int totals = plan_.operand_count - 1;
  const int64_t* stride = plan_.operand[totals].stride;
  for (int d = 0; d < down_.end; ++d) {
    if (stride[d] == 0 && extent_[d] > 1) return false;
  }
  return group_along(totals, kMostRepeats);
}

// Along the first dimension outside a tile that repeats the operand, if there is one.
bool Tiling::group_along(int operand, int64_t most) {
  for (int d = down_.end; d < plan_.ndim; ++d) {
    if (plan_.operand[operand].stride[d] != 0) continue;
    const int64_t groups = ceil_div(plan_.size[d], most);
    repeated_ = d;
    extent_[d] = ceil_div(plan_.size[d], groups);
    count_ = count_ / plan_.size[d] * ceil_div(plan_.size[d], extent_[d]);
    tile_bytes_ *= extent_[d];
    return true;
  }
  return false;
}

void Tiling::shape_transposed(int operand) {
  const int64_t small_area = kTileBytes / widest_, large_area = kTransposedTileBytes / widest_;
  const auto [crossing, depth, step] = column_of(plan_, operand);
  // With a few interleaved channels, the tile is one run of the input.
  const bool interleaved = plan_.operand[operand].stride[0] < kCloseColumnBytes;
  const int64_t block = plan_.size[0] * depth;
  const bool joins = interleaved && block <= kMostJoinedTiles * small_area;
  int64_t area = joins ? std::max(block, small_area) : small_area;
  const int64_t usual_width =
      std::min(kTransposedRowBytes / plan_.operand[0].bytes, kTransposedRowLength);
  const int64_t width =
      interleaved ? area / depth : std::max(usual_width, kLeastTransposedArea / depth);
  // A tile of whole rows is one piece of the output. It must still use the input's lines up.
  const int64_t row = std::accumulate(plan_.size, plan_.size + crossing, 1LL, std::multiplies());
  const int64_t longest = crossing == 1 && !outgrows_cache_ ? kLongestWholeRow : kMaxTableLength;
  const int64_t least_column =
      step > plan_.operand[operand].bytes ? kLeastSteppedColumnBytes : kCacheLine;
  if (row > width && row <= longest &&
      large_area / row * step >= std::min(depth * step, least_column)) {
    extend_across(row, row, crossing);
    area = std::clamp(row * depth, area, large_area);
  } else {
    extend_across(width / 2, width, crossing);
  }
  widen_across_run(operand);
  if (!interleaved) band_ = std::min(band_, kTilesPerBand * extent_[across_.end - 1]);
  const bool is_small = interleaved || across_.length <= kFewColumns;
  extend_down(is_small ? area : large_area, operand, /*is_transposed=*/true);
}

// Takes dimensions in order, short of `stop`, until the side is long enough.
void Tiling::extend_across(int64_t enough, int64_t limit, int stop) {
  do {
    take(across_, across_.end, limit);
  } while (across_.end < plan_.ndim && across_.end != stop && is_whole(across_) &&
           across_.length < std::min(enough, across_.longest_table / 2));
  band_ = plan_.size[across_.end - 1];
}

// Where an input's run goes on along the dimension that is cut, only a wider tile uses its lines.
void Tiling::widen_across_run(int operand) {
  const int cut = across_.end - 1;
  if (cut == 0 || is_whole(across_) ||
      plan_.operand[operand].stride[cut] * extent_[cut] >= kCacheLine)
    return;
  across_.length /= extent_[cut];
  --across_.end;
  take(across_, cut, kMaxTableLength);
}

void Tiling::extend_down(int64_t area, int leader, bool is_transposed) {
  down_.begin = down_.end = across_.end;
  const int64_t height = area / across_.length;
  const Operand& operand = plan_.operand[leader];
  while (down_.end < plan_.ndim && is_whole(down_) &&
         down_.length * 2 <= std::min<int64_t>(height, kMaxTableLength)) {
    const bool keeps_output_order =
        is_transposed && down_.length > 1 &&
        down_.length * operand.stride[down_.begin] >= kLongColumnBytes &&
        plan_.operand[0].stride[down_.begin] == across_.length * plan_.operand[0].bytes;
    const int dim = keeps_output_order ? down_.end : next_in_memory(plan_, leader, down_.end);
    const bool even =
        down_.length == 1 || operand.stride[dim] == operand.stride[down_.begin] * down_.length;
    // Past the end of its run, a transposed operand gains nothing but fewer tiles.
    if (is_transposed && !even && down_.length * operand.bytes >= 16 &&
        across_.length * down_.length >= kLeastTileArea)
      break;
    const int64_t enough = std::max<int64_t>(kUnevenRows, kUnevenArea / across_.length);
    take(down_, dim, is_transposed && !even ? std::min(height, enough) : height);
  }
}

bool Tiling::has_dense_tiles(int operand) const {
  const Patch& patch = first_.patch[operand];
  return patch.has_dense_rows() && patch.down.steps_by(across_.length * patch.bytes);
}

bool Tiling::suits_streams(int first, int end) const {
  const auto is_in_place = [](const Patch& p) { return p.has_dense_rows() && p.is_aligned(); };
  const auto is_readable = [&](const Patch& p) {
    const bool has_step =
        p.across.stride > p.bytes && p.across.stride <= kMostStreamedStep * p.bytes;
    // One that is broadcast is better gathered once, by group_repeats().
    return is_in_place(p) ||
           (has_step && !p.across.offsets && !is_broadcast(plan_, int(&p - first_.patch)));
  };
  const bool is_stepped = !std::all_of(first_.patch + first, first_.patch + end, is_in_place);
  const bool is_large =
      outgrows_cache_ || (is_stepped && bytes_reached(plan_) >= kSteppedStreamBytes);
  return is_large && down_.length == 1 && across_.length >= first_.short_row &&
         std::all_of(first_.patch, first_.patch + first, is_in_place) &&
         std::all_of(first_.patch + first, first_.patch + end, is_readable);
}

// Adds as much of a dimension to a side as keeps its length within `limit`.
void Tiling::take(Side& side, int dim, int64_t limit) {
  for (; dim > side.end; --dim) plan_.swap_dims(dim, dim - 1);
  if (side.end > side.begin) limit = std::min(limit, side.longest_table);
  int64_t extent = std::max<int64_t>(limit / side.length, 1);
  // Whole cache lines and whole vectors, whatever the element.
  if (extent > kCacheLine) extent -= extent % kCacheLine;
  const int64_t size = plan_.size[dim], even = ceil_div(size, ceil_div(size, extent));
  const bool has_few_pieces = size < kEvenCutPieces * extent;
  if (extent < kEvenCutLength || (has_few_pieces && &side == &down_))
    extent = even;
  else if (has_few_pieces && size % extent < extent / 2)
    extent = lesser(extent, ceil_div<int64_t>(even, kEvenCutMultiple) * kEvenCutMultiple);
  extent_[dim] = size * side.length <= limit ? size : extent;
  side.length *= extent_[dim];
  ++side.end;
}

Axis Tiling::axis(const Side& side, int operand, int64_t* table) const {
  if (side.end == side.begin) return {0};
  const int64_t* stride = plan_.operand[operand].stride;
  int64_t run = extent_[side.begin];
  int uneven = side.begin + 1;
  while (uneven < side.end && stride[uneven] == stride[side.begin] * run) run *= extent_[uneven++];
  if (uneven == side.end) return {stride[side.begin]};
  table[0] = 0;
  int64_t filled = 1;
  for (int d = side.begin; d < side.end; ++d) {
    for (int64_t i = filled; i < filled * extent_[d]; ++i) table[i] = table[i - filled] + stride[d];
    filled *= extent_[d];
  }
  return {stride[side.begin], table, run};
}

int64_t Tiling::length_at(const Side& side, const int64_t* position) const {
  if (side.end == side.begin) return 1;
  const int cut = side.end - 1;
  const int64_t left = plan_.size[cut] - position[cut];
  return left >= extent_[cut] ? side.length : side.length / extent_[cut] * left;
}

void Tiling::set_shape(Tile& tile, const int64_t* position) const {
  const int64_t width = length_at(across_, position), height = length_at(down_, position);
  for (int i = 0; i < plan_.operand_count; ++i) {
    tile.patch[i].width = width;
    tile.patch[i].height = height;
  }
}

// Tiles are numbered band by band, and within a band by their dimensions, the first fastest.
Tile Tiling::seek(int64_t index, int64_t* position) const {
  Tile tile = first_;
  const int cut = across_.end - 1;
  const int64_t per_band =
      count_ / ceil_div(plan_.size[cut], extent_[cut]) * ceil_div(band_, extent_[cut]);
  const int64_t band_start = index / per_band * band_;
  index %= per_band;
  for (int d = 0; d < plan_.ndim; ++d) {
    const int64_t start = d == cut ? band_start : 0;
    const int64_t size = d == cut ? lesser(band_, plan_.size[d] - start) : plan_.size[d];
    const int64_t tiles = ceil_div(size, extent_[d]);
    position[d] = start + index % tiles * extent_[d];
    index /= tiles;
    for (int i = 0; i < plan_.operand_count; ++i) {
      tile.patch[i].data += position[d] * plan_.operand[i].stride[d];
    }
  }
  set_shape(tile, position);
  return tile;
}

void Tiling::advance(Tile& tile, int64_t* position) const {
  const int cut = across_.end - 1;
  const auto move_to = [&](int d, int64_t place) {
    for (int i = 0; i < plan_.operand_count; ++i)
      tile.patch[i].data += (place - position[d]) * plan_.operand[i].stride[d];
    position[d] = place;
  };
  const int64_t band_start = band_ < plan_.size[cut] ? position[cut] / band_ * band_ : 0;
  const int64_t band_end = lesser(band_start + band_, plan_.size[cut]);
  bool wraps = position[cut] + extent_[cut] >= band_end;
  move_to(cut, wraps ? band_start : position[cut] + extent_[cut]);
  for (int d = cut + 1; d < plan_.ndim && wraps; ++d) {
    wraps = position[d] + extent_[d] >= plan_.size[d];
    move_to(d, wraps ? 0 : position[d] + extent_[d]);
  }
  if (wraps && band_end < plan_.size[cut]) move_to(cut, band_end);
  set_shape(tile, position);
}

}  // namespace strictops::cpu
