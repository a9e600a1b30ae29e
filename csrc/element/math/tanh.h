// tanh x = m / (m + 2), with m = e^(2|x|) − 1. Its derivatives are those of 2σ(2x).
#pragma once

#include "element/math/core/logistic.h"

namespace strictops::math {

struct Tanh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), kNegligible / 2);
    auto m = expm1<P>(a + a);
    return STRICTOPS_LATER { return flip_sign(m / (m + 2.0), x); };
  }

  STRICTOPS_FORMULA static auto first(V x) { return logistic_derivative<1, P>(x + x, 4.0); }
  STRICTOPS_FORMULA static auto second(V x) { return logistic_derivative<2, P>(x + x, 8.0); }
  STRICTOPS_FORMULA static auto third(V x) { return logistic_derivative<3, P>(x + x, 16.0); }
};

using TanhDerivative = DerivativeOf<Tanh, 38>;

}  // namespace strictops::math
