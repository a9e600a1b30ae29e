// Float32 estimates for 16-bit inputs, in AVX-512. Each is used only for the inputs where its
// margin is found to hold, so none needs to mind NaNs, infinities or the ends of its domain.
#pragma once

#include <array>
#include <bit>
#include <cmath>

#include "cpu/simd.h"
#include "cpu/tuning.h"
#include "element/math/fitted/algebraic.h"
#include "element/math/fitted/selu.h"

namespace strictops::cpu::estimates {

// Several registers, which take each step together.
struct Lanes {
  simd::Floats part[kEstimateVectors];

  Lanes() = default;
  STRICTOPS_INLINE Lanes(double x) {
    STRICTOPS_UNROLL
    for (simd::Floats& each : part) each = _mm512_set1_ps(float(x));
  }
};

// Adding this rounds to a thirty-second, and leaves the count of those in the low bits.
constexpr double kShift = 0x1.8p18;

// 2^(i / 32), less what power_of_two() adds for i.
alignas(kCacheLine) constexpr auto kPowers = [] {
  std::array<uint32_t, 32> powers;
  double power = 1;
  for (int i = 0; i < 32; ++i, power *= 1.0218971486541166)
    powers[i] = std::bit_cast<uint32_t>(float(power)) - (i << 18);
  return powers;
}();

#define STRICTOPS_EACH(signature, expression)                               \
  STRICTOPS_INLINE Lanes signature {                                        \
    Lanes result;                                                           \
    STRICTOPS_UNROLL                                                        \
    for (int k = 0; k < kEstimateVectors; ++k) result.part[k] = expression; \
    return result;                                                          \
  }

// Or GCC would finish one register's polynomial before it starts the next.
STRICTOPS_INLINE simd::Floats kept_in_order(simd::Floats x) {
  asm volatile("" : "+v"(x));
  return x;
}

STRICTOPS_EACH(operator-(Lanes x), -x.part[k])
STRICTOPS_EACH(operator+(Lanes a, Lanes b), a.part[k] + b.part[k])
STRICTOPS_EACH(operator-(Lanes a, Lanes b), a.part[k] - b.part[k])
STRICTOPS_EACH(operator*(Lanes a, Lanes b), a.part[k] * b.part[k])
STRICTOPS_EACH(fma(Lanes a, Lanes b, Lanes c),
               kept_in_order(_mm512_fmadd_ps(a.part[k], b.part[k], c.part[k])))
STRICTOPS_EACH(operator/(Lanes a, Lanes b), a.part[k] / b.part[k])
STRICTOPS_EACH(abs(Lanes x), simd::magnitudes(x.part[k]))
STRICTOPS_EACH(floor(Lanes x), _mm512_floor_ps(x.part[k]))
STRICTOPS_EACH(least_in_size(Lanes x, Lanes limit), _mm512_range_ps(x.part[k], limit.part[k], 2))
STRICTOPS_EACH(if_positive(Lanes x, Lanes a, Lanes b), x.part[k] > 0.f ? a.part[k] : b.part[k])
// 2ᵏ, from k + kShift.
STRICTOPS_EACH(power_of_two(Lanes shifted),
               simd::Floats((simd::Words(shifted.part[k]) << 18) +
                            simd::Words(_mm512_permutex2var_epi32(
                                load<simd::Whole>(&kPowers[0]), simd::Whole(shifted.part[k]),
                                load<simd::Whole>(&kPowers[16])))))
// Good to 2⁻¹⁴, which one Newton step squares.
STRICTOPS_EACH(rough_inverse_root(Lanes x), _mm512_rsqrt14_ps(x.part[k]))

#undef STRICTOPS_EACH

// What math::horner needs besides fma.
STRICTOPS_INLINE Lanes hi(Lanes x) { return x; }
using math::horner, math::kFast;

STRICTOPS_INLINE Lanes inverse_root(Lanes x) {
  const Lanes rough = rough_inverse_root(x);
  return fma(fma(-x * rough, rough, 1), 0.5 * rough, rough);
}

// factor · e^(rate · x), where the size of `rate` is a power of two. The series has its cubic term
// folded into the linear one.
STRICTOPS_INLINE Lanes exp_of(Lanes x, double rate, double factor = 1) {
  constexpr double kLinear = 1 + M_LN2 * M_LN2 / (8 * 64 * 64);
  const Lanes shifted = fma(x, rate * M_LOG2E, kShift);
  const Lanes rest = fma(shifted - kShift, -M_LN2 / rate, x);
  return horner(rest, factor, factor * rate * kLinear, factor * rate * rate / 2) *
         power_of_two(shifted);
}

STRICTOPS_INLINE Lanes exp(Lanes x) { return exp_of(x, 1); }
STRICTOPS_INLINE Lanes sigmoid(Lanes x) { return 1 / (1 + exp_of(x, -1)); }
STRICTOPS_INLINE Lanes logsigmoid_slope(Lanes x) { return 1 / (1 + exp(x)); }
STRICTOPS_INLINE Lanes silu(Lanes x) { return x / (1 + exp_of(x, -1)); }
STRICTOPS_INLINE Lanes erf_slope(Lanes x) { return exp_of(x * x, -1, M_2_SQRTPI); }
STRICTOPS_INLINE Lanes erfc_slope(Lanes x) { return exp_of(x * x, -1, -M_2_SQRTPI); }

STRICTOPS_INLINE Lanes cosh(Lanes x) {
  const Lanes half = exp_of(x, 1, 0.5);
  return half + 0.25 / half;
}

STRICTOPS_INLINE Lanes selu_slope(Lanes x) {
  return if_positive(x, math::selu_scale<kFast>(), exp_of(x, 1, math::selu_scale_alpha<kFast>()));
}

// rate² · σ′(rate · x), which is E / (1 + E / rate²)² for E = rate² · e^(−rate · |x|).
STRICTOPS_INLINE Lanes bell(Lanes x, double rate) {
  const double square = rate * rate;
  const Lanes e = exp_of(abs(x), -rate, square);
  return e / horner(e, 1.0, 2 / square, 1 / (square * square));
}

STRICTOPS_INLINE Lanes sigmoid_slope(Lanes x) { return bell(x, 1); }
STRICTOPS_INLINE Lanes tanh_slope(Lanes x) { return bell(x, 2); }

// A minimax fit up to 4.625, from where tanh rounds to 1.
STRICTOPS_INLINE Lanes tanh(Lanes x) {
  const Lanes a = least_in_size(x, 4.625), s = a * a;
  return a * horner(s, 1.0, 0.12587926, 0.00254902257, 5.4379363e-06) /
         horner(s, 1.0, 0.45921238, 0.0222869358, 0.000173978545);
}

// 1 / sin² r, for the rest r past the nearest odd multiple of π / 2. Beside its pole, that is a
// least-squares fit.
STRICTOPS_INLINE Lanes tan_slope(Lanes x) {
  const Lanes k = floor(x * M_1_PI) + 0.5;
  const Lanes r = fma(k, float(M_PI) - M_PI, fma(k, -M_PI, x)), s = r * r;
  return 1 / s + horner(s, 0.333334674, 0.0666522335, 0.0106336813, 0.00139557454, 0.000266670251,
                        -9.84060212e-06, 9.9100164e-06);
}

STRICTOPS_INLINE Lanes log_slope(Lanes x) { return 1 / x; }
STRICTOPS_INLINE Lanes log1p_slope(Lanes x) { return 1 / (1 + x); }
STRICTOPS_INLINE Lanes asin_slope(Lanes x) { return inverse_root(fma(-x, x, 1)); }
STRICTOPS_INLINE Lanes acos_slope(Lanes x) { return -asin_slope(x); }
STRICTOPS_INLINE Lanes atan_slope(Lanes x) { return 1 / fma(x, x, 1); }
STRICTOPS_INLINE Lanes asinh_slope(Lanes x) { return inverse_root(fma(x, x, 1)); }
STRICTOPS_INLINE Lanes acosh_slope(Lanes x) { return inverse_root(fma(x, x, -1)); }
STRICTOPS_INLINE Lanes atanh_slope(Lanes x) { return 1 / fma(-x, x, 1); }
STRICTOPS_INLINE Lanes softsign_slope(Lanes x) { return 1 / horner(abs(x), 1.0, 2.0, 1.0); }

// With Q as in rational_tanh.h, written in a = |x|.
constexpr double kU = 2. / 3;

STRICTOPS_INLINE double quartic() {
  return math::rational_tanh_quartic<kFast>() * kU * kU * kU * kU;
}

STRICTOPS_INLINE Lanes q_minus_one_over(Lanes a) {
  return fma(a, fma(a * a, quartic(), kU * kU), kU);
}

STRICTOPS_INLINE Lanes rational_tanh(Lanes x) {
  const Lanes rise = q_minus_one_over(abs(x));
  return math::rational_tanh_limit<kFast>() * x * rise / fma(abs(x), rise, 1);
}

STRICTOPS_INLINE Lanes rational_tanh_slope(Lanes x) {
  const double limit = math::rational_tanh_limit<kFast>();
  const Lanes a = abs(x), q = fma(a, q_minus_one_over(a), 1);
  const Lanes top = fma(a, fma(a * a, 4 * limit * quartic(), 2 * limit * kU * kU), limit * kU);
  return top / (q * q);
}

}  // namespace strictops::cpu::estimates

