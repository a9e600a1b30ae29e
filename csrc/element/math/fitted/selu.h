// Written by `python -m tools.fit selu`. Edit tools/fit/specs/selu.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto selu_scale() {
  return constant<P>(0x1.0cfabd6a91132p+0, 0x1.6fc7d272f2695p-55);
}

template <Precision P>
STRICTOPS_INLINE auto selu_scale_alpha() {
  return constant<P>(0x1.c212cc640f031p+0, 0x1.05161b045a1fep-56);
}

}  // namespace strictops::math
