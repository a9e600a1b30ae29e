// Conversion of one value between any two dtypes. Free of branches, so that loops vectorise.
#pragma once

#include <math.h>

#include "element/dtype.h"

namespace strictops {

// kSaturate is for floating destinations, and the last three are for integer ones.
enum class Mode : uint8_t { kDefault, kSaturate, kWrap, kNearest, kWrapNearest };

STRICTOPS_INLINE constexpr bool wraps(Mode mode) {
  return mode == Mode::kWrap || mode == Mode::kWrapNearest;
}
STRICTOPS_INLINE constexpr bool rounds_to_nearest(Mode mode) {
  return mode == Mode::kNearest || mode == Mode::kWrapNearest;
}

namespace detail {

// AVX2 has no conversion between 64-bit integers and floats, and the scalar one stops
// vectorisation.
#if defined(__AVX2__) && !defined(__AVX512DQ__)
constexpr bool kConvertsInt64 = false;
#else
constexpr bool kConvertsInt64 = true;
#endif

template <class F>
STRICTOPS_INLINE F power_of_two(int exponent) {
  return bit_cast<F>(BitsOf<F>(Format<F>::kBias + exponent) << Format<F>::kFractionBits);
}

// Clears the low bits and, if any was set, sets the lowest bit that stays. A later rounding to at
// least two bits fewer then acts as if on the original value.
template <int Dropped, class U>
STRICTOPS_INLINE U round_to_odd(U bits) {
  const U low = ((U{} + 1) << Dropped) - 1;  // U may be a vector.
  return (bits | ((bits & low) + low)) & ~low;
}

// Exact.
template <class T>
STRICTOPS_INLINE float widen_to_float(T x) {
  using In = Format<T>;
  if constexpr (std::is_same_v<T, BFloat16>) {
    return bit_cast<float>(uint32_t(x) << 16);
#ifdef __CUDA_ARCH__
  } else if constexpr (In::kExponentBits == 5) {
    float wide;
    asm("cvt.f32.f16 %0, %1;"
        : "=f"(wide)
        : "h"(uint16_t(uint32_t(x) << (10 - In::kFractionBits))));
    return wide;
#endif
  } else {
    const uint32_t bits = uint32_t(x) << (32 - 8 * sizeof(T));
    const int32_t magnitude = (bits & 0x7fffffff) >> (8 - In::kExponentBits);
    const int32_t normal = magnitude + ((127 - In::kBias) << 23);
    const float subnormal =
        bit_cast<float>(normal + (1 << 23)) - power_of_two<float>(1 - In::kBias);
    int32_t wide = magnitude < (1 << 23) ? bit_cast<int32_t>(subnormal) : normal;
    wide |= magnitude > (In::kMaxFinite << (23 - In::kFractionBits)) ? 0x7f800000 : 0;
    return bit_cast<float>(wide | (bits & 0x80000000));
  }
}

template <class To, bool Saturate>
STRICTOPS_INLINE To narrow_from_float(float x) {
  using Out = Format<To>;
  constexpr int kShift = 23 - Out::kFractionBits;
  constexpr int kSignShift = 32 - 8 * sizeof(To);
  const uint32_t bits = bit_cast<uint32_t>(x);
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<To, Float16> && !Saturate) {
    uint16_t narrow;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(narrow) : "f"(x));
    return To(x != x ? Out::kNaN : narrow);
  }
#endif
  constexpr uint32_t kUnderHalf = (1u << (kShift - 1)) - 1;
  if constexpr (Out::kBias == 127 && !Saturate) {
    const uint32_t rounded = bits + kUnderHalf + ((bits >> kShift) & 1);
    return To((x != x ? Format<float>::kNaN : rounded) >> kShift);
  }
  const uint32_t magnitude = bits & 0x7fffffff;
  const uint32_t rebiased = magnitude - ((127 - Out::kBias) << 23);
  int32_t narrow = (rebiased + kUnderHalf + ((magnitude >> kShift) & 1)) >> kShift;
  if constexpr (Out::kBias != 127) {
    // The last bit of `anchor` is worth one subnormal step, so the addition does the rounding.
    const float anchor = power_of_two<float>(1 - Out::kBias + kShift);
    const int32_t subnormal =
        bit_cast<int32_t>(bit_cast<float>(magnitude) + anchor) - bit_cast<int32_t>(anchor);
    narrow = int32_t(magnitude) < ((128 - Out::kBias) << 23) ? subnormal : narrow;
  }
  narrow = lesser<int32_t>(narrow, Saturate ? Out::kMaxFinite : Out::kTop);
  narrow |= (bits & 0x80000000) >> kSignShift;
  return To(x != x ? int32_t(Out::kNaN) : narrow);
}

