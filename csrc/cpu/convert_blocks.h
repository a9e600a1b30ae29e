// Shortcuts for conversions, through the packing and float16 instructions that
// compilers do not find. A block of elements is loaded as four registers of int32 or float32 lanes,
// and stored from those. A block with a value that the lanes cannot carry goes to the portable
// definition instead, but for a NaN on its way to a float of 16 bits or more.
#pragma once

#ifdef __AVX2__

#include "cpu/back_off.h"
#include "cpu/elementwise.h"
#include "cpu/prefetch.h"
#include "cpu/simd.h"

namespace strictops::cpu::simd {

template <class T>
STRICTOPS_INLINE Ints widen(const T* from) {
  constexpr bool kSigned = std::is_signed_v<T>;
  if constexpr (sizeof(T) == 1) {
    const __m128i x = load_bytes(from);
    return Ints(kSigned ? STRICTOPS_WHOLE(cvtepi8_epi32)(x) : STRICTOPS_WHOLE(cvtepu8_epi32)(x));
  } else {
    const Half x = load<Half>(from);
    return Ints(kSigned ? STRICTOPS_WHOLE(cvtepi16_epi32)(x) : STRICTOPS_WHOLE(cvtepu16_epi32)(x));
  }
}

// The two words of each 64-bit integer, in the order that order_pairs() mends.
struct LowAndHigh {
  Ints low, high;
};

template <class From>
STRICTOPS_INLINE LowAndHigh load_words(const From* from) {
  const Floats a = load<Floats>(from), b = load<Floats>(from + kLanes / 2);
  return {Ints(STRICTOPS_WHOLE(shuffle_ps)(a, b, 0x88)),
          Ints(STRICTOPS_WHOLE(shuffle_ps)(a, b, 0xdd))};
}

// The loads set a sign bit in `lost` for a value that they cannot carry.

template <class From>
STRICTOPS_INLINE Ints load_integers(const From* from, Ints& lost) {
  if constexpr (kIsBool<From>) {
    return lesser(widen(from), Ints{} + 1);
  } else if constexpr (sizeof(From) < 4) {
    return widen(from);
  } else if constexpr (sizeof(From) == 4) {
    if constexpr (std::is_unsigned_v<From>) lost |= load<Ints>(from);
    return load<Ints>(from);
  } else {
    const auto [low, high] = load_words(from);
    lost |= std::is_signed_v<From> ? high != low >> 31 : (high != 0) | low;
    return order_pairs(Whole(low));
  }
}

// Exact, but for the bits of a NaN, and for a double, which is rounded to odd.
template <class From>
STRICTOPS_INLINE Floats load_floats(const From* from) {
  if constexpr (std::is_same_v<From, double>) {
    return to_floats(Doubles(detail::round_to_odd<38>(load<Longs>(from))),
                     Doubles(detail::round_to_odd<38>(load<Longs>(from + kLanes / 2))));
  } else if constexpr (std::is_same_v<From, float>) {
    return load<Floats>(from);
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return Floats(widen(from) << 16);
  } else if constexpr (std::is_same_v<From, Float16>) {
    return STRICTOPS_WHOLE(cvtph_ps)(load<Half>(from));
  } else {
    typedef uint16_t HalfShorts __attribute__((vector_size(sizeof(Half))));
    const HalfShorts bits = HalfShorts(STRICTOPS_HALF(cvtepi8_epi16)(load_bytes(from)));
    if constexpr (std::is_same_v<From, Float8E5M2>)
      return STRICTOPS_WHOLE(cvtph_ps)(Half(bits << 8));
    // With a 0 before its exponent, it is a float16 of 1/256 the value. A NaN carries into that 0.
    const HalfShorts finite = bits << 7 & 0xbfff;
    return STRICTOPS_WHOLE(cvtph_ps)(Half(finite | ((finite + 0x80) & 0x4000))) * 256.f;
  }
}

// The same for doubles in half the operations, where float32's subnormals do not matter: the low
// word becomes one sticky bit.
STRICTOPS_INLINE Floats to_sticky_floats(Doubles low, Doubles high) {
  const auto half = [](Doubles x) {
    const Whole capped = STRICTOPS_WHOLE(min_epu32)(Whole(x), Whole{} + (1 - (1LL << 32)));
    return Doubles(STRICTOPS_WHOLE(sllv_epi32)(capped, Whole{} + 29));
  };
  return to_floats(half(low), half(high));
}

// The instructions give the least int32 for NaN and for anything out of range.
template <bool ToNearest = false, class From>
STRICTOPS_INLINE Ints load_whole(const From* from, Ints& lost) {
  Ints whole;
  if constexpr (std::is_same_v<From, double>) {
    const auto half = [](Doubles x) {
      return ToNearest ? STRICTOPS_WHOLE(cvtpd_epi32)(x) : STRICTOPS_WHOLE(cvttpd_epi32)(x);
    };
    whole = join(half(load<Doubles>(from)), half(load<Doubles>(from + kLanes / 2)));
  } else {
    const Floats x = load_floats(from);
    whole = Ints(ToNearest ? STRICTOPS_WHOLE(cvtps_epi32)(x) : STRICTOPS_WHOLE(cvttps_epi32)(x));
  }
  lost |= Ints(STRICTOPS_WHOLE(abs_epi32)(Whole(whole)));
  return whole;
}

template <bool Signed>
STRICTOPS_INLINE Ints pack_bytes(const Ints (&lanes)[4]) {
  const Whole a = STRICTOPS_WHOLE(packs_epi32)(Whole(lanes[0]), Whole(lanes[1]));
  const Whole b = STRICTOPS_WHOLE(packs_epi32)(Whole(lanes[2]), Whole(lanes[3]));
  return order_quads(Signed ? STRICTOPS_WHOLE(packs_epi16)(a, b)
                            : STRICTOPS_WHOLE(packus_epi16)(a, b));
}

// Clamps to To's range.
template <class To>
STRICTOPS_INLINE void store_integers(To* to, const Ints (&lanes)[4]) {
  constexpr bool kSigned = std::is_signed_v<To>;
  if constexpr (sizeof(To) == 1) {
    store(to, pack_bytes<kSigned>(lanes));
  } else if constexpr (sizeof(To) == 2) {
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; k += 2) {
      const Whole a = Whole(lanes[k]), b = Whole(lanes[k + 1]);
      store(to + k * kLanes, order_pairs(kSigned ? STRICTOPS_WHOLE(packs_epi32)(a, b)
                                                 : STRICTOPS_WHOLE(packus_epi32)(a, b)));
    }
  } else {
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k, to += kLanes) {
      const Ints x = kSigned ? lanes[k] : greater(lanes[k], Ints{});
      if constexpr (sizeof(To) == 4) {
        store(to, x);
      } else {
        store(to, STRICTOPS_WHOLE(cvtepi32_epi64)(low_half(x)));
        store(to + kLanes / 2, STRICTOPS_WHOLE(cvtepi32_epi64)(high_half(x)));
      }
    }
  }
}

