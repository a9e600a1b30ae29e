// The nearest integer, with ties to even. Exact.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

struct Rint : Piecewise {
  STRICTOPS_FORMULA static V value(V x) { return rint(x); }
  STRICTOPS_FORMULA static V first(V) { return 0.0; }
};

}  // namespace strictops::math