// A 64-bit integer as the exact sum of two doubles.
struct Halves {
  double high, low;
};

template <class I>
STRICTOPS_INLINE Halves halves(I x) {
  constexpr uint64_t kOffset = std::is_signed_v<I> ? uint64_t(1) << 63 : 0;
  const uint64_t bits = uint64_t(x) ^ kOffset;
  return {bit_cast<double>((bits >> 32) | 0x4530000000000000) - (0x1p84 + double(kOffset)),
          bit_cast<double>((bits & 0xffffffff) | 0x4330000000000000) - 0x1p52};
}

template <class I>
STRICTOPS_INLINE double integer_to_double(I x) {
  if constexpr (sizeof(I) == 8 && !kConvertsInt64) {
    const Halves parts = halves(x);
    return parts.high + parts.low;
  } else {
    return double(x);
  }
}

// x itself if it has at most `Digits` bits, else x rounded to odd so that it does.
template <int Digits, class I>
STRICTOPS_INLINE I fit_digits(I x) {
  using U = BitsOf<I>;
  constexpr U kOffset = std::is_signed_v<I> ? U(1) << Digits : 0;
  const bool fits = (U(x) + kOffset) >> (Digits + std::is_signed_v<I>) == 0;
  return fits ? x : I(round_to_odd<8 * sizeof(I) - Digits>(U(x)));
}

// trunc(x) modulo 2^bits, and 0 for NaN and the infinities.
template <class F>
STRICTOPS_INLINE BitsOf<F> truncate_wrapping(F x) {
  using U = BitsOf<F>;
  using S = std::make_signed_t<U>;
  using In = Format<F>;
  constexpr U kWidth = 8 * sizeof(F);
  const U bits = bit_cast<U>(x);
  const U significand = (bits & (In::kMinNormal - 1)) | In::kMinNormal;
  const U left = ((bits & In::kMagnitude) >> In::kFractionBits) - (In::kBias + In::kFractionBits);
  const U right = -left;
  const U shifted = S(left) < 0 ? significand >> (right % kWidth) : significand << (left % kWidth);
  const U magnitude = ((S(left) < S(kWidth)) & (S(right) < S(kWidth))) ? shifted : 0;
  return S(bits) < 0 ? -magnitude : magnitude;
}

template <class To, class F>
STRICTOPS_INLINE To truncate_clamping(F x) {
  using Range = IntegerRange<To>;
  const F ordered = x == x ? greater(x, F(Range::kMin)) : F(0);
  if constexpr (Range::kDigits <= Format<F>::kFractionBits) {
    using Whole = std::conditional_t<(sizeof(To) < 4), int32_t, To>;
    return To(Whole(lesser(ordered, F(Range::kMax))));
  } else if constexpr (sizeof(To) == 8 && !kConvertsInt64) {
    // Not from `ordered`: the compiler would give its constant cases branches of their own.
    const double wide = x;
    const To whole = To(truncate_wrapping(wide));
    const To under = wide < double(Range::kMin) ? Range::kMin : whole;
    return wide >= power_of_two<double>(Range::kDigits) ? Range::kMax : under;
  } else {
    const bool over = ordered >= power_of_two<F>(Range::kDigits);
    const To whole = To(over ? F(0) : ordered);
    return over ? Range::kMax : whole;
  }
}

