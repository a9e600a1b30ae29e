// erf x. At kFast it is x times a rational function of x², with an error of 2⁻⁴⁰. Above that it is
// −expm1(log erfc |x|), where the logarithm is one polynomial: it needs ever fewer bits as x grows.
#pragma once

#include "element/math/core/normal.h"
#include "element/math/fitted/erf.h"

namespace strictops::math {

struct Erf : Function {
  static constexpr int kFastBits = 40;

  STRICTOPS_FORMULA static auto value(V x) {
    if constexpr (P == kFast) {
      x = clamp(x, -4.0, 4.0);  // From here on it rounds to ±1, with room to spare.
      auto ratio = erf_ratio(x * x);
      return x * ratio.top / ratio.bottom;
    } else {
      V a = min(abs(x), 6.0);
      auto exponent = a * erf_exponent<P>(a);
      return STRICTOPS_LATER {
        auto minus_erf = expm1<P>(exponent);
        if constexpr (P == kDouble)
          return copysign(collapse(minus_erf), x);
        else
          return flip_sign(minus_erf, -x);
      };
    }
  }

  STRICTOPS_FORMULA static auto first(V x) {
    V a = min(abs(x), kReach<P>);
    auto e = decay<P>(mul<P>(a, -a));
    return e.lower(e.lifted * erf_peak_slope<P>());
  }

  STRICTOPS_FORMULA static auto second(V x) {
    V a = min(abs(x), kReach<P>);
    auto e = decay<P>(mul<P>(a, -a));
    return flip_sign(e.lower(e.lifted * erf_peak_slope<P>() * (a + a)), -x);
  }

 private:
  template <Precision P>
  static constexpr double kReach = P == kDouble ? 27.5 : 14.0;
};

}  // namespace strictops::math
