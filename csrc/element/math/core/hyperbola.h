// What asinh (Sign = 1) and acosh (Sign = −1) share, for a ≥ 0 and a ≥ 1: log(a + √w) with
// w = a² + Sign, and its derivatives.
#pragma once

#include "element/math/core/logarithm.h"

namespace strictops::math {

template <int Sign>
struct Hyperbola {
  // Beyond this, w is a² to every bit that counts. No finite float32 gets there.
  static constexpr double kHuge = 0x1p200;

  // The logarithm's argument has an absolute error of 2⁻⁵² at kFast, and 2⁻¹⁰³ above.
  STRICTOPS_FORMULA static auto angle(V a) {
    auto sum = normalize(a + square_root<P>(radicand<P>(a)));
    V doublings = 0.0;
    if constexpr (P == kDouble) {
      auto huge = a > kHuge;
      sum = select(huge, a * 0x1p-4, sum);
      doublings = select(huge, 5.0, doublings);
    }
    return STRICTOPS_LATER { return select(a < kInfinity, log<P>(sum, doublings), a); };
  }

  // 1 / √w. Dividing first halves the effect of that rounding.
  STRICTOPS_FORMULA static auto first(V a) {
    if constexpr (P == kPrecise) {
      return 1.0 / square_root<P>(radicand<P>(a));
    } else {
      V y = sqrt(1.0 / fma(a, a, Sign));
      if (P == kDouble && any(a > kHuge)) y = select(a > kHuge, 1.0 / a, y);
      return y;
    }
  }

  // −a / w^(3/2)
  STRICTOPS_FORMULA static auto second(V a) {
    auto w = radicand<P>(a);
    V y = to_nearest(a / (w * square_root<P>(w)));
    if (any(a > kHuge)) y = select(a > kHuge, 1.0 / a / a, y);
    return -y;
  }

  // (2a² − Sign) / w^(5/2)
  STRICTOPS_FORMULA static auto third(V a) {
    a = min(a, 0x1p400);
    V w = fma(a, a, Sign);
    return fma(a + a, a, -Sign) / w / w / sqrt(w);
  }

 private:
  STRICTOPS_FORMULA static auto radicand(V a) { return normalize(mul_add<P>(a, a, double(Sign))); }
};

}  // namespace strictops::math