template <class To, class From>
STRICTOPS_INLINE To clamp_integer(From x) {
  using In = IntegerRange<From>;
  using Out = IntegerRange<To>;
  if constexpr (int64_t(In::kMin) < int64_t(Out::kMin)) x = greater(x, From(Out::kMin));
  if constexpr (In::kDigits > Out::kDigits) x = lesser(x, From(Out::kMax));
  return To(x);
}

}  // namespace detail

// x in the narrowest built-in type that holds it exactly.
template <class T>
STRICTOPS_INLINE auto arithmetic(T x) {
  if constexpr (kIsBool<T>) {
    return lesser(uint8_t(x), uint8_t(1));
  } else if constexpr (std::is_enum_v<T>) {
    return detail::widen_to_float(x);
  } else {
    return x;
  }
}

// A float that rounds to the same value of the narrower format To as x does.
template <class To, class From>
STRICTOPS_INLINE float float_standing_for(From from) {
  const auto x = arithmetic(from);
  using X = std::remove_const_t<decltype(x)>;
  if constexpr (std::is_same_v<X, double>) {
    // 15 bits are enough for every narrower format, and still fit at bfloat16's least value.
    return float(bit_cast<double>(detail::round_to_odd<38>(bit_cast<uint64_t>(x))));
  } else if constexpr (sizeof(X) == 8) {
    return float_standing_for<To>(detail::integer_to_double(detail::fit_digits<53>(x)));
  } else if constexpr (kIsInteger<X> && sizeof(X) == 4 && std::is_same_v<To, BFloat16>) {
    return float(detail::fit_digits<24>(x));
  } else {
    return float(x);  // Inexact only far past where To overflows.
  }
}

template <class To, Mode M = Mode::kDefault, class From>
STRICTOPS_INLINE To convert(From from) {
  constexpr bool kSaturates = M == Mode::kSaturate;
  constexpr bool kWraps = wraps(M);
  if constexpr (std::is_same_v<To, From> && kSaturates) {
    using F = Format<To>;
    const auto bits = bit_cast<BitsOf<To>>(from);
    const bool infinite = F::kHasInfinity && (bits & F::kMagnitude) == F::kTop;
    return bit_cast<To>(BitsOf<To>(bits - infinite));
  } else if constexpr (std::is_same_v<To, From>) {
    return from;
  } else if constexpr (kIsBool<To> && kIsFloating<From>) {
    return To(BitsOf<From>(bit_cast<BitsOf<From>>(from) << 1) != 0);
  } else if constexpr (kIsBool<To>) {
    return To(from != 0);
  } else if constexpr (kIsInteger<To> && kIsFloating<From>) {
    auto x = arithmetic(from);
    if constexpr (rounds_to_nearest(M)) x = rint(x);
    if constexpr (!kWraps) {
      return detail::truncate_clamping<To>(x);
    } else if constexpr (sizeof(To) == 8) {
      return To(detail::truncate_wrapping(double(x)));
    } else {
      return To(detail::truncate_wrapping(x));
    }
  } else if constexpr (kIsInteger<To>) {
    return kWraps ? To(arithmetic(from)) : detail::clamp_integer<To>(arithmetic(from));
  } else if constexpr (std::is_enum_v<To>) {
    return detail::narrow_from_float<To, kSaturates>(float_standing_for<To>(from));
  } else if constexpr (kIsFloating<From>) {
    To x = To(arithmetic(from));
    if constexpr (kSaturates) x = convert<To, M>(x);
    return x != x ? bit_cast<To>(Format<To>::kNaN) : x;
  } else if constexpr (sizeof(From) < 8) {
    return To(arithmetic(from));
  } else if constexpr (sizeof(To) == 8) {
    return detail::integer_to_double(from);
  } else {
    return To(detail::integer_to_double(detail::fit_digits<53>(from)));
  }
}

