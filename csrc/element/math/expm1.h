// eˣ − 1 = (2ᵏ − 1) + 2ᵏ (eʳ − 1), where the sum cancels at most one bit.
#pragma once

#include "element/math/exp.h"

namespace strictops::math {

struct Expm1 : Function {
  static constexpr int kFastBits = 36;

  STRICTOPS_FORMULA static auto value(V x) {
    if constexpr (P == kDouble) {
      // Half of it, since k reaches 1024. That would round a subnormal, which is its own result.
      auto parts = exp_parts<P>(clamp(x, -kNegligible, 710.0));
      V power = parts.power(-1);
      V half = collapse(add_ordered<P>(add<P>(power, -0.5), scale(parts.excess, power)));
      return select(abs(x) < 0x1p-60, x, half + half);
    } else {
      return copy_zero_sign(expm1<P>(clamp(x, -kNegligible, kExpLimit<P>)), x);
    }
  }

  STRICTOPS_FORMULA static auto first(V x) { return Exp::value<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return Exp::value<P>(x); }
};

}  // namespace strictops::math
