// eˣ and eˣ − 1 as building blocks. An argument is a lane or a Pair, which the caller has clamped.
//
// x = k ln 2 + r with |r| ≤ ½ ln 2, and eʳ − 1 is a polynomial. There is no table, since a gather
// costs more than the terms it saves. Relative errors at the three levels: 2⁻³⁹, 2⁻⁵⁷ and 2⁻⁸⁰ for
// eˣ, and about a bit more for eˣ − 1.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/exponential.h"

namespace strictops::math {

// e^−limit times a modest factor rounds to zero in the level's dtypes: below float64, even after
// it is multiplied by the largest gradient.
template <Precision P>
constexpr double kExpLimit = P == kDouble ? 800.0 : 220.0;

// e^−kNegligible is below 2⁻⁹⁰: it no longer counts beside 1.
constexpr double kNegligible = 64.0;

constexpr double kExpShift = kRoundingShift + 1023;

// eˣ = 2ᵏ (1 + excess).
template <Precision P, class V>
struct ExpParts {
  V shifted;  // k + kExpShift, whose low bits are k + 1023.
  Real<P, V> excess;

  STRICTOPS_INLINE Real<P, V> mantissa() const { return add_ordered<P>(1.0, excess); }

  // 2^(k + offset), which must be a normal number.
  STRICTOPS_INLINE V power(int offset = 0) const {
    return from_bits((to_bits(shifted) + uint64_t(offset)) << 52);
  }

  // y · 2^(k + offset), as a final result: at kDouble it may overflow or underflow.
  template <class Y>
  STRICTOPS_INLINE auto times_power(const Y& y, int offset = 0) const {
    if constexpr (P == kDouble) {
      auto both = to_bits(shifted) + uint64_t(1023 + offset);
      auto half = both >> 1;
      return collapse(y) * from_bits(half << 52) * from_bits((both - half) << 52);
    } else {
      return scale(y, power(offset));
    }
  }
};

// For |x| ≤ 1400 at kDouble, and 700 otherwise.
template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE ExpParts<P, V> exp_parts(const X& x) {
  V shifted = fma(hi(x), log2_e<kFast>(), kExpShift);
  V k = shifted - kExpShift;
  V r = fma(k, -ln2<kFast>(), hi(x));
  auto excess = r * expm1_over_x<P>(r);
  if constexpr (P != kFast) {
    // r is exact, and what it leaves out is so small that its first-order term is enough.
    V rest = plus_low_parts(k * -ln2<P>().lo, x, 0.0);
    excess.lo = excess.lo + fma(rest, excess.hi, rest);
  }
  return {shifted, excess};
}

template <Precision P, class V>
STRICTOPS_INLINE Real<P, V> exp(const ExpParts<P, V>& parts) {
  V power = parts.power();
  if constexpr (P == kFast)
    return fma(parts.excess, power, power);
  else
    return scale(parts.mantissa(), power);
}

// For |x| ≤ 708. A Pair keeps its full precision only for x > −670.
template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE Real<P, V> exp(const X& x) {
  return exp(exp_parts<P>(x));
}

template <Precision P, class V>
STRICTOPS_INLINE Real<P, V> expm1(const ExpParts<P, V>& parts) {
  V power = parts.power();
  if constexpr (P == kFast)
    return fma(parts.excess, power, power - 1.0);
  else
    return add_ordered<P>(add<P>(power, -1.0), scale(parts.excess, power));
}

// For |x| ≤ 708. It gives +0 for −0.
template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE Real<P, V> expm1(const X& x) {
  return expm1(exp_parts<P>(x));
}

// eˣ for −kExpLimit ≤ x ≤ 100, in formulas of the form eˣ · g(eˣ) whose tail must not underflow
// early: compute y = lifted · g(value), and return `lower(y)`.
template <Precision P, class V>
struct Decay {
  static constexpr int kLift = P == kDouble ? 256 : 0;
  static constexpr double kDrop = P == kDouble ? 0x1p-256 : 1.0;

  Real<P, V> lifted;  // eˣ / kDrop
  Real<P, V> value;   // eˣ, to be added to larger terms

  template <class Y>
  STRICTOPS_INLINE static auto lower(const Y& y) {
    if constexpr (P == kDouble)
      return collapse(y) * kDrop;
    else
      return y;
  }
};

template <Precision P, class X, class V = LaneOf<X>>
STRICTOPS_INLINE Decay<P, V> decay(const X& x) {
  if constexpr (P == kDouble) {
    auto parts = exp_parts<P>(x);
    auto lifted = scale(parts.mantissa(), parts.power(Decay<P, V>::kLift));
    return {lifted, scale(lifted, Decay<P, V>::kDrop)};
  } else {
    auto value = exp<P>(x);
    return {value, value};
  }
}

}  // namespace strictops::math
