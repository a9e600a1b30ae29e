// Lets a formula leave its second half for later. A long chain of dependent operations outgrows a
// CPU's window, so its loop runs that half beside the first half of the next block. That gains a
// tenth or more for some formulas, and loses for those that keep many values: time it.
#pragma once

#include "element/math/core/scalar.h"

// A formula returns this with a body, which may use the values so far.
#define STRICTOPS_LATER [=]() STRICTOPS_LAMBDA

namespace strictops::math {

template <class Y>
constexpr bool kIsLater = std::is_invocable_v<Y>;

// What a formula gives, whether it left anything for later or not.
template <class Y>
STRICTOPS_INLINE auto now(const Y& y) {
  if constexpr (kIsLater<Y>)
    return y();
  else
    return y;
}

}  // namespace strictops::math
