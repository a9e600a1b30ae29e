// acos x: π / 2 − asin x up to |x| = ½, and from √((1 − |x|) / 2) above, as in asin.h.
#pragma once

#include "element/math/asin.h"

namespace strictops::math {

struct Acos : Function {
  static constexpr int kFastBits = 39;

  STRICTOPS_FORMULA static auto value(V x) {
    V a = abs(x);
    auto inner = a <= 0.5;
    auto arc = flip_sign(lesser_arc<P>(a, inner), x);
    V half_turns = select(inner, 0.5, select(sign_bit(x), V(1.0), 0.0));
    return add_ordered<P>(scale(pi<P>(), half_turns), select(inner, -arc, arc));
  }

  STRICTOPS_FORMULA static auto first(V x) { return -Asin::first<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return -Asin::second<P>(x); }
};

}  // namespace strictops::math
