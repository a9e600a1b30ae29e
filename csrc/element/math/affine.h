// ax + b in one fused step, so neither cancellation nor an overflow of ax costs anything.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

class Affine : public Piecewise {
 public:
  // With a = 0 the function is b at infinity too, where ax would be NaN.
  STRICTOPS_INLINE Affine(double a, double b) : a_(a), b_(b), reach_(a == 0.0 ? 1.0 : kInfinity) {}

  STRICTOPS_FORMULA V value(V x) const { return fma(clamp(x, -reach_, reach_), a_, b_); }
  STRICTOPS_FORMULA V first(V) const { return a_; }

 private:
  double a_, b_, reach_;
};

}  // namespace strictops::math
