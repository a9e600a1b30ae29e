// Loads integers of 32 or 64 bits, whatever their values, on their way to a float.
#pragma once

#ifdef __AVX2__

#include "cpu/convert_blocks.h"

namespace strictops::cpu::simd {

// Clamped to int32.
template <class From>
STRICTOPS_INLINE Ints load_clamped(const From* from) {
  if constexpr (std::is_same_v<From, uint32_t>) {
    return Ints(lesser(load<Words>(from), Words{} + INT32_MAX));
  } else if constexpr (sizeof(From) < 8) {
    Ints never_lost;
    return load_integers(from, never_lost);
  } else {
    const auto [low, high] = load_words(from);
    if constexpr (std::is_signed_v<From>)
      return order_pairs(Whole(high == low >> 31 ? low : (high >> 31) ^ INT32_MAX));
    return order_pairs(Whole(lesser(Words(low | (high != 0)), Words{} + INT32_MAX)));
  }
}

// detail::fit_digits() for the lowest word of a From, whose highest is `top`.
template <int Digits, class From>
STRICTOPS_INLINE Words fit_digits(Words lowest, Words top) {
  constexpr int kDropped = 8 * sizeof(From) - Digits, kTopDigits = 32 - kDropped;
  const Words excess =
      std::is_signed_v<From> ? (top + (1 << kTopDigits)) >> (kTopDigits + 1) : top >> kTopDigits;
  const Words dropped = Words(excess != 0) & ((1 << kDropped) - 1);
  return (lowest | ((lowest & dropped) + dropped)) & ~dropped;
}

// A register's worth of elements, once they have 64 bits.
template <class Vector>
struct Halves {
  Vector first, second;
};

// Rounded to nearest for a To of float64, and otherwise to odd. Each word goes into the low bits of
// a double, as in detail::halves().
template <class To, class From>
STRICTOPS_INLINE Halves<Doubles> load_as_doubles(const From* from) {
  constexpr bool kSigned = std::is_signed_v<From>;
  constexpr double kBoth = 0x1p84 + (kSigned ? 0x1p63 : 0) + 0x1p52;
  auto [low, high] = load_words(from);
  if constexpr (sizeof(To) < 8) low = Ints(fit_digits<53, From>(Words(low), Words(high)));
  const Whole l = Whole(low), l_power = Whole(Ints{} + 0x43300000);
  const Whole h = Whole(kSigned ? high ^ INT32_MIN : high), h_power = Whole(Ints{} + 0x45300000);
  return {Doubles(STRICTOPS_WHOLE(unpacklo_epi32)(h, h_power)) - kBoth +
              Doubles(STRICTOPS_WHOLE(unpacklo_epi32)(l, l_power)),
          Doubles(STRICTOPS_WHOLE(unpackhi_epi32)(h, h_power)) - kBoth +
              Doubles(STRICTOPS_WHOLE(unpackhi_epi32)(l, l_power))};
}

// Floats that round to the same To as the integers do.
template <class To, class From>
STRICTOPS_INLINE Floats load_standing_for(const From* from) {
  if constexpr (sizeof(From) < 4 || range_of<To>() < 24) {
    return __builtin_convertvector(load_clamped(from), Floats);
  } else if constexpr (sizeof(From) == 8) {
    const auto [first, second] = load_as_doubles<To>(from);
    return sizeof(To) == 4 ? to_floats(first, second) : to_sticky_floats(first, second);
  } else {
    Words x = load<Words>(from);
    if constexpr (sizeof(To) < 4) x = fit_digits<24, From>(x, x);
    using Lanes = std::conditional_t<std::is_signed_v<From>, Ints, Words>;
    return __builtin_convertvector(Lanes(x), Floats);
  }
}

}  // namespace strictops::cpu::simd

#endif
