// Gathers a patch whose columns are close-packed, by transposing blocks in registers.
#pragma once

#include "cpu/span_prefetcher.h"
#include "cpu/transpose_block.h"

namespace strictops::cpu {

// How many elements of a column lie in the bytes that a block reads from it.
inline int64_t rows_per_block(const Patch& from) {
  return lesser(from.down.even_for(from.height),
                (kSquareBytes - from.bytes) / from.down.stride + 1);
}

// Their places among the rows that the block makes.
inline uint32_t wanted_rows(const Patch& from, int64_t rows) {
  uint32_t wanted = 0;
  for (int j = 0; j < rows; ++j) wanted |= 1 << (j * from.down.stride / from.bytes);
  return wanted;
}

// The last block of each side steps back and redoes some elements, so there is no edge case. In a
// patch narrower than a block, each row spills into the next, which is written after it. A block
// that is not `Full` drops the rows that it reads between and after the patch's.
template <class Block, bool Full, class T>
void gather_transposing(const Patch from, T* out, int64_t pitch) {
  const int64_t run = from.down.even_for(from.height);
  const int64_t stride = Full ? sizeof(T) : from.down.stride;
  const int64_t rows = Full ? Block::kHeight : rows_per_block(from);
  const uint32_t wanted = Full ? ~0u : wanted_rows(from, rows);
  // Many columns that are evenly far apart are asked for within the tile, and others a tile ahead.
  const bool is_wide = Full && from.width > 2 * kColumnsAhead && !from.across.offsets &&
                       from.across.stride >= kFarColumnBytes &&
                       !(from.spans && from.lines_for_later);
  int64_t ahead = from.spans ? 0 : from.ahead;
  if (is_wide) ahead = greater(Block::kWidth, kColumnsAhead) * from.across.stride;
  const int64_t strips = ceil_div<int64_t>(from.width, Block::kWidth) * ceil_div(from.height, run);
  SpanPrefetcher next_tile(from, is_wide ? 0 : strips);
  for (int64_t next_i = 0; next_i < from.width; next_i += Block::kWidth) {
    const int64_t i = greater<int64_t>(lesser(next_i, from.width - Block::kWidth), 0);
    const char* column[Block::kWidth];
    for (int k = 0; k < Block::kWidth; ++k)
      column[k] = from.data + from.across[lesser(i + k, from.width - 1)];
    for (int k = 0; k < Block::kWidth && ahead != 0; ++k)
      prefetch<Into::kL2>(column[k] + ahead, run * stride);
    for (int64_t first = 0; first < from.height; first += run) {
      const int64_t offset = from.down[first];
      next_tile.step();
      for (int64_t next_j = 0; next_j < run; next_j += rows) {
        const int64_t j = lesser(next_j, run - rows);
        Block::move(column, offset + j * stride,
                    reinterpret_cast<char*>(out + (first + j) * pitch + i), pitch * sizeof(T),
                    wanted);
      }
    }
  }
}

// The same for columns of one or two blocks, where the set-up of a strip is most of its cost.
template <class Block, bool Full, class T>
void gather_shallow(const Patch from, T* out, int64_t pitch) {
  const int64_t rows = Full ? Block::kHeight : rows_per_block(from);
  const int64_t last = from.width - Block::kWidth, second = from.height - rows;
  const uint32_t wanted = Full ? ~0u : wanted_rows(from, rows);
  constexpr int kStretch = greater(kPrefetchStep / Block::kHeight, Block::kWidth);
  SpanPrefetcher next_tile(from, ceil_div<int64_t>(from.width, kStretch));
  const auto strips = [&](auto offset_of) {
    for (int64_t next = 0; next < from.width; next += Block::kWidth) {
      if (next % kStretch == 0) next_tile.step();
      const int64_t i = lesser(next, last);
      const char* column[Block::kWidth];
      STRICTOPS_UNROLL
      for (int k = 0; k < Block::kWidth; ++k) column[k] = from.data + offset_of(i + k);
      char* to = reinterpret_cast<char*>(out + i);
      Block::move(column, 0, to, pitch * sizeof(T), wanted);
      if (second > 0)
        Block::move(column, second * from.down.stride, to + second * pitch * sizeof(T),
                    pitch * sizeof(T), wanted);
    }
  };
  if (from.across.offsets) return strips([&](int64_t i) { return from.across.offsets[i]; });
  strips([&](int64_t i) { return i * from.across.stride; });
}

// In the widest blocks that fit.
template <bool Full, class T, int Squares = kSquaresPerVector<T>>
void gather_in_blocks(const Patch& from, T* out, int64_t pitch) {
  using Block = TransposeBlock<T, Squares>;
  if constexpr (Squares > 1) {
    if (from.width < Block::kWidth) return gather_in_blocks<Full, T, Squares / 2>(from, out, pitch);
  }
  if constexpr (!Full) {
    if (!from.down.offsets && from.width >= Block::kWidth &&
        from.height <= 2 * rows_per_block(from))
      return gather_shallow<Block, Full>(from, out, pitch);
  }
  gather_transposing<Block, Full>(from, out, pitch);
}

// Whether blocks that are not Full keep enough. The last of a row moves some columns again.
template <class T>
bool suits_sparse_blocks(const Patch& from, int least_rows) {
  if (from.down.stride == 0 || from.width * from.bytes < kSquareBytes) return false;
  constexpr int64_t kWide = TransposeBlock<T, kSquaresPerVector<T>>::kWidth;
  const int64_t rows = rows_per_block(from), moved = ceil_div(from.width, kWide) * kWide;
  return rows >= least_rows && rows * from.width >= kLeastSparseYield * from.bytes * moved &&
         from.can_read_past(kSquareBytes);
}

}  // namespace strictops::cpu
