// Evaluates the polynomials and constants that tools/fit writes into fitted/.
#pragma once

#include "element/math/core/pair.h"

namespace strictops::math {

// A coefficient is a double where rounding its step is harmless, and otherwise one of these.
using Wide = Pair<double>;
// One that outweighs the terms after it, as `mul_add_ordered` needs, and one that is a double too.
struct Leading {
  double hi, lo;
};
struct Exact {
  double hi;
};

template <Precision P>
STRICTOPS_INLINE Real<P, double> constant(double high, double low) {
  return to_real<P, double>(Wide{high, low});
}

// c + x · (the polynomial of the rest), with x a lane or a Pair.
template <class X, class C, class... Rest>
STRICTOPS_INLINE auto horner(const X& x, C c, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return c;
  } else if constexpr (std::is_same_v<C, double>) {
    return fma(hi(x), horner(x, rest...), c);
  } else if constexpr (std::is_same_v<C, Exact>) {
    return mul_add_ordered<kDouble>(x, horner(x, rest...), c.hi);
  } else if constexpr (std::is_same_v<C, Leading>) {
    return mul_add_ordered<kDouble>(x, horner(x, rest...), Wide{c.hi, c.lo});
  } else {
    return mul_add<kDouble>(x, horner(x, rest...), c);
  }
}

// A fitted rational function before its division, which several of them can share.
template <class V>
struct Quotient {
  V top, bottom;
};

// A formula loses its relative accuracy where it crosses zero. This replaces its value `y` with a
// fitted expansion around the root, within `radius`, which is at most the root's own.
template <class Root, Precision P, class V, class Y>
STRICTOPS_INLINE Real<P, V> mend_root(const V& x, const Y& y, double radius = Root::kRadius) {
  V offset = x - Root::kHigh;
  auto near = abs(offset) < radius;
  if (!any(near)) return to_real<P, V>(y);
  // `offset` is exact here. If it is not zero, it is larger than kMiddle.
  auto t = add_ordered<P>(offset, -constant<P>(Root::kMiddle, Root::kLow));
  return select(near, t * Root::template quotient<P>(t), y);
}

}  // namespace strictops::math
