// max(0, tanh x), whose slope at 0 counts as 0.
#pragma once

#include "element/math/tanh.h"

namespace strictops::math {

struct RectifiedTanh : Function {
  STRICTOPS_FORMULA static auto value(V x) { return Tanh::value<P>(max(x, 0.0)); }
  STRICTOPS_FORMULA static auto first(V x) { return select(x > 0.0, Tanh::first<P>(x), 0.0); }
  STRICTOPS_FORMULA static auto second(V x) { return select(x > 0.0, Tanh::second<P>(x), 0.0); }
  STRICTOPS_FORMULA static auto third(V x) { return select(x > 0.0, Tanh::third<P>(x), 0.0); }
};

using RectifiedTanhDerivative = DerivativeOf<RectifiedTanh, TanhDerivative::kFastBits>;

}  // namespace strictops::math
