// What a transform is: a struct with these members, each a template over <Precision P, class V>
// that takes a V and returns a V or a Pair<V>, at once or later (see later.h).
//
//   value     f,  at every level
//   first     f′, at kFast (27 bits do) and kDouble
//   second    f″, at kDouble
//
// A function whose derivative is a transform too needs one more level of each, and `third`.
//
// The result for a NaN is ignored, and any NaN may be returned. A Pair may have an infinity or a
// signed zero in `hi`, with a NaN or zero in `lo`. At kFast and kPrecise, a value beyond 2^±280 may
// be replaced by any other beyond it. A function with parameters has a constructor from two
// doubles.
#pragma once

#include "element/math/core/later.h"
#include "element/math/core/polynomial.h"

// Starts the definition of a formula, which may then use P and V.
#define STRICTOPS_FORMULA         \
  template <Precision P, class V> \
  STRICTOPS_INLINE

namespace strictops::math {

// In place of a number of bits: converting the kFast value is all the rounding that it needs.
constexpr int kNoTieTest = 0;

struct Function {
  // The relative error of `value<kFast>` is below 2^−kFastBits. Each bit halves the near-ties.
  static constexpr int kFastBits = 37;
};

template <class F, int FastBits = Function::kFastBits>
struct DerivativeOf {
  static constexpr int kFastBits = FastBits;
  STRICTOPS_FORMULA static auto value(V x) { return F::template first<P>(x); }
  STRICTOPS_FORMULA static auto first(V x) { return F::template second<P>(x); }
  STRICTOPS_FORMULA static auto second(V x) { return F::template third<P>(x); }
};

}  // namespace strictops::math
