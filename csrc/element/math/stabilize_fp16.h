// x above zero, and otherwise the least normal float16. Exact.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

struct StabilizeFp16 : Piecewise {
  STRICTOPS_FORMULA static V value(V x) { return select(x > 0.0, x, 0x1p-14); }
  STRICTOPS_FORMULA static V first(V x) { return step<V>(x > 0.0); }
  static Window window() { return {0x1p-1074, kInfinity}; }
};

}  // namespace strictops::math