// X(transform, order, formula). Order 1 is the slope that multiplies a gradient.
#define STRICTOPS_ESTIMATES(X)                  \
  X(exp, 0, exp)                                \
  X(exp, 1, exp)                                \
  X(expm1, 1, exp)                              \
  X(log, 1, log_slope)                          \
  X(log1p, 1, log1p_slope)                      \
  X(tan, 1, tan_slope)                          \
  X(asin, 1, asin_slope)                        \
  X(acos, 1, acos_slope)                        \
  X(atan, 1, atan_slope)                        \
  X(sinh, 1, cosh)                              \
  X(sinh_derivative, 0, cosh)                   \
  X(cosh, 0, cosh)                              \
  X(tanh, 0, tanh)                              \
  X(tanh, 1, tanh_slope)                        \
  X(tanh_derivative, 0, tanh_slope)             \
  X(tan_derivative, 0, tan_slope)               \
  X(asinh, 1, asinh_slope)                      \
  X(asinh_derivative, 0, asinh_slope)           \
  X(acosh, 1, acosh_slope)                      \
  X(acosh_derivative, 0, acosh_slope)           \
  X(atanh, 1, atanh_slope)                      \
  X(erf, 1, erf_slope)                          \
  X(erfc, 1, erfc_slope)                        \
  X(sigmoid, 0, sigmoid)                        \
  X(sigmoid, 1, sigmoid_slope)                  \
  X(sigmoid_derivative, 0, sigmoid_slope)       \
  X(logsigmoid, 1, logsigmoid_slope)            \
  X(logsigmoid_derivative, 0, logsigmoid_slope) \
  X(softplus, 1, sigmoid)                       \
  X(silu, 0, silu)                              \
  X(selu, 1, selu_slope)                        \
  X(selu_derivative, 0, selu_slope)             \
  X(softsign, 1, softsign_slope)                \
  X(softsign_derivative, 0, softsign_slope)     \
  X(rational_tanh, 0, rational_tanh)            \
  X(rational_tanh, 1, rational_tanh_slope)      \
  X(rational_tanh_derivative, 0, rational_tanh_slope)
