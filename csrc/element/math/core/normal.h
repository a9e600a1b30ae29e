// The tail of the normal distribution, for erfc and GELU: Φ(−a) = e^(−a²/2) M(a) for a ≥ 0.
//
// M falls smoothly from ½, like 1 / a. At kFast it is a rational function, and the error 2⁻³⁹·⁵.
// Above that it is s times a polynomial in s = 4 / (4 + a), which folds the half line into (0, 1].
// The errors are then 2⁻⁵⁵ and 2⁻⁷².
#pragma once

#include "element/math/core/exponential.h"
#include "element/math/fitted/normal.h"

namespace strictops::math {

// Beyond this, e^(−a²/2) times a modest factor rounds to zero in the level's dtypes.
template <Precision P>
constexpr double kNormalReach = P == kDouble ? 39.0 : 15.0;

// The same, for a float32 after it is multiplied by the largest gradient.
template <Precision P>
constexpr double kNormalSlopeReach = P == kDouble ? 39.0 : 20.0;

// e^(−a²/2). The square is exact: at kFast, a is a float32.
template <Precision P, class V>
STRICTOPS_INLINE Decay<P, V> bell(const V& a) {
  return decay<P>(mul<P>(a, -0.5 * a));
}

template <Precision P, class A>
STRICTOPS_INLINE auto fold(const A& a) {
  return div<P>(4.0, add<P>(a, 4.0));
}

// The argument of the polynomials, which are centred on s = ½.
template <class S>
STRICTOPS_INLINE S centred(const S& s) {
  return normalize(add_ordered<kDouble>(-0.5, s));
}

// M(a) above kFast, for a lane or a Pair in [0, kNormalReach].
template <Precision P, class A>
STRICTOPS_INLINE auto mills(const A& a) {
  auto s = fold<P>(a);
  return s * mills_folded<P>(centred(s));
}

// e^(−rate · a²) · q at kFast, down to e⁻⁷⁰⁰. With a division to share, the exponential is cheaper
// as a quotient too: 2ʳ = (1 + rg) / (1 − rg) for an even g. Its error is 2⁻⁴⁵, or 2⁻³² if Rough.
template <bool Rough = false, class V>
STRICTOPS_INLINE V bell_times(const V& a, double rate, const Quotient<V>& q) {
  const double to_base_two = -rate * log2_e<kFast>();
  V square = a * a;
  V shifted = fma(square, to_base_two, kRoundingShift);
  V r = fma(square, to_base_two, kRoundingShift - shifted);
  auto g = Rough ? exp2_odd_part_rough(r * r) : exp2_odd_part_fast(r * r);
  V top = from_bits(to_bits(fma(r, g.top, g.bottom)) + (to_bits(shifted) << 52));
  return top * q.top / (fma(-r, g.top, g.bottom) * q.bottom);
}

}  // namespace strictops::math
