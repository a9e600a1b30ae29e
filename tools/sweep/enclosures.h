// For each transform and each finite, nonzero float32, two doubles with the true value between
// them. Where both round to the same float32 or 16-bit value, that is the right result.
//
// Two liberties change no such rounding: a tail is cut off once it is far outside float32, and the
// two ends may be one double if no tie separates it from the true value.
//
// This file shares nothing with the kernels, and must stay that way.
#pragma once

#include <bit>
#include <numbers>
#include <vector>

#include "lanes.h"

struct Enclosure {
  Doubles one, other;
};

// Each formula's error is under 2^-49 of its largest term: 4 ULP from the C library and a few
// roundings. Where exp or erfc is given a rounded argument, of up to 110, it is under 2^-44.
// The tolerances leave a factor of 8 to spare, and a test holds them to MPFR.
constexpr double kTight = 0x1p-46, kLoose = 0x1p-41;

inline Enclosure exactly(Doubles v) { return {v, v}; }
inline Enclosure near(Doubles v, double tolerance = kTight) {
  return {v * (1 - tolerance), v * (1 + tolerance)};
}
inline Enclosure sum(Doubles a, Doubles b, double tolerance = kTight) {
  const Doubles error = (abs(a) + abs(b)) * tolerance;
  return {a + b - error, a + b + error};
}
inline Enclosure where(Longs condition, Enclosure yes, Enclosure no) {
  return {condition ? yes.one : no.one, condition ? yes.other : no.other};
}

// f where `inside`, else NaN. f gets a harmless input there: the C library is slow to refuse one.
template <class F>
Enclosure on_domain(Longs inside, Doubles x, double harmless, F f) {
  return where(inside, near(f(inside ? x : all(harmless))), exactly(all(NAN)));
}

// x g(x), for a rising g with g(0) = 1/2. Half of a subnormal can be a tie, and the true value is
// above it by far less than a double can show.
inline Enclosure gated(Doubles x, Doubles gate, double tolerance) {
  return where(abs(x) < 0x1p-100, exactly(x / 2 + abs(x) * 0x1p-50), near(x * gate, tolerance));
}

// The exact a + b rounded to odd, which a second rounding cannot harm.
inline Enclosure sum_to_odd(Doubles a, Doubles b) {
  const Doubles s = a + b, from_b = s - a, rest = (a - (s - from_b)) + (b - from_b);
  const Longs toward_zero = Longs(s) + ((rest < 0) ^ (s < 0));
  return exactly(rest == 0 ? s : Doubles(toward_zero | 1));
}

// The scalar sin and cos are right for any argument, but slow. So a float32 is split into its top
// 20 bits and the rest, and the angles are added from tables.
class Angles {
 public:
  // sin = s1 + s2 and cos = c1 + c2.
  struct Terms {
    Doubles s1, s2, c1, c2;
  };

  static Terms of(Doubles x) {
    static const Angles angles;
    const Words bits = Words(__builtin_convertvector(x, Floats));
    const auto column = [](const std::vector<double>& table, Words at) {
      return Doubles{table[at[0]], table[at[1]], table[at[2]], table[at[3]]};
    };
    const Words top = (bits << 1) >> 13, rest = top >> 11 << 12 | (bits & 0xfff);
    const Doubles sign = x < 0 ? all(-1) : all(1);
    const Doubles sa = column(angles.top_sin_, top), ca = column(angles.top_cos_, top);
    const Doubles sb = column(angles.rest_sin_, rest), cb = column(angles.rest_cos_, rest);
    return {sign * sa * cb, sign * ca * sb, ca * cb, -sa * sb};
  }

 private:
  Angles() {
    for (uint32_t top = 0; top < 1 << 19; ++top) {
      const double angle = std::bit_cast<float>(top << 12);
      top_sin_.push_back(sin(angle));
      top_cos_.push_back(cos(angle));
    }
    for (uint32_t rest = 0; rest < 1 << 20; ++rest) {
      const uint32_t binade = rest >> 12 << 23;
      const double angle =
          std::bit_cast<float>(binade | (rest & 0xfff)) - std::bit_cast<float>(binade);
      rest_sin_.push_back(sin(angle));
      rest_cos_.push_back(cos(angle));
    }
  }

  std::vector<double> top_sin_, top_cos_, rest_sin_, rest_cos_;
};

// How many times its relative error a + b magnifies.
inline Doubles cancellation(Doubles a, Doubles b) { return (abs(a) + abs(b)) / abs(a + b); }

