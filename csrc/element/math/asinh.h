// asinh x = log(|x| + √(x² + 1)), and x − x³ / 6 near zero, where that sum loses the bits of x.
// The error is that of core/logarithm.h.
#pragma once

#include "element/math/core/hyperbola.h"

namespace strictops::math {

struct Asinh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    V a = abs(x);
    auto y = Hyperbola<1>::angle<P>(a);
    return STRICTOPS_LATER {
      auto series = add_ordered<P>(a, a * a * (a * (-1.0 / 6)));
      auto small = a < (P == kFast ? 0x1p-10 : 0x1p-20);
      return flip_sign(select(small, series, now(y)), x);
    };
  }

  STRICTOPS_FORMULA static auto first(V x) { return Hyperbola<1>::first<P>(abs(x)); }
  STRICTOPS_FORMULA static auto second(V x) {
    return flip_sign(Hyperbola<1>::second<P>(abs(x)), x);
  }
  STRICTOPS_FORMULA static auto third(V x) { return Hyperbola<1>::third<P>(abs(x)); }
};

using AsinhDerivative = DerivativeOf<Asinh, 50>;

}  // namespace strictops::math
