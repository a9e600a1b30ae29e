// Float32 estimates for bfloat16 inputs, in AVX-512. Each must have a relative error under 12 ·
// 2⁻²⁴, or else not be a normal number. The worst is rational_tanh_slope, under 8.5 for every
// input.
#pragma once

#include <cmath>

#include "cpu/simd.h"
#include "cpu/tuning.h"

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
STRICTOPS_EACH(operator*(Lanes a, Lanes b), a.part[k] * b.part[k])
STRICTOPS_EACH(fma(Lanes a, Lanes b, Lanes c),
               kept_in_order(_mm512_fmadd_ps(a.part[k], b.part[k], c.part[k])))
STRICTOPS_EACH(abs(Lanes x), simd::magnitudes(x.part[k]))
STRICTOPS_EACH(rint(Lanes x), simd::round_to_whole(x.part[k]))
STRICTOPS_EACH(ldexp(Lanes x, Lanes power), _mm512_scalef_ps(x.part[k], power.part[k]))
STRICTOPS_EACH(if_positive(Lanes x, Lanes y), x.part[k] > 0.f ? y.part[k] : simd::Floats{})
// These two are good to 2⁻¹⁴, which one Newton step squares.
STRICTOPS_EACH(rough_inverse(Lanes x), _mm512_rcp14_ps(x.part[k]))
STRICTOPS_EACH(rough_inverse_root(Lanes x), _mm512_rsqrt14_ps(x.part[k]))

#undef STRICTOPS_EACH

STRICTOPS_INLINE Lanes inverse(Lanes x) {
  const Lanes rough = rough_inverse(x);
  return fma(fma(-x, rough, 1), rough, rough);
}

STRICTOPS_INLINE Lanes inverse_root(Lanes x) {
  const Lanes rough = rough_inverse_root(x);
  return fma(fma(-x * rough, rough, 1), 0.5 * rough, rough);
}

// Far out, the series may be anything, but the power of two then leaves zero or an infinity.
STRICTOPS_INLINE Lanes exp(Lanes x) {
  const Lanes k = rint(x * M_LOG2E);
  const Lanes r = fma(k, float(M_LN2) - M_LN2, fma(k, -M_LN2, x));
  const Lanes tail = fma(r, fma(r, fma(r, 1. / 720, 1. / 120), 1. / 24), 1. / 6);
  return ldexp(fma(r, fma(r, fma(r, tail, 1. / 2), 1), 1), k);
}

STRICTOPS_INLINE Lanes log_slope(Lanes x) { return if_positive(x, inverse(x)); }
STRICTOPS_INLINE Lanes log1p_slope(Lanes x) { return log_slope(1 + x); }
STRICTOPS_INLINE Lanes asin_slope(Lanes x) { return inverse_root(fma(-x, x, 1)); }
STRICTOPS_INLINE Lanes acos_slope(Lanes x) { return -asin_slope(x); }
STRICTOPS_INLINE Lanes atan_slope(Lanes x) { return inverse(fma(x, x, 1)); }
STRICTOPS_INLINE Lanes asinh_slope(Lanes x) { return inverse_root(fma(x, x, 1)); }
STRICTOPS_INLINE Lanes acosh_slope(Lanes x) { return if_positive(x, inverse_root(fma(x, x, -1))); }
STRICTOPS_INLINE Lanes atanh_slope(Lanes x) { return log_slope(fma(-x, x, 1)); }
STRICTOPS_INLINE Lanes softsign_slope(Lanes x) { return inverse(fma(abs(x), abs(x) + 2, 1)); }

// With Q as in rational_tanh.h, written in a = |x|.
constexpr double kLimit = 1.7159, kU = 2. / 3, kQuartic = 1.41645 * kU * kU * kU * kU;

STRICTOPS_INLINE Lanes q_minus_one_over(Lanes a) {
  return fma(a, fma(a * a, kQuartic, kU * kU), kU);
}

STRICTOPS_INLINE Lanes rational_tanh(Lanes x) {
  const Lanes rise = q_minus_one_over(abs(x));
  return kLimit * x * rise * inverse(fma(abs(x), rise, 1));
}

STRICTOPS_INLINE Lanes rational_tanh_slope(Lanes x) {
  const Lanes a = abs(x), q = fma(a, q_minus_one_over(a), 1);
  const Lanes top = fma(a, fma(a * a, 4 * kLimit * kQuartic, 2 * kLimit * kU * kU), kLimit * kU);
  return top * inverse(q * q);
}

}  // namespace strictops::cpu::estimates
