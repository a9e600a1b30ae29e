// The float32 and float64 loops of one transform, over whole blocks of contiguous elements.
#pragma once

#include "cpu/unaligned.h"
#include "element/math/core/evaluate.h"
#include "element/math/core/lanes.h"

namespace strictops::cpu {

// How many vectors a loop interleaves. More gain nothing with 16 registers.
#if defined(__AVX2__) || defined(__aarch64__)
constexpr int kFloatVectors = 4, kDoubleVectors = 4;
#else
constexpr int kFloatVectors = 2, kDoubleVectors = 1;  // Each fma is a call, so more gains nothing.
#endif

// The length of every call is a positive multiple of this.
constexpr int kTransformBlock = kFloatVectors * math::native::kWidth;

// `in` holds x, and then the gradient for a loop that takes one. `out` may be either.
using BlockLoop = void (*)(void* out, const void* const* in, int64_t n, math::Parameters);

namespace blocks {

using math::native::Doubles;
using math::native::kWidth;
using HalfFloats = float __attribute__((vector_size(4 * kWidth)));
using Floats = float __attribute__((vector_size(8 * kWidth)));
using FloatBits = uint32_t __attribute__((vector_size(8 * kWidth)));

// GCC would split a generic widening conversion in two.
#if defined(__AVX512F__)
STRICTOPS_INLINE Doubles widen(const float* from) { return _mm512_cvtps_pd(_mm256_loadu_ps(from)); }
STRICTOPS_INLINE Floats narrow(Doubles a, Doubles b) {
  return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(a)), _mm512_cvtpd_ps(b), 1);
}
STRICTOPS_INLINE bool any_bit(FloatBits v) {
  return _mm512_test_epi32_mask(__m512i(v), __m512i(v)) != 0;
}
#elif defined(__AVX2__)
STRICTOPS_INLINE Doubles widen(const float* from) { return _mm256_cvtps_pd(_mm_loadu_ps(from)); }
STRICTOPS_INLINE Floats narrow(Doubles a, Doubles b) {
  return _mm256_set_m128(_mm256_cvtpd_ps(b), _mm256_cvtpd_ps(a));
}
STRICTOPS_INLINE bool any_bit(FloatBits v) { return !_mm256_testz_si256(__m256i(v), __m256i(v)); }
#else
STRICTOPS_INLINE Doubles widen(const float* from) { return Doubles{from[0], from[1]}; }
STRICTOPS_INLINE Floats narrow(Doubles a, Doubles b) {
  return Floats{float(a[0]), float(a[1]), float(b[0]), float(b[1])};
}
STRICTOPS_INLINE bool any_bit(FloatBits v) { return (v[0] | v[1] | v[2] | v[3]) != 0; }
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
STRICTOPS_INLINE void store_result(T* to, const T* input, Vector y) {
  constexpr T kNaN = __builtin_bit_cast(T, Format<T>::kNaN);
  Vector x = load<Vector>(input);
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (sizeof(T) == 4)
    y = _mm256_blendv_ps(y, _mm256_set1_ps(kNaN), _mm256_cmp_ps(x, y, _CMP_UNORD_Q));
  else
    y = _mm256_blendv_pd(y, _mm256_set1_pd(kNaN), _mm256_cmp_pd(x, y, _CMP_UNORD_Q));
#else
  y = (x == x) & (y == y) ? y : kNaN;
#endif
  store(to, y);
}

// Stores a block in which some result is too near a tie: there, `inner` and `outer` differ.
[[gnu::cold]] STRICTOPS_NOINLINE void settle_ties(float* out, const float* in, const float* inner,
                                                  const float* outer, double (*precise)(double)) {
  for (int i = 0; i < kTransformBlock; ++i) {
    bool settled = bit_cast<uint32_t>(inner[i]) == bit_cast<uint32_t>(outer[i]);
    out[i] = math::finish<float>(in[i], settled ? inner[i] : precise(in[i]));
  }
}

