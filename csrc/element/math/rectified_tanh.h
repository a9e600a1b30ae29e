// max(0, tanh x), whose slope at 0 counts as 0.
#pragma once

#include "element/math/tanh.h"

namespace strictops::math {

struct RectifiedTanh : Function {
  STRICTOPS_FORMULA static auto value(V x) { return Tanh::value<P>(max(x, 0.0)); }
  STRICTOPS_FORMULA static auto first(V x) { return above_zero(x, Tanh::first<P>(x)); }
  STRICTOPS_FORMULA static auto second(V x) { return above_zero(x, Tanh::second<P>(x)); }
  STRICTOPS_FORMULA static auto third(V x) { return above_zero(x, Tanh::third<P>(x)); }

 private:
  template <class V, class Y>
  STRICTOPS_INLINE static auto above_zero(const V& x, const Y& y) {
    return STRICTOPS_LATER { return select(x > 0.0, now(y), 0.0); };
  }
};

using RectifiedTanhDerivative = DerivativeOf<RectifiedTanh, TanhDerivative::kFastBits>;

}  // namespace strictops::math
