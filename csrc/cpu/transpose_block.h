// Transposes a small block in registers. Written with the compiler's portable vectors, which
// become unpack instructions on x86 and zips on Arm.
#pragma once

#include <utility>

#include "element/intrinsics.h"
#include "element/portable.h"

namespace strictops::cpu {

// Shuffles are cheap only within 16 bytes, so a wider vector holds two squares side by side.
#ifdef __AVX2__
constexpr int kSquaresPerVector = 2;
#else
constexpr int kSquaresPerVector = 1;
#endif

template <class T, int Squares>
struct TransposeBlock {
  static constexpr int kHeight = 16 / sizeof(T), kWidth = Squares * kHeight;
  typedef T Row __attribute__((vector_size(kWidth * sizeof(T))));

  template <int Half, int... I>
  static STRICTOPS_INLINE Row interleave(Row a, Row b, std::integer_sequence<int, I...>) {
    constexpr int kFirst = Half * kHeight / 2;
#ifdef __clang__
    return __builtin_shufflevector(a, b,
                                   kFirst + I - I % kHeight + I % kHeight / 2 + I % 2 * kWidth...);
#else
    return __builtin_shuffle(
        a, b, Row{T(kFirst + I - I % kHeight + I % kHeight / 2 + I % 2 * kWidth)...});
#endif
  }

  // Reads kHeight elements at each column[i] + offset, and writes kHeight rows of kWidth.
  static STRICTOPS_INLINE void move(const char* const* column, int64_t offset, char* out,
                                    int64_t pitch) {
    constexpr std::make_integer_sequence<int, kWidth> kLanes;
    Row rows[kHeight];
    STRICTOPS_UNROLL
    for (int i = 0; i < kHeight; ++i) {
#ifdef __AVX2__
      if constexpr (Squares == 2) {
        rows[i] = Row(
            _mm256_loadu2_m128i(reinterpret_cast<const __m128i_u*>(column[i + kHeight] + offset),
                                reinterpret_cast<const __m128i_u*>(column[i] + offset)));
        continue;
      }
#endif
      std::memcpy(&rows[i], column[i] + offset, sizeof(Row));
    }
    // log2(kHeight) perfect shuffles of the rows make a transpose.
    constexpr int kShuffles = __builtin_ctz(kHeight);
    STRICTOPS_UNROLL
    for (int shuffle = 0; shuffle < kShuffles; ++shuffle) {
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
    for (int j = 0; j < kHeight; ++j) std::memcpy(out + j * pitch, &rows[j], sizeof(Row));
  }
};

}  // namespace strictops::cpu
