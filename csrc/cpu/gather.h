// Moves a patch to a dense buffer, whatever its strides.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/prefetch.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// Asks for the next tile's counterpart of these bytes. The hardware does not look past a page or
// the end of a row.
STRICTOPS_INLINE void prefetch_ahead(const Patch& patch, const char* from, int64_t bytes) {
  if (patch.ahead != 0) prefetch(from + patch.ahead, bytes);
}

// The rows of `to` are dense and evenly spaced. If they are shorter than kGatherSpill bytes, it may
// write up to that many past the last, and they must have no gaps between them.
constexpr int kGatherSpill = 16;
void gather(const Patch& from, const Patch& to);
// The same for one row with an even stride, without the spill.
void gather_row(const char* from, int64_t stride, int bytes, int64_t n, char* to);

// Room for one operand's tile.
class TileBuffer {
 public:
  // An empty dense patch of the same shape.
  Patch blank(const Patch& like) {
    return {data_, like.bytes, like.width, like.height, {like.bytes}, {like.width * like.bytes}};
  }

  // The patch itself if a row kernel can read it, else a dense copy. With `as_one_row`, the whole
  // patch must be dense.
  Patch readable(const Patch& patch, bool as_one_row) {
    if (patch.is_aligned() && (as_one_row ? patch.is_dense() : patch.has_dense_rows()))
      return patch;
    // A broadcast operand brings the same patch again and again.
    if (patch.data != held_ || patch.width != held_width_ || patch.height != held_height_) {
      gather(patch, blank(patch));
      held_ = patch.data;
      held_width_ = patch.width;
      held_height_ = patch.height;
    }
    return blank(patch);
  }

 private:
  alignas(kCacheLine) char data_[kTransposedTileBytes + kGatherSpill];
  const char* held_ = nullptr;
  int64_t held_width_ = 0, held_height_ = 0;
};

// The inputs of tile after tile, as rows that a kernel can read.
class InputRows {
 public:
  InputRows(int first_operand, int end_operand)
      : first_(first_operand), count_(end_operand - first_operand) {}

  // Short rows are packed into one long row.
  void load(const Tile& tile) {
    const Patch& shape = tile.patch[0];
    as_one_row = shape.width < tile.short_row;
    length = as_one_row ? shape.width * shape.height : shape.width;
    rows = as_one_row ? 1 : shape.height;
    for (int i = 0; i < count_; ++i)
      patch[i] = buffer_[i].readable(tile.patch[first_ + i], as_one_row);
  }

  const void* const* at(int64_t row, int64_t column = 0) {
    for (int i = 0; i < count_; ++i) pointers_[i] = patch[i].row(row) + column * patch[i].bytes;
    return pointers_;
  }

  // For one input or two. Calls the kernel on every row, with so little between the calls that
  // short rows of bytes gain a half.
  void call_on_rows(const RowKernel& kernel, const Patch out) const {
    const Patch x = patch[0], y = patch[count_ - 1];
    const RowKernel::Function function = kernel.function;
    const void* const state = kernel.state;
    for (int64_t j = 0, height = rows, n = length; j < height; ++j) {
      const void* const in[] = {x.row(j), y.row(j)};
      function(out.row(j), in, n, state);
    }
  }

  bool as_one_row;
  int64_t rows, length;
  Patch patch[kMaxOperands - 1];

 private:
  int first_, count_;
  const void* pointers_[kMaxOperands - 1];
  TileBuffer buffer_[kMaxOperands - 1];
};

}  // namespace strictops::cpu
