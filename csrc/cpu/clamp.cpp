#include "cpu/clamp.h"

#include <cmath>

#include "element/convert.h"

namespace strictops::cpu {
namespace {

constexpr uint16_t kSign = 0x8000, kMagnitude = 0x7fff;

// It is its own inverse.
STRICTOPS_INLINE int16_t key_of(uint16_t bits) {
  return int16_t(bits ^ (int16_t(bits) >> 15 & kMagnitude));
}

STRICTOPS_INLINE int16_t magnitude_of(uint16_t bits) { return int16_t(bits & kMagnitude); }

// The key of the least T that is not below `bound`.
template <class T>
int16_t first_key_from(double bound) {
  if (bound == 0) return key_of(kSign);
  const T nearest = convert<T>(bound);
  return key_of(uint16_t(nearest)) + (arithmetic(nearest) < bound);
}

void clamp_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const auto [first, last, ends, infinity, nan] = *static_cast<const KeyClamp*>(state);
  const uint16_t below = ends[0], above = ends[1];
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  uint16_t* out = static_cast<uint16_t*>(output);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) {
    const uint16_t x = in[i];
    const int16_t key = key_of(x);
    uint16_t y = key < first ? below : x;
    y = key > last ? above : y;
    out[i] = magnitude_of(x) > infinity ? nan : y;
  }
}

void clamp_gradient_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const KeyClamp clamp = *static_cast<const KeyClamp*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  const uint16_t* gradient = static_cast<const uint16_t*>(inputs[1]);
  uint16_t* out = static_cast<uint16_t*>(output);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) {
    const int16_t key = key_of(in[i]);
    const int16_t outside = -int16_t((key < clamp.first) | (key > clamp.last));
    // Times a slope of 0, a gradient keeps its sign, and an infinite one becomes a NaN.
    const int16_t most =
        greater<int16_t>(magnitude_of(in[i]) - 1, int16_t(magnitude_of(gradient[i]) + ~outside));
    const uint16_t product = gradient[i] & ~(outside & kMagnitude);
    out[i] = most >= clamp.infinity ? clamp.nan : product;
  }
}

float first_float_from(double bound) {
  const float nearest = float(bound);
  return nearest < bound ? std::nextafter(nearest, INFINITY) : nearest;
}

constexpr float kFloatNaN = __builtin_bit_cast(float, Format<float>::kNaN);

void float_clamp_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const auto [first, last, ends] = *static_cast<const FloatClamp*>(state);
  const float below = ends[0], above = ends[1];
  const float* in = static_cast<const float*>(inputs[0]);
  float* out = static_cast<float*>(output);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) {
    const float x = in[i];
    float y = x < first ? below : kFloatNaN;
    y = x >= first ? x : y;
    out[i] = x > last ? above : y;
  }
}

void float_clamp_gradient_row(void* output, const void* const* inputs, int64_t n,
                              const void* state) {
  const FloatClamp clamp = *static_cast<const FloatClamp*>(state);
  const float* in = static_cast<const float*>(inputs[0]);
  const float* gradient = static_cast<const float*>(inputs[1]);
  float* out = static_cast<float*>(output);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) {
    const float x = in[i], y = gradient[i] * ((x >= clamp.first) & (x <= clamp.last) ? 1.f : 0.f);
    out[i] = std::isunordered(x, y) ? kFloatNaN : y;
  }
}

}  // namespace

KeyClamp::KeyClamp(DType dtype, math::Window window) {
  const auto set = [&]<class T>(Tag<T>) {
    first = first_key_from<T>(window.low);
    last = ~first_key_from<T>(-window.high);
    infinity = Format<T>::kTop;
    nan = Format<T>::kNaN;
    ends[0] = kSign | infinity, ends[1] = infinity;
  };
  dtype == DType::kFloat16 ? set(Tag<Float16>{}) : set(Tag<BFloat16>{});
}

FloatClamp::FloatClamp(DType, math::Window window)
    : first(first_float_from(window.low)),
      last(-first_float_from(-window.high)),
      ends{-INFINITY, INFINITY} {}

RowKernel clamp_kernel(const KeyClamp& clamp, int order) {
  return {order == 0 ? clamp_row : clamp_gradient_row, &clamp};
}

RowKernel clamp_kernel(const FloatClamp& clamp, int order) {
  return {order == 0 ? float_clamp_row : float_clamp_gradient_row, &clamp};
}

}  // namespace strictops::cpu
