// The float32 and float64 loops of one transform, over whole blocks of contiguous elements.
#pragma once

#include <memory>

#include "cpu/prefetch.h"
#include "cpu/simd.h"
#include "cpu/streamer.h"
#include "element/math/core/evaluate.h"
#include "element/math/core/lanes.h"

namespace strictops::cpu {

// The length of every call is a positive multiple of this.
constexpr int kTransformBlock = kFloatVectors * math::native::kWidth;

// `in` holds x, and then the gradient for a loop that takes one. `out` may be either. With
// `streams`, it is as RowKernel::streaming.
using BlockLoop = void (*)(void* out, const void* const* in, int64_t n, math::Parameters,
                           bool streams);

namespace blocks {

using math::native::Doubles;
using math::native::kWidth;
using Floats = float __attribute__((vector_size(8 * kWidth)));
using FloatBits = uint32_t __attribute__((vector_size(8 * kWidth)));

#ifdef __AVX2__
using simd::to_floats;
// GCC would split a generic widening conversion in two.
STRICTOPS_INLINE Doubles widen(const float* from) {
  return STRICTOPS_WHOLE(cvtps_pd)(load<simd::HalfFloats>(from));
}
STRICTOPS_INLINE bool any_sign(FloatBits v) { return simd::any_sign(simd::Ints(v)); }
#else
STRICTOPS_INLINE Floats to_floats(Doubles a, Doubles b) {
  return Floats{float(a[0]), float(a[1]), float(b[0]), float(b[1])};
}
STRICTOPS_INLINE Doubles widen(const float* from) { return Doubles{from[0], from[1]}; }
STRICTOPS_INLINE bool any_sign(FloatBits v) { return (v[0] | v[1] | v[2] | v[3]) >> 31; }
#endif

template <int K, class T>
STRICTOPS_INLINE math::Lanes<K> load_lanes(const T* from) {
  math::Lanes<K> lanes;
  STRICTOPS_UNROLL
  for (int k = 0; k < K; ++k) {
    if constexpr (sizeof(T) == 4)
      lanes.part[k] = widen(from + k * kWidth);
    else
      lanes.part[k] = load<Doubles>(from + k * kWidth);
  }
  return lanes;
}

// The vector form of math::finish.
template <class T, class Vector>
STRICTOPS_INLINE Vector finished(const T* input, Vector y) {
  constexpr T kNaN = __builtin_bit_cast(T, Format<T>::kNaN);
  Vector x = load<Vector>(input);
#if defined(__AVX512F__)
  if constexpr (sizeof(T) == 4)
    y = _mm512_mask_mov_ps(y, _mm512_cmp_ps_mask(x, y, _CMP_UNORD_Q), _mm512_set1_ps(kNaN));
  else
    y = _mm512_mask_mov_pd(y, _mm512_cmp_pd_mask(x, y, _CMP_UNORD_Q), _mm512_set1_pd(kNaN));
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4)
    y = _mm256_blendv_ps(y, _mm256_set1_ps(kNaN), _mm256_cmp_ps(x, y, _CMP_UNORD_Q));
  else
    y = _mm256_blendv_pd(y, _mm256_set1_pd(kNaN), _mm256_cmp_pd(x, y, _CMP_UNORD_Q));
#else
  y = (x == x) & (y == y) ? y : kNaN;
#endif
  return y;
}

template <class T, class Vector, int K>
STRICTOPS_INLINE void store_results(T* to, const T* input, Vector (&y)[K], bool streams) {
  constexpr int kCount = sizeof(Vector) / sizeof(T);
  STRICTOPS_UNROLL
  for (int k = 0; k < K; ++k) y[k] = finished(input + k * kCount, y[k]);
  if (streams) {
    STRICTOPS_UNROLL
    for (int k = 0; k < K; ++k) stream(to + k * kCount, y[k]);
  } else {
    STRICTOPS_UNROLL
    for (int k = 0; k < K; ++k) store(to + k * kCount, y[k]);
  }
}

// The vector form of math::may_be_near_float_tie, on both halves of each double at once.
template <class F, class V>
STRICTOPS_INLINE bool any_may_be_near_tie(const V& y) {
  constexpr math::BitRange kLow = math::low_halves_near_ties<F>();
  constexpr math::BitRange kHigh = math::subnormal_high_halves();
  const auto halves = [](uint64_t low, uint64_t high) {
    return FloatBits(math::native::Words{} + (high << 32 | low));
  };
  FloatBits least = ~FloatBits{};
  STRICTOPS_UNROLL
  for (const Doubles part : y.part) {
    const FloatBits shifted = FloatBits(part) - halves(kLow.first, kHigh.first);
    least = lesser(least, shifted & halves(kLow.mask, kHigh.mask));
  }
  return any_sign(least - halves(kLow.count, kHigh.count));
}

// The vector form of math::round_value, for the rare block that needs it.
STRICTOPS_NOINLINE void settle_ties(float* out, const float* in, const double* y, double margin,
                                    double (*precise)(double), bool streams) {
  float inner[kTransformBlock], outer[kTransformBlock];
  uint32_t differences = 0;
  for (int i = 0; i < kTransformBlock; ++i) {
    inner[i] = float(y[i] * (1 - margin));
    outer[i] = float(y[i] * (1 + margin));
    differences |= bit_cast<uint32_t>(inner[i]) ^ bit_cast<uint32_t>(outer[i]);
  }
  for (int i = 0; i < kTransformBlock && differences != 0; ++i) {
    if (bit_cast<uint32_t>(inner[i]) != bit_cast<uint32_t>(outer[i]))
      inner[i] = math::finish<float>(in[i], precise(in[i]));
  }
  Floats results[kFloatVectors / 2];
  std::memcpy(results, inner, sizeof results);
  store_results(out, in, results, streams);
}

template <class F, bool TestsTies, class V>
STRICTOPS_INLINE void round_and_store(float* out, const float* in, const V& y, bool streams) {
  if constexpr (TestsTies) {
    if (any_may_be_near_tie<F>(y)) [[unlikely]] {
      double values[kTransformBlock];
      STRICTOPS_UNROLL
      for (int k = 0; k < kFloatVectors; ++k) store(values + k * kWidth, y.part[k]);
      return settle_ties(out, in, values, math::kTieMargin<F>, math::precise_value<F>, streams);
    }
  }
  Floats results[kFloatVectors / 2];
  STRICTOPS_UNROLL
  for (int k = 0; k < kFloatVectors; k += 2) results[k / 2] = to_floats(y.part[k], y.part[k + 1]);
  store_results(out, in, results, streams);
}

// Calls finish(i, start(i)) for every `Step`-th i, with `start` one step ahead.
template <int Step, class Start, class Finish>
STRICTOPS_INLINE void overlap(int64_t n, const Start& start, const Finish& finish) {
  auto pending = start(0);
  for (int64_t i = Step; i < n; i += Step) {
    const auto next = start(i);
    finish(i - Step, pending);
    std::construct_at(&pending, next);  // A closure cannot be assigned.
  }
  finish(n - Step, pending);
}

}  // namespace blocks

