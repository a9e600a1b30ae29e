// ½x(1 + tanh t) = x σ(2t), with t = √(2/π)(x + 0.044715 x³). Unlike 1 + tanh t, this form keeps
// the negative tail. See core/gated.h for the method.
#pragma once

#include "element/math/core/gated.h"
#include "element/math/fitted/gated.h"

namespace strictops::math {

struct GeluTanhGate {
  template <Precision P>
  static constexpr double kReach = P == kDouble ? 22.0 : 14.0;
  static constexpr double kSaturates = 9.0;
  using SlopeRoot = GeluTanhSlopeRoot;
  using CurvatureRoot = GeluTanhCurvatureRoot;

  STRICTOPS_FORMULA static auto z(V x) {
    return x * mul_add<P>(mul<P>(x, x), gelu_tanh_cubic<P>(), gelu_tanh_linear<P>());
  }
  STRICTOPS_FORMULA static auto z1(V x) {
    return mul_add<P>(mul<P>(x, x), gelu_tanh_cubic_times_3<P>(), gelu_tanh_linear<P>());
  }
  STRICTOPS_FORMULA static auto z2(V x) { return x * z3<P>(x); }
  STRICTOPS_FORMULA static auto z3(V) { return scale(gelu_tanh_cubic_times_3<P>(), 2.0); }
};

using GeluTanh = Gated<GeluTanhGate>;
using GeluTanhDerivative = GatedDerivative<GeluTanhGate>;

}  // namespace strictops::math
