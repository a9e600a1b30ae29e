// The row kernel of each pair of dtypes.
#include "cpu/choices.h"
#include "cpu/clamping_blocks.h"
#include "cpu/convert_blocks.h"
#include "cpu/kernels.h"
#include "cpu/short_casts.h"
#include "cpu/stepped_casts.h"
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

// Going through float32 in L1 lets all the pairs of packed formats share a few loops.
template <class To, class From, Mode M>
constexpr RowKernel::Function portable_row() {
  constexpr bool kHasFloat = std::is_same_v<To, float> || std::is_same_v<From, float>;
  if constexpr (kHasFloat || kIsBool<To> || std::is_same_v<To, From>) {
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

template <class To, class From, Mode M>
constexpr RowKernel::Function row_for(Convert<To, From, M>) {
  if constexpr (std::is_same_v<To, From> && M == Mode::kDefault) {
    return nullptr;
  } else if constexpr (wraps(M) && std::is_unsigned_v<To>) {
    return row_for(Convert<std::make_signed_t<To>, From, M>{});  // It has the same bits.
#ifdef __AVX2__
  } else if constexpr (M == Mode::kDefault && simd::kHasClampingBlock<To, From>) {
    return simd::clamping_row<To, From, portable_row<To, From, M>()>;
  } else if constexpr (simd::kHasShortcut<To, From, M>) {
    return simd::convert_row<To, From, M, portable_row<To, From, M>()>;
#endif
  } else {
    return portable_row<To, From, M>();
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
  RowKernel kernel = {.function = converter(conversion), .takes_next = true};
  if (!is_one_row(plan)) {
    kernel.stepped = stepped_converter(conversion);
    kernel.rows = short_row_converter(conversion, plan.size[0]);
  }
  run_elementwise(plan, kernel, threads);
}

}  // namespace strictops::cpu
