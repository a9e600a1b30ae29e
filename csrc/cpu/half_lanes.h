// One register of float16 or bfloat16 elements as two of floats, in the order that costs least.
#pragma once

#ifdef __AVX2__

#include "cpu/convert_blocks.h"

namespace strictops::cpu::simd {

struct HalfLanes {
  Floats part[2];
};

// The element in a lane. As even and odd ones, bfloat16 needs no shuffle in either direction.
template <class T>
constexpr int element_at(int part, int lane) {
  return std::is_same_v<T, BFloat16> ? 2 * lane + part : part * kLanes + lane;
}

STRICTOPS_INLINE HalfLanes load_halves(const Float16* from) {
  return {load_floats(from), load_floats(from + kLanes)};
}

STRICTOPS_INLINE HalfLanes load_halves(const BFloat16* from) {
  const Words both = load<Words>(from);
  return {Floats(both << 16), Floats(both & 0xffff0000)};
}

// As for store_floats(), a lane may hold no NaN but that of with_one_nan().
template <class T>
STRICTOPS_INLINE Whole rounded(const HalfLanes& x) {
  if constexpr (std::is_same_v<T, Float16>) {
    return Whole(join(STRICTOPS_WHOLE(cvtps_ph)(x.part[0], _MM_FROUND_TO_NEAREST_INT),
                      STRICTOPS_WHOLE(cvtps_ph)(x.part[1], _MM_FROUND_TO_NEAREST_INT)));
  } else {
    const Words even = Words(x.part[0]), odd = Words(x.part[1]);
    const Shorts kept = blend_halves(even >> 16, odd), dropped = blend_halves(even, odd << 16);
    // The average has the carry of dropped + 0x7fff + the last kept bit.
    const Whole average = STRICTOPS_WHOLE(avg_epu16)(Whole(dropped), Whole((kept & 1) | 0x7ffe));
    return Whole(kept + (Shorts(average) >> 15));
  }
}

}  // namespace strictops::cpu::simd

#endif
