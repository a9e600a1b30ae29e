// Shortcuts for the default conversions, through the packing and float16 instructions that
// compilers do not find. A block of 32 elements is loaded as int32 or float32 lanes, and stored
// from those. A block with a value that the lanes cannot carry goes to the portable definition
// instead.
#pragma once

#ifdef __AVX2__

#include <immintrin.h>

#include "cpu/elementwise.h"
#include "cpu/prefetch.h"
#include "cpu/unaligned.h"

namespace strictops::cpu::avx2 {

typedef int32_t Ints __attribute__((vector_size(32)));
typedef uint32_t Words __attribute__((vector_size(32)));
typedef uint64_t Longs __attribute__((vector_size(32)));
typedef float Floats __attribute__((vector_size(32)));
typedef double Doubles __attribute__((vector_size(32)));

constexpr int kLanes = 8, kBlock = 32;

// Eight elements of one or two bytes, in the low bytes of a half vector.
template <class T>
STRICTOPS_INLINE __m128i load_narrow(const T* from) {
  if constexpr (sizeof(T) == 1) return _mm_loadl_epi64(reinterpret_cast<const __m128i_u*>(from));
  return load<__m128i>(from);
}

template <class T>
STRICTOPS_INLINE Ints widen(const T* from) {
  const __m128i x = load_narrow(from);
  if constexpr (std::is_signed_v<T>) {
    return Ints(sizeof(T) == 1 ? _mm256_cvtepi8_epi32(x) : _mm256_cvtepi16_epi32(x));
  }
  return Ints(sizeof(T) == 1 ? _mm256_cvtepu8_epi32(x) : _mm256_cvtepu16_epi32(x));
}

// The loads and `truncate` set a sign bit in `lost` for a value that they cannot carry.

template <class From>
STRICTOPS_INLINE Ints load_integers(const From* from, Ints& lost) {
  if constexpr (kIsBool<From>) {
    return Ints(_mm256_min_epi32(__m256i(widen(from)), _mm256_set1_epi32(1)));
  } else if constexpr (sizeof(From) < 4) {
    return widen(from);
  } else if constexpr (sizeof(From) == 4) {
    if constexpr (std::is_unsigned_v<From>) lost |= load<Ints>(from);
    return load<Ints>(from);
  } else {
    const __m256 a = load<__m256>(from), b = load<__m256>(from + 4);
    const Ints low = Ints(_mm256_shuffle_ps(a, b, 0x88)),
               high = Ints(_mm256_shuffle_ps(a, b, 0xdd));
    lost |= std::is_signed_v<From> ? high != low >> 31 : (high != 0) | low;
    return Ints(_mm256_permute4x64_epi64(__m256i(low), 0xd8));
  }
}

// Exact, but for the bits of a NaN, and for a double, which is rounded to odd.
template <class From>
STRICTOPS_INLINE Floats load_floats(const From* from) {
  if constexpr (std::is_same_v<From, double>) {
    const auto half = [](const double* four) {
      return _mm256_cvtpd_ps(Doubles(detail::round_to_odd<38>(load<Longs>(four))));
    };
    return _mm256_set_m128(half(from + 4), half(from));
  } else if constexpr (std::is_same_v<From, float>) {
    return load<Floats>(from);
  } else if constexpr (std::is_same_v<From, BFloat16>) {
    return Floats(widen(from) << 16);
  } else if constexpr (std::is_same_v<From, Float16>) {
    return _mm256_cvtph_ps(load_narrow(from));
  } else if constexpr (std::is_same_v<From, Float8E5M2>) {
    return _mm256_cvtph_ps(_mm_unpacklo_epi8(_mm_setzero_si128(), load_narrow(from)));
  } else {
    // With a 0 before its exponent, it is a float16 of 1/256 the value. A NaN carries into that 0.
    const __m128i shifted = _mm_slli_epi16(_mm_cvtepi8_epi16(load_narrow(from)), 7);
    const __m128i finite = _mm_andnot_si128(_mm_set1_epi16(0x4000), shifted);
    const __m128i carry =
        _mm_and_si128(_mm_add_epi16(finite, _mm_set1_epi16(0x80)), _mm_set1_epi16(0x4000));
    return _mm256_cvtph_ps(_mm_or_si128(finite, carry)) * 256.f;
  }
}

// The same for a double in half the operations, for a format with less range than float32: its low
// word becomes one sticky bit.
STRICTOPS_INLINE Floats load_sticky(const double* from) {
  const auto half = [](const double* four) {
    const __m256i capped =
        _mm256_min_epu32(load<__m256i>(four), _mm256_set1_epi64x(1 - (1LL << 32)));
    return _mm256_cvtpd_ps(Doubles(_mm256_sllv_epi32(capped, _mm256_set1_epi64x(29))));
  };
  return _mm256_set_m128(half(from + 4), half(from));
}

// The instructions give the least int32 for NaN and for anything out of range.
template <class From>
STRICTOPS_INLINE Ints truncate(const From* from, Ints& lost) {
  Ints whole;
  if constexpr (std::is_same_v<From, double>) {
    whole = Ints(_mm256_set_m128i(_mm256_cvttpd_epi32(load<Doubles>(from + 4)),
                                  _mm256_cvttpd_epi32(load<Doubles>(from))));
  } else {
    whole = Ints(_mm256_cvttps_epi32(load_floats(from)));
  }
  lost |= Ints(_mm256_abs_epi32(__m256i(whole)));
  return whole;
}

template <bool Signed>
STRICTOPS_INLINE __m256i pack_bytes(const Ints (&lanes)[4]) {
  const __m256i a = _mm256_packs_epi32(__m256i(lanes[0]), __m256i(lanes[1]));
  const __m256i b = _mm256_packs_epi32(__m256i(lanes[2]), __m256i(lanes[3]));
  return _mm256_permutevar8x32_epi32(Signed ? _mm256_packs_epi16(a, b) : _mm256_packus_epi16(a, b),
                                     _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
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
      const __m256i a = __m256i(lanes[k]), b = __m256i(lanes[k + 1]);
      store(to + k * kLanes,
            _mm256_permute4x64_epi64(kSigned ? _mm256_packs_epi32(a, b) : _mm256_packus_epi32(a, b),
                                     0xd8));
    }
  } else {
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k, to += kLanes) {
      const __m256i x =
          kSigned ? __m256i(lanes[k]) : _mm256_max_epi32(__m256i(lanes[k]), _mm256_setzero_si256());
      if constexpr (sizeof(To) == 4) {
        store(to, x);
      } else {
        store(to, _mm256_cvtepi32_epi64(_mm256_castsi256_si128(x)));
        store(to + 4, _mm256_cvtepi32_epi64(_mm256_extracti128_si256(x, 1)));
      }
    }
  }
}

