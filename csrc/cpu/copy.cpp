// The row kernel of each pair of dtypes.
#ifdef __F16C__
#include <immintrin.h>
#endif

#include "cpu/kernels.h"
#include "cpu/tuning.h"

namespace strictops::cpu {
namespace {

template <class To, class From, class Op>
__attribute__((noinline)) void map_row(void* out, const void* const* in, int64_t n, const void*) {
  To* to = static_cast<To*>(out);
  const From* from = static_cast<const From*>(in[0]);
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) to[i] = Op{}(from[i]);
}

template <class To, class From, Mode M>
constexpr RowKernel::Function kDirect = map_row<To, From, Convert<To, From, M>>;

// Compilers do not vectorise to the float16 instructions, so these two rows are spelt out.
#ifdef __F16C__

STRICTOPS_INLINE __m256 with_one_nan(__m256 x) {
  return _mm256_blendv_ps(x, _mm256_set1_ps(bit_cast<float>(Format<float>::kNaN)),
                          _mm256_cmp_ps(x, x, _CMP_UNORD_Q));
}

void widen_halves(void* out, const void* const* in, int64_t n, const void*) {
  float* to = static_cast<float*>(out);
  const Float16* from = static_cast<const Float16*>(in[0]);
  int64_t i = 0;
  for (; i + 8 <= n; i += 8) {
    const __m128i halves = _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from + i));
    _mm256_storeu_ps(to + i, with_one_nan(_mm256_cvtph_ps(halves)));
  }
  for (; i < n; ++i) to[i] = convert<float>(from[i]);
}

void narrow_to_halves(void* out, const void* const* in, int64_t n, const void*) {
  Float16* to = static_cast<Float16*>(out);
  const float* from = static_cast<const float*>(in[0]);
  int64_t i = 0;
  for (; i + 8 <= n; i += 8) {
    const __m256 floats = with_one_nan(_mm256_loadu_ps(from + i));
    _mm_storeu_si128(reinterpret_cast<__m128i_u*>(to + i),
                     _mm256_cvtps_ph(floats, _MM_FROUND_TO_NEAREST_INT));
  }
  for (; i < n; ++i) to[i] = convert<Float16>(from[i]);
}

template <>
constexpr RowKernel::Function kDirect<float, Float16, Mode::kDefault> = widen_halves;
template <>
constexpr RowKernel::Function kDirect<Float16, float, Mode::kDefault> = narrow_to_halves;

#endif

template <class To, class From>
struct StandIn {
  STRICTOPS_INLINE float operator()(From x) const { return float_standing_for<To>(x); }
};

template <class To, class From, RowKernel::Function First, RowKernel::Function Second>
void through_float(void* out, const void* const* in, int64_t n, const void*) {
  alignas(kCacheLine) float stage[kStageLength];
  const void* staged = stage;
  for (int64_t i = 0; i < n; i += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - i);
    const void* from = static_cast<const From*>(in[0]) + i;
    First(stage, &from, length, nullptr);
    Second(static_cast<To*>(out) + i, &staged, length, nullptr);
  }
}

// The formats that take real work to pack or unpack. Going through float32 in L1 lets all their
// pairs share a few loops.
template <class T>
constexpr bool kIsPacked = kIsFloating<T> && range_of<T>() < range_of<float>();

template <class To, class From, Mode M>
constexpr RowKernel::Function row_for(Convert<To, From, M>) {
  constexpr bool kHasFloat = std::is_same_v<To, float> || std::is_same_v<From, float>;
  if constexpr (std::is_same_v<To, From> && M == Mode::kDefault) {
    return nullptr;
  } else if constexpr (kHasFloat || kIsBool<To> || std::is_same_v<To, From>) {
    return kDirect<To, From, M>;
  } else if constexpr (kIsPacked<From>) {
    return through_float<To, From, kDirect<float, From, Mode::kDefault>, kDirect<To, float, M>>;
  } else if constexpr (kIsPacked<To>) {
    return through_float<To, From, map_row<float, From, StandIn<Float16, From>>,
                         kDirect<To, float, M>>;
  } else {
    return kDirect<To, From, M>;
  }
}

}  // namespace

RowKernel::Function converter(const Conversion& conversion) {
  return visit_dtype(conversion.to, [&]<class To>(Tag<To>) {
    return visit_dtype(conversion.from, [&]<class From>(Tag<From>) {
      return visit_mode<To, From>(conversion.mode, [](auto op) { return row_for(op); });
    });
  });
}

void copy(const Plan& plan, const Conversion& conversion, const Threads& threads) {
  run_elementwise(plan, {converter(conversion)}, threads);
}

}  // namespace strictops::cpu
