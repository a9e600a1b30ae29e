#include "cpu/tiling.h"

#include <algorithm>

namespace strictops::cpu {

Tiling::Tiling(const Plan& plan, int leader) : plan_(plan) {
  int narrowest = 16;
  for (int i = 0; i < plan.operand_count; ++i) {
    widest_ = std::max(widest_, plan.operand[i].bytes);
    narrowest = std::min(narrowest, plan.operand[i].bytes);
  }
  std::fill_n(extent_, plan.ndim, 1);

  // Across follows operand 0, and down follows the leader.
  const int transposed = transposed_operand(plan);
  if (transposed >= 0) leader = transposed;
  const int crossing = transposed < 0 ? -1 : densest_dim(plan, transposed);
  int64_t area = kTileBytes / widest_, width = area;
  if (transposed >= 0) {
    if (plan.operand[leader].stride[0] < kCacheLine) {
      // A few interleaved channels: the tile is one run of the input.
      width = area / plan.size[crossing];
    } else {
      area = kTransposedTileBytes / widest_;
      width = std::min(kTransposedRowBytes / plan.operand[0].bytes, kTransposedRowLength);
    }
  }
  const auto is_whole = [&](const Side& side) {
    return side.end == side.begin || extent_[side.end - 1] == plan_.size[side.end - 1];
  };
  const int64_t enough = transposed >= 0 ? width / 2 : ceil_div(kShortRunBytes, narrowest);
  do {
    take(across_, across_.end, width);
  } while (across_.end < plan.ndim && across_.end != crossing && is_whole(across_) &&
           across_.length < std::min<int64_t>(enough, kMaxTableLength / 2));

  down_.begin = down_.end = across_.end;
  const int64_t height = area / across_.length;
  while (down_.end < plan.ndim && is_whole(down_) &&
         down_.length * 2 <= std::min<int64_t>(height, kMaxTableLength)) {
    const int64_t* stride = plan_.operand[leader].stride;
    const auto moves_less = [](int64_t a, int64_t b) { return uint64_t(a - 1) < uint64_t(b - 1); };
    const int dim =
        int(std::min_element(stride + down_.end, stride + plan.ndim, moves_less) - stride);
    // An uneven side would cost a transposed operand its vector loads.
    const bool even = down_.length == 1 || stride[dim] == stride[down_.begin] * down_.length;
    if (transposed >= 0 && !even && down_.length * plan.operand[leader].bytes >= 16) break;
    take(down_, dim, height);
  }

  for (int d = 0; d < plan.ndim; ++d) count_ *= ceil_div(plan_.size[d], extent_[d]);
  for (int i = 0; i < plan.operand_count; ++i) {
    Patch& patch = first_.patch[i];
    patch.data = plan.operand[i].data;
    patch.bytes = plan.operand[i].bytes;
    patch.across = axis(across_, i, tables_[i][0]);
    patch.down = axis(down_, i, tables_[i][1]);
    tile_bytes_ += across_.length * down_.length * patch.bytes;
  }
}

bool Tiling::suits_streams(int operands) const {
  const auto is_in_place = [](const Patch& p) { return p.has_dense_rows() && p.is_aligned(); };
  return outgrows_cache() && down_.length == 1 && across_.length >= kShortRow &&
         std::all_of(first_.patch, first_.patch + operands, is_in_place);
}

// Adds as much of a dimension to a side as keeps its length within `limit`.
void Tiling::take(Side& side, int dim, int64_t limit) {
  for (; dim > side.end; --dim) plan_.swap_dims(dim, dim - 1);
  if (side.end > side.begin) limit = std::min<int64_t>(limit, kMaxTableLength);
  int64_t extent = std::max<int64_t>(limit / side.length, 1);
  // Whole cache lines and whole vectors, whatever the element.
  if (extent > kCacheLine) extent -= extent % kCacheLine;
  extent_[dim] = plan_.size[dim] * side.length <= limit ? plan_.size[dim] : extent;
  side.length *= extent_[dim];
  ++side.end;
}

Axis Tiling::axis(const Side& side, int operand, int64_t* table) const {
  if (side.end == side.begin) return {0};
  const int64_t* stride = plan_.operand[operand].stride;
  bool even = true;
  for (int d = side.begin + 1; d < side.end; ++d)
    even &= stride[d] == stride[d - 1] * extent_[d - 1];
  if (even) return {stride[side.begin]};
  table[0] = 0;
  int64_t filled = 1;
  for (int d = side.begin; d < side.end; ++d) {
    for (int64_t i = filled; i < filled * extent_[d]; ++i) table[i] = table[i - filled] + stride[d];
    filled *= extent_[d];
  }
  return {0, table};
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

Tile Tiling::seek(int64_t index, int64_t* position) const {
  Tile tile = first_;
  for (int d = 0; d < plan_.ndim; ++d) {
    const int64_t tiles = ceil_div(plan_.size[d], extent_[d]);
    position[d] = index % tiles * extent_[d];
    index /= tiles;
    for (int i = 0; i < plan_.operand_count; ++i) {
      tile.patch[i].data += position[d] * plan_.operand[i].stride[d];
    }
  }
  set_shape(tile, position);
  return tile;
}

void Tiling::advance(Tile& tile, int64_t* position) const {
  for (int d = across_.end - 1; d < plan_.ndim; ++d) {
    const bool wraps = position[d] + extent_[d] >= plan_.size[d];
    const int64_t step = wraps ? -position[d] : extent_[d];
    position[d] += step;
    for (int i = 0; i < plan_.operand_count; ++i) {
      tile.patch[i].data += step * plan_.operand[i].stride[d];
    }
    if (!wraps) break;
  }
  set_shape(tile, position);
}

}  // namespace strictops::cpu
