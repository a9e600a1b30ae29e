// log(1 + x), with the reduced argument formed from x itself and not from the rounded sum.
#pragma once

#include "element/math/log.h"

namespace strictops::math {

struct Log1p : Function {
  STRICTOPS_FORMULA static auto value(V x) {
    auto y = copy_zero_sign(log1p<P>(x), x);
    auto usual = x > -1.0 && x < 0x1p1000;
    if (!all(usual)) {
      if constexpr (P == kDouble) y = select(usual, y, log<P>(x));
      y = with_log_limits(y, x + 1.0);
    }
    return y;
  }

  STRICTOPS_FORMULA static auto first(V x) { return Log::first<P>(x + 1.0); }
  STRICTOPS_FORMULA static auto second(V x) { return Log::second<P>(x + 1.0); }
};

}  // namespace strictops::math
