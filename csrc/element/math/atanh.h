// atanh x = ½ log1p(2|x| / (1 − |x|)). The error is that of core/logarithm.h.
#pragma once

#include "element/math/core/logarithm.h"

namespace strictops::math {

struct Atanh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    V a = abs(x);
    auto y = scale(log1p<P>((a + a) / add_ordered<P>(1.0, -a)), 0.5);
    if (any(a >= 1.0)) y = select(a < 1.0, y, select(a == 1.0, V(kInfinity), kNaN));
    return flip_sign(y, x);
  }

  STRICTOPS_FORMULA static auto first(V x) { return 1.0 / gap(x); }

  STRICTOPS_FORMULA static auto second(V x) {
    V w = gap(x);
    return (x + x) / (w * w);
  }

 private:
  // 1 − x², and NaN outside the domain.
  template <class V>
  STRICTOPS_INLINE static V gap(const V& x) {
    return select(abs(x) <= 1.0, fma(-x, x, 1.0), kNaN);
  }
};

}  // namespace strictops::math
