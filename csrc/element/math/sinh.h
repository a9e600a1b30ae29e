// sinh x. See core/hyperbolic.h for the method.
#pragma once

#include "element/math/core/hyperbolic.h"

namespace strictops::math {

struct Sinh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    auto y = hyperbolic<true, P>(abs(x));
    return STRICTOPS_LATER { return flip_sign(now(y), x); };
  }
  STRICTOPS_FORMULA static auto first(V x) { return hyperbolic<false, P>(abs(x)); }
  STRICTOPS_FORMULA static auto second(V x) { return value<P>(x); }
  STRICTOPS_FORMULA static auto third(V x) { return first<P>(x); }
};

using SinhDerivative = DerivativeOf<Sinh, 38>;

}  // namespace strictops::math
