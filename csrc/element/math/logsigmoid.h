// log σ(x) = −softplus(−x).
#pragma once

#include "element/math/sigmoid.h"
#include "element/math/softplus.h"

namespace strictops::math {

struct Logsigmoid : Function {
  static constexpr int kFastBits = Softplus::kFastBits;

  STRICTOPS_FORMULA static auto value(V x) {
    auto y = Softplus::value<P>(-x);
    return STRICTOPS_LATER { return -now(y); };
  }
  STRICTOPS_FORMULA static auto first(V x) { return logistic<P>(-x); }
  STRICTOPS_FORMULA static auto second(V x) { return logistic_derivative<1, P>(x, -1.0); }
  STRICTOPS_FORMULA static auto third(V x) { return logistic_derivative<2, P>(x, -1.0); }
};

using LogsigmoidDerivative = DerivativeOf<Logsigmoid, Sigmoid::kFastBits>;

}  // namespace strictops::math
