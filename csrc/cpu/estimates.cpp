// An estimate is rounded at both ends of its error. Where the two agree, the table would give the
// same. This is no faster than the lookups in 8 lanes, nor for float16, with eight times the
// doubts.
#include "cpu/estimates.h"

#ifdef __AVX512F__
#include <bit>

#include "cpu/convert_blocks.h"
#include "cpu/estimate_formulas.h"
#include "element/math/rows.h"
#endif

namespace strictops::cpu {

#ifdef __AVX512F__

namespace {

using namespace simd;
using estimates::Lanes;
using T = BFloat16;

// In units of 2⁻²⁴: 12 for the estimate, 9 for a table's slope, and 3 for rounding their products.
constexpr int kMargin = 24;

// The values of two registers, moved by `Side` margins away from zero, and rounded.
template <int Side>
STRICTOPS_INLINE Whole rounded_end(Floats a, Floats b) {
  constexpr uint32_t kRaise = 0x8000 + Side * kMargin;
  const Ints first = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const Ints odd_halves = first * 0x40004 + 0x30001;
  return _mm512_permutex2var_epi16(Whole(Words(a) + kRaise), Whole(odd_halves),
                                   Whole(Words(b) + kRaise));
}

// Returns a bit for each of two registers' results that may be wrong.
template <int Order>
STRICTOPS_INLINE uint32_t round_pair(Floats a, Floats b, const T* gradient, Whole& results) {
  constexpr int kAnyButNormal = 0xbf;
  const uint32_t failed = _mm512_kunpackw(_mm512_fpclass_ps_mask(b, kAnyButNormal),
                                          _mm512_fpclass_ps_mask(a, kAnyButNormal));
  if constexpr (Order == 1) a *= load_floats(gradient), b *= load_floats(gradient + kLanes);
  results = rounded_end<-1>(a, b);
  Whole outer = rounded_end<1>(a, b);
  if constexpr (Order == 1) {
    // Makes the ends differ for a NaN, of either sign.
    outer = _mm512_min_epi16(outer, _mm512_set1_epi16(Format<T>::kTop));
    outer = _mm512_min_epu16(outer, _mm512_set1_epi16(int16_t(0x8000 | Format<T>::kTop)));
  }
  return failed | _mm512_cmpneq_epi16_mask(results, outer);
}

// Reads the inputs before it writes the results, which may be in the same place.
STRICTOPS_NOINLINE void settle_block(T* out, const T* in, const T* gradient, Whole low, Whole high,
                                     uint64_t doubts, const RowKernel& general) {
  const auto look_up = [&](T* to, int first, int n) {
    const void* inputs[] = {in + first, gradient + first};
    general(to, inputs, n);
  };
  if (std::popcount(doubts) > kMostDoubts) return look_up(out, 0, kBlock);
  T settled[kMostDoubts], *next = settled;
  for (uint64_t left = doubts; left != 0; left &= left - 1)
    look_up(next++, std::countr_zero(left), 1);
  store(out, low);
  store(out + kBlock / 2, high);
  for (next = settled; doubts != 0; doubts &= doubts - 1) out[std::countr_zero(doubts)] = *next++;
}

template <int Order>
STRICTOPS_INLINE void store_block(T* out, const T* in, const T* gradient, const Floats* values,
                                  const RowKernel& general) {
  Whole low, high;
  const uint64_t doubts =
      round_pair<Order>(values[0], values[1], gradient, low) |
      uint64_t(round_pair<Order>(values[2], values[3], gradient + kBlock / 2, high)) << 32;
  if (doubts != 0) [[unlikely]]
    return settle_block(out, in, gradient, low, high, doubts, general);
  store(out, low);
  store(out + kBlock / 2, high);
}

template <Lanes (*Formula)(Lanes), int Order>
void row(void* output, const void* const* inputs, int64_t n, const void* state) {
  constexpr int kStep = kEstimateVectors * kLanes;
  const RowKernel& general = static_cast<const Shortcut*>(state)->general;
  const T* in = static_cast<const T*>(inputs[0]);
  const T* gradient = static_cast<const T*>(inputs[Order]);
  T* out = static_cast<T*>(output);
  for (; n >= kStep; n -= kStep) {
    prefetch_stream<kStep>(in);
    if constexpr (Order == 1) prefetch_stream<kStep>(gradient);
    Lanes x;
    STRICTOPS_UNROLL
    for (int k = 0; k < kEstimateVectors; ++k) x.part[k] = load_floats(in + k * kLanes);
    const Lanes y = Formula(x);
    STRICTOPS_UNROLL
    for (int k = 0; k < kEstimateVectors; k += 4, in += kBlock, gradient += kBlock, out += kBlock)
      store_block<Order>(out, in, gradient, y.part + k, general);
  }
  const void* rest[] = {in, gradient};
  if (n > 0) general(out, rest, n);
}

RowKernel::Function row_of(math::Row function, int order) {
  using enum math::Row;
#define X(name, wanted_order, formula) \
  if (function == name && order == wanted_order) return row<estimates::formula, wanted_order>;
  X(exp, 1, exp)
  X(expm1, 1, exp)
  X(log, 1, log_slope)
  X(log1p, 1, log1p_slope)
  X(asin, 1, asin_slope)
  X(acos, 1, acos_slope)
  X(atan, 1, atan_slope)
  X(asinh, 1, asinh_slope)
  X(acosh, 1, acosh_slope)
  X(atanh, 1, atanh_slope)
  X(softsign, 1, softsign_slope)
  X(rational_tanh, 1, rational_tanh_slope)
  X(asinh_derivative, 0, asinh_slope)
  X(acosh_derivative, 0, acosh_slope)
  X(softsign_derivative, 0, softsign_slope)
  X(rational_tanh, 0, rational_tanh)
  X(rational_tanh_derivative, 0, rational_tanh_slope)
#undef X
  return nullptr;
}

}  // namespace

RowKernel::Function estimate_row(const TransformCall& call) {
  return call.dtype == DType::kBFloat16 ? row_of(math::Row(call.function), call.order) : nullptr;
}

#else

RowKernel::Function estimate_row(const TransformCall&) { return nullptr; }

#endif

}  // namespace strictops::cpu