// Significant bits, and the power of two that every finite value stays under.
template <class T>
constexpr int digits_of() {
  if constexpr (kIsBool<T>) {
    return 1;
  } else if constexpr (kIsInteger<T>) {
    return IntegerRange<T>::kDigits;
  } else {
    return Format<T>::kFractionBits + 1;
  }
}

template <class T>
constexpr int range_of() {
  if constexpr (kIsFloating<T>) {
    return Format<T>::kBias + 1 + !Format<T>::kHasInfinity;
  } else {
    return digits_of<T>();
  }
}

// The formats that take real work to pack or unpack.
template <class T>
constexpr bool kIsPacked = kIsFloating<T> && range_of<T>() < range_of<float>();

// Whether every value of From is a value of To.
template <class To, class From>
constexpr bool holds() {
  if (kIsFloating<From> && !kIsFloating<To>) return false;
  if (std::is_signed_v<From> && !std::is_signed_v<To> && !kIsFloating<To>) return false;
  return digits_of<To>() >= digits_of<From>() && range_of<To>() >= range_of<From>();
}

// The simplest mode that gives this pair the same results as `mode`, so that no kernel is built
// twice.
template <class To, class From>
constexpr Mode simplest_mode(Mode mode) {
  if constexpr (kIsFloating<To>) {
    const bool can_overflow = kIsFloating<From> || range_of<From>() >= range_of<To>();
    return mode == Mode::kSaturate && Format<To>::kHasInfinity && can_overflow ? mode
                                                                               : Mode::kDefault;
  } else {
    if (kIsBool<To> || mode == Mode::kSaturate || holds<To, From>()) return Mode::kDefault;
    if (kIsFloating<From>) return mode;
    return wraps(mode) ? Mode::kWrap : Mode::kDefault;
  }
}

template <class To, class From, Mode M>
struct Convert {
  STRICTOPS_INLINE To operator()(From x) const { return convert<To, M>(x); }
};

template <class To, class From, Mode M>
constexpr bool kIsSimplest = simplest_mode<To, From>(M) == M;

// Calls f(Convert<To, From, mode>{}), for a mode that simplest_mode() gave.
template <class To, class From, class F>
STRICTOPS_INLINE auto visit_mode(Mode mode, F&& f) {
  if constexpr (kIsSimplest<To, From, Mode::kSaturate>) {
    if (mode == Mode::kSaturate) return f(Convert<To, From, Mode::kSaturate>{});
  }
  if constexpr (kIsSimplest<To, From, Mode::kWrap>) {
    if (mode == Mode::kWrap) return f(Convert<To, From, Mode::kWrap>{});
  }
  if constexpr (kIsSimplest<To, From, Mode::kNearest>) {
    if (mode == Mode::kNearest) return f(Convert<To, From, Mode::kNearest>{});
    if (mode == Mode::kWrapNearest) return f(Convert<To, From, Mode::kWrapNearest>{});
  }
  return f(Convert<To, From, Mode::kDefault>{});
}

// What a copy does to each element. The default leaves the bits alone, for elements of any size.
struct Conversion {
  DType to = DType::kUInt8;
  DType from = DType::kUInt8;
  Mode mode = Mode::kDefault;

  Conversion() = default;
  constexpr Conversion(DType to, DType from, Mode asked = Mode::kDefault) : to(to), from(from) {
    visit_dtype(to, [&]<class To>(Tag<To>) {
      visit_dtype(from, [&]<class From>(Tag<From>) { mode = simplest_mode<To, From>(asked); });
    });
  }

  constexpr bool keeps_bits() const { return to == from && mode == Mode::kDefault; }
};

}  // namespace strictops
