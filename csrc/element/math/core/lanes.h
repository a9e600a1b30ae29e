// The operations of scalar.h on K SIMD vectors at once. CPU only.
//
// A formula is one long chain of dependent operations. Interleaving K of them hides the latency.
#pragma once

#include <utility>

#include "element/intrinsics.h"
#include "element/math/core/scalar.h"

namespace strictops::math {

// One register, and the few operations on it that vector extensions cannot spell.
namespace native {

#if defined(__AVX512F__)
constexpr int kWidth = 8;
#define STRICTOPS_X86(name) _mm512_##name##_pd
#elif defined(__AVX2__)
constexpr int kWidth = 4;
#define STRICTOPS_X86(name) _mm256_##name##_pd
#else
constexpr int kWidth = 2;
#endif

using Doubles = double __attribute__((vector_size(8 * kWidth)));
// The same within an array of doubles.
typedef double LooseDoubles __attribute__((vector_size(8 * kWidth), aligned(8), may_alias));
using Words = uint64_t __attribute__((vector_size(8 * kWidth)));

#if defined(__AVX2__)
STRICTOPS_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) {
  return STRICTOPS_X86(fmadd)(a, b, c);
}
STRICTOPS_INLINE Doubles sqrt(Doubles x) { return STRICTOPS_X86(sqrt)(x); }
STRICTOPS_INLINE Doubles min(Doubles a, Doubles b) { return STRICTOPS_X86(min)(a, b); }
STRICTOPS_INLINE Doubles max(Doubles a, Doubles b) { return STRICTOPS_X86(max)(a, b); }
STRICTOPS_INLINE Doubles splat(double x) { return STRICTOPS_X86(set1)(x); }
#undef STRICTOPS_X86
#else
STRICTOPS_INLINE Doubles fma(Doubles a, Doubles b, Doubles c) {
  return Doubles{::fma(a[0], b[0], c[0]), ::fma(a[1], b[1], c[1])};
}
STRICTOPS_INLINE Doubles sqrt(Doubles x) { return Doubles{::sqrt(x[0]), ::sqrt(x[1])}; }
STRICTOPS_INLINE Doubles min(Doubles a, Doubles b) { return a < b ? a : b; }
STRICTOPS_INLINE Doubles max(Doubles a, Doubles b) { return a > b ? a : b; }
STRICTOPS_INLINE Doubles splat(double x) { return Doubles{x, x}; }
#endif

#if defined(__AVX512F__)
// A bit for each lane. Vector extensions would spread each answer over its lane, and collect it
// again to use it.
using Flags = __mmask8;
#define STRICTOPS_COMPARISON(name, op, predicate) \
  STRICTOPS_INLINE Flags name(Doubles a, Doubles b) { return _mm512_cmp_pd_mask(a, b, predicate); }
STRICTOPS_INLINE Flags equal(Words a, Words b) {
  return _mm512_cmpeq_epi64_mask(__m512i(a), __m512i(b));
}
STRICTOPS_INLINE Flags signs(Doubles x) { return _mm512_movepi64_mask(__m512i(x)); }
#else
// Only the top bit of each lane counts.
using Flags = decltype(Doubles{} < Doubles{});
#define STRICTOPS_COMPARISON(name, op, predicate) \
  STRICTOPS_INLINE Flags name(Doubles a, Doubles b) { return a op b; }
STRICTOPS_INLINE Flags equal(Words a, Words b) { return a == b; }
STRICTOPS_INLINE Flags signs(Doubles x) { return Flags(x); }
#endif
STRICTOPS_COMPARISON(below, <, _CMP_LT_OQ)
STRICTOPS_COMPARISON(at_most, <=, _CMP_LE_OQ)
STRICTOPS_COMPARISON(equal, ==, _CMP_EQ_OQ)
STRICTOPS_COMPARISON(unequal, !=, _CMP_NEQ_UQ)
#undef STRICTOPS_COMPARISON

#if defined(__AVX512F__)
STRICTOPS_INLINE Doubles rint(Doubles x) { return _mm512_roundscale_pd(x, _MM_FROUND_NO_EXC); }
STRICTOPS_INLINE bool any(Flags m) { return m != 0; }
STRICTOPS_INLINE Doubles select(Flags m, Doubles a, Doubles b) {
  return _mm512_mask_blend_pd(m, b, a);
}
#elif defined(__AVX2__)
STRICTOPS_INLINE Doubles rint(Doubles x) { return _mm256_round_pd(x, _MM_FROUND_NO_EXC); }
STRICTOPS_INLINE bool any(Flags m) { return _mm256_movemask_pd(Doubles(m)) != 0; }
STRICTOPS_INLINE Doubles select(Flags m, Doubles a, Doubles b) {
  return _mm256_blendv_pd(b, a, Doubles(m));
}
#else
STRICTOPS_INLINE Doubles rint(Doubles x) { return Doubles{::rint(x[0]), ::rint(x[1])}; }
STRICTOPS_INLINE bool any(Flags m) { return (m[0] | m[1]) < 0; }
STRICTOPS_INLINE Doubles select(Flags m, Doubles a, Doubles b) { return m < 0 ? a : b; }
#endif

}  // namespace native

template <class Indices>
struct LaneSet;