// σ(t) and σ(−t).
struct Logistic {
  Doubles rising, falling;

  explicit Logistic(Doubles t) {
    const Doubles e = exp(clamp(t, 600));
    falling = 1 / (1 + e);
    rising = e * falling;
  }
};

// The derivative of x σ(g(x)).
inline Enclosure gated_slope(Doubles x, Doubles g, Doubles g_slope) {
  const Logistic s(g);
  return sum(s.rising, x * g_slope * s.rising * s.falling, kLoose);
}

inline Doubles softplus(Doubles x) {
  return (x > 0 ? x : all(0)) + log1p(exp(-clamp(abs(x), 200)));
}
inline Doubles sech_squared(Doubles x) {
  const Logistic s(2 * x);
  return 4 * s.rising * s.falling;
}
inline Doubles normal_distribution(Doubles x) {
  return erfc(clamp(x, 30) * -(std::numbers::sqrt2 / 2)) / 2;
}

constexpr double kRootTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kSeluScale = 1.0507009873554804934193349852946;
constexpr double kSeluAlpha = 1.6732632423543772848170429916717;

// ½(1 + tanh t) is σ(2t), so this is twice the argument of the tanh.
inline Doubles gelu_cubic(Doubles x) { return 2 * kRootTwoOverPi * x * (1 + 0.044715 * x * x); }

// Each ENCLOSE defines `enclose_NAME`, which Python finds by name.
template <Enclosure F(Doubles)>
void enclose_all(const float* x, int64_t count, double* one, double* other);

#define ENCLOSE(name)                                                                         \
  inline Enclosure name##_enclosure(Doubles x);                                               \
  extern "C" void enclose_##name(const float* x, int64_t count, double* one, double* other) { \
    enclose_all<name##_enclosure>(x, count, one, other);                                      \
  }                                                                                           \
  inline Enclosure name##_enclosure(Doubles x)

ENCLOSE(exp) { return near(exp(clamp(x, 200))); }
ENCLOSE(expm1) { return near(expm1(clamp(x, 200))); }
ENCLOSE(log) {
  return on_domain(x > 0, x, 1, [](Doubles t) { return log(t); });
}
ENCLOSE(log1p) {
  return on_domain(x >= -1, x, 1, [](Doubles t) { return log1p(t); });
}
ENCLOSE(asin) {
  return on_domain(abs(x) <= 1, x, 0.25, [](Doubles t) { return asin(t); });
}
ENCLOSE(acos) {
  return on_domain(abs(x) <= 1, x, 0.25, [](Doubles t) { return acos(t); });
}
ENCLOSE(atan) { return near(atan(x)); }
ENCLOSE(sinh) { return near(sinh(clamp(x, 200))); }
ENCLOSE(cosh) { return near(cosh(clamp(x, 200))); }
ENCLOSE(tanh) { return near(tanh(clamp(x, 200))); }
ENCLOSE(asinh) { return near(asinh(x)); }
ENCLOSE(acosh) {
  return on_domain(x >= 1, x, 2, [](Doubles t) { return acosh(t); });
}
ENCLOSE(atanh) {
  return on_domain(abs(x) <= 1, x, 0.25, [](Doubles t) { return atanh(t); });
}
ENCLOSE(erf) { return near(erf(x)); }
ENCLOSE(erfc) { return near(erfc(clamp(x, 20))); }
ENCLOSE(rint) { return exactly(rint(x)); }

ENCLOSE(sin) {
  const auto t = Angles::of(x);
  return sum(t.s1, t.s2);
}
ENCLOSE(cos) {
  const auto t = Angles::of(x);
  return sum(t.c1, t.c2);
}
// The terms of sin and cos are good to 2^-51, so adding their errors still leaves room.
ENCLOSE(tan) {
  const auto t = Angles::of(x);
  const Doubles v = (t.s1 + t.s2) / (t.c1 + t.c2);
  const Doubles error = v * (cancellation(t.s1, t.s2) + cancellation(t.c1, t.c2)) * (kTight / 2);
  return {v - error, v + error};
}
ENCLOSE(tan_derivative) {
  const Enclosure c = cos_enclosure(x);
  return {1 / (c.one * c.one), 1 / (c.other * c.other)};
}