// Order 0 is f(x), and order 1 is gradient · f′(x).
template <class F, int Order>
void float_loop(void* output, const void* const* inputs, int64_t n, math::Parameters parameters,
                bool streams) {
  using namespace blocks;
  using V = math::Lanes<kFloatVectors>;
  const F f = math::make_function<F>(parameters);
  float* out = static_cast<float*>(output);
  const float* in = static_cast<const float*>(inputs[0]);
  const float* gradient = static_cast<const float*>(inputs[Order]);
  const auto x_at = [&](int64_t i) STRICTOPS_LAMBDA { return load_lanes<kFloatVectors>(in + i); };
  const auto start = [&](int64_t i, const V& x) STRICTOPS_LAMBDA {
    prefetch_stream<kTransformBlock>(in + i);
    if constexpr (Order == 1) prefetch_stream<kTransformBlock>(gradient + i);
    return math::start<Order, math::kFast>(f, x);
  };
  const auto finish = [&](int64_t i, const auto& started) STRICTOPS_LAMBDA {
    V y = math::to_nearest(math::now(started));
    if constexpr (Order == 1) y = y * load_lanes<kFloatVectors>(gradient + i);
    round_and_store<F, Order == 0 && math::kTestsTies<F>>(out + i, in + i, y, streams);
  };
  if constexpr (math::kIsLater<decltype(start(0, V()))>) {
    overlap<kTransformBlock>(
        n, [&](int64_t i) STRICTOPS_LAMBDA { return start(i, x_at(i)); }, finish);
  } else {
    // Each step loads a block ahead and rounds a block behind. That gives the processor ready work
    // while the formula's last operations drain, and gains about a tenth.
    const int64_t last = n - kTransformBlock;
    V x = x_at(0), pending = x;
    for (int64_t i = 0; i < n; i += kTransformBlock) {
      const V y = math::to_nearest(start(i, x));
      if (i > 0) finish(i - kTransformBlock, pending);
      pending = y;
      x = x_at(lesser(i + kTransformBlock, last));
    }
    finish(last, pending);
  }
}

// Orders 0 and 1 are as above. Order 2 is f″(x) alone, for every dtype.
template <class F, int Order, math::Precision P = math::kDouble>
void double_loop(void* output, const void* const* inputs, int64_t n, math::Parameters parameters,
                 bool streams) {
  using namespace blocks;
  constexpr int K = Order == 2 ? 1 : kDoubleVectors;
  const F f = math::make_function<F>(parameters);
  double* out = static_cast<double*>(output);
  const double* in = static_cast<const double*>(inputs[0]);
  const double* gradient = static_cast<const double*>(inputs[Order == 1]);
  const auto start = [&](int64_t i) STRICTOPS_LAMBDA {
    prefetch_stream<K * kWidth>(in + i);
    if constexpr (Order == 1) prefetch_stream<K * kWidth>(gradient + i);
    return math::start<Order, P>(f, load_lanes<K>(in + i));
  };
  const auto finish = [&](int64_t i, const auto& started) STRICTOPS_LAMBDA {
    auto y = math::to_nearest(math::now(started));
    if constexpr (Order == 1) y = y * load_lanes<K>(gradient + i);
    store_results(out + i, in + i, y.part, streams);
  };
  if constexpr (Order < 2 && math::kIsLater<decltype(start(0))>) {
    overlap<K * kWidth>(n, start, finish);
  } else {
    for (int64_t i = 0; i < n; i += K * kWidth) finish(i, start(i));
  }
}

}  // namespace strictops::cpu
