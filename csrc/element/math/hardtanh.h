// x clamped to [−1, 1]. Exact.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

struct Hardtanh : Piecewise {
  STRICTOPS_FORMULA static V value(V x) { return clamp(x, -1.0, 1.0); }
  STRICTOPS_FORMULA static V first(V x) { return step<V>(abs(x) <= 1.0); }
  static Window window() { return {-1.0, 1.0}; }
};

using HardtanhDerivative = DerivativeOf<Hardtanh, kNoTieTest>;

}  // namespace strictops::math
