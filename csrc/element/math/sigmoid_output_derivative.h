// x(1 − x), the slope of the sigmoid from its value. Two roundings: 1.5 ULP of a double.
#pragma once

#include "element/math/core/function.h"

namespace strictops::math {

struct SigmoidOutputDerivative {
  static constexpr int kFastBits = 50;

  STRICTOPS_FORMULA static auto value(V x) {
    if constexpr (P == kPrecise)
      return x * sub<P>(1.0, x);
    else
      return x * (1.0 - x);
  }

  STRICTOPS_FORMULA static V first(V x) { return fma(x, -2.0, 1.0); }
  STRICTOPS_FORMULA static V second(V) { return -2.0; }
};

}  // namespace strictops::math