// Writes a byte, 1 or 0, for each lane of all ones or all zeros.
template <class Lane>
STRICTOPS_INLINE void store_masks(uint8_t* to, const Lane (&masks)[kBlock]) {
  const auto eight = [&](int k) {
    const Lane* first = masks + k * kLanes;
    if constexpr (sizeof(Lane) == 4) return load<Ints>(first);
    return Ints(_mm256_permute4x64_epi64(
        _mm256_packs_epi32(load<__m256i>(first), load<__m256i>(first + 4)), 0xd8));
  };
  store(to, _mm256_abs_epi8(pack_bytes<true>({eight(0), eight(1), eight(2), eight(3)})));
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
    return Ints(_mm256_min_epi32(__m256i(rounded), _mm256_set1_epi32(Out::kTop))) |
           ((Ints(x) >> 31) << 7);
  }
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
        store(to, _mm256_cvtps_ph(lanes[k], _MM_FROUND_TO_NEAREST_INT));
      } else if constexpr (sizeof(To) == 4) {
        store(to, lanes[k]);
      } else {
        store(to, _mm256_cvtps_pd(_mm256_castps256_ps128(lanes[k])));
        store(to + 4, _mm256_cvtps_pd(_mm256_extractf128_ps(lanes[k], 1)));
      }
    }
  }
}

