// x Φ(x) = max(x, 0) − a Φ(−a), with a = |x|. See core/normal.h for the tail.
//
// The slope at −a is e^(−a²/2) (root − a) H(a), and 1 minus that at +a. H is fitted like the
// tail, and with the zero as a factor nothing cancels near it.
#pragma once

#include "element/math/core/normal.h"

namespace strictops::math {

struct Gelu : Function {
  static constexpr int kFastBits = 39;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), kNormalReach<P>);
    V ramp = max(-0.0, x);
    if constexpr (P == kFast) {
      return fma(-a, bell_times(a, 0.5, mills_fast(a)), ramp);
    } else {
      auto e = bell<P>(a);
      auto y = ramp - e.lower(e.lifted * a * mills<P>(a));
      // x / 2 is a tie for half of the subnormals, and the next term breaks it.
      if constexpr (P == kPrecise)
        y = select(a < 0x1p-40, Pair<V>{0.5 * x, normal_peak<kFast>() * x * x}, y);
      return y;
    }
  }

  // `Rough` is enough for a float32 gradient, and reaches as far as one needs.
  template <Precision P, bool Rough, class V>
  STRICTOPS_INLINE static auto slope(V x) {
    V a = min(abs(x), Rough ? kNormalSlopeReach<P> : kNormalReach<P>);
    auto to_root = add_ordered<P>(sub<P>(gelu_root_high<kFast>(), a), gelu_root_rest<P>());
    auto left = [&]() STRICTOPS_LAMBDA {
      if constexpr (P == kFast) {
        return to_root *
               bell_times<Rough>(a, 0.5, Rough ? gelu_slope_rough(a) : gelu_slope_fast(a));
      } else {
        auto e = bell<P>(a);
        return e.lower(e.lifted * to_root * gelu_slope_folded<P>(centred(fold<P>(a))));
      }
    }();
    return select(sign_bit(x), left, 1.0 - left);
  }

  STRICTOPS_FORMULA static auto first(V x) { return slope<P, P == kFast>(x); }

  // φ(x) (2 − x²)
  STRICTOPS_FORMULA static auto second(V x) {
    V a = min(abs(x), kNormalSlopeReach<P>);
    auto e = bell<P>(a);
    return e.lower(e.lifted * normal_peak<P>() * normalize(2.0 - mul<P>(a, a)));
  }

  // φ(x) x (x² − 4)
  STRICTOPS_FORMULA static auto third(V x) {
    V a = min(abs(x), kNormalSlopeReach<P>);
    auto e = bell<P>(a);
    return flip_sign(e.lower(e.lifted * normal_peak<P>() * a * fma(a, a, -4.0)), x);
  }
};

struct GeluDerivative : DerivativeOf<Gelu, 39> {
  STRICTOPS_FORMULA static auto value(V x) { return Gelu::slope<P, false>(x); }
};

}  // namespace strictops::math
