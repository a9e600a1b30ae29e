// The 16-bit clamps, which take fewer operations than a lookup.
#pragma once

#include "cpu/elementwise.h"
#include "element/math/core/piecewise.h"

namespace strictops::cpu {

// A clamp on the bits, in lanes of their own width. Keys rise with the value, and −0 is below +0.
struct KeyClamp {
  KeyClamp(DType dtype, math::Window window);

  int16_t first, last;  // The keys of the window.
  uint16_t ends[2];     // −∞ and +∞, for the caller to replace with their results.
  int16_t infinity;
  uint16_t nan;
};

// Their state is a KeyClamp.
void clamp_row(void* out, const void* const* in, int64_t n, const void* clamp);
void clamp_gradient_row(void* out, const void* const* in, int64_t n, const void* clamp);

}  // namespace strictops::cpu
