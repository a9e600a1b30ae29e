// The table decides the elements that an estimate leaves in doubt. In 8 lanes, this would be no
// faster than looking them all up.
#include "cpu/estimates.h"

#ifdef __AVX512F__
#include <atomic>

#include "cpu/back_off.h"
#include "cpu/estimate_margin.h"
#include "cpu/streamer.h"
#include "element/math/rows.h"
#endif

namespace strictops::cpu {

#ifdef __AVX512F__

namespace {

using namespace estimates;

template <class T, Lanes (*Formula)(Lanes)>
STRICTOPS_INLINE Lanes evaluate(const uint16_t* in) {
  Lanes x;
  STRICTOPS_UNROLL
  for (int k = 0; k < kEstimateVectors; k += 2) {
    const HalfLanes pair = load_halves(reinterpret_cast<const T*>(in) + k * kLanes);
    x.part[k] = pair.part[0], x.part[k + 1] = pair.part[1];
  }
  return Formula(x);
}

// One step's results, and a bit for each that may be wrong.
struct Rounded {
  static_assert(kStep == 2 * kPair);
  Whole results[2];
  uint64_t doubts;
};

// Changes the bits of a lane that is past the last of its sign.
STRICTOPS_INLINE Whole at_most(Whole x, uint16_t last_positive, uint16_t last) {
  return _mm512_min_epu16(_mm512_min_epi16(x, _mm512_set1_epi16(last_positive)),
                          _mm512_set1_epi16(last));
}

template <class T, int Order>
STRICTOPS_INLINE Rounded round_step(const Lanes& y, const uint16_t* in, const uint16_t* gradient,
                                    Reach reach) {
  Rounded step;
  __mmask32 doubts[2];
  STRICTOPS_UNROLL
  for (int k = 0; k < 2; ++k) {
    const HalfLanes factors = load_halves(reinterpret_cast<const T*>(gradient) + k * kPair);
    step.results[k] = rounded_end<T, Order, -1>(pair_of(y, k), factors);
    Whole outer = rounded_end<T, Order, 1>(pair_of(y, k), factors);
    // Makes the ends differ for a NaN.
    if constexpr (Order == 1) outer = at_most(outer, Format<T>::kTop, 0x8000 | Format<T>::kTop);
    const Whole x = load<Whole>(in + k * kPair);
    const Whole reached = at_most(_mm512_max_epu16(x, _mm512_set1_epi16(reach.least)),
                                  reach.last_positive, reach.last);
    doubts[k] = _mm512_cmpneq_epi16_mask((x ^ reached) | (outer ^ step.results[k]), Whole{});
  }
  step.doubts = _mm512_kunpackd(doubts[1], doubts[0]);
  return step;
}

// In registers, and inline: a call would make the loop keep its constants in memory.
template <class T, int Order>
STRICTOPS_INLINE void settle(Rounded& step, const uint16_t* in, const uint16_t* gradient,
                             const void* table) {
  for (uint64_t left = step.doubts; left != 0; left &= left - 1) {
    const int i = std::countr_zero(left);
    uint16_t right;
    if constexpr (Order == 0)
      right = static_cast<const uint16_t*>(table)[in[i]];
    else
      right =
          uint16_t(math::Slope{static_cast<const uint32_t*>(table)[in[i]]}.times(T(gradient[i])));
    const uint64_t lane = left & -left;
    step.results[0] = _mm512_mask_set1_epi16(step.results[0], uint32_t(lane), right);
    step.results[1] = _mm512_mask_set1_epi16(step.results[1], lane >> kPair, right);
  }
}

// Three steps are under way at once. So the processor has ready work while a formula drains, and
// knows early whether a step has doubts.
template <class T, int Order, Lanes (*Formula)(Lanes)>
int64_t steps(uint16_t* out, const uint16_t* in, const uint16_t* gradient, int64_t n,
              const Estimate& estimate, bool streams) {
  const Reach reach = estimate.reach;
  const void* table = estimate.lookup.state;
  Lanes y = 0;
  Rounded next = {};
  for (int64_t i = -2 * kStep; i < n; i += kStep) {
    Rounded step = next;
    const Lanes pending = y;
    if (const int64_t at = i + 2 * kStep; at < n) [[likely]] {
      prefetch_stream<kStep>(in + at);
      if constexpr (Order == 1) prefetch_stream<kStep>(gradient + at);
      y = evaluate<T, Formula>(in + at);
    }
    if (const int64_t at = i + kStep; at >= 0 && at < n) [[likely]]
      next = round_step<T, Order>(pending, in + at, gradient + at, reach);
    if (i < 0) [[unlikely]]
      continue;
    if (step.doubts != 0) [[unlikely]] {
      if (std::popcount(step.doubts) > kMostDoubts) return i;
      settle<T, Order>(step, in + i, gradient + i, table);
    }
    store_or_stream(streams, out + i, step.results[0]);
    store_or_stream(streams, out + i + kPair, step.results[1]);
  }
  return n;
}

template <bool Streams>
void row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const Estimate& estimate = *static_cast<const Estimate*>(state);
  const RowKernel& lookup = estimate.lookup;
  const RowKernel::Function look_up = Streams ? lookup.streaming : lookup.function;
  if (n < kLeastEstimatedRun) return look_up(output, inputs, n, lookup.state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  const uint16_t* gradient = static_cast<const uint16_t*>(inputs[estimate.order]);
  uint16_t* out = static_cast<uint16_t*>(output);
  const auto estimated = [&](int64_t i) {
    const int64_t whole = (n - i) / kStep * kStep;
    return i + estimate.steps(out + i, in + i, gradient + i, whole, estimate, Streams);
  };
  back_off(n, kStep, kLeastEstimatedRun, estimated, [&](int64_t i, int64_t length) {
    const void* rest[] = {in + i, gradient + i};
    look_up(out + i, rest, length, lookup.state);
  });
}

template <class T, Lanes (*Formula)(Lanes)>
Lanes evaluate_apart(const uint16_t* in) {
  return evaluate<T, Formula>(in);
}

template <class T, int Order, Lanes (*Formula)(Lanes), math::Row>
std::optional<Estimate> estimate_of(const RowKernel& lookup) {
  // Threads that race find the same.
  static std::atomic<Reach> known;
  if (!known.load().is_known)
    known = find_reach<T>(evaluate_apart<T, Formula>, Order, lookup.state);
  const Reach reach = known;
  if (reach.least > reach.last_positive) return {};
  return Estimate{steps<T, Order, Formula>, reach, lookup, Order};
}

template <class T>
std::optional<Estimate> estimate_of(math::Row function, int order, const RowKernel& lookup) {
#define X(name, wanted_order, formula)                      \
  if (function == math::Row::name && order == wanted_order) \
    return estimate_of<T, wanted_order, estimates::formula, math::Row::name>(lookup);
  STRICTOPS_ESTIMATES(X)
#undef X
  return {};
}

}  // namespace

std::optional<Estimate> Estimate::of(const TransformCall& call, const RowKernel& lookup) {
  const math::Row function = math::Row(call.function);
  return call.dtype == DType::kFloat16 ? estimate_of<Float16>(function, call.order, lookup)
                                       : estimate_of<BFloat16>(function, call.order, lookup);
}

RowKernel Estimate::kernel() const {
  return {row<false>, this, kLookupCost, /*prefetches=*/true, row<true>};
}

#else

std::optional<Estimate> Estimate::of(const TransformCall&, const RowKernel&) { return {}; }

RowKernel Estimate::kernel() const { return lookup; }

#endif

}  // namespace strictops::cpu
