// How far one value is from another, and the report that sums up many such pairs.
#pragma once

#include <initializer_list>

#include "element/predicate.h"

namespace strictops {

// The step between neighbouring values at y is 2^(e - fraction_bits), where e is y's exponent kept
// within the bounds. The default is the step of integers.
struct UlpScale {
  double least_power = 1, greatest_power = 1;
  double half_steps_per_power = 0.5;

  UlpScale() = default;
  constexpr UlpScale(DType x, DType y) {
    for (const DType dtype : {x, y}) {
      visit_dtype(dtype, [&]<class T>(Tag<T>) {
        if constexpr (kIsFloating<T>) {
          const double half_steps = double(uint64_t(1) << (Format<T>::kFractionBits - 1));
          if (greatest_power > 1 && half_steps >= half_steps_per_power) return;
          least_power = __builtin_bit_cast(double, uint64_t(1024 - Format<T>::kBias) << 52);
          greatest_power = 0x1p1023;
          half_steps_per_power = half_steps;
        }
      });
    }
  }

  // Exact, but for overflow. It takes two factors, since 2^1074 is no float64.
  template <class Y>
  STRICTOPS_INLINE double in_ulps(double gap, Y y) const {
    constexpr uint64_t kExponent = Format<double>::kTop;
    uint64_t size = bit_cast<uint64_t>(magnitude_in_float64(y));
    // Rounding may have carried a large integer up to the next power of two.
    if constexpr (kIsInt64<Y>) size -= order(magnitude(y), bit_cast<double>(size)).less;
    const double power =
        lesser(greater(bit_cast<double>(size & kExponent), least_power), greatest_power);
    const double two_over_power = bit_cast<double>(kExponent - bit_cast<uint64_t>(power));
    return gap * two_over_power * half_steps_per_power;
  }
};

// Bucket 0 holds equal values. Bucket k holds the rest up to 2^(k - 2) ULP, and the last has no
// end.
constexpr int kUlpBuckets = 64;

STRICTOPS_INLINE int ulp_bucket(double ulps) {
  const uint64_t bits = bit_cast<uint64_t>(ulps);
  // The power of two at or above `ulps`, biased: 0 only for 0.
  const int ceiling = int((bits + (Format<double>::kMinNormal - 1)) >> 52);
  return lesser(greater(ceiling - (Format<double>::kBias - 2), int(ceiling != 0)), kUlpBuckets - 1);
}

// Indices are row-major. As a signed number this one is -1, and as an unsigned one it comes last.
constexpr uint64_t kNoIndex = ~uint64_t(0);

// The greatest of some values, and the first place that has it. A value of 0 has no place.
struct Peak {
  double value;
  uint64_t index;

  STRICTOPS_INLINE bool yields_to(const Peak& other) const {
    return other.value > value || (other.value == value && value > 0 && other.index < index);
  }
  STRICTOPS_INLINE void include(const Peak& other) {
    if (yields_to(other)) *this = other;
  }
};

// Every field merges in any order, which makes the result the same on any device and thread count.
// An empty report has kNoIndex for its indices, and zeros elsewhere.
struct Report {
  uint64_t count, nonfinite;
  uint64_t first_index, max_abs_index, max_rel_index;
  double max_abs, max_rel, max_ulp;
  uint64_t histogram[kUlpBuckets];

  STRICTOPS_INLINE void include_peaks(Peak absolute, Peak relative) {
    absolute.include({max_abs, max_abs_index});
    relative.include({max_rel, max_rel_index});
    max_abs = absolute.value;
    max_abs_index = absolute.value > 0 ? absolute.index : kNoIndex;
    max_rel = relative.value;
    max_rel_index = relative.value > 0 ? relative.index : kNoIndex;
  }
};

// A GPU runs at most this many blocks, each of which leaves its two peaks in the scratch.
constexpr int kMismatchBlocks = 2048;
constexpr int kMismatchScratchBytes = kMismatchBlocks * 2 * sizeof(Peak);

// The plan's operands are x, y and one that is never read: its "address" is the element's index.
struct MismatchCall {
  DType x, y;
  Tolerance tolerance;
  Report* report;  // In the back end's memory.
  Peak* scratch;   // For a GPU only.
};

}  // namespace strictops
