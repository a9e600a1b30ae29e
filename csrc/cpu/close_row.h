// Closeness of float32 values is defined in float64. Float32 lanes, twice as many and with no
// conversion, give the same answer unless a pair is within their rounding error of the bound.
#pragma once

#include <cfloat>

#include "element/compare.h"

namespace strictops::cpu {

inline bool suits_floats(const Tolerance& tolerance) {
  const auto is_normal = [](double each) {
    return each == 0 || (each >= FLT_MIN && each <= FLT_MAX);
  };
  return is_normal(tolerance.rtol) && is_normal(tolerance.atol);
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
