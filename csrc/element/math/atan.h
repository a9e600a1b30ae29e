// atan x. Turning the point (1, |x|) back by 0, π / 4 or π / 2 leaves a slope of at most tan(π /
// 8), for one division and an odd polynomial. Relative errors: 2⁻⁴⁰, 2⁻⁵⁶ and 2⁻⁷⁶.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/trigonometric.h"

namespace strictops::math {

struct Atan : Function {
  static constexpr int kFastBits = 39;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), 0x1p100);
    V across = select(a > 0.41421356, V(1.0), 0.0), along = select(a < 2.41421356, V(1.0), 0.0);
    auto t = sub<P>(along * a, across) / add<P>(across * a, along);
    auto turned = scale(scale(pi<P>(), 0.25), across + (1.0 - along));
    return flip_sign(add_ordered<P>(turned, t * atan_ratio<P>(t * t)), x);
  }

  STRICTOPS_FORMULA static auto first(V x) { return 1.0 / fma(x, x, 1.0); }

  STRICTOPS_FORMULA static auto second(V x) {
    x = clamp(x, -0x1p500, 0x1p500);
    V w = fma(x, x, 1.0);
    return -2.0 * x / w / w;
  }
};

}  // namespace strictops::math
