// erfc x = 2Φ(−√2 x) for x ≥ 0, and 2 minus its mirror image below. See core/normal.h.
#pragma once

#include "element/math/erf.h"

namespace strictops::math {

struct Erfc : Function {
  static constexpr int kFastBits = 39;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), 0.707 * kNormalReach<P>);
    auto deviations = mul<P>(a, sqrt2<P>());
    auto tail = [&]() STRICTOPS_LAMBDA {
      if constexpr (P == kFast) {
        return 2.0 * bell_times(a, 1.0, mills_fast(deviations));
      } else {
        auto e = decay<P>(mul<P>(a, -a));
        return e.lower(scale(e.lifted, 2.0) * mills<P>(deviations));
      }
    }();
    return select(sign_bit(x), 2.0 - tail, tail);
  }

  STRICTOPS_FORMULA static auto first(V x) { return -Erf::first<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return -Erf::second<P>(x); }
};

}  // namespace strictops::math
