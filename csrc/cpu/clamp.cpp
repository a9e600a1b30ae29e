#include "cpu/clamp.h"

#include <cmath>

#include "cpu/vector_rows.h"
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

template <class T>
T first_float_from(double bound) {
  const T nearest = T(bound);
  return nearest < bound ? std::nextafter(nearest, T(INFINITY)) : nearest;
}

template <class T>
constexpr T kNaN = __builtin_bit_cast(T, Format<T>::kNaN);

template <class T>
void float_clamp_gradient_row(void* output, const void* const* inputs, int64_t n,
                              const void* state) {
  const FloatClamp<T> clamp = *static_cast<const FloatClamp<T>*>(state);
  const T* in = static_cast<const T*>(inputs[0]);
  const T* gradient = static_cast<const T*>(inputs[1]);
  T* out = static_cast<T*>(output);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) {
    const T x = in[i], y = gradient[i] * ((x >= clamp.first) & (x <= clamp.last) ? T(1) : T(0));
    out[i] = std::isunordered(x, y) ? kNaN<T> : y;
  }
}

// Where the results outside the window are its own bounds, this takes a third fewer instructions.
template <class T, bool IsContinuous>
struct ClampOp {
  using Value = T;
  FloatClamp<T> clamp;

  explicit ClampOp(const void* state) : clamp(*static_cast<const FloatClamp<T>*>(state)) {}

  template <class V>
  STRICTOPS_INLINE V operator()(V x) const {
    const auto& [first, last, ends] = clamp;
    if constexpr (IsContinuous) {
      const V below = ends[0] - V{}, above = ends[1] - V{}, raised = x < below ? below : x;
      return x == x ? (raised > above ? above : raised) : kNaN<T>;
    }
    V y = x < first ? ends[0] : kNaN<T>;
    y = x >= first ? x : y;
    return x > last ? ends[1] : y;
  }
};

template <class T>
struct RintOp {
  using Value = T;

  explicit RintOp(const void*) {}

  template <class V>
  STRICTOPS_INLINE V operator()(V x) const {
    for (size_t k = 0; k < sizeof x / sizeof(T); ++k) x[k] = std::rint(x[k]);
    return x == x ? x : kNaN<T>;
  }
};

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

template <class T>
FloatClamp<T>::FloatClamp(math::Window window)
    : first(first_float_from<T>(window.low)),
      last(-first_float_from<T>(-window.high)),
      ends{-INFINITY, INFINITY} {}

RowKernel clamp_kernel(const KeyClamp& clamp, int order) {
  return {order == 0 ? clamp_row : clamp_gradient_row, &clamp};
}

template <class T>
RowKernel clamp_kernel(const FloatClamp<T>& clamp, int order) {
  if (order == 1) return {float_clamp_gradient_row<T>, &clamp};
  // By their bits, since this thread may take a subnormal for 0.
  const T window[] = {clamp.first, clamp.last};
  const bool is_continuous = std::memcmp(clamp.ends, window, sizeof window) == 0;
  return is_continuous ? vector_kernel<ClampOp<T, true>>(&clamp)
                       : vector_kernel<ClampOp<T, false>>(&clamp);
}

template struct FloatClamp<float>;
template struct FloatClamp<double>;
template RowKernel clamp_kernel(const FloatClamp<float>&, int);
template RowKernel clamp_kernel(const FloatClamp<double>&, int);

RowKernel rint_kernel(DType dtype) {
  return dtype == DType::kFloat32 ? vector_kernel<RintOp<float>>(nullptr)
                                  : vector_kernel<RintOp<double>>(nullptr);
}

}  // namespace strictops::cpu
