// The mismatch report is defined in float64. Most pieces change none of its peaks, and float32
// lanes can show that, and give each pair's bucket, in a third of the time.
#pragma once

#ifdef __AVX2__

#include "cpu/close_row.h"
#include "cpu/scans.h"
#include "element/difference.h"

namespace strictops::cpu::simd {

// No pair of a piece is past these. They are infinite if the lanes cannot tell.
struct GapBounds {
  double absolute, relative, ulps;
};

// A value that is at most this leaves the peak alone, if it lies at `index` or later.
inline double limit_of(const Peak& peak, uint64_t index) {
  if (!peak.yields_to({peak.value, index})) return peak.value;
  return bit_cast<double>(bit_cast<uint64_t>(peak.value) - 1);
}

// The float64 distances, rounded up. That crosses no power of two, and so no bucket.
inline void round_gaps_up(const float* x, const float* y, int64_t n, float* gaps) {
  for (int64_t next = 0; next < n; next += kBlock) {
    const int64_t first = lesser(next, n - kBlock);
    prefetch_stream<kBlock>(x + first), prefetch_stream<kBlock>(y + first);
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k) {
      const int64_t i = first + k * kLanes;
      // Each instruction gives its second operand for a NaN, so one of them keeps it.
      const Floats high = STRICTOPS_WHOLE(max_ps)(load<Floats>(x + i), load<Floats>(y + i));
      const Floats low = STRICTOPS_WHOLE(min_ps)(load<Floats>(y + i), load<Floats>(x + i));
      const Floats gap = high - low;
      // The rounding error. One formula is exact, and the other differs only for a large error, and
      // never by having the wrong sign.
      const Floats excess = STRICTOPS_WHOLE(max_ps)((high - gap) - low, high - (gap + low));
      const Floats lost_in_float64 = Floats(Words(gap) & Format<float>::kTop) * 0x1p-53f;
      store(gaps + i, Words(magnitudes(gap)) - Words(excess > lost_in_float64));
    }
  }
}

// Of a block of finite pairs, exactly.
inline double greatest_ratio(const float* x, const float* y) {
  Doubles most = {};
  STRICTOPS_UNROLL
  for (int i = 0; i < kBlock; i += kLanes / 2) {
    const Doubles a = STRICTOPS_WHOLE(cvtps_pd)(load<HalfFloats>(x + i));
    const Doubles b = STRICTOPS_WHOLE(cvtps_pd)(load<HalfFloats>(y + i));
    most = greater(Doubles(Longs((a - b) / b) & INT64_MAX), most);  // It drops the NaN of 0 / 0.
  }
  return greatest_lane(most);
}

// Also writes each pair's gap and bucket. It divides only where a ratio may pass `usual_ratio`. `n`
// is from kBlock to kStageLength.
inline GapBounds bound_gaps(const float* x, const float* y, int64_t n, const UlpScale& scale,
                            double usual_ratio, float* gaps, uint8_t* buckets) {
  round_gaps_up(x, y, n, gaps);
  float ratio = float(lesser<double>(usual_ratio, FLT_MAX));
  if (ratio > usual_ratio) ratio = bit_cast<float>(bit_cast<uint32_t>(ratio) - 1);
  // A gap over y's power of two is a difference of bits. This bias keeps its exponent positive.
  constexpr int kBias = 254, kShift = Format<float>::kFractionBits;
  constexpr uint32_t kLeastNormal = Format<float>::kMinNormal;
  const int fraction_bits = std::ilogb(scale.half_steps_per_power) + 1;
  const Words least_power = Words(Floats{} + float(scale.least_power));
  Words most_gap = {}, most_steps = {}, least_gap_less_one = ~Words{};
  uint32_t blocks_to_divide = 0;
  static_assert(kStageLength / kBlock <= 32);
  for (int64_t next = 0; next < n; next += kBlock) {
    const int64_t i = lesser(next, n - kBlock);
    Ints lanes[4], past_ratio = {};
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k) {
      const Floats size = magnitudes(load<Floats>(y + i + k * kLanes));
      const Words gap = load<Words>(gaps + i + k * kLanes);
      most_gap = greater(most_gap, gap);
      least_gap_less_one = lesser(least_gap_less_one, gap - 1);
      // One rounding keeps the sign, even of a result that underflows.
      past_ratio |= Ints(STRICTOPS_WHOLE(fmsub_ps)(Floats{} + ratio, size, Floats(gap)));
      const Words power = greater(Words(size) & Format<float>::kTop, least_power);
      const Words steps = (gap - power + (kBias << kShift)) & Words(gap != 0);
      most_steps = greater(most_steps, steps);
      const Ints ceiling = Ints((steps + (kLeastNormal - 1)) >> kShift);
      lanes[k] = greater(ceiling - (kBias - 2 - fraction_bits), lesser(ceiling, Ints{} + 1));
    }
    blocks_to_divide |= uint32_t(any_sign(past_ratio)) << (next / kBlock);
    store(buckets + i, STRICTOPS_WHOLE(min_epu8)(Whole(pack_bytes<false>(lanes)),
                                                 STRICTOPS_WHOLE(set1_epi8)(kUlpBuckets - 1)));
  }
  const uint32_t gap = greatest_lane(most_gap), steps = greatest_lane(most_steps);
  // The bits of a subnormal gap do not give its exponent.
  if (gap >= Format<float>::kTop || any_sign(least_gap_less_one < kLeastNormal - 1))
    return {INFINITY, INFINITY, INFINITY};
  double relative = usual_ratio;
  for (uint32_t left = blocks_to_divide; left != 0 && relative < INFINITY; left &= left - 1) {
    const int64_t i = lesser<int64_t>(__builtin_ctz(left) * kBlock, n - kBlock);
    relative = greater(relative, greatest_ratio(x + i, y + i));
  }
  const uint64_t rebias = uint64_t(Format<double>::kBias - kBias + fraction_bits) << 52;
  const double ulps = steps ? bit_cast<double>((uint64_t(steps) << (52 - kShift)) + rebias) : 0;
  return {bit_cast<float>(gap), relative, ulps};
}

// How many finite pairs are not close, or -1 if one is too near its bound to tell.
inline int64_t count_far(const float* gaps, const float* y, int64_t n, const Tolerance& tolerance) {
  if (!suits_floats(tolerance)) return -1;
  const float low_rtol = tolerance.rtol * (1 - 0x1p-20), low_atol = tolerance.atol * (1 - 0x1p-20);
  const float rtol = tolerance.rtol * (1 + 0x1p-20), atol = tolerance.atol * (1 + 0x1p-20);
  int32_t surely = 0, perhaps = 0;
  for (int64_t i = 0; i < n; ++i) {
    surely += gaps[i] > fmaf(rtol, fabsf(y[i]), atol);
    perhaps += gaps[i] > fmaf(low_rtol, fabsf(y[i]), low_atol);
  }
  return surely == perhaps ? surely : -1;
}

}  // namespace strictops::cpu::simd

#endif
