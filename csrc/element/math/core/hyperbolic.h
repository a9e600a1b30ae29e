// sinh and cosh of a ≥ 0, each the other's derivative.
#pragma once

#include "element/math/core/exponential.h"

namespace strictops::math {

// 2 cosh a = E + 1 / E, and 2 sinh a = m + m / E with m = E − 1. Neither cancels.
template <bool Sinh, Precision P, class V>
STRICTOPS_INLINE auto hyperbolic(const V& a) {
  auto parts = exp_parts<P>(min(a, kExpLimit<P>));
  return STRICTOPS_LATER {
    Real<P, V> twice;
    if constexpr (Sinh) {
      auto m = expm1(parts);
      twice = add_ordered<P>(m, m / exp(parts));
    } else {
      auto e = exp(parts);
      twice = add_ordered<P>(e, 1.0 / e);
    }
    if constexpr (P == kDouble) {
      // E overflows a little before E / 2 does.
      V y = collapse(twice) * 0.5;
      auto huge = a > 700.0;
      if (any(huge)) y = select(huge, parts.times_power(parts.mantissa(), -1), y);
      return y;
    } else {
      return scale(twice, 0.5);
    }
  };
}

}  // namespace strictops::math
