// x σ(1.702 x). See core/gated.h for the method.
#pragma once

#include "element/math/core/gated.h"
#include "element/math/fitted/gated.h"

namespace strictops::math {

struct GeluSigmoidGate {
  template <Precision P>
  static constexpr double kReach = kExpLimit<P> / 1.702;
  static constexpr double kSaturates = kNegligible / 1.702;
  using SlopeRoot = GeluSigmoidSlopeRoot;
  using CurvatureRoot = GeluSigmoidCurvatureRoot;

  STRICTOPS_FORMULA static auto z(V x) { return x * gelu_sigmoid_linear<P>(); }
  STRICTOPS_FORMULA static auto z1(V) { return gelu_sigmoid_linear<P>(); }
  STRICTOPS_FORMULA static auto z2(V) { return 0.0; }
  STRICTOPS_FORMULA static auto z3(V) { return 0.0; }
};

using GeluSigmoid = Gated<GeluSigmoidGate>;
using GeluSigmoidDerivative = GatedDerivative<GeluSigmoidGate>;

}  // namespace strictops::math