// The index pack I is 0 … K − 1. Expanding it compiles much faster than unrolling loops.
template <int... I>
struct LaneSet<std::integer_sequence<int, I...>> {
  static constexpr int K = sizeof...(I);
  struct Values;

#define STRICTOPS_EACH(Result, Operand, op)                                        \
  friend STRICTOPS_INLINE Result operator op(const Operand& a, const Operand& b) { \
    return {{(a.part[I] op b.part[I])...}};                                        \
  }

#define STRICTOPS_TEST(Operand, op, name)                                        \
  friend STRICTOPS_INLINE Mask operator op(const Operand& a, const Operand& b) { \
    return {{native::name(a.part[I], b.part[I])...}};                            \
  }

  struct Mask {
    native::Flags part[K];

    friend STRICTOPS_INLINE Mask operator&&(const Mask& a, const Mask& b) {
      return {{native::Flags(a.part[I] & b.part[I])...}};
    }
    friend STRICTOPS_INLINE Mask operator||(const Mask& a, const Mask& b) {
      return {{native::Flags(a.part[I] | b.part[I])...}};
    }
    friend STRICTOPS_INLINE Mask operator!=(const Mask& a, const Mask& b) {
      return {{native::Flags(a.part[I] ^ b.part[I])...}};
    }
    friend STRICTOPS_INLINE Mask operator!(const Mask& a) {
      return {{native::Flags(~a.part[I])...}};
    }
    friend STRICTOPS_INLINE bool any(const Mask& m) { return native::any((m.part[I] | ...)); }
    friend STRICTOPS_INLINE bool all(const Mask& m) { return !native::any(~(m.part[I] & ...)); }
    friend STRICTOPS_INLINE Values select(const Mask& m, const Values& a, const Values& b) {
      return {{native::select(m.part[I], a.part[I], b.part[I])...}};
    }
  };

  struct Bits {
    native::Words part[K];

    STRICTOPS_INLINE Bits(const native::Words (&parts)[K]) : part{parts[I]...} {}
    STRICTOPS_INLINE Bits(uint64_t x) : part{(void(I), native::Words{} + x)...} {}

    STRICTOPS_EACH(Bits, Bits, +)
    STRICTOPS_EACH(Bits, Bits, -)
    STRICTOPS_EACH(Bits, Bits, &)
    STRICTOPS_EACH(Bits, Bits, |)
    STRICTOPS_EACH(Bits, Bits, ^)
    STRICTOPS_TEST(Bits, ==, equal)
    friend STRICTOPS_INLINE Mask operator!=(const Bits& a, const Bits& b) { return !(a == b); }
    friend STRICTOPS_INLINE Bits operator<<(const Bits& a, int n) {
      return {{(a.part[I] << n)...}};
    }
    friend STRICTOPS_INLINE Bits operator>>(const Bits& a, int n) {
      return {{(a.part[I] >> n)...}};
    }
    friend STRICTOPS_INLINE Values from_bits(const Bits& a) {
      return {{native::Doubles(a.part[I])...}};
    }
  };

  struct Values {
    native::Doubles part[K];

    Values() = default;
    STRICTOPS_INLINE Values(const native::Doubles (&parts)[K]) : part{parts[I]...} {}
    STRICTOPS_INLINE Values(double x) : part{(void(I), native::splat(x))...} {}

    STRICTOPS_EACH(Values, Values, +)
    STRICTOPS_EACH(Values, Values, -)
    STRICTOPS_EACH(Values, Values, *)
    STRICTOPS_EACH(Values, Values, /)
    STRICTOPS_TEST(Values, <, below)
    STRICTOPS_TEST(Values, <=, at_most)
    STRICTOPS_TEST(Values, ==, equal)
    STRICTOPS_TEST(Values, !=, unequal)
    friend STRICTOPS_INLINE Mask operator>(const Values& a, const Values& b) { return b < a; }
    friend STRICTOPS_INLINE Mask operator>=(const Values& a, const Values& b) { return b <= a; }
    friend STRICTOPS_INLINE Values operator-(const Values& a) { return {{-a.part[I]...}}; }
    friend STRICTOPS_INLINE Bits to_bits(const Values& a) {
      return {{native::Words(a.part[I])...}};
    }
    friend STRICTOPS_INLINE Mask sign_bit(const Values& a) {
      return {{native::signs(a.part[I])...}};
    }
    friend STRICTOPS_INLINE Values abs(const Values& a) {
      return from_bits(to_bits(a) & ~kSignBit);
    }
    friend STRICTOPS_INLINE Values sqrt(const Values& a) { return {{native::sqrt(a.part[I])...}}; }
    friend STRICTOPS_INLINE Values rint(const Values& a) { return {{native::rint(a.part[I])...}}; }
    friend STRICTOPS_INLINE Values min(const Values& a, const Values& b) {
      return {{native::min(a.part[I], b.part[I])...}};
    }
    friend STRICTOPS_INLINE Values max(const Values& a, const Values& b) {
      return {{native::max(a.part[I], b.part[I])...}};
    }
    friend STRICTOPS_INLINE Values fma(const Values& a, const Values& b, const Values& c) {
      return {{native::fma(a.part[I], b.part[I], c.part[I])...}};
    }
    // Vector by vector. Copied whole, x would stay out of registers on the paths without this too.
    friend STRICTOPS_INLINE void store_lanes(double* to, const Values& x) {
      ((*reinterpret_cast<native::LooseDoubles*>(to + I * native::kWidth) = x.part[I]), ...);
    }
    static STRICTOPS_INLINE Values from_lanes(const double* from) {
      return {{*reinterpret_cast<const native::LooseDoubles*>(from + I * native::kWidth)...}};
    }
  };

#undef STRICTOPS_EACH
#undef STRICTOPS_TEST
};

template <int K>
using Lanes = typename LaneSet<std::make_integer_sequence<int, K>>::Values;

}  // namespace strictops::math
