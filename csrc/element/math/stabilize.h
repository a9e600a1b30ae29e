// x clamped to ±3.79297773665 / |k|. No double is that bound: the value stops at one within 0.87
// ULP of it, and the slope at the last one below it.
#pragma once

#include "element/math/core/piecewise.h"
#include "element/math/fitted/algebraic.h"

namespace strictops::math {

class Stabilize : public Piecewise {
 public:
  STRICTOPS_INLINE Stabilize(double k, double) {
    Wide reach = stabilize_reach<kDouble>();
    bound_ = reach.hi / abs(k);
    // False for k = 0, where the remainder is NaN and even an infinity is inside.
    bool beyond = fma(-bound_, abs(k), reach.hi) + reach.lo < 0.0;
    last_inside_ = from_bits(to_bits(bound_) - beyond);
  }

  STRICTOPS_FORMULA V value(V x) const { return clamp(x, -bound_, bound_); }
  STRICTOPS_FORMULA V first(V x) const { return step<V>(abs(x) <= last_inside_); }
  Window window() const { return {-last_inside_, last_inside_}; }

 private:
  double bound_, last_inside_;
};

}  // namespace strictops::math