template <class F, bool TestsTies, class V>
STRICTOPS_INLINE void round_and_store(float* out, const float* in, const V& y) {
  constexpr int kRegisters = kFloatVectors / 2, kStep = 2 * kWidth;
  Floats inner[kRegisters];
  if constexpr (TestsTies) {
    const V low = y * (1 - math::kTieMargin<F>), high = y * (1 + math::kTieMargin<F>);
    Floats outer[kRegisters];
    FloatBits differences = {};
    STRICTOPS_UNROLL
    for (int r = 0; r < kRegisters; ++r) {
      inner[r] = narrow(low.part[2 * r], low.part[2 * r + 1]);
      outer[r] = narrow(high.part[2 * r], high.part[2 * r + 1]);
      differences |= FloatBits(inner[r]) ^ FloatBits(outer[r]);
    }
    if (any_bit(differences)) [[unlikely]] {
      float bounds[2][kTransformBlock];
      STRICTOPS_UNROLL
      for (int r = 0; r < kRegisters; ++r) {
        store(bounds[0] + r * kStep, inner[r]);
        store(bounds[1] + r * kStep, outer[r]);
      }
      return settle_ties(out, in, bounds[0], bounds[1], math::precise_value<F>);
    }
  } else {
    STRICTOPS_UNROLL
    for (int r = 0; r < kRegisters; ++r) inner[r] = narrow(y.part[2 * r], y.part[2 * r + 1]);
  }
  STRICTOPS_UNROLL
  for (int r = 0; r < kRegisters; ++r) store_result(out + r * kStep, in + r * kStep, inner[r]);
}

}  // namespace blocks

// Order 0 is f(x), and order 1 is gradient · f′(x).
template <class F, int Order>
void float_loop(void* output, const void* const* inputs, int64_t n, math::Parameters parameters) {
  using namespace blocks;
  using V = math::Lanes<kFloatVectors>;
  const F f = math::make_function<F>(parameters);
  float* out = static_cast<float*>(output);
  const float* in = static_cast<const float*>(inputs[0]);
  const float* gradient = static_cast<const float*>(inputs[Order]);
  const auto finish = [&](int64_t i, V y) STRICTOPS_LAMBDA {
    if constexpr (Order == 1) y = y * load_lanes<kFloatVectors>(gradient + i);
    round_and_store<F, Order == 0 && math::kTestsTies<F>>(out + i, in + i, y);
  };
  // Each step loads a block ahead and rounds a block behind. That gives the processor ready work
  // while the formula's last operations drain, and gains about a tenth.
  const int64_t last = n - kTransformBlock;
  V x = load_lanes<kFloatVectors>(in), pending = x;
  for (int64_t i = 0; i < n; i += kTransformBlock) {
    const V y = math::evaluate<Order, math::kFast>(f, x);
    if (i > 0) finish(i - kTransformBlock, pending);
    pending = y;
    x = load_lanes<kFloatVectors>(in + lesser(i + kTransformBlock, last));
  }
  finish(last, pending);
}

// Orders 0 and 1 are as above. Order 2 is f″(x) alone, for every dtype.
template <class F, int Order>
void double_loop(void* output, const void* const* inputs, int64_t n, math::Parameters parameters) {
  using namespace blocks;
  constexpr int K = Order == 2 ? 1 : kDoubleVectors;
  const F f = math::make_function<F>(parameters);
  double* out = static_cast<double*>(output);
  const double* in = static_cast<const double*>(inputs[0]);
  const double* gradient = static_cast<const double*>(inputs[Order == 1]);
  for (int64_t i = 0; i < n; i += K * kWidth) {
    auto y = math::evaluate<Order, math::kDouble>(f, load_lanes<K>(in + i));
    if constexpr (Order == 1) y = y * load_lanes<K>(gradient + i);
    STRICTOPS_UNROLL
    for (int k = 0; k < K; ++k) store_result(out + i + k * kWidth, in + i + k * kWidth, y.part[k]);
  }
}

}  // namespace strictops::cpu
