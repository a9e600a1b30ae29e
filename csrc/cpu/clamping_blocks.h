// Casts to and from integers for rows with NaNs or huge values, which convert_block() refuses. They
// cost a fifth more or worse, so a row goes on this way only from its first such value.
#pragma once

#ifdef __AVX2__

#include "cpu/wide_integers.h"

namespace strictops::cpu::simd {

// GCC would compare and blend for a constant limit. A NaN gives the limit.
STRICTOPS_INLINE Floats at_least(Floats x, float limit) {
  return STRICTOPS_WHOLE(max_ps)(x, Floats{} + limit);
}
STRICTOPS_INLINE Doubles at_least(Doubles x, double limit) {
  return STRICTOPS_WHOLE(max_pd)(x, Doubles{} + limit);
}
STRICTOPS_INLINE Doubles at_most(Doubles x, double limit) {
  return STRICTOPS_WHOLE(min_pd)(x, Doubles{} + limit);
}

// With 0 for a NaN, and for a negative value if To has no sign.
template <class To, class Vector>
STRICTOPS_INLINE Vector ordered(Vector x) {
  return std::is_signed_v<To> ? (x == x ? x : Vector{}) : at_least(x, 0);
}

// Clamped to uint32 for that, and otherwise to int32. The instruction gives the least int32 for
// anything out of range.
template <class To>
STRICTOPS_INLINE Ints truncate_clamped(Floats x) {
  const auto truncated = [](Floats y) { return Ints(STRICTOPS_WHOLE(cvttps_epi32)(y)); };
  x = ordered<To>(x);
  const Ints whole = truncated(x);
  if constexpr (!std::is_same_v<To, uint32_t>) return whole ^ (x >= 0x1p31f);
  return whole | (truncated(x - 0x1p31f) & whole >> 31) | (x >= 0x1p32f);
}

template <class To>
STRICTOPS_INLINE Half truncate_clamped(Doubles x) {
  x = at_most(ordered<To>(x), IntegerRange<To>::kMax);
  if constexpr (!std::is_same_v<To, uint32_t>) return STRICTOPS_WHOLE(cvttpd_epi32)(x);
  const Half lowered = STRICTOPS_WHOLE(cvttpd_epi32)(round_to_zero(x) - 0x1p31);
  return lowered ^ STRICTOPS_HALF(set1_epi32)(INT32_MIN);
}

template <class To, class From>
STRICTOPS_INLINE Ints load_truncated(const From* from) {
  if constexpr (std::is_same_v<From, double>) {
    return join(truncate_clamped<To>(load<Doubles>(from)),
                truncate_clamped<To>(load<Doubles>(from + kLanes / 2)));
  } else {
    return truncate_clamped<To>(load_floats(from));
  }
}

// To 64 bits, as a multiple of 2^32 and a rest. Adding kShift leaves each in a double's low bits.
template <class To>
STRICTOPS_INLINE Longs truncate_wide(Doubles x) {
  constexpr double kShift = 0x1.8p52, kEnd = std::is_signed_v<To> ? 0x1p63 : 0x1p64;
  x = round_to_zero(at_most(ordered<To>(x), kEnd));
  if constexpr (std::is_signed_v<To>) x = at_least(x, -kEnd);
  const Doubles high = STRICTOPS_WHOLE(fmadd_pd)(x, Doubles{} + 0x1p-32, Doubles{} + kShift);
  const Doubles low = STRICTOPS_WHOLE(fmadd_pd)(high - kShift, Doubles{} - 0x1p32, x) + kShift;
  return (Longs(high) << 32) + (Longs(low) - bit_cast<uint64_t>(kShift)) + Longs(x == kEnd);
}

template <class To, class From>
STRICTOPS_INLINE Halves<Longs> load_truncated_wide(const From* from) {
  if constexpr (std::is_same_v<From, double>) {
    return {truncate_wide<To>(load<Doubles>(from)),
            truncate_wide<To>(load<Doubles>(from + kLanes / 2))};
  } else {
    const Floats x = load_floats(from);
    return {truncate_wide<To>(low_doubles(x)), truncate_wide<To>(high_doubles(x))};
  }
}

template <class To, class From>
STRICTOPS_INLINE void clamp_block(To* to, const From* from) {
  if constexpr (std::is_same_v<To, BFloat16>) {
    const auto nearest = [=](int i) __attribute__((always_inline)) {
      return load_standing_for<float>(from + i);
    };
    if (round_again(to, nearest)) return;
  }
  std::conditional_t<kIsInteger<To>, Ints, Floats> lanes[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k, from += kLanes) {
    if constexpr (kIsFloating<To>) {
      lanes[k] = load_standing_for<To>(from);
    } else if constexpr (kIsInteger<From>) {
      lanes[k] = load_clamped(from);
    } else if constexpr (sizeof(To) == 8) {
      const auto [first, second] = load_truncated_wide<To>(from);
      store(to + k * kLanes, first), store(to + k * kLanes + kLanes / 2, second);
    } else {
      lanes[k] = load_truncated<To>(from);
    }
  }
  if constexpr (kIsFloating<To>) {
    store_floats(to, lanes);
  } else if constexpr (sizeof(To) == 4) {
    store_integers(reinterpret_cast<int32_t*>(to), lanes);
  } else if constexpr (sizeof(To) < 4) {
    store_integers(to, lanes);
  }
}

template <class To, class From>
constexpr bool kHasClampingBlock = [] {
  // AVX-512 converts to 64 bits itself, and the portable definition uses that.
  if (kIsFloating<From>) return kIsInteger<To> && (sizeof(To) < 8 || !kIsAvx512);
  if (kIsInteger<To>) return sizeof(From) == 8 && holds<int32_t, To>();
  return kIsFloating<To> && kHasShortcut<To, From> &&
         (!holds<int32_t, From>() || (sizeof(From) == 4 && std::is_same_v<To, BFloat16>));
}();

template <class To, class From, RowKernel::Function Portable>
void clamping_row(void* out, const void* const* in, int64_t n, const void* next) {
  To* to = static_cast<To*>(out);
  const From* from = static_cast<const From*>(in[0]);
  const int64_t ahead = distance_to(next, from);
  const auto quick = [&](int64_t i) __attribute__((always_inline)) {
    return convert_and_prefetch(to + i, from + i, ahead);
  };
  const auto clamping = [&](int64_t i) __attribute__((always_inline)) {
    clamp_block(to + i, from + i);
    prefetch_stream<kBlock>(from + i, ahead);
    return true;
  };
  const bool is_in_place = out == in[0];
  const int64_t i = run_blocks(run_blocks(0, n, is_in_place, quick), n, is_in_place, clamping);
  const void* rest = from + i;
  if (i < n) Portable(to + i, &rest, n - i, nullptr);
}

}  // namespace strictops::cpu::simd

#endif