// Keeps the low bits.
template <class To>
STRICTOPS_INLINE void store_wrapped(To* to, const Ints (&lanes)[4]) {
  if constexpr (sizeof(To) >= 4) {
    store_integers(reinterpret_cast<std::make_signed_t<To>*>(to), lanes);
  } else {
    constexpr int kLow = BitsOf<To>(-1);
    store_integers(reinterpret_cast<BitsOf<To>*>(to),
                   {lanes[0] & kLow, lanes[1] & kLow, lanes[2] & kLow, lanes[3] & kLow});
  }
}

// Writes a byte, 1 or 0, for each lane of all ones or all zeros.
template <class Lane>
STRICTOPS_INLINE void store_masks(uint8_t* to, const Lane (&masks)[kBlock]) {
  const auto quarter = [&](int k) {
    const Lane* first = masks + k * kLanes;
    if constexpr (sizeof(Lane) == 4) return load<Ints>(first);
    return order_pairs(
        STRICTOPS_WHOLE(packs_epi32)(load<Whole>(first), load<Whole>(first + kLanes / 2)));
  };
  const Ints bytes = pack_bytes<true>({quarter(0), quarter(1), quarter(2), quarter(3)});
  store(to, STRICTOPS_WHOLE(abs_epi8)(Whole(bytes)));
}

// The steps of narrow_from_float(), for lanes that hold no NaN. An 8-bit result is sign-extended.
template <class To>
STRICTOPS_INLINE Ints narrow(Floats x) {
  using Out = Format<To>;
  constexpr int kShift = 23 - Out::kFractionBits, kUnderHalf = (1 << (kShift - 1)) - 1;
  const Words bits = Words(x), odd = (bits >> kShift) & 1;
  if constexpr (std::is_same_v<To, BFloat16>) {
    return Ints((bits + kUnderHalf + odd) >> 16);
  } else {
    const Words magnitude = bits & 0x7fffffff;
    const Ints normal =
        Ints(magnitude + uint32_t(kUnderHalf - ((127 - Out::kBias) << 23)) + odd) >> kShift;
    const float anchor = detail::power_of_two<float>(1 - Out::kBias + kShift);
    const Ints subnormal = Ints(Floats(magnitude) + anchor) - bit_cast<int32_t>(anchor);
    const Ints rounded = Ints(magnitude) < (128 - Out::kBias) << 23 ? subnormal : normal;
    return lesser(rounded, Ints{} + int32_t(Out::kTop)) | ((Ints(x) >> 31) << 7);
  }
}

