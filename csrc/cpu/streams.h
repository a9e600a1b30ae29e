// Reads long rows from several places at once, a short piece of each in turn.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/gather.h"

namespace strictops::cpu {

inline int64_t piece_length(const Tiling& tiling, const RowKernel& kernel) {
  return (kernel.cost > 1 ? kLongPieceBytes : kStreamedPieceBytes) / tiling.widest();
}

// Covers the tiles begin..end of a tiling that suits_streams(), whose inputs are the operands from
// `first` on. Calls visit(stream, tile, inputs, column, length) for each piece, in a tile's order.
template <int Inputs, class Visit>
void walk_in_streams(const Tiling& tiling, int64_t begin, int64_t end, int first,
                     const RowKernel& kernel, Visit visit) {
  constexpr int kCount = greater(kStreams / Inputs, 1);
  const int64_t each = (end - begin) / kCount;
  int64_t positions[kCount][kMaxDims], strides[Inputs], gaps[Inputs], turns[Inputs];
  alignas(kCacheLine) char gathered[Inputs][kLongPieceBytes];
  Tile tiles[kCount];
  for (int s = 0; s < kCount; ++s) tiles[s] = tiling.seek(begin + s * each, positions[s]);
  const int64_t whole_piece = piece_length(tiling, kernel);
  int64_t length = whole_piece;
  for (int k = 0; k < Inputs; ++k) {
    const Patch& input = tiles[0].patch[first + k];
    strides[k] = input.across.stride;
    gaps[k] = tiling.gap_after_row(first + k);
    // From this column on, what lies ahead is in the next row.
    turns[k] = gaps[k] == 0 ? INT64_MAX : tiling.row_length() - kStreamAheadBytes / strides[k];
    if (!input.has_dense_rows() && whole_piece * strides[k] > kStreamedPieceBytes)
      length = whole_piece / kSteppedPieceDivisor;
  }
  const int64_t prefetched = kernel.prefetches ? 0 : length;

  // The last stream also takes the tiles that are left over.
  for (int64_t round = 0; round < end - begin - (kCount - 1) * each; ++round) {
    const int first_stream = round < each ? 0 : kCount - 1;
    for (int64_t i = 0; i < tiling.tile_width(); i += length) {
      for (int s = first_stream; s < kCount; ++s) {
        const int64_t n = lesser(length, tiles[s].patch[0].width - i);
        if (n <= 0) continue;
        const void* in[Inputs];
        for (int k = 0; k < Inputs; ++k) {
          const int bytes = tiles[s].patch[first + k].bytes;
          const char* from = tiles[s].patch[first + k].data + i * strides[k];
          const bool is_dense = strides[k] == bytes;
          const bool has_turned = positions[s][0] + i >= turns[k];
          const int64_t asked = (is_dense && !has_turned ? prefetched : length) * strides[k];
          const char* ahead = from + kStreamAheadBytes + (has_turned ? gaps[k] : 0);
#pragma GCC unroll 1
          for (int64_t at = 0; at < asked; at += kCacheLine) prefetch_line(ahead + at);
          in[k] = is_dense ? from : gathered[k];
          if (!is_dense) gather_row(from, strides[k], bytes, n, gathered[k]);
        }
        visit(s, tiles[s], in, i, n);
      }
    }
    for (int s = first_stream; s < kCount; ++s) tiling.advance(tiles[s], positions[s]);
  }
}

template <class Visit>
void walk_in_streams(const Tiling& tiling, int64_t begin, int64_t end, int first, int inputs,
                     const RowKernel& kernel, Visit visit) {
  if (inputs == 1) return walk_in_streams<1>(tiling, begin, end, first, kernel, visit);
  if (inputs == 2) return walk_in_streams<2>(tiling, begin, end, first, kernel, visit);
  walk_in_streams<3>(tiling, begin, end, first, kernel, visit);
}

}  // namespace strictops::cpu
