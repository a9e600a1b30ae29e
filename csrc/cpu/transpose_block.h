// Transposes a small block in registers. Written with the compiler's portable vectors, which
// become unpack instructions on x86 and zips on Arm.
#pragma once

#include <utility>

#include "cpu/shuffle.h"
#include "cpu/tuning.h"
#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu {

// Shuffles are cheap only within this, so a wider vector holds several squares side by side.
constexpr int kSquareBytes = 16;

#ifdef __AVX2__
template <class T>
constexpr int kSquaresPerVector = kIsAvx512 && sizeof(T) >= kLeastWholeRegisterElement ? 4 : 2;
#else
template <class T>
constexpr int kSquaresPerVector = 1;
#endif

template <class T, int Squares>
struct TransposeBlock {
  static constexpr int kHeight = kSquareBytes / sizeof(T), kWidth = Squares * kHeight;
  typedef T Row __attribute__((vector_size(kWidth * sizeof(T))));

  template <int Half, int... I>
  static STRICTOPS_INLINE Row interleave(Row a, Row b, std::integer_sequence<int, I...>) {
    constexpr int kFirst = Half * kHeight / 2;
    return shuffle<kFirst + I - I % kHeight + I % kHeight / 2 + I % 2 * kWidth...>(a, b);
  }

  // A piece of every kHeight-th column.
  static STRICTOPS_INLINE Row load_row(const char* const* column, int64_t offset) {
    if constexpr (Squares == 1) return load<Row>(column[0] + offset);
#ifdef __AVX2__
    const auto part = [&](int square) { return load<__m128i>(column[square * kHeight] + offset); };
    if constexpr (Squares == 2) return Row(_mm256_set_m128i(part(1), part(0)));
    if constexpr (Squares == 4) {
      __m512i row = _mm512_castsi256_si512(_mm256_set_m128i(part(1), part(0)));
      row = _mm512_mask_broadcast_i32x4(row, 0x0f00, part(2));
      return Row(_mm512_mask_broadcast_i32x4(row, 0xf000, part(3)));
    }
#endif
  }

  // Reads kHeight elements at each column[i] + offset. That makes kHeight rows of kWidth, of which
  // it writes those with a bit in `wanted`, one after another.
  static STRICTOPS_INLINE void move(const char* const* column, int64_t offset, char* out,
                                    int64_t pitch, uint32_t wanted) {
    constexpr std::make_integer_sequence<int, kWidth> kLanes;
    Row rows[kHeight];
    STRICTOPS_UNROLL
    for (int i = 0; i < kHeight; ++i) rows[i] = load_row(column + i, offset);
    // log2(kHeight) perfect shuffles of the rows make a transpose.
    constexpr int kShuffles = __builtin_ctz(kHeight);
    STRICTOPS_UNROLL
    for (int round = 0; round < kShuffles; ++round) {
      Row mixed[kHeight];
      STRICTOPS_UNROLL
      for (int i = 0; i < kHeight / 2; ++i) {
        mixed[2 * i] = interleave<0>(rows[i], rows[i + kHeight / 2], kLanes);
        mixed[2 * i + 1] = interleave<1>(rows[i], rows[i + kHeight / 2], kLanes);
      }
      STRICTOPS_UNROLL
      for (int i = 0; i < kHeight; ++i) rows[i] = mixed[i];
    }
    STRICTOPS_UNROLL
    for (int j = 0; j < kHeight; ++j) {
      if (!(wanted >> j & 1)) continue;
      store(out, rows[j]);
      out += pitch;
    }
  }
};

}  // namespace strictops::cpu
