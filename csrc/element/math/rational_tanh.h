// 1.7159 sign(x) (Q − 1) / Q, with Q = 1 + u + u² + cu⁴, u = ⅔|x| and c = 1.41645. Every term is
// positive, so the error is a few roundings: below 2⁻⁴⁸ at kFast.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/algebraic.h"

namespace strictops::math {

struct RationalTanh {
  static constexpr int kFastBits = 47;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = min(abs(x), 0x1p30);
    auto rise = q_minus_one<P>(mul<P>(a, two_thirds<P>()));
    auto y = rise * rational_tanh_limit<P>() / (rise + 1.0);
    // The linear term can be a tie, and then the cubic one decides, however small it is.
    if constexpr (P == kPrecise) y.lo = select(a < 0x1p-30, fma(y.hi, -0x1p-70, y.lo), y.lo);
    if constexpr (P == kDouble) y = select(a < kTiny, a * rational_tanh_peak_slope<kFast>(), y);
    return flip_sign(y, x);
  }

  // Q′ / Q², in u.
  STRICTOPS_FORMULA static auto first(V x) {
    Argument<P, V> at(x);
    auto q = q_minus_one<P>(at.u) + 1.0;
    return at.template restore<5>(q_slope<P>(at.u) * rational_tanh_peak_slope<P>() / (q * q));
  }

  // (Q″Q − 2Q′²) / Q³, multiplied out, since the leading terms cancel at zero.
  STRICTOPS_FORMULA static auto second(V x) {
    Argument<P, V> at(x);
    auto q = q_minus_one<P>(at.u) + 1.0;
    auto y = bend<P>(at.u) * (rational_tanh_peak_slope<P>() * two_thirds<P>()) / (q * q * q);
    V linear = abs(x) * rational_tanh_bend_at_zero<kFast>();
    return flip_sign(select(abs(x) < kTiny, linear, at.template restore<6>(y)), x);
  }

  STRICTOPS_FORMULA static auto third(V x) {
    Argument<P, V> at(x);
    const double c = rational_tanh_quartic<kFast>();
    V u = hi(at.u), q = q_minus_one<kFast>(u) + 1.0;
    V bend_slope = horner(u, -6.0, 24 * c - 12, -12 * c, -72 * c, 0.0, -120 * c * c);
    V top = bend_slope * q - 3.0 * bend<kFast>(u) * q_slope<kFast>(u);
    return at.template restore<7>(top * (rational_tanh_peak_slope<kFast>() * 4 / 9) /
                                  (q * q * q * q));
  }

 private:
  // Below this only the linear term is used: among the subnormals, the steps' errors would add up.
  static constexpr double kTiny = 0x1p-900;

  // Beyond 2⁴⁰ a derivative is a pure power of x. So a float64 is scaled back to there, before the
  // powers of Q can overflow.
  template <Precision P, class V>
  struct Argument {
    V shrink;
    Real<P, V> u;

    STRICTOPS_INLINE explicit Argument(const V& x) {
      constexpr uint64_t kExponent = uint64_t(2047) << 52, kMirror = uint64_t(2046 + 40) << 52;
      V a = min(abs(x), P == kDouble ? 0x1p300 : 0x1p60);
      shrink = P == kDouble ? from_bits(kMirror - (to_bits(max(a, 0x1p40)) & kExponent)) : 1.0;
      u = mul<P>(a * shrink, two_thirds<P>());
    }

    // For a y that falls like x^−Power.
    template <int Power, class Y>
    STRICTOPS_INLINE auto restore(const Y& y) const {
      if constexpr (P != kDouble || Power == 0)
        return y;
      else
        return restore<Power - 1>(to_nearest(y) * shrink);
    }
  };

  STRICTOPS_FORMULA static V q_minus_one(V u) {
    V square = u * u;
    return mul_add<P>(square, mul_add<P>(square, rational_tanh_quartic<P>(), 1.0), u);
  }

  STRICTOPS_FORMULA static V q_slope(V u) {
    return mul_add<P>(u, mul_add<P>(u * u, scale(rational_tanh_quartic<P>(), 4.0), 2.0), 1.0);
  }

  // Q″Q − 2Q′² = −u (6 + (6 − 12c) u + cu² (4 + 18u + 20cu³))
  STRICTOPS_FORMULA static V bend(V u) {
    auto c = rational_tanh_quartic<P>();
    V square = u * u;
    V inner = mul_add<P>(u, mul_add<P>(square, c * 20.0, 18.0), 4.0);
    return -u * mul_add<P>(u, mul_add<P>(u * c, inner, 6.0 - c * 12.0), 6.0);
  }
};

using RationalTanhDerivative = DerivativeOf<RationalTanh, 47>;

}  // namespace strictops::math
