// The tail of the normal distribution, for erfc and GELU: Φ(−a) = e^(−a²/2) M(a) for a ≥ 0.
//
// M falls smoothly from ½, like 1 / a. At kFast it is a rational function, with an error of 2⁻³⁹.
// Above that it is s times a polynomial in s = 4 / (4 + a), which folds the half line into (0, 1].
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

// e^(−a²/2). The square is exact: below kDouble, a is a float32.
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

// M(a), for a lane or a Pair in [0, kNormalReach].
template <Precision P, class A, class V = LaneOf<A>>
STRICTOPS_INLINE Real<P, V> mills(const A& a) {
  if constexpr (P == kFast) {
    return mills_fast(a);
  } else {
    auto s = fold<P>(a);
    return s * mills_folded<P>(centred(s));
  }
}

}  // namespace strictops::math
