// The sigmoid σ and its derivatives as building blocks, in terms of E = eᶻ and D = 1 + E.
#pragma once

#include "element/math/core/exponential.h"

namespace strictops::math {

// eᶻ, for a quotient that falls like 1 / eᶻ. Far out in the tail, powers of eᶻ would overflow, and
// the quotient would lose bits to underflow before its last factor. So k is capped where the 1 in
// 1 + eᶻ no longer counts, and `finish` makes up for that in the result.
template <Precision P, class V>
struct CappedExp {
  static constexpr int kCap = 160;

  ExpParts<P, V> parts;
  V shortfall;  // The k that is used less the true one, in the low bits as `ExpParts::shifted` is.

  STRICTOPS_INLINE Real<P, V> value() const { return exp(parts); }
  STRICTOPS_INLINE Real<P, V> minus_one() const { return expm1(parts); }

  STRICTOPS_INLINE Real<P, V> plus_one() const {
    if constexpr (P == kFast)
      return fma(parts.excess, parts.power(), parts.power() + 1.0);
    else
      return value() + 1.0;
  }

  // The same bits with fewer operations, for z ≥ 0.
  STRICTOPS_INLINE Real<P, V> large_plus_one() const {
    if constexpr (P == kFast)
      return plus_one();
    else
      return add_ordered<P>(value(), 1.0);
  }

  // The same bits as `finish` with fewer operations, for a y that is finite and not zero.
  template <class Y>
  STRICTOPS_INLINE auto finish_ordinary(const Y& y) const {
    if constexpr (P == kDouble)
      return finish(collapse(y));
    else
      return y;
  }

  template <class Y>
  STRICTOPS_INLINE auto finish(const Y& y) const {
    if constexpr (P == kDouble)
      return to_nearest(y) * from_bits(to_bits(shortfall) << 52);
    else
      return y;
  }
};

template <Precision P, class V>
STRICTOPS_INLINE CappedExp<P, V> cap(const ExpParts<P, V>& parts) {
  V capped = min(parts.shifted, kExpShift + CappedExp<P, V>::kCap);
  return {{capped, parts.excess}, (capped - parts.shifted) + kExpShift};
}

// For −670 < z ≤ kExpLimit<P>. Only kDouble needs the cap.
template <Precision P, class Z, class V = LaneOf<Z>>
STRICTOPS_INLINE CappedExp<P, V> capped_exp(const Z& z) {
  if constexpr (P == kDouble)
    return cap(exp_parts<P>(z));
  else
    return {exp_parts<P>(z), kExpShift};
}

template <Precision P, class V>
STRICTOPS_INLINE auto logistic(const V& z) {
  auto e = capped_exp<P>(clamp(-z, -kNegligible, kExpLimit<P>));
  return STRICTOPS_LATER { return e.finish_ordinary(1.0 / e.plus_one()); };
}

// factor · σ′(z), σ″(z) or σ‴(z), for a power of two. σ(1 − σ) would lose the tail.
template <int Order, Precision P, class V>
STRICTOPS_INLINE auto logistic_derivative(const V& z, double factor = 1.0) {
  auto e = capped_exp<P>(min(abs(z), kExpLimit<P>));
  return STRICTOPS_LATER {
    auto d = e.large_plus_one();
    auto top = scale(e.value(), factor);
    if constexpr (Order == 1) {
      return e.finish_ordinary(top / (d * d));
    } else if constexpr (Order == 2) {
      return flip_sign(e.finish(top * e.minus_one() / (d * d * d)), -z);
    } else {
      auto square = d * d;
      return e.finish(top * normalize(square - e.value() * 6.0) / (square * square));
    }
  };
}

}  // namespace strictops::math
