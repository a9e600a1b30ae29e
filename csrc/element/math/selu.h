// λx above 0, and otherwise λα(eˣ − 1). The slope at 0 counts as λα.
#pragma once

#include "element/math/core/exponential.h"
#include "element/math/fitted/selu.h"

namespace strictops::math {

struct Selu : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    auto positive = x > 0.0;
    auto below = expm1<P>(clamp(x, -kNegligible, 0.0));
    auto factor = select(positive, selu_scale<P>(), selu_scale_alpha<P>());
    return copy_zero_sign(factor * select(positive, x, below), x);
  }

  STRICTOPS_FORMULA static auto first(V x) {
    return select(x > 0.0, selu_scale<P>(), left_slope<P>(x));
  }
  STRICTOPS_FORMULA static auto second(V x) { return select(x > 0.0, 0.0, left_slope<P>(x)); }
  STRICTOPS_FORMULA static auto third(V x) { return second<P>(x); }

 private:
  STRICTOPS_FORMULA static auto left_slope(V x) {
    auto parts = exp_parts<P>(clamp(x, -kExpLimit<P>, 0.0));
    return parts.times_power(parts.mantissa() * selu_scale_alpha<P>());
  }
};

using SeluDerivative = DerivativeOf<Selu, 38>;

}  // namespace strictops::math
