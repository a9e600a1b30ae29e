// Written by `python -m tools.fit algebraic`. Edit tools/fit/specs/algebraic.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto two_thirds() {
  return constant<P>(0x1.5555555555555p-1, 0x1.5555555555555p-55);
}

template <Precision P>
STRICTOPS_INLINE auto rational_tanh_limit() {
  return constant<P>(0x1.b74538ef34d6ap+0, 0x1.61e4f765fd8aep-56);
}

template <Precision P>
STRICTOPS_INLINE auto rational_tanh_peak_slope() {
  return constant<P>(0x1.24d8d09f788f1p+0, 0x1.9050d3e654ec8p-54);
}

template <Precision P>
STRICTOPS_INLINE auto rational_tanh_bend_at_zero() {
  return constant<P>(-0x1.86766b7f4b697p+1, -0x1.80d78a6637cbfp-54);
}

template <Precision P>
STRICTOPS_INLINE auto rational_tanh_quartic() {
  return constant<P>(0x1.6a9c779a6b50bp+0, 0x1.e4f765fd8adacp-57);
}

template <Precision P>
STRICTOPS_INLINE auto stabilize_reach() {
  return constant<P>(0x1.e5804b62af15cp+1, -0x1.61c1dae40e484p-53);
}

}  // namespace strictops::math
