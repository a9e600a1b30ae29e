// From a function's formulas to rounded results. The CUDA kernels call these as they are; the CPU
// kernels do the same steps on vectors.
#pragma once

#include "element/convert.h"
#include "element/math/core/function.h"

namespace strictops::math {

struct Parameters {
  double a, b;
};

template <class F>
constexpr bool kHasParameters = requires { F(0.0, 0.0); };

// A function with parameters is not correctly rounded, only within 1 ULP.
template <class F>
constexpr bool kTestsTies = !kHasParameters<F> && F::kFastBits != kNoTieTest;

template <class F>
STRICTOPS_INLINE F make_function(Parameters p) {
  if constexpr (kHasParameters<F>)
    return F(p.a, p.b);
  else
    return F{};
}

// hi + lo, with the last bit set if that is inexact: rounding it again then does no harm.
STRICTOPS_INLINE double to_odd(Pair<double> y) {
  double nearest = to_nearest(y);
  double rest = add<kPrecise>(y.hi, y.lo).lo;
  if (!(abs(rest) > 0.0)) return nearest;
  return from_bits((to_bits(nearest) - (sign_bit(rest) != sign_bit(nearest))) | 1);
}

// f, f′ or f″ as its formula returns it.
template <int Order, Precision P, class F, class V>
STRICTOPS_INLINE auto start(const F& f, const V& x) {
  if constexpr (Order == 0)
    return f.template value<P>(x);
  else if constexpr (Order == 1)
    return f.template first<P>(x);
  else
    return f.template second<P>(x);
}

// The same as a double. What it gives for a NaN is unspecified.
template <int Order, Precision P, class F, class V>
STRICTOPS_INLINE V evaluate(const F& f, const V& x) {
  return to_nearest(now(start<Order, P>(f, x)));
}

template <class F>
STRICTOPS_NOINLINE double precise_value(double x) {
  return to_odd(to_real<kPrecise, double>(now(F::template value<kPrecise>(x))));
}

// The true value lies between y · (1 − margin) and y · (1 + margin), for a kFast value y.
template <class F>
constexpr double kTieMargin = 1.0 / double(uint64_t(1) << F::kFastBits);

// A result `y` for the input `x`, with the one NaN.
template <class T>
STRICTOPS_INLINE T finish(double x, double y) {
  return x != x || y != y ? bit_cast<T>(Format<T>::kNaN) : convert<T>(y);
}

// A test on one 32-bit half of a double: whether (half − first) & mask is under `count`.
struct BitRange {
  uint32_t first, mask, count;

  STRICTOPS_INLINE bool has(uint32_t half) const { return ((half - first) & mask) < count; }
};

// The low halves of the values that are within F's error of a tie between two normal floats.
template <class F>
STRICTOPS_INLINE constexpr BitRange low_halves_near_ties() {
  constexpr uint32_t kSlack = (uint32_t(1) << (53 - F::kFastBits)) + 2, kTie = 1 << 28;
  return {kTie - kSlack, 2 * kTie - 1, 2 * kSlack + 1};
}

// The high halves from 2⁻¹⁵¹ to 2⁻¹²⁶, where the ties are at other bits.
STRICTOPS_INLINE constexpr BitRange subnormal_high_halves() {
  return {(1023 - 151) << 20, 0x7fffffff, (151 - 126) << 20};
}

// False for nearly all y, with integers alone: the floating-point units are the busy ones.
template <class F>
STRICTOPS_INLINE bool may_be_near_float_tie(double y) {
  return low_halves_near_ties<F>().has(uint32_t(to_bits(y))) ||
         subnormal_high_halves().has(uint32_t(to_bits(y) >> 32));
}

// f(x) rounded to T, from its value y at T's level, for an x that T holds.
template <class T, class F>
STRICTOPS_INLINE T round_value(double x, double y) {
  if constexpr (sizeof(T) < 8 && kTestsTies<F>) {
    if (sizeof(T) == 2 || may_be_near_float_tie<F>(y)) {
      auto inner = bit_cast<BitsOf<T>>(convert<T>(y * (1 - kTieMargin<F>)));
      auto outer = bit_cast<BitsOf<T>>(convert<T>(y * (1 + kTieMargin<F>)));
      if (inner != outer) y = precise_value<F>(x);
    }
  }
  return finish<T>(x, y);
}

template <class T>
constexpr Precision kLevelOf = sizeof(T) == 8 ? kDouble : kFast;

template <class T, class F>
STRICTOPS_INLINE T rounded_value(const F& f, double x) {
  return round_value<T, F>(x, evaluate<0, kLevelOf<T>>(f, x));
}

// gradient · f′(x), for T = float or double.
template <class T, class F>
STRICTOPS_INLINE T rounded_gradient(const F& f, double x, double gradient) {
  return finish<T>(x, evaluate<1, kLevelOf<T>>(f, x) * gradient);
}

// a · b · f″, without an overflow or underflow on the way that the product does not have.
STRICTOPS_INLINE double second_order_product(double a, double b, double second) {
  // An infinite f″ is nearly always a finite one that overflowed.
  if ((a == 0.0 || b == 0.0) && abs(second) == kInfinity) second = copysign(1.0, second);
  // Two factors on opposite sides of 1 go first. If there are none, the order does not matter.
  return (abs(a) < 1.0) != (abs(b) < 1.0) ? a * b * second : a * second * b;
}

}  // namespace strictops::math
