// Four doubles at a time, and the C library's functions on them.
#pragma once

#include <cmath>
#include <cstdint>

using Doubles = double __attribute__((vector_size(32)));
using Longs = int64_t __attribute__((vector_size(32)));
using Floats = float __attribute__((vector_size(16)));
using Words = uint32_t __attribute__((vector_size(16)));
constexpr int kLanes = 4;

// glibc states at most 4 ULP for its vector functions. Without them the sweep is only slower.
#ifdef USE_LIBMVEC
#define FROM_LIBM(name)                        \
  extern "C" Doubles _ZGVdN4v_##name(Doubles); \
  inline Doubles name(Doubles x) { return _ZGVdN4v_##name(x); }
#else
#define FROM_LIBM(name) \
  inline Doubles name(Doubles x) { return Doubles{name(x[0]), name(x[1]), name(x[2]), name(x[3])}; }
#endif
FROM_LIBM(exp)
FROM_LIBM(expm1)
FROM_LIBM(log)
FROM_LIBM(log1p)
FROM_LIBM(asin)
FROM_LIBM(acos)
FROM_LIBM(atan)
FROM_LIBM(sinh)
FROM_LIBM(cosh)
FROM_LIBM(tanh)
FROM_LIBM(asinh)
FROM_LIBM(acosh)
FROM_LIBM(atanh)
FROM_LIBM(erf)
FROM_LIBM(erfc)
#undef FROM_LIBM

inline Doubles all(double x) { return Doubles{x, x, x, x}; }
inline Doubles sqrt(Doubles x) { return Doubles{sqrt(x[0]), sqrt(x[1]), sqrt(x[2]), sqrt(x[3])}; }
inline Doubles rint(Doubles x) { return Doubles{rint(x[0]), rint(x[1]), rint(x[2]), rint(x[3])}; }
inline Doubles abs(Doubles x) { return Doubles(Longs(x) & INT64_MAX); }
inline Doubles clamp(Doubles x, double low, double high) {
  return x < low ? all(low) : x > high ? all(high) : x;
}
inline Doubles clamp(Doubles x, double bound) { return clamp(x, -bound, bound); }
