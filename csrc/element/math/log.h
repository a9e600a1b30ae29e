// log x. See core/logarithm.h for the method.
#pragma once

#include "element/math/core/logarithm.h"

namespace strictops::math {

struct Log : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    V normal = x, offset = -0.0;
    auto unusual = !(x >= 0x1p-1022 && x < kInfinity);
    if (P == kDouble && any(unusual)) {
      normal = select(unusual, x * 0x1p64, x);
      offset = select(unusual, -64.0, offset);
    }
    auto y = log<P>(normal, offset);
    if (any(unusual)) y = with_log_limits(y, x);
    return y;
  }

  STRICTOPS_FORMULA static auto first(V x) { return select(x < 0.0, kNaN, 1.0 / abs(x)); }

  STRICTOPS_FORMULA static auto second(V x) {
    V slope = first<P>(x);
    return -slope * slope;
  }
};

}  // namespace strictops::math
