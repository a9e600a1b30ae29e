// cos x = sin(x + π / 2). See core/angle.h for the method.
#pragma once

#include "element/math/core/angle.h"

namespace strictops::math {

struct Cos : Function {
  static constexpr int kFastBits = 42;

  STRICTOPS_FORMULA static auto value(V x) { return sine<true, P>(x); }
  STRICTOPS_FORMULA static auto first(V x) { return -sine<false, P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return -value<P>(x); }
};

}  // namespace strictops::math
