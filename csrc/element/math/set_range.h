// x clamped to [low, high]. The comparisons are with the float64 bounds, and are exact.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

class SetRange : public Piecewise {
 public:
  STRICTOPS_INLINE SetRange(double low, double high) : low_(low), high_(high) {}

  // In this order of operands, a zero at a bound of zero keeps its own sign.
  STRICTOPS_FORMULA V value(V x) const { return min(high_, max(low_, x)); }
  STRICTOPS_FORMULA V first(V x) const { return step<V>(x >= low_ && x <= high_); }
  Window window() const { return {low_, high_}; }

 private:
  double low_, high_;
};

}  // namespace strictops::math
