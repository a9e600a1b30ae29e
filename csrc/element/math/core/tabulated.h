// The entries of the 65,536-row tables that serve float16 and bfloat16, and how they are used.
#pragma once

#include "element/math/core/evaluate.h"

namespace strictops::math {

constexpr int kTableLength = 1 << 16;

// f′ in 32 bits. A float would not do: gradient · f′ can be a bfloat16 where f′ is as far out as
// 2^±261. So it is m · p², for a float m whose last three bits give p = 2⁻⁹⁶, 1 or 2⁹⁶.
struct Slope {
  uint32_t bits;

  STRICTOPS_INLINE static Slope of(double x, double slope) {
    const double size = abs(slope);
    if (x != x || slope != slope) return {Format<float>::kNaN};
    if (size == 0.0 || size == kInfinity) return {bit_cast<uint32_t>(float(slope))};
    const int step = size < 0x1p-100 ? -3 : size > 0x1p100 ? 3 : 0;
    const double m = clamp(size, 0x1p-300, 0x1p300) * from_bits(uint64_t(1023 - 64 * step) << 52);
    return {((bit_cast<uint32_t>(float(copysign(m, slope))) + 4) & ~7u) | (step & 7)};
  }

  // Whether the bits are those of f′ itself, and that is neither zero, infinite nor a NaN.
  STRICTOPS_INLINE bool is_ordinary() const {
    const uint32_t exponent = bits & Format<float>::kTop;
    return bits % 8 == 0 && exponent != 0 && exponent != Format<float>::kTop;
  }

  template <class T>
  STRICTOPS_INLINE T times(T gradient) const {
    const float p = bit_cast<float>(uint32_t(int32_t(bits << 29) >> 1) + Format<float>::kOne);
    return convert<T>(arithmetic(gradient) * p * bit_cast<float>(bits & ~7u) * p);
  }
};

// The bits of f(x) for order 0, and of the Slope for order 1, where x has the bits `index`.
template <class F>
STRICTOPS_NOINLINE uint32_t table_entry(DType dtype, int order, uint16_t index) {
  const bool half = dtype == DType::kFloat16;
  const double x = half ? arithmetic(Float16(index)) : arithmetic(BFloat16(index));
  if (order == 1) return Slope::of(x, evaluate<1, kFast>(F{}, x)).bits;
  const double y = evaluate<0, kFast>(F{}, x);
  return half ? uint16_t(round_value<Float16, F>(x, y)) : uint16_t(round_value<BFloat16, F>(x, y));
}

}  // namespace strictops::math
