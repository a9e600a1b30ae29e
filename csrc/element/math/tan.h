// tan x, from the rest r of x modulo π / 2 and a polynomial C for r cot r: r / C after an even
// multiple, and −C / r after an odd one. Relative errors: 2⁻⁴⁴, 2⁻⁵⁶ and 2⁻⁷⁶.
#pragma once

#include "element/math/core/angle.h"

namespace strictops::math {

struct Tan : Function {
  static constexpr int kFastBits = 43;

  STRICTOPS_FORMULA static auto value(V x) {
    auto angle = reduce<2, false, P>(abs(x));
    auto r = normalize(angle.rest);
    auto c = x_cot_x<P>(r * r);
    auto odd = sign_bit(angle.odd);
    return flip_sign(select(odd, c, r) / select(odd, r, c), flip_sign(x, angle.odd));
  }

  STRICTOPS_FORMULA static auto first(V x) {
    auto t = value<P>(x);
    return mul_add<P>(t, t, 1.0);
  }

  STRICTOPS_FORMULA static auto second(V x) {
    auto t = value<P>(x);
    return scale(t, 2.0) * mul_add<P>(t, t, 1.0);
  }

  STRICTOPS_FORMULA static auto third(V x) {
    V t = collapse(value<P>(x));
    return fma(t, t, 1.0) * fma(6.0 * t, t, 2.0);
  }
};

using TanDerivative = DerivativeOf<Tan, 42>;

}  // namespace strictops::math
