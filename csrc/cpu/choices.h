// How an elementwise op goes through its layout. None of it bears on a result.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// Whether every operand is one dense, aligned row.
bool is_one_row(const Plan& plan);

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
inline bool suits_rows(const RowKernel::Rows& rows, const Patch& input, const Patch& out) {
  if (input.height > 1 && input.down.stride == 0) return false;  // That row is packed only once.
  const auto is_plain = [](const Patch& p) { return p.has_dense_rows() && p.is_aligned(); };
  return rows.loop && is_plain(input) && is_plain(out) && out.width >= rows.least_width &&
         out.width * input.bytes < kLongRunBytes &&
         (rows.is_safe_in_place || input.data != out.data);
}

// Whether RowKernel::reads_steps beats gathers, which read one input at a time and none while the
// kernel runs. It gains about a third. A dense input of 4 bytes would lose as much.
inline bool has_steps_to_read(const Patch* in, int count) {
  int stepped = 0;
  for (const Patch* p = in; p < in + count; ++p) {
    const bool is_repeated = p->height > 1 && p->down.stride == 0;
    const bool is_transposed = p->height > 1 && !is_repeated &&
                               p->across.stride > greater<int64_t>(p->down.stride, kCacheLine);
    if (p->across.offsets || p->width < kByteBlock || is_transposed) return false;
    stepped += p->across.stride > p->bytes && !is_repeated;
  }
  return stepped >= (in->bytes == 8 ? 1 : count);
}

}  // namespace strictops::cpu
