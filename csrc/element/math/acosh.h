// acosh x = log(x + √(x² − 1)). The error is that of core/logarithm.h.
#pragma once

#include "element/math/core/hyperbola.h"

namespace strictops::math {

struct Acosh : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    auto y = Hyperbola<-1>::angle<P>(x);
    return STRICTOPS_LATER { return from_one(x, now(y)); };
  }
  STRICTOPS_FORMULA static auto first(V x) { return from_one(x, Hyperbola<-1>::first<P>(x)); }
  STRICTOPS_FORMULA static auto second(V x) { return from_one(x, Hyperbola<-1>::second<P>(x)); }
  STRICTOPS_FORMULA static auto third(V x) { return from_one(x, Hyperbola<-1>::third<P>(x)); }

 private:
  template <class V, class Y>
  STRICTOPS_INLINE static Y from_one(const V& x, const Y& y) {
    return select(x >= 1.0, y, kNaN);
  }
};

using AcoshDerivative = DerivativeOf<Acosh, 50>;

}  // namespace strictops::math
