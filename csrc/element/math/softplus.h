// log(1 + eˣ) = max(x, 0) + log1p(e^−|x|), where nothing cancels or overflows.
#pragma once

#include "element/math/core/logarithm.h"
#include "element/math/core/logistic.h"

namespace strictops::math {

struct Softplus : Function {
  static constexpr int kFastBits = 36;

  STRICTOPS_FORMULA static auto value(V x) {
    auto e = decay<P>(max(-abs(x), -kExpLimit<P>));
    return STRICTOPS_LATER { return add<P>(max(x, 0.0), log1p<P>(e.value)); };
  }

  STRICTOPS_FORMULA static auto first(V x) { return logistic<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return logistic_derivative<1, P>(x); }
};

}  // namespace strictops::math