// store_floats() turns it into the one NaN of any format but the 8-bit ones.
STRICTOPS_INLINE Floats with_one_nan(Floats x) {
  return x == x ? x : __builtin_bit_cast(float, Format<float>::kNaN);
}

// The instructions give their second operand for a NaN.
template <class To>
STRICTOPS_INLINE Floats within_range_of(Floats x) {
  const Floats most = Floats{} + arithmetic(bit_cast<To>(BitsOf<To>(Format<To>::kMaxFinite)));
  return STRICTOPS_WHOLE(min_ps)(most, STRICTOPS_WHOLE(max_ps)(-most, x));
}

template <class To>
STRICTOPS_INLINE void store_floats(To* to, const Floats (&lanes)[4]) {
  if constexpr (sizeof(To) == 1 || std::is_same_v<To, BFloat16>) {
    const Ints bits[] = {narrow<To>(lanes[0]), narrow<To>(lanes[1]), narrow<To>(lanes[2]),
                         narrow<To>(lanes[3])};
    store_integers(reinterpret_cast<std::conditional_t<sizeof(To) == 1, int8_t, uint16_t>*>(to),
                   bits);
  } else {
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k, to += kLanes) {
      if constexpr (sizeof(To) == 2) {
        store(to, STRICTOPS_WHOLE(cvtps_ph)(lanes[k], _MM_FROUND_TO_NEAREST_INT));
      } else if constexpr (sizeof(To) == 4) {
        store(to, lanes[k]);
      } else {
        store(to, low_doubles(lanes[k]));
        store(to + kLanes / 2, high_doubles(lanes[k]));
      }
    }
  }
}

template <Mode M, class To, class From>
STRICTOPS_INLINE bool convert_in_lanes(To* to, const From* from) {
  Ints lost = {};
  Words sizes = {};
  std::conditional_t<kIsInteger<To>, Ints, Floats> lanes[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k, from += kLanes) {
    if constexpr (kIsInteger<To> && kIsFloating<From>) {
      lanes[k] = load_whole<rounds_to_nearest(M)>(from, lost);
    } else if constexpr (kIsInteger<To>) {
      lanes[k] = load_integers(from, lost);
    } else if constexpr (kIsFloating<From>) {
      if constexpr (std::is_same_v<From, double> && !std::is_same_v<To, BFloat16>) {
        lanes[k] = to_sticky_floats(load<Doubles>(from), load<Doubles>(from + kLanes / 2));
      } else {
        lanes[k] = load_floats(from);
      }
      // A branch on NaNs saves up to a tenth without any, and halves the speed with a few percent.
      if constexpr (sizeof(To) > 1) {
        lanes[k] = with_one_nan(lanes[k]);
      } else if (k % 2) {
        lost |= either_is_nan(lanes[k - 1], lanes[k]);
      }
    } else {
      const Ints whole = load_integers(from, lost);
      lanes[k] = __builtin_convertvector(whole, Floats);
      // Past 2^24 that has rounded. The other formats overflow there anyway.
      if constexpr (sizeof(From) >= 4 && (sizeof(To) == 8 || std::is_same_v<To, BFloat16>))
        sizes |= Words(whole) + (1 << 24);
    }
    if constexpr (M == Mode::kSaturate) lanes[k] = within_range_of<To>(lanes[k]);
  }
  lost |= -Ints(sizes >> 25);
  constexpr bool kCanLose = !kIsFloating<From> || !kIsFloating<To> || sizeof(To) == 1;
  if (kCanLose && __builtin_expect(any_sign(lost), false)) return false;
  if constexpr (wraps(M)) {
    store_wrapped(to, lanes);
  } else if constexpr (kIsInteger<To>) {
    store_integers(to, lanes);
  } else {
    store_floats(to, lanes);
  }
  return true;
}

template <class From>
STRICTOPS_INLINE void store_truth(Bool* to, const From* from) {
  std::make_signed_t<BitsOf<From>> masks[kBlock];
#pragma GCC unroll 8
  for (int k = 0; k < kBlock; ++k) masks[k] = from[k] != 0 ? -1 : 0;
  store_masks(reinterpret_cast<uint8_t*>(to), masks);
}

