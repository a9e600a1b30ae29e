// Clamps in lanes of the dtype's own width, which take fewer operations than a lookup or float64.
#pragma once

#include "cpu/elementwise.h"
#include "element/math/core/piecewise.h"

namespace strictops::cpu {

// A 16-bit clamp, on the bits. Keys rise with the value, and −0 is below +0.
struct KeyClamp {
  KeyClamp(DType dtype, math::Window window);

  int16_t first, last;  // The keys of the window.
  uint16_t ends[2];     // −∞ and +∞, for the caller to replace with their results.
  int16_t infinity;
  uint16_t nan;
};

template <class T>
struct FloatClamp {
  explicit FloatClamp(math::Window window);

  T first, last;  // Of the window.
  T ends[2];      // As in KeyClamp.
};

// The value for order 0, and the gradient for order 1. The kernel points to `clamp`.
RowKernel clamp_kernel(const KeyClamp& clamp, int order);
template <class T>
RowKernel clamp_kernel(const FloatClamp<T>& clamp, int order);

// The value of rint, for float32 or float64. It is exact, and so needs no wider lanes.
RowKernel rint_kernel(DType dtype);

}  // namespace strictops::cpu
