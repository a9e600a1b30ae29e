// Plain loads look entries up in half the time of a gather instruction on Zen 3 and Zen 5.
#include "cpu/lookup.h"

#include <array>

#include "cpu/half_lanes.h"
#include "cpu/prefetch.h"
#include "cpu/streamer.h"

namespace strictops::cpu {
namespace {

// Loads are the limit, so indices are read four at a time.
template <int Count, bool DropsSigns = false>
STRICTOPS_INLINE std::array<uint64_t, Count> read_indices(const uint16_t* in) {
  std::array<uint64_t, Count> indices;
  STRICTOPS_UNROLL
  for (int k = 0; k < Count; k += 4) {
    uint64_t four = load<uint64_t>(in + k);
    if (DropsSigns) four &= 0x7fff'7fff'7fff'7fff;
    asm("" : "+r"(four));  // Or the compiler would split the load again.
    indices[k] = uint16_t(four);
    indices[k + 1] = uint32_t(four) >> 16;
    four >>= 32;
    asm("" : "+r"(four));
    indices[k + 2] = uint16_t(four);
    indices[k + 3] = four >> 16;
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

STRICTOPS_INLINE __m128i four_entries(const uint32_t* table, const uint64_t* at, int step) {
  __m128i four = _mm_cvtsi32_si128(table[at[0]]);
  four = _mm_insert_epi32(four, table[at[step]], 1);
  four = _mm_insert_epi32(four, table[at[2 * step]], 2);
  return _mm_insert_epi32(four, table[at[3 * step]], 3);
}

// The slopes for the lanes of load_halves(). Eight at a time, so that the indices fit in registers.
template <class T, bool IsEven>
STRICTOPS_INLINE std::array<Ints, 2> slopes_at(const uint32_t* table, const uint16_t* in) {
  constexpr int kFours = kLanes / 4;
  __m128i fours[2 * kFours];
  STRICTOPS_UNROLL
  for (int k = 0; k < kFours; ++k) {
    const auto at = read_indices<8, IsEven>(in + 8 * k);
    if constexpr (std::is_same_v<T, BFloat16>) {
      fours[k] = four_entries(table, &at[0], 2);
      fours[kFours + k] = four_entries(table, &at[1], 2);
    } else {
      fours[2 * k] = four_entries(table, &at[0], 1);
      fours[2 * k + 1] = four_entries(table, &at[4], 1);
    }
  }
  return {join(fours), join(fours + kFours)};
}

// The steps of Slope::times().
template <class T>
STRICTOPS_NOINLINE void any_slope_block(T* out, const uint16_t* in, const T* gradient,
                                        const uint32_t* table) {
  for (int i = 0; i < kBlock; i += 2 * kLanes) {
    const auto slopes = slopes_at<T, false>(table, in + i);
    HalfLanes x = load_halves(gradient + i);
    STRICTOPS_UNROLL
    for (int k = 0; k < 2; ++k) {
      const Floats p = Floats((slopes[k] << 29 >> 1) + int32_t(Format<float>::kOne));
      x.part[k] = with_one_nan(x.part[k] * p * Floats(slopes[k] & ~7) * p);
    }
    store(out + i, rounded<T>(x));
  }
}

// Nearly always each slope is a plain float, and no product is a NaN.
template <bool IsEven, class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const uint32_t* table, bool streams) {
  Whole results[2];
  Ints unusual = {};
  STRICTOPS_UNROLL
  for (int k = 0; k < 2; ++k) {
    const auto [a, b] = slopes_at<T, IsEven>(table, in + 2 * k * kLanes);
    const HalfLanes x = load_halves(gradient + 2 * k * kLanes);
    const HalfLanes products = {x.part[0] * Floats(a), x.part[1] * Floats(b)};
    unusual |= a | b | either_is_nan(products.part[0], products.part[1]);
    results[k] = rounded<T>(products);
  }
  if (any_bits(unusual, 7)) [[unlikely]]
    return any_slope_block(out, in, gradient, table);
  store_or_stream(streams, out, results[0]);
  store_or_stream(streams, out + 2 * kLanes, results[1]);
}

template <bool, class T>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient,
                                  const double* table, bool streams) {
  STRICTOPS_UNROLL
  for (int i = 0; i < kBlock; i += 2 * kLanes) {
    const auto at = read_indices<2 * kLanes>(in + i);
    HalfLanes x = load_halves(gradient + i);
    STRICTOPS_UNROLL
    for (int k = 0; k < 2; ++k) {
      Doubles low, high;
      STRICTOPS_UNROLL
      for (int lane = 0; lane < kLanes / 2; ++lane) {
        low[lane] = table[at[element_at<T>(k, lane)]];
        high[lane] = table[at[element_at<T>(k, lane + kLanes / 2)]];
      }
      x.part[k] =
          with_one_nan(to_floats(low * low_doubles(x.part[k]), high * high_doubles(x.part[k])));
    }
    store_or_stream(streams, out + i, rounded<T>(x));
  }
}

#else

constexpr int kBlock = 32;

// Looking the slopes up first leaves the products to vectorise.
template <bool, class T, class Entry>
STRICTOPS_INLINE void slope_block(T* out, const uint16_t* in, const T* gradient, const Entry* table,
                                  bool) {
  Entry slopes[kBlock];
  for (int i = 0; i < kBlock; ++i) slopes[i] = table[in[i]];
#pragma GCC ivdep
  for (int i = 0; i < kBlock; ++i) out[i] = product_of(slopes[i], gradient[i]);
}

#endif

template <class T, class Entry, bool IsEven, bool Streams>
void slope_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const Entry* table = static_cast<const Entry*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  const T* gradient = static_cast<const T*>(inputs[1]);
  T* out = static_cast<T*>(output);
  int64_t i = 0;
  for (; i + kBlock <= n; i += kBlock) {
    prefetch_stream<kBlock>(in + i);
    prefetch_stream<kBlock>(gradient + i);
    slope_block<IsEven>(out + i, in + i, gradient + i, table, Streams);
  }
  for (; i < n; ++i) out[i] = product_of(table[in[i]], gradient[i]);
}

template <class T, bool IsEven = false, class Entry>
RowKernel slope_kernel(const Entry* table) {
  return {slope_row<T, Entry, IsEven, false>, table, kLookupCost, /*prefetches=*/true,
          slope_row<T, Entry, IsEven, true>};
}

template <bool Streams>
void value_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const uint16_t* table = static_cast<const uint16_t*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  uint16_t* out = static_cast<uint16_t*>(output);
  int64_t i = 0;
  for (; i + kBlock <= n; i += kBlock) {
    prefetch_stream<kBlock>(in + i);
    STRICTOPS_UNROLL
    for (int k = 0; k < kBlock; k += 8)
      store_or_stream(Streams, out + i + k, eight_results(table, in + i + k));
  }
  for (; i < n; ++i) out[i] = table[in[i]];
}

}  // namespace

RowKernel value_lookup(const uint16_t* values) {
  return {value_row<false>, values, kLookupCost, /*prefetches=*/true, value_row<true>};
}

RowKernel slope_lookup(DType dtype, const Table<uint32_t>& slopes) {
  if (dtype == DType::kBFloat16) return slope_kernel<BFloat16>(slopes.entries);
  // The slopes that ordinary float16 data reaches overflow L1, and half of them do not.
  return slopes.is_even ? slope_kernel<Float16, true>(slopes.entries)
                        : slope_kernel<Float16>(slopes.entries);
}

RowKernel slope_lookup(DType dtype, const double* slopes) {
  return dtype == DType::kFloat16 ? slope_kernel<Float16>(slopes) : slope_kernel<BFloat16>(slopes);
}

}  // namespace strictops::cpu
