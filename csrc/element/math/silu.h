// x σ(x). See core/gated.h for the method.
#pragma once

#include "element/math/core/gated.h"
#include "element/math/fitted/gated.h"

namespace strictops::math {

struct SiluGate {
  template <Precision P>
  static constexpr double kReach = kExpLimit<P>;
  static constexpr double kSaturates = kNegligible;
  using SlopeRoot = SiluSlopeRoot;
  using CurvatureRoot = SiluCurvatureRoot;

  STRICTOPS_FORMULA static auto z(V x) { return x; }
  STRICTOPS_FORMULA static auto z1(V) { return 1.0; }
  STRICTOPS_FORMULA static auto z2(V) { return 0.0; }
  STRICTOPS_FORMULA static auto z3(V) { return 0.0; }
};

using Silu = Gated<SiluGate>;
using SiluDerivative = GatedDerivative<SiluGate>;

}  // namespace strictops::math
