// a tanh(bx). The parameters are any finite doubles, so bx, ab and the tail of tanh′ may each leave
// the range of float64 where the result does not.
#pragma once

#include "element/math/tanh.h"

namespace strictops::math {

class ScaledTanh : public Function {
 public:
  // With b = 0 the function is zero at infinity too, where bx would be NaN.
  STRICTOPS_INLINE ScaledTanh(double a, double b)
      : a_(b == 0.0 ? a * 0.0 : a), b_(b == 0.0 ? copysign(1.0, b) : b) {}

  STRICTOPS_FORMULA auto value(V x) const {
    auto z = twice_argument<P>(x, kNegligible);
    auto m = expm1<P>(z);
    V y = to_nearest(m / (m + 2.0) * abs(a_));
    auto tiny = hi(z) < 0x1p-900;
    if (any(tiny)) {
      // abx, in an order in which the first product stays in range.
      V small = min(abs(x), abs(b_)), large = max(abs(x), abs(b_));
      y = select(tiny, abs(a_) > 0x1p500 ? abs(a_) * small * large : abs(a_) * large * small, y);
    }
    return flip_sign(y, flip_sign(x, V(a_ * b_)));
  }

  STRICTOPS_FORMULA auto first(V x) const { return derivative<1, P>(x); }
  STRICTOPS_FORMULA auto second(V x) const { return derivative<2, P>(x); }

 private:
  struct Split {
    double fraction, exponent;
  };

  // x = fraction · 2^exponent, with |fraction| in [2⁻⁵¹, 4) or zero.
  STRICTOPS_INLINE static Split split(double x) {
    int field = lesser(int(to_bits(abs(x)) >> 52), 2045);
    return {x * from_bits(uint64_t(2046 - field) << 52), double(field - 1023)};
  }

  // min(2|bx|, limit)
  STRICTOPS_FORMULA Real<P, V> twice_argument(V x, double limit) const {
    auto z = scale(mul<P>(abs(x), abs(b_)), 2.0);
    return select(hi(z) < limit, z, limit);
  }

  // 4ab E / D² and −8ab² sign(bx) E(E − 1) / D³, as in core/logistic.h, with the exponents kept
  // apart.
  template <int Order, Precision P, class V>
  STRICTOPS_INLINE V derivative(V x) const {
    Split a = split(a_), b = split(b_);
    auto e = cap(exp_parts<P>(twice_argument<P>(x, 3000.0)));
    auto d = e.plus_one();
    auto y = mul<P>(4.0 * a.fraction, b.fraction) * e.value() / (d * d);
    if constexpr (Order == 2) y = flip_sign(y * (e.minus_one() / d) * (-2.0 * abs(b.fraction)), x);
    V exponent = (e.shortfall - kExpShift) + (a.exponent + Order * b.exponent);
    exponent = clamp(exponent, P == kDouble ? -2000.0 : -600.0, P == kDouble ? 2000.0 : 600.0);
    return ExpParts<P, V>{exponent + kExpShift, {}}.times_power(y);
  }

  double a_, b_;
};

}  // namespace strictops::math
