// log x and log(1 + x) as building blocks, for finite results. An argument is a lane or a Pair.
//
// The argument is 2ᵏ (1 + f) with 1 + f in [√½, √2), and log(1 + f) = 2 atanh s for
// s = f / (2 + f), which is an odd polynomial. Relative errors: 2⁻³⁷·⁸, 2⁻⁵⁷ and 2⁻⁸⁰.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/exponential.h"
#include "element/math/fitted/logarithm.h"

namespace strictops::math {

// k + 1023, for a positive normal x.
template <class V>
STRICTOPS_INLINE auto log_exponent(const V& x) {
  constexpr uint64_t kOne = 0x3ff0000000000000, kSqrtHalf = 0x3fe6a09e667f3bcd;
  return (to_bits(x) + (kOne - kSqrtHalf)) >> 52;
}

// k as a number.
template <class Bits>
STRICTOPS_INLINE auto unbiased(const Bits& exponent) {
  constexpr uint64_t kTwoTo52 = 0x4330000000000000;
  return from_bits(exponent | kTwoTo52) - (0x1p52 + 1023);
}

// k ln 2 + log(1 + f).
template <Precision P, class V, class F>
STRICTOPS_INLINE Real<P, V> log_reduced(const V& k, const F& f) {
  // 2s rather than s, so that a subnormal f loses no bit.
  auto twice_s = div<P>(f, add_ordered<P>(1.0, scale(f, 0.5)));
  if constexpr (P == kDouble) {
    V t = twice_s.hi, square = t * t;
    V tail = square * fma(t, log_tail<P>(square), 0.25 * twice_s.lo);
    return add_ordered<P>(mul<P>(k, ln2<P>()), add_ordered<P>(twice_s, tail));
  } else {
    auto square = twice_s * twice_s;
    return mul_add<P>(twice_s, log_ratio<P>(square), mul<P>(k, ln2<P>()));
  }
}

// log(x · 2^offset), for a positive normal x. A Pair must be below 2¹⁰²², and not near 1.
template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE Real<P, V> log(const X& x, const std::type_identity_t<V>& offset = -0.0) {
  auto exponent = log_exponent(hi(x));
  auto to_unit = (uint64_t(1023) - exponent) << 52;
  V k = unbiased(exponent) + offset;
  V f = from_bits(to_bits(hi(x)) + to_unit) - 1.0;
  if constexpr (kIsPair<X>)
    return log_reduced<P>(k, add_ordered<P>(f, x.lo * from_bits(to_bits(1.0) + to_unit)));
  else
    return log_reduced<P>(k, f);
}

// For −1 < x < 2¹⁰²². It gives +0 for −0.
template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE Real<P, V> log1p(const X& x) {
  auto exponent = log_exponent(hi(x) + 1.0);
  V unit = from_bits((uint64_t(2046) - exponent) << 52);
  V k = unbiased(exponent);
  if constexpr (P == kFast) return log_reduced<P>(k, fma(x, unit, unit - 1.0));
  // unit − 1 is inexact only for k > 53, where that costs less than 2⁻⁵⁹.
  else if constexpr (P == kDouble)
    return log_reduced<P>(k, add_ordered<P>(unit - 1.0, scale(x, unit)));
  else
    return log_reduced<P>(k, normalize(add<P>(unit, -1.0) + scale(x, unit)));
}

// y = log x, with the results where x is not positive and finite put in.
template <class Y, class V>
STRICTOPS_INLINE Y with_log_limits(const Y& y, const V& x) {
  V limit = select(x < 0.0, kNaN, select(x == 0.0, -kInfinity, x));
  return select(x > 0.0 && x < kInfinity, y, limit);
}

}  // namespace strictops::math
