// x / (1 + |x|), and its derivatives ±n! / (1 + |x|)ⁿ⁺¹. In float64 the divisor is rounded once and
// the quotient once: 1.5 ULP.
#pragma once

#include "element/math/core/function.h"

namespace strictops::math {

struct Softsign {
  static constexpr int kFastBits = 50;

  STRICTOPS_FORMULA static auto value(V x) {
    x = clamp(x, -0x1p100, 0x1p100);
    if constexpr (P == kPrecise)
      return x / add<P>(1.0, abs(x));
    else
      return x / (1.0 + abs(x));
  }

  STRICTOPS_FORMULA static auto first(V x) { return over_power<2, P>(1.0, x); }

  // It jumps from 2 to −2 at zero.
  STRICTOPS_FORMULA static auto second(V x) {
    return select(x == 0.0, 0.0, flip_sign(over_power<3, P>(-2.0, x), x));
  }

  STRICTOPS_FORMULA static auto third(V x) { return over_power<4, P>(6.0, x); }

 private:
  // top / (1 + |x|)^N. Scaling both keeps the power finite for as long as the quotient is not zero.
  template <int N, Precision P, class V>
  STRICTOPS_INLINE static auto over_power(double top, const V& x) {
    constexpr double kShrink = P == kDouble ? 0x1p-50 : 1.0;
    auto base = scale(add<P>(1.0, abs(x)), kShrink);
    auto power = base;
    top *= kShrink;
    STRICTOPS_UNROLL
    for (int n = 1; n < N; ++n) {
      power = power * base;
      top *= kShrink;
    }
    if constexpr (P == kDouble)
      return top / to_nearest(power);
    else
      return top / power;
  }
};

using SoftsignDerivative = DerivativeOf<Softsign, 50>;

}  // namespace strictops::math