// Rounding twice is right, and needs no rule for ties, unless a float32 is one. Then this writes
// nothing, and returns false.
template <class Nearest>
STRICTOPS_INLINE bool round_again(BFloat16* to, Nearest nearest_floats) {
  Ints doubts = {}, rounded[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Words raised = Words(nearest_floats(k * kLanes)) + 0x8000;
    doubts |= raised << 16 == 0;
    rounded[k] = Ints(raised >> 16);
  }
  if (any_sign(doubts)) [[unlikely]]
    return false;
  store_integers(reinterpret_cast<uint16_t*>(to), rounded);
  return true;
}

// Writes nothing, and returns false, if a value needs the portable definition.
template <Mode M, class To, class From>
STRICTOPS_INLINE bool convert_block(To* to, const From* from) {
  if constexpr (std::is_same_v<To, BFloat16> && std::is_same_v<From, double> &&
                M == Mode::kDefault) {
    const auto nearest = [=](int i) __attribute__((always_inline)) {
      return with_one_nan(to_floats(load<Doubles>(from + i), load<Doubles>(from + i + kLanes / 2)));
    };
    if (round_again(to, nearest)) return true;
  }
  if constexpr (kIsBool<To>) {
    store_truth(to, from);
    return true;
  } else {
    return convert_in_lanes<M>(to, from);
  }
}

// Not for the pairs that compile to a few instructions as they are.
template <class To, class From, Mode M = Mode::kDefault>
constexpr bool kHasShortcut = [] {
  if (std::is_same_v<To, From> || (wraps(M) && kIsInteger<From>)) return false;
  if (M == Mode::kSaturate && sizeof(To) == 8) return false;  // Its range is past the lanes'.
  if (kIsBool<To>) return sizeof(From) >= 4 && !kIsAvx512;    // It packs answers in mask registers.
  if (kIsInteger<To>) {
    const bool clamps_and_widens =
        std::is_signed_v<From> && std::is_unsigned_v<To> && sizeof(To) >= 4 * sizeof(From);
    return kIsFloating<From> || sizeof(From) > sizeof(To) || clamps_and_widens;
  }
  if (sizeof(To) < 4 || sizeof(From) < 4 || std::is_same_v<From, float>) return true;
  return kIsInteger<From> && sizeof(From) == 8 && sizeof(To) == 4;
}();

// Calls block(first) from `i` on while that returns true, and returns how far that got. The last
// block steps back and redoes some elements, unless the row is written in place.
template <class Block>
STRICTOPS_INLINE int64_t run_blocks(int64_t i, int64_t n, bool is_in_place, const Block& block) {
  for (const int64_t last = n - kBlock;; i = last) {
    while (i <= last && block(i)) i += kBlock;
    if (i <= last || i == n || last < 0 || is_in_place) return i;
  }
}

// Covers 0..n with block(first) where that returns true, and with otherwise(first, length).
template <class Block, class Otherwise>
STRICTOPS_INLINE void try_blocks(int64_t n, bool is_in_place, const Block& block,
                                 const Otherwise& otherwise) {
  const auto blocks = [&](int64_t i) __attribute__((always_inline)) {
    return run_blocks(i, n, is_in_place, block);
  };
  back_off(n, kBlock, kBlock, blocks, otherwise);
}

// See RowKernel::takes_next.
STRICTOPS_INLINE int64_t distance_to(const void* next, const void* from) {
  return next ? intptr_t(next) - intptr_t(from) : kKernelAheadBytes;
}

template <Mode M = Mode::kDefault, class To, class From>
STRICTOPS_INLINE bool convert_and_prefetch(To* to, const From* from, int64_t ahead) {
  if (!convert_block<M>(to, from)) return false;
  if constexpr (sizeof(From) > 1) prefetch_stream<kBlock>(from, ahead);
  return true;
}

template <class To, class From, Mode M, RowKernel::Function Portable>
void convert_row(void* out, const void* const* in, int64_t n, const void* next) {
  To* to = static_cast<To*>(out);
  const From* from = static_cast<const From*>(in[0]);
  const int64_t ahead = distance_to(next, from);
  const auto block = [&](int64_t i) __attribute__((always_inline)) {
    return convert_and_prefetch<M>(to + i, from + i, ahead);
  };
  try_blocks(n, out == in[0], block, [&](int64_t i, int64_t length) {
    const void* rest = from + i;
    Portable(to + i, &rest, length, nullptr);
  });
}

}  // namespace strictops::cpu::simd

#endif
