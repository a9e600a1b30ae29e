// σ(x) = 1 / (1 + e⁻ˣ).
#pragma once

#include "element/math/core/logistic.h"

namespace strictops::math {

struct Sigmoid : Function {
  static constexpr int kFastBits = 38;

  STRICTOPS_FORMULA static auto value(V x) { return logistic<P>(x); }
  STRICTOPS_FORMULA static auto first(V x) { return logistic_derivative<1, P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return logistic_derivative<2, P>(x); }
  STRICTOPS_FORMULA static auto third(V x) { return logistic_derivative<3, P>(x); }
};

using SigmoidDerivative = DerivativeOf<Sigmoid, 38>;

}  // namespace strictops::math
