// An estimate is rounded at both ends of a margin. Where the two agree, the table would give the
// same. That is not taken on trust: find_reach() tries the margin on every entry of the table.
#pragma once

#include <algorithm>
#include <memory>
#include <numeric>

#include "cpu/estimate_formulas.h"
#include "cpu/estimates.h"
#include "cpu/fpu_mode.h"
#include "cpu/half_lanes.h"
#include "element/math/core/tabulated.h"

namespace strictops::cpu::estimates {

using namespace simd;

// The elements of one HalfLanes, and of one Lanes.
constexpr int kPair = 2 * kLanes, kStep = kEstimateVectors * kLanes;

// In units of the estimate's last place. A table's slope is itself up to 4 from the true one.
constexpr int kMargin = 10;

STRICTOPS_INLINE HalfLanes pair_of(const Lanes& y, int k) {
  return {y.part[2 * k], y.part[2 * k + 1]};
}

// The results at the end of the margin that is nearer to zero, for a `Side` of −1, or farther.
template <class T, int Order, int Side>
STRICTOPS_INLINE Whole rounded_end(HalfLanes y, const HalfLanes& gradient = {}) {
  if constexpr (std::is_same_v<T, Float16>) {
    STRICTOPS_UNROLL
    for (int k = 0; k < 2; ++k) {
      y.part[k] = Floats(Words(y.part[k]) + uint32_t(Side * kMargin));
      if constexpr (Order == 1) y.part[k] *= gradient.part[k];
    }
    return rounded<T>(y);
  } else {
    // One product serves both ends. Its last place may weigh half as much, and it is rounded.
    constexpr uint32_t kRaise = 0x8000 + Side * (Order == 1 ? 2 * kMargin + 4 : kMargin);
    if constexpr (Order == 1) y = {y.part[0] * gradient.part[0], y.part[1] * gradient.part[1]};
    return Whole(blend_halves((Words(y.part[0]) + kRaise) >> 16, Words(y.part[1]) + kRaise));
  }
}

// Whether the margin holds for each of the kPair inputs from `first` on.
template <class T>
void try_margin(const HalfLanes& y, int order, const void* table, int first, bool* holds) {
  if (order == 0) {
    const Shorts inner = Shorts(rounded_end<T, 0, -1>(y)), outer = Shorts(rounded_end<T, 0, 1>(y));
    const uint16_t* values = static_cast<const uint16_t*>(table) + first;
    for (int i = 0; i < kPair; ++i) holds[i] = inner[i] != outer[i] || inner[i] == values[i];
    return;
  }
  for (int i = 0; i < kPair; ++i) {
    const int at = element_at<T>(i / kLanes, i % kLanes);
    const math::Slope slope = {static_cast<const uint32_t*>(table)[first + at]};
    const uint32_t guess = Words(y.part[i / kLanes])[i % kLanes];
    holds[at] = slope.is_ordinary() && guess - slope.bits + kMargin <= 2 * kMargin;
  }
}

// The longest run of positive inputs where the margin holds, and the run from −0.
template <class T>
Reach find_reach(Lanes (*evaluate)(const uint16_t*), int order, const void* table) {
  const StrictFpuMode strict;
  constexpr int kNegative = math::kTableLength / 2;
  const auto holds = std::make_unique_for_overwrite<bool[]>(math::kTableLength);
  for (int first = 0; first < math::kTableLength; first += kStep) {
    uint16_t in[kStep];
    std::iota(in, in + kStep, uint16_t(first));
    const Lanes y = evaluate(in);
    for (int i = 0; i < kStep; i += kPair)
      try_margin<T>(pair_of(y, i / kPair), order, table, first + i, &holds[first + i]);
  }
  const auto end_of_run = [&](int first, int limit) {
    return int(std::find(holds.get() + first, holds.get() + limit, false) - holds.get());
  };
  int least = 1, end = 1;
  for (int first = 0, next; first < kNegative; first = next + 1) {
    next = end_of_run(first, kNegative);
    if (next - first > end - least) least = first, end = next;
  }
  const int negative_end = end_of_run(kNegative, math::kTableLength);
  return {uint16_t(least), uint16_t(end - 1),
          uint16_t((negative_end > kNegative ? negative_end : end) - 1), true};
}

}  // namespace strictops::cpu::estimates
