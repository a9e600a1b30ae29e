// The operations that a formula may use on a lane type `V`, for V = double. IEEE 754 fixes the
// result of each, so every device gets the same bits. lanes.h has the same set for SIMD vectors.
#pragma once

#include <math.h>

#include "element/portable.h"

// Lambdas in formulas must be inlined like the functions around them.
#define STRICTOPS_LAMBDA __attribute__((always_inline))

namespace strictops::math {

constexpr double kInfinity = __builtin_huge_val();
constexpr double kNaN = __builtin_nan("");
constexpr uint64_t kSignBit = uint64_t(1) << 63;

// Adding this rounds a number below 2⁵¹ to an integer, which is then in the low bits of the sum.
constexpr double kRoundingShift = 0x1.8p52;

STRICTOPS_INLINE uint64_t to_bits(double x) { return bit_cast<uint64_t>(x); }
STRICTOPS_INLINE double from_bits(uint64_t bits) { return bit_cast<double>(bits); }

STRICTOPS_INLINE double fma(double a, double b, double c) { return ::fma(a, b, c); }
STRICTOPS_INLINE double sqrt(double x) { return ::sqrt(x); }
STRICTOPS_INLINE double abs(double x) { return ::fabs(x); }
STRICTOPS_INLINE double rint(double x) { return ::rint(x); }

// These give `b` if either is NaN, and for two zeros.
STRICTOPS_INLINE double min(double a, double b) { return a < b ? a : b; }
STRICTOPS_INLINE double max(double a, double b) { return a > b ? a : b; }

STRICTOPS_INLINE double select(bool mask, double a, double b) { return mask ? a : b; }
STRICTOPS_INLINE bool sign_bit(double x) { return to_bits(x) >> 63; }

// For skipping work that no lane needs. A lane's result must never depend on its neighbours.
STRICTOPS_INLINE bool any(bool mask) { return mask; }
STRICTOPS_INLINE bool all(bool mask) { return mask; }

template <class V>
constexpr int kLaneCount = sizeof(V) / sizeof(double);

// The rest is written once for every lane type.

template <class V>
STRICTOPS_INLINE V clamp(V x, double low, double high) {
  return min(max(x, low), high);
}

// `x`, negated where the sign bit of `sign` is set.
template <class V>
STRICTOPS_INLINE V flip_sign(V x, V sign) {
  return from_bits(to_bits(x) ^ (to_bits(sign) & kSignBit));
}

template <class V>
STRICTOPS_INLINE V copysign(V magnitude, V sign) {
  return flip_sign(abs(magnitude), sign);
}

}  // namespace strictops::math
