// Reduces an angle of any size by a multiple of π or π / 2, for sin, cos and tan.
//
// Below 2³² the multiple is subtracted in two or three parts. Above that, integer arithmetic takes
// the fraction of x / 2π to 128 bits (the method of Payne and Hanek), one lane at a time. No double
// is within 2⁻⁶² of a multiple of π / 2, so more than 60 bits of the rest are right either way.
#pragma once

#include "element/math/core/function.h"
#include "element/math/fitted/trigonometric.h"

namespace strictops::math {

template <Precision P, class V>
struct Reduced {
  Real<P, V> rest;
  V odd;  // Only its sign bit counts: set for an odd multiple.
};

// `reduce` for a finite x with |x| ≥ 1.
STRICTOPS_NOINLINE Reduced<kDouble, double> reduce_huge(double x, int halvings, bool quarter_turn) {
  using Fraction = unsigned __int128;
  constexpr uint64_t kImplicit = uint64_t(1) << 52;
  uint64_t significand = (to_bits(x) & (kImplicit - 1)) | kImplicit;
  // Earlier bits of 1 / 2π only add whole turns.
  int start = int(to_bits(abs(x)) >> 52) - (1023 + 52) + 64;
  auto window = [start](int i) STRICTOPS_LAMBDA {
    i += start / 64;
    Fraction both = Fraction(inverse_two_pi_digit(i)) << 64 | inverse_two_pi_digit(i + 1);
    return Fraction(uint64_t(both << (start % 64) >> 64));
  };
  Fraction turns = (window(0) << 64 | window(1)) * significand + (window(2) * significand >> 64);
  const Fraction sign = -Fraction(to_bits(x) >> 63);
  turns = (turns ^ sign) - sign;
  if (quarter_turn) turns += Fraction(1) << 126;

  // Read as signed, what is left of a period is the distance to the nearest multiple.
  Fraction left = turns << halvings;
  bool odd = ((turns >> (128 - halvings)) ^ (left >> 127)) & 1;
  constexpr uint64_t kPiece = (uint64_t(1) << 43) - 1;
  double high = double(int64_t(left >> 64) >> 22) * 0x1p-42;
  double middle = double(int64_t(uint64_t(left >> 43) & kPiece)) * 0x1p-85;
  double low = double(int64_t(uint64_t(left) & kPiece)) * 0x1p-128;
  auto periods = normalize(add<kDouble>(high, middle) + low);
  return {periods * scale(pi<kDouble>(), halvings == 1 ? 1.0 : 0.5),
          from_bits(uint64_t(odd) << 63)};
}

constexpr double kHugeAngle = 0x1p32;

STRICTOPS_INLINE bool is_huge(double x) { return (abs(x) > kHugeAngle) & (abs(x) < kInfinity); }

// The inputs and results of several vectors, in memory.
template <int Count>
struct AngleLanes {
  double x[Count], high[Count], low[Count], odd[Count];

  __attribute__((noinline)) void reduce_huge_ones(int halvings, bool quarter_turn) {
    // They are listed first, since a branch on each lane would be mispredicted.
    int huge[Count], count = 0;
    for (int i = 0; i < Count; ++i) huge[count] = i, count += is_huge(x[i]);
    while (count > 0) {
      const int i = huge[--count];
      const auto reduced = reduce_huge(x[i], halvings, quarter_turn);
      high[i] = reduced.rest.hi, low[i] = reduced.rest.lo, odd[i] = reduced.odd;
    }
  }
};

// x, plus π / 2 with QuarterTurn, as the nearest multiple of 2π / 2^Halvings and a rest. The rest
// of an infinity is NaN.
template <int Halvings, bool QuarterTurn, Precision P, class V>
STRICTOPS_INLINE Reduced<P, V> reduce(const V& x) {
  static_assert(Halvings == 1 || (Halvings == 2 && !QuarterTurn));
  constexpr double kShare = 1.0 / Halvings;
  const double period = kShare * pi<kFast>(), frequency = Halvings * inverse_pi<kFast>();
  V shifted =
      QuarterTurn ? fma(x, frequency, 0.5) + kRoundingShift : fma(x, frequency, kRoundingShift);
  V k = shifted - kRoundingShift;
  if constexpr (QuarterTurn) k = k - 0.5;

  // Exact, unless x is small and k is ±½.
  V first = fma(k, -period, x);
  Reduced<P, V> angle;
  angle.odd = from_bits(to_bits(shifted) << 63);
  if constexpr (P == kFast) {
    angle.rest = fma(k, -kShare * pi_rest<P>(), first);
  } else {
    angle.rest = add_ordered<P>(first, k * scale(pi_rest<P>(), -kShare));
    if constexpr (QuarterTurn) angle.rest.lo = angle.rest.lo + (fma(k, -period, -first) + x);
  }

  if (any(abs(x) > kHugeAngle)) [[unlikely]] {
    if constexpr (kLaneCount<V> == 1) {
      if (!is_huge(x)) return angle;
      const auto reduced = reduce_huge(x, Halvings, QuarterTurn);
      angle = {to_real<P, V>(reduced.rest), reduced.odd};
    } else {
      AngleLanes<kLaneCount<V>> each;
      store_lanes(each.x, x), store_lanes(each.odd, angle.odd);
      store_lanes(each.high, hi(angle.rest)), store_lanes(each.low, V(lo(angle.rest)));
      each.reduce_huge_ones(Halvings, QuarterTurn);
      angle = {to_real<P, V>(Pair<V>{V::from_lanes(each.high), V::from_lanes(each.low)}),
               V::from_lanes(each.odd)};
    }
  }
  return angle;
}

// sin x, or cos x with QuarterTurn: an odd polynomial on [−π / 2, π / 2]. Relative errors at the
// three levels: 2⁻⁴³, 2⁻⁵⁶ and 2⁻⁷⁶.
template <bool QuarterTurn, Precision P, class V>
STRICTOPS_INLINE Real<P, V> sine(const V& x) {
  auto [r, odd] = reduce<1, QuarterTurn, P>(x);
  return flip_sign(r * sin_ratio<P>(r * r), odd);
}

}  // namespace strictops::math
