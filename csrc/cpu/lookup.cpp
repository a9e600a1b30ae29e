// Plain loads look entries up in half the time of a gather instruction on Zen 3 and Zen 5.
#include "cpu/lookup.h"

#include <array>

#include "cpu/convert_blocks.h"
#include "cpu/prefetch.h"
#include "cpu/unaligned.h"
#include "element/math/core/tabulated.h"

namespace strictops::cpu {
namespace {

// Loads are the limit, so indices are read two at a time.
template <int Count>
STRICTOPS_INLINE std::array<uint32_t, Count> read_indices(const uint16_t* in) {
  std::array<uint32_t, Count> indices;
  STRICTOPS_UNROLL
  for (int k = 0; k < Count; k += 2) {
    uint32_t both = load<uint32_t>(in + k);
    asm("" : "+r"(both));  // Or the compiler would split the load again.
    indices[k] = both & 0xffff;
    indices[k + 1] = both >> 16;
  }
  return indices;
}

using Eight = uint16_t __attribute__((vector_size(16)));

STRICTOPS_INLINE Eight eight_results(const uint16_t* table, const uint16_t* in) {
  const auto indices = read_indices<8>(in);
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

using namespace simd;

// The entries at the next `Count` indices, as one vector.
template <int Count, class Entry>
STRICTOPS_INLINE auto entries(const Entry* table, const uint16_t* in) {
  if constexpr (Count * sizeof(Entry) > 32) {
    return join(entries<Count / 2>(table, in), entries<Count / 2>(table, in + Count / 2));
  } else if constexpr (Count * sizeof(Entry) > 16) {
    return _mm256_set_m128i(entries<Count / 2>(table, in + Count / 2),
                            entries<Count / 2>(table, in));
  } else if constexpr (sizeof(Entry) == 8) {
    const auto at = read_indices<2>(in);
    return __m128i(__m128d{table[at[0]], table[at[1]]});
  } else {
    const auto at = read_indices<4>(in);
    __m128i four = _mm_cvtsi32_si128(table[at[0]]);
    four = _mm_insert_epi32(four, table[at[1]], 1);
    four = _mm_insert_epi32(four, table[at[2]], 2);
    return _mm_insert_epi32(four, table[at[3]], 3);
  }
}

// The steps of Slope::times().
template <class T>
STRICTOPS_NOINLINE void any_slope_block(T* out, const uint16_t* in, const T* gradient,
                                        const uint32_t* table) {
  Floats products[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Ints slopes = Ints(entries<kLanes>(table, in + k * kLanes));
    const Floats p = Floats((slopes << 29 >> 1) + int32_t(Format<float>::kOne));
    products[k] = with_one_nan(load_floats(gradient + k * kLanes) * p * Floats(slopes & ~7) * p);
  }
  store_floats(out, products);
}

// Nearly always each slope is a plain float, and no product is a NaN.
template <class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const uint32_t* table) {
  Floats products[4];
  Ints unusual = {};
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Ints slopes = Ints(entries<kLanes>(table, in + k * kLanes));
    products[k] = load_floats(gradient + k * kLanes) * Floats(slopes);
    unusual |= slopes;
    if (k % 2) unusual |= either_is_nan(products[k - 1], products[k]);
  }
  if (any_bits(unusual, 7)) [[unlikely]]
    return any_slope_block(out, in, gradient, table);
  store_floats(out, products);
}

template <class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const double* table) {
  Floats products[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Floats gradients = load_floats(gradient + k * kLanes);
    const Doubles low = Doubles(entries<kLanes / 2>(table, in + k * kLanes));
    const Doubles high = Doubles(entries<kLanes / 2>(table, in + k * kLanes + kLanes / 2));
    products[k] =
        with_one_nan(to_floats(low * low_doubles(gradients), high * high_doubles(gradients)));
  }
  store_floats(out, products);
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