ENCLOSE(sinh_derivative) { return cosh_enclosure(x); }
ENCLOSE(tanh_derivative) { return near(sech_squared(x)); }
ENCLOSE(asinh_derivative) { return near(1 / sqrt(x * x + 1)); }
ENCLOSE(acosh_derivative) {
  return on_domain(x >= 1, x, 2, [](Doubles t) { return 1 / sqrt(t * t - 1); });
}
ENCLOSE(rectified_tanh) { return where(x > 0, tanh_enclosure(x), exactly(all(0))); }
ENCLOSE(rectified_tanh_derivative) { return where(x > 0, near(sech_squared(x)), exactly(all(0))); }

ENCLOSE(sigmoid) { return near(Logistic(x).rising); }
ENCLOSE(sigmoid_derivative) { return near(sech_squared(x / 2) / 4); }
ENCLOSE(softplus) { return near(softplus(x)); }
ENCLOSE(logsigmoid) { return near(-softplus(-x)); }
ENCLOSE(logsigmoid_derivative) { return near(Logistic(x).falling); }

ENCLOSE(silu) { return gated(x, Logistic(x).rising, kTight); }
ENCLOSE(silu_derivative) { return gated_slope(x, x, all(1)); }
ENCLOSE(gelu_sigmoid) { return gated(x, Logistic(1.702 * x).rising, kLoose); }
ENCLOSE(gelu_sigmoid_derivative) { return gated_slope(x, 1.702 * x, all(1.702)); }
ENCLOSE(gelu_tanh) { return gated(x, Logistic(gelu_cubic(x)).rising, kLoose); }
ENCLOSE(gelu_tanh_derivative) {
  return gated_slope(x, gelu_cubic(x), 2 * kRootTwoOverPi * (1 + 3 * 0.044715 * x * x));
}
ENCLOSE(gelu) { return gated(x, normal_distribution(x), kLoose); }
ENCLOSE(gelu_derivative) {
  x = clamp(x, 30);
  return sum(normal_distribution(x), x * exp(-x * x / 2) * (kRootTwoOverPi / 2), kLoose);
}

// tanh(log(1 + e)) is n / (n + 2), with n = e (e + 2).
ENCLOSE(mish) {
  const Doubles e = exp(clamp(x, 200)), n = e * (e + 2);
  return near(x * n / (n + 2));
}
ENCLOSE(mish_derivative) {
  x = clamp(x, 150);
  const Doubles e = exp(x), n = e * (e + 2), r = 1 / (n + 2);
  return sum(n * r, 4 * x * e * (e + 1) * r * r);
}

ENCLOSE(selu) { return near(kSeluScale * (x > 0 ? x : kSeluAlpha * expm1(clamp(x, 200)))); }
ENCLOSE(selu_derivative) {
  return near(kSeluScale * (x > 0 ? all(1) : kSeluAlpha * exp(clamp(x, 200))));
}

ENCLOSE(softsign) { return near(x / (1 + abs(x))); }
ENCLOSE(softsign_derivative) { return near(1 / ((1 + abs(x)) * (1 + abs(x)))); }
ENCLOSE(rational_tanh) {
  const Doubles u = abs(x) * (2.0 / 3), p = 1 + u + 1.41645 * u * u * u;
  return near(1.7159 * 2 / 3 * x * p / (1 + u * p));
}
ENCLOSE(rational_tanh_derivative) {
  const Doubles u = clamp(abs(x), 1e20) * (2.0 / 3), c = 1.41645 * u * u * u,
                q = 1 + u * (1 + u + c);
  return near(1.7159 * 2 / 3 * (1 + 2 * u + 4 * c) / (q * q));
}

// The square of a float32 has 48 bits, so it and three times it are exact.
ENCLOSE(cube_derivative) { return exactly(3 * (x * x)); }
ENCLOSE(sigmoid_output_derivative) { return sum_to_odd(x, -(x * x)); }
ENCLOSE(stabilize_fp16) { return exactly(x > 0 ? x : all(0x1p-14)); }
ENCLOSE(hardtanh) { return exactly(clamp(x, 1)); }
ENCLOSE(hardtanh_derivative) { return exactly(abs(x) <= 1 ? all(1) : all(0)); }
// Near a tie |x| > 2^-25, so the sum is exact, and a fifth of it is the tie or 2^-51 away at least.
ENCLOSE(hardsigmoid_steep) { return exactly((clamp(x, 2.5) + 2.5) / 5); }
ENCLOSE(hardsigmoid_steep_derivative) { return near(abs(x) <= 2.5 ? all(0.2) : all(0)); }

#undef ENCLOSE
