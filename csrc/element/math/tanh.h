// tanh x = m / (m + 2), with m = e^(2|x|) − 1. The derivatives are written in e = e^(−2|x|), since
// 1 − tanh² x would lose their tails.
#pragma once

#include "element/math/core/exponential.h"

namespace strictops::math {

struct Tanh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), 25.0);
    auto m = expm1<P>(a + a);
    return flip_sign(m / (m + 2.0), x);
  }

  // 4e / (1 + e)²
  STRICTOPS_FORMULA static auto first(V x) {
    auto e = decay<P>(max(-2.0 * abs(x), -kExpLimit<P>));
    auto sum = add_ordered<P>(1.0, e.value);
    return e.lower(scale(e.lifted, 4.0) / (sum * sum));
  }

  STRICTOPS_FORMULA static auto second(V x) {
    return -2.0 * collapse(value<P>(x)) * collapse(first<P>(x));
  }

  STRICTOPS_FORMULA static auto third(V x) {
    V slope = first<P>(x);
    return slope * fma(slope, -6.0, 4.0);
  }
};

using TanhDerivative = DerivativeOf<Tanh>;

}  // namespace strictops::math
