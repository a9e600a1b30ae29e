// How an elementwise op goes through its layout. None of it bears on a result.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// The operand whose order in memory the tiles follow.
int leader_of(const Plan& plan, bool is_past_cache);

// False where tiles go straight from the inputs to the output.
bool is_buffered(const Plan& plan, const RowKernel& kernel);

// Rows that are shorter than this are packed together for the kernel.
int64_t short_row_of(const Plan& plan, const RowKernel& kernel, const Tiling& tiling,
                     bool is_past_cache);

// False for an output in very short rows, or in short ones that begin or end within a line.
bool has_lines_to_stream(const Plan& plan, const RowKernel& kernel);

// Whether what follows a row of the first input is read within about a tile, as when heads merge.
bool resumes_rows_soon(const Plan& plan);

// The most distinct results of a filled tile, in bytes: those of the tallest column.
constexpr int kMostFillBytes = kTransposedTileBytes / kByteBlock;

// Whether the only input repeats an element along each row, or one row down the tile.
inline bool suits_fill(const Patch& input, const Patch& out) {
  if (!out.has_dense_rows()) return false;
  if (input.across.steps_by(0)) return out.width >= kByteBlock;
  const int64_t row = out.width * out.bytes;
  return out.height > 1 && input.down.steps_by(0) && row >= kCacheLine && row <= kMostFillBytes;
}

// Whether RowKernel::rows beats both packing and a call for each row.
inline bool has_vector_rows(const Patch& input, const Patch& out) {
  const int64_t row = out.width * out.bytes;
  return input.has_dense_rows() && out.has_dense_rows() && row >= kVectorBytes &&
         row < kLongRunBytes;
}

}  // namespace strictops::cpu
