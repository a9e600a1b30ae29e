// What the functions made of straight pieces share.
#pragma once

#include "element/math/core/function.h"

namespace strictops::math {

// Their values are exact, or rounded once, and no piece is curved.
struct Piecewise {
  static constexpr int kFastBits = kNoTieTest;

  STRICTOPS_FORMULA static V second(V) { return 0.0; }
  STRICTOPS_FORMULA static V third(V) { return 0.0; }
};

// A clamp has a member window(): it is x itself from `low` to `high`, and flat on either side.
struct Window {
  double low, high;
};

// `height` where the mask is set, and +0 elsewhere.
template <class V, class Mask>
STRICTOPS_INLINE V step(const Mask& mask, double height = 1.0) {
  return select(mask, V(height), 0.0);
}

}  // namespace strictops::math
