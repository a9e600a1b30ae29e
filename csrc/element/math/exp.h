// eˣ. See core/exponential.h for the method.
#pragma once

#include "element/math/core/exponential.h"

namespace strictops::math {

struct Exp : Function {
  static constexpr int kFastBits = 38;

  STRICTOPS_FORMULA static auto value(V x) {
    x = clamp(x, -kExpLimit<P>, kExpLimit<P>);
    if constexpr (P == kDouble) {
      auto parts = exp_parts<P>(x);
      return parts.times_power(parts.mantissa());
    } else {
      return exp<P>(x);
    }
  }

  STRICTOPS_FORMULA static auto first(V x) { return value<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return value<P>(x); }
};

}  // namespace strictops::math
