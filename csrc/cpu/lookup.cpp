// Plain loads look entries up in half the time of a gather instruction on Zen 3.
#include "cpu/lookup.h"

#include "cpu/convert_avx2.h"
#include "cpu/prefetch.h"
#include "cpu/unaligned.h"
#include "element/math/core/tabulated.h"

namespace strictops::cpu {
namespace {

// Loads are the limit, so indices are read two at a time.
STRICTOPS_INLINE void read_indices(const uint16_t* in, uint32_t (&indices)[8]) {
  STRICTOPS_UNROLL
  for (int k = 0; k < 8; k += 2) {
    uint32_t both = load<uint32_t>(in + k);
    asm("" : "+r"(both));  // Or the compiler would split the load again.
    indices[k] = both & 0xffff;
    indices[k + 1] = both >> 16;
  }
}

using Eight = uint16_t __attribute__((vector_size(16)));

STRICTOPS_INLINE Eight eight_results(const uint16_t* table, const uint16_t* in) {
  uint32_t indices[8];
  read_indices(in, indices);
  Eight results = {table[indices[0]]};
  STRICTOPS_UNROLL
  for (int k = 1; k < 8; ++k) results[k] = table[indices[k]];
  return results;
}

template <class T>
STRICTOPS_INLINE T product_of(uint32_t slope, T gradient) {
  return math::Slope{slope}.times(gradient);
}

template <class T>
STRICTOPS_INLINE T product_of(double slope, T gradient) {
  return convert<T>(float(slope * arithmetic(gradient)));
}

#ifdef __AVX2__

using avx2::Floats;
using avx2::Ints;
using avx2::kBlock;
using avx2::kLanes;

STRICTOPS_INLINE Ints eight_slopes(const uint32_t* table, const uint16_t* in) {
  uint32_t indices[8];
  read_indices(in, indices);
  const auto four = [&](const uint32_t* at) {
    __m128i slopes = _mm_cvtsi32_si128(table[at[0]]);
    slopes = _mm_insert_epi32(slopes, table[at[1]], 1);
    slopes = _mm_insert_epi32(slopes, table[at[2]], 2);
    return _mm_insert_epi32(slopes, table[at[3]], 3);
  };
  return Ints(_mm256_set_m128i(four(indices + 4), four(indices)));
}

// The steps of Slope::times().
template <class T>
STRICTOPS_NOINLINE void any_slope_block(T* out, const uint16_t* in, const T* gradient,
                                        const uint32_t* table) {
  constexpr float kNaN = __builtin_bit_cast(float, Format<float>::kNaN);
  Floats products[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Ints slopes = eight_slopes(table, in + k * kLanes);
    const Floats p = Floats((slopes << 29 >> 1) + int32_t(Format<float>::kOne));
    const Floats product = avx2::load_floats(gradient + k * kLanes) * p * Floats(slopes & ~7) * p;
    products[k] = product == product ? product : kNaN;
  }
  avx2::store_floats(out, products);
}

// Nearly always each slope is a plain float, and no product is a NaN.
template <class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const uint32_t* table) {
  Floats products[4];
  Ints unusual = {};
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Ints slopes = eight_slopes(table, in + k * kLanes);
    products[k] = avx2::load_floats(gradient + k * kLanes) * Floats(slopes);
    unusual |= slopes;
    if (k % 2) unusual |= Ints(_mm256_cmp_ps(products[k - 1], products[k], _CMP_UNORD_Q));
  }
  if (!_mm256_testz_si256(__m256i(unusual), _mm256_set1_epi32(7))) [[unlikely]]
    return any_slope_block(out, in, gradient, table);
  avx2::store_floats(out, products);
}

template <class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const double* table) {
  constexpr float kNaN = __builtin_bit_cast(float, Format<float>::kNaN);
  Floats products[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    uint32_t indices[8];
    read_indices(in + k * kLanes, indices);
    const Floats gradients = avx2::load_floats(gradient + k * kLanes);
    const auto four = [&](const uint32_t* at, __m128 factors) {
      const avx2::Doubles slopes = {table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
      return _mm256_cvtpd_ps(slopes * _mm256_cvtps_pd(factors));
    };
    const Floats product = _mm256_set_m128(four(indices + 4, _mm256_extractf128_ps(gradients, 1)),
                                           four(indices, _mm256_castps256_ps128(gradients)));
    products[k] = product == product ? product : kNaN;
  }
  avx2::store_floats(out, products);
}

#else

constexpr int kBlock = 32;

// Looking the slopes up first leaves the products to vectorise.
template <class T, class Entry>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const Entry* table) {
  Entry slopes[kBlock];
  for (int i = 0; i < kBlock; ++i) slopes[i] = table[in[i]];
#pragma GCC ivdep
  for (int i = 0; i < kBlock; ++i) out[i] = product_of(slopes[i], gradient[i]);
}

#endif

template <class T, class Entry>
void slope_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const Entry* table = static_cast<const Entry*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  const T* gradient = static_cast<const T*>(inputs[1]);
  T* out = static_cast<T*>(output);
  int64_t i = 0;
  for (; i + kBlock <= n; i += kBlock) {
    prefetch_stream<kBlock>(in + i);
    prefetch_stream<kBlock>(gradient + i);
    slope_block(out + i, in + i, gradient + i, table);
  }
  for (; i < n; ++i) out[i] = product_of(table[in[i]], gradient[i]);
}

}  // namespace

void lookup_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const uint16_t* table = static_cast<const uint16_t*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  uint16_t* out = static_cast<uint16_t*>(output);
  int64_t i = 0;
  for (; i + kBlock <= n; i += kBlock) {
    prefetch_stream<kBlock>(in + i);
    STRICTOPS_UNROLL
    for (int k = 0; k < kBlock; k += 8) store(out + i + k, eight_results(table, in + i + k));
  }
  for (; i < n; ++i) out[i] = table[in[i]];
}

RowKernel::Function slope_row(DType dtype) {
  return dtype == DType::kFloat16 ? slope_row<Float16, uint32_t> : slope_row<BFloat16, uint32_t>;
}

RowKernel::Function double_slope_row(DType dtype) {
  return dtype == DType::kFloat16 ? slope_row<Float16, double> : slope_row<BFloat16, double>;
}

}  // namespace strictops::cpu
