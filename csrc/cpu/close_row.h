// Closeness of float32 values is defined in float64. Float32 lanes, twice as many and with no
// conversion, give the same answer unless a pair is within their rounding error of the bound.
#pragma once

#include <cfloat>

#include "cpu/convert_blocks.h"
#include "element/compare.h"

namespace strictops::cpu {

inline bool suits_floats(const Tolerance& tolerance) {
  const auto is_normal = [](double each) {
    return each == 0 || (each >= FLT_MIN && each <= FLT_MAX);
  };
  return is_normal(tolerance.rtol) && is_normal(tolerance.atol);
}

constexpr int kCloseBlock = 128;

template <class X, class Y>
STRICTOPS_INLINE bool is_clearly_close(const X* x, const Y* y, float rtol, float atol) {
#ifdef __AVX2__
  using namespace simd;
  Ints close = ~Ints{};
#pragma GCC unroll 4
  for (int i = 0; i < kCloseBlock; i += kLanes) {
    const Floats a = load_floats(x + i), b = load_floats(y + i);
    const Floats allowed =
        STRICTOPS_WHOLE(fmadd_ps)(Floats{} + rtol, magnitudes(b), Floats{} + atol);
    close &= magnitudes(a - b) < STRICTOPS_WHOLE(max_ps)(allowed, Floats{} + FLT_TRUE_MIN);
  }
  return !any_sign(~close);
#else
  int32_t close = 0;
  for (int i = 0; i < kCloseBlock; ++i) {
    const float a = arithmetic(x[i]), b = arithmetic(y[i]);
    close += fabsf(a - b) < greater(rtol * fabsf(b) + atol, FLT_TRUE_MIN);
  }
  return close == kCloseBlock;
#endif
}

// How many of the first pairs are close beyond doubt, in whole blocks. Usually all pairs are, and
// this takes a third of the operations of an answer for each. It widens 16-bit floats as it reads.
template <class X, class Y>
int64_t clearly_close_prefix(const Tolerance& tolerance, const void* const* in, int64_t n) {
  const X* x = static_cast<const X*>(in[0]);
  const Y* y = static_cast<const Y*>(in[1]);
  // The margin covers the roundings of normal numbers, and the strict test those of subnormals.
  const float rtol = float(tolerance.rtol * (1 - 0x1p-20));
  const float atol = float(tolerance.atol * (1 - 0x1p-20));
  int64_t known = 0;
  while (known + kCloseBlock <= n && is_clearly_close(x + known, y + known, rtol, atol))
    known += kCloseBlock;
  return known;
}

// Returns false if any answer is in doubt.
inline bool match_close_quickly(const Tolerance& tolerance, uint8_t* __restrict out, const float* x,
                                const float* y, int64_t n) {
  const float rtol = float(tolerance.rtol), atol = float(tolerance.atol);
  uint32_t doubts = 0;
  for (int64_t i = 0; i < n; ++i) {
    const float gap = fabsf(x[i] - y[i]), allowed = rtol * fabsf(y[i]) + atol;
    // Four roundings move the two by 2^-22 of `allowed` at most, or by one subnormal step. A NaN or
    // an infinity in either leaves a doubt.
    const bool is_clear = (fabsf(gap - allowed) > allowed * 0x1p-20f + FLT_MIN) & (gap <= FLT_MAX);
    doubts += !(is_clear | (gap == 0));
    out[i] = gap <= allowed;
  }
  return doubts == 0;
}

}  // namespace strictops::cpu
