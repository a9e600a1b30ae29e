// (x + 2.5) / 5 clamped to [0, 1].
//
// Below float64 it needs no tie test. The double nearest ⅕ is too large by 2⁻⁵⁴ of itself, so a
// quotient that is a tie comes out exactly, and any other is at least 2⁻⁵⁰ of itself from one.
#pragma once

#include "element/math/core/piecewise.h"

namespace strictops::math {

struct HardsigmoidSteep : Piecewise {
  STRICTOPS_FORMULA static V value(V x) {
    V sum = clamp(x, -2.5, 2.5) + 2.5;
    return P == kDouble ? sum / 5.0 : sum * 0.2;
  }

  STRICTOPS_FORMULA static V first(V x) { return step<V>(abs(x) <= 2.5, 0.2); }
};

using HardsigmoidSteepDerivative = DerivativeOf<HardsigmoidSteep, kNoTieTest>;

}  // namespace strictops::math
