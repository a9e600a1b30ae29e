// 3x². It is exact in a double for a float32, and within 1.5 ULP for a float64.
#pragma once

#include "element/math/core/function.h"

namespace strictops::math {

struct CubeDerivative {
  static constexpr int kFastBits = kNoTieTest;

  STRICTOPS_FORMULA static V value(V x) { return 3.0 * x * x; }
  STRICTOPS_FORMULA static V first(V x) { return 6.0 * x; }
  STRICTOPS_FORMULA static V second(V) { return 6.0; }
};

}  // namespace strictops::math
