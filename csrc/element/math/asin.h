// asin x: an odd polynomial up to ½, and π / 2 − 2 asin √((1 − |x|) / 2) above. That doubles the
// polynomial's relative error, to 2⁻³⁸·⁸, 2⁻⁵⁶ and 2⁻⁷⁵.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/trigonometric.h"

namespace strictops::math {

// asin a where `inner`, which is a ≤ ½, and acos a elsewhere. NaN above 1.
template <Precision P, class V, class Mask>
STRICTOPS_INLINE Real<P, V> lesser_arc(const V& a, const Mask& inner) {
  V square = min(a * a, fma(a, -0.5, 0.5));
  return select(inner, a, square_root<P>(fma(a, -2.0, 2.0))) * asin_ratio<P>(square);
}

struct Asin : Function {
  static constexpr int kFastBits = 38;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = abs(x);
    auto inner = a <= 0.5;
    auto arc = lesser_arc<P>(a, inner);
    return flip_sign(select(inner, arc, add_ordered<P>(scale(pi<P>(), 0.5), -arc)), x);
  }

  STRICTOPS_FORMULA static auto first(V x) { return 1.0 / sqrt(fma(-x, x, 1.0)); }

  STRICTOPS_FORMULA static auto second(V x) {
    V w = fma(-x, x, 1.0);
    return x / (w * sqrt(w));
  }
};

}  // namespace strictops::math
