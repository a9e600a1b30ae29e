// One x86 register of 32-bit lanes, and the operations on it that AVX2 and AVX-512 spell
// differently.
#pragma once

#ifdef __AVX2__

#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu::simd {

#ifdef __AVX512F__
constexpr int kLanes = 16;
using Whole = __m512i;
using Half = __m256i;
using HalfFloats = __m256;
#define STRICTOPS_WHOLE(name) _mm512_##name
#define STRICTOPS_HALF(name) _mm256_##name
#else
constexpr int kLanes = 8;
using Whole = __m256i;
using Half = __m128i;
using HalfFloats = __m128;
#define STRICTOPS_WHOLE(name) _mm256_##name
#define STRICTOPS_HALF(name) _mm_##name
#endif

// Four registers narrow to one of bytes.
constexpr int kBlock = 4 * kLanes;

typedef uint16_t Shorts __attribute__((vector_size(4 * kLanes)));
typedef int32_t Ints __attribute__((vector_size(4 * kLanes)));
typedef uint32_t Words __attribute__((vector_size(4 * kLanes)));
typedef uint64_t Longs __attribute__((vector_size(4 * kLanes)));
typedef float Floats __attribute__((vector_size(4 * kLanes)));
typedef double Doubles __attribute__((vector_size(4 * kLanes)));

#ifdef __AVX512F__

STRICTOPS_INLINE __m128i load_bytes(const void* from) { return load<__m128i>(from); }

STRICTOPS_INLINE Ints join(Half low, Half high) {
  return Ints(_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1));
}
STRICTOPS_INLINE Ints join(const __m128i* parts) {
  return join(_mm256_set_m128i(parts[1], parts[0]), _mm256_set_m128i(parts[3], parts[2]));
}
STRICTOPS_INLINE Half low_half(Ints x) { return _mm512_castsi512_si256(Whole(x)); }
STRICTOPS_INLINE Half high_half(Ints x) { return _mm512_extracti64x4_epi64(Whole(x), 1); }

// The pack and shuffle instructions work within 16 bytes. These put the result of one, or of two
// rounds of them, back in order.
STRICTOPS_INLINE Ints order_pairs(Whole x) {
  return Ints(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), x));
}
STRICTOPS_INLINE Ints order_quads(Whole x) {
  return Ints(_mm512_permutexvar_epi32(
      _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15), x));
}

// The low half of each lane from one, and the high half from the other.
STRICTOPS_INLINE Shorts blend_halves(Words low, Words high) {
  return Shorts(_mm512_mask_blend_epi16(0xaaaaaaaa, Whole(low), Whole(high)));
}

STRICTOPS_INLINE Floats round_to_whole(Floats x) {
  return _mm512_roundscale_ps(x, _MM_FROUND_NO_EXC);
}

STRICTOPS_INLINE Doubles round_to_zero(Doubles x) {
  return _mm512_roundscale_pd(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

STRICTOPS_INLINE Ints either_is_nan(Floats a, Floats b) {
  return Ints(_mm512_movm_epi32(_mm512_cmp_ps_mask(a, b, _CMP_UNORD_Q)));
}
STRICTOPS_INLINE bool any_sign(Ints x) { return _mm512_movepi32_mask(Whole(x)) != 0; }
STRICTOPS_INLINE bool any_bits(Ints x, int32_t bits) {
  return _mm512_test_epi32_mask(Whole(x), _mm512_set1_epi32(bits)) != 0;
}

#else

STRICTOPS_INLINE __m128i load_bytes(const void* from) { return _mm_loadu_si64(from); }

STRICTOPS_INLINE Ints join(Half low, Half high) { return Ints(_mm256_set_m128i(high, low)); }
STRICTOPS_INLINE Ints join(const __m128i* parts) { return join(parts[0], parts[1]); }
STRICTOPS_INLINE Half low_half(Ints x) { return _mm256_castsi256_si128(Whole(x)); }
STRICTOPS_INLINE Half high_half(Ints x) { return _mm256_extracti128_si256(Whole(x), 1); }

STRICTOPS_INLINE Ints order_pairs(Whole x) { return Ints(_mm256_permute4x64_epi64(x, 0xd8)); }
STRICTOPS_INLINE Ints order_quads(Whole x) {
  return Ints(_mm256_permutevar8x32_epi32(x, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
}

STRICTOPS_INLINE Shorts blend_halves(Words low, Words high) {
  return Shorts(_mm256_blend_epi16(Whole(low), Whole(high), 0xaa));
}

STRICTOPS_INLINE Floats round_to_whole(Floats x) { return _mm256_round_ps(x, _MM_FROUND_NO_EXC); }

STRICTOPS_INLINE Doubles round_to_zero(Doubles x) {
  return _mm256_round_pd(x, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC);
}

STRICTOPS_INLINE Ints either_is_nan(Floats a, Floats b) {
  return Ints(_mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}
STRICTOPS_INLINE bool any_sign(Ints x) { return _mm256_movemask_ps(Floats(x)) != 0; }
STRICTOPS_INLINE bool any_bits(Ints x, int32_t bits) {
  return !_mm256_testz_si256(Whole(x), _mm256_set1_epi32(bits));
}

#endif

STRICTOPS_INLINE Floats magnitudes(Floats x) { return Floats(Ints(x) & 0x7fffffff); }

STRICTOPS_INLINE Doubles low_doubles(Floats x) {
  return STRICTOPS_WHOLE(cvtps_pd)(HalfFloats(low_half(Ints(x))));
}
STRICTOPS_INLINE Doubles high_doubles(Floats x) {
  return STRICTOPS_WHOLE(cvtps_pd)(HalfFloats(high_half(Ints(x))));
}
STRICTOPS_INLINE Floats to_floats(Doubles low, Doubles high) {
  return Floats(join(Half(STRICTOPS_WHOLE(cvtpd_ps)(low)), Half(STRICTOPS_WHOLE(cvtpd_ps)(high))));
}

}  // namespace strictops::cpu::simd

#endif