// Writes nothing, and returns false, if a value needs the portable definition.
template <class To, class From>
STRICTOPS_INLINE bool convert_block(To* to, const From* from) {
  Ints lost = {};
  Words sizes = {};
  std::conditional_t<kIsInteger<To>, Ints, Floats> lanes[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k, from += kLanes) {
    if constexpr (kIsInteger<To> && kIsFloating<From>) {
      lanes[k] = truncate(from, lost);
    } else if constexpr (kIsInteger<To>) {
      lanes[k] = load_integers(from, lost);
    } else if constexpr (kIsFloating<From>) {
      if constexpr (std::is_same_v<From, double> && !std::is_same_v<To, BFloat16>) {
        lanes[k] = load_sticky(from);
      } else {
        lanes[k] = load_floats(from);
      }
      if (k % 2) lost |= Ints(_mm256_cmp_ps(lanes[k - 1], lanes[k], _CMP_UNORD_Q));
    } else {
      const Ints whole = load_integers(from, lost);
      lanes[k] = _mm256_cvtepi32_ps(__m256i(whole));
      // Past 2^24 that has rounded. The other formats overflow there anyway.
      if constexpr (sizeof(From) >= 4 && (sizeof(To) == 8 || std::is_same_v<To, BFloat16>))
        sizes |= Words(whole) + (1 << 24);
    }
  }
  lost |= -Ints(sizes >> 25);
  if (__builtin_expect(_mm256_movemask_ps(Floats(lost)) != 0, false)) return false;
  if constexpr (kIsInteger<To>) {
    store_integers(to, lanes);
  } else {
    store_floats(to, lanes);
  }
  return true;
}

template <class From>
STRICTOPS_INLINE bool convert_block(Bool* to, const From* from) {
  std::make_signed_t<BitsOf<From>> masks[kBlock];
#pragma GCC unroll 8
  for (int k = 0; k < kBlock; ++k) masks[k] = from[k] != 0 ? -1 : 0;
  store_masks(reinterpret_cast<uint8_t*>(to), masks);
  return true;
}

// Rounding twice is right, and needs no rule for ties, unless the float32 is one.
STRICTOPS_INLINE bool convert_block(BFloat16* to, const double* from) {
  Ints doubts = {}, rounded[4];
  STRICTOPS_UNROLL
  for (int k = 0; k < 4; ++k) {
    const Floats x = _mm256_set_m128(_mm256_cvtpd_ps(load<Doubles>(from + k * kLanes + 4)),
                                     _mm256_cvtpd_ps(load<Doubles>(from + k * kLanes)));
    const Words raised = Words(x) + 0x8000;
    doubts |= (raised << 16 == 0) | (x != x);
    rounded[k] = Ints(raised >> 16);
  }
  if (_mm256_movemask_ps(Floats(doubts)) != 0) [[unlikely]]
    return convert_block<BFloat16, double>(to, from);
  store_integers(reinterpret_cast<uint16_t*>(to), rounded);
  return true;
}

// Not for the pairs that compile to a few instructions as they are.
template <class To, class From>
constexpr bool kHasShortcut = [] {
  if (kIsBool<To>) return sizeof(From) >= 4;
  if (kIsInteger<To>) {
    const bool clamps_and_widens =
        std::is_signed_v<From> && std::is_unsigned_v<To> && sizeof(To) >= 4 * sizeof(From);
    return kIsFloating<From> || sizeof(From) > sizeof(To) || clamps_and_widens;
  }
  if (sizeof(To) < 4 || sizeof(From) < 4 || std::is_same_v<From, float>) return true;
  return kIsInteger<From> && sizeof(From) == 8 && sizeof(To) == 4;
}();

// Covers 0..n with block(first) where that returns true, and with otherwise(first, length).
template <class Block, class Otherwise>
STRICTOPS_INLINE void try_blocks(int64_t n, const Block& block, const Otherwise& otherwise) {
  // The other's stretch doubles while blocks keep failing, so few are tried in vain.
  for (int64_t i = 0, stretch = kBlock / 2; i < n;) {
    const int64_t start = i;
    while (i + kBlock <= n && block(i)) i += kBlock;
    stretch = i > start ? kBlock : 2 * stretch;
    const int64_t length = lesser(stretch, n - i);
    if (length > 0) otherwise(i, length);
    i += length;
  }
}

template <class To, class From, RowKernel::Function Portable>
void convert_row(void* out, const void* const* in, int64_t n, const void*) {
  To* to = static_cast<To*>(out);
  const From* from = static_cast<const From*>(in[0]);
  const auto block = [&](int64_t i) __attribute__((always_inline)) {
    if (!convert_block(to + i, from + i)) return false;
    if constexpr (sizeof(From) > 1) prefetch_stream<kBlock>(from + i);
    return true;
  };
  try_blocks(n, block, [&](int64_t i, int64_t length) {
    const void* rest = from + i;
    Portable(to + i, &rest, length, nullptr);
  });
}

}  // namespace strictops::cpu::avx2

#endif
