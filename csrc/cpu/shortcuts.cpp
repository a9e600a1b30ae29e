#include "cpu/shortcuts.h"

#include "cpu/fpu_mode.h"
#include "cpu/half_lanes.h"
#include "element/math/rows.h"

namespace strictops::cpu {

#ifdef __AVX2__

namespace {

using namespace simd;

// These round in float32 on the way. The tests try every input, which alone shows that it does no
// harm: another order of the same operations may be wrong for a few.
namespace formulas {

STRICTOPS_INLINE Floats rint(Floats x) { return round_to_whole(x); }
STRICTOPS_INLINE Floats cube_derivative(Floats x) { return 3.f * x * x; }
STRICTOPS_INLINE Floats hardtanh_derivative(Floats x) {
  return magnitudes(x) <= 1.f ? 1.f : Floats{};
}
STRICTOPS_INLINE Floats softsign(Floats x) { return x / (1.f + magnitudes(x)); }

// Further out, a bfloat16 would lose the term that breaks a tie. A NaN leaves those to the table.
template <class T>
STRICTOPS_INLINE Floats sigmoid_output_derivative(Floats x) {
  if constexpr (std::is_same_v<T, BFloat16>) x = magnitudes(x) < 0x1p16f ? x : NAN;
  return x * (1.f - x);
}

STRICTOPS_INLINE Floats softsign_derivative(Floats x) {
  const Floats inverse = 1.f / (1.f + magnitudes(x));
  return inverse * inverse;
}

STRICTOPS_INLINE Floats hardsigmoid_steep(Floats x) {
  return (greater(lesser(x, Floats{} + 2.5f), Floats{} - 2.5f) + 2.5f) * 0.2f;
}

STRICTOPS_INLINE Floats hardsigmoid_steep_derivative(Floats x) {
  return magnitudes(x) <= 2.5f ? 0.2f : Floats{};
}

}  // namespace formulas

template <Floats (*Formula)(Floats)>
struct Plain {
  static constexpr int kOrder = 0;

  explicit Plain(const TransformCall&) {}
  STRICTOPS_INLINE Floats operator()(Floats x) const { return Formula(x); }
};

// ax + b, or a times the gradient, with the roundings of the general kernel.
template <int Order>
struct Affine {
  static constexpr int kOrder = Order;
  const Doubles a, b;

  // Adding −0 leaves any product as it is.
  explicit Affine(const TransformCall& call)
      : a(STRICTOPS_WHOLE(set1_pd)(call.a)),
        b(STRICTOPS_WHOLE(set1_pd)(Order == 0 ? call.b : -0.0)) {}

  STRICTOPS_INLINE Floats operator()(Floats x) const {
    return to_floats(STRICTOPS_WHOLE(fmadd_pd)(low_doubles(x), a, b),
                     STRICTOPS_WHOLE(fmadd_pd)(high_doubles(x), a, b));
  }
};

// a times the gradient in float32 alone, which is twice as quick, and right for nearly every a.
struct QuickAffineSlope {
  static constexpr int kOrder = 1;
  Floats high, low;

  // Both parts have the sign of a, or a zero could lose its own.
  explicit QuickAffineSlope(const TransformCall& call) {
    const double leading = bit_cast<double>(bit_cast<uint64_t>(call.a) >> 29 << 29);
    high = STRICTOPS_WHOLE(set1_ps)(float(leading));
    low = STRICTOPS_WHOLE(set1_ps)(float(std::copysign(call.a - leading, call.a)));
  }

  STRICTOPS_INLINE Floats operator()(Floats gradient) const {
    return STRICTOPS_WHOLE(fmadd_ps)(gradient, high, gradient * low);
  }
};

template <class F>
STRICTOPS_INLINE HalfLanes apply(const F& f, const HalfLanes& x) {
  return {f(x.part[0]), f(x.part[1])};
}

// Tries every finite gradient of one sign. An infinite one gives the same, or a NaN.
template <class T>
bool quick_slope_is_right(const TransformCall& call) {
  const StrictFpuMode strict;
  const QuickAffineSlope quick(call);
  const Affine<1> exact(call);
  Shorts bits;
  for (int i = 0; i < 2 * kLanes; ++i) bits[i] = uint16_t(i);
  Whole differences = {};
  for (; bits[0] < Format<T>::kTop; bits += uint16_t(2 * kLanes)) {
    const HalfLanes gradients = load_halves(reinterpret_cast<const T*>(&bits));
    differences |= rounded<T>(apply(quick, gradients)) ^ rounded<T>(apply(exact, gradients));
  }
  return !any_bits(Ints(differences), -1);
}

template <class T, class F>
void row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const Shortcut& shortcut = *static_cast<const Shortcut*>(state);
  const F f(shortcut.call);
  const T* in = static_cast<const T*>(inputs[0]);
  const T* argument = static_cast<const T*>(inputs[F::kOrder]);
  T* out = static_cast<T*>(output);
  const auto block = [&](int64_t i) __attribute__((always_inline)) {
    prefetch_stream<kBlock>(in + i);
    if constexpr (F::kOrder == 1) prefetch_stream<kBlock>(argument + i);
    Whole results[2];
    Ints nans = {};
    STRICTOPS_UNROLL
    for (int k = 0; k < 2; ++k) {
      const HalfLanes x = load_halves(in + i + 2 * k * kLanes);
      const HalfLanes y = apply(f, load_halves(argument + i + 2 * k * kLanes));
      nans |= either_is_nan(x.part[0], y.part[0]) | either_is_nan(x.part[1], y.part[1]);
      results[k] = rounded<T>(y);
    }
    if (any_sign(nans)) [[unlikely]]
      return false;
    store(out + i, results[0]);
    store(out + i + 2 * kLanes, results[1]);
    return true;
  };
  try_blocks(n, out == in || out == argument, block, [&](int64_t i, int64_t length) {
    const void* rest[] = {in + i, argument + i};
    shortcut.general(out + i, rest, length);
  });
}

template <class T>
RowKernel::Function row_of(const TransformCall& call, int64_t share) {
  using enum math::Row;
  const math::Row function = math::Row(call.function);
  if (call.order == 1) {
    if (function != affine) return nullptr;
    const bool is_quick = share >= kTriedSlopeElements && quick_slope_is_right<T>(call);
    return is_quick ? row<T, QuickAffineSlope> : row<T, Affine<1>>;
  }
  if (function == affine) return row<T, Affine<0>>;
#define X(name) \
  if (function == name) return row<T, Plain<formulas::name>>;
  X(cube_derivative)
  X(hardsigmoid_steep)
  X(hardsigmoid_steep_derivative)
  X(hardtanh_derivative)
  X(rint)
  X(softsign)
  if (function == sigmoid_output_derivative)
    return row<T, Plain<formulas::sigmoid_output_derivative<T>>>;
  // For some bfloat16 inputs this would be wrong.
  if constexpr (std::is_same_v<T, Float16>) {
    X(softsign_derivative)
  }
#undef X
  return nullptr;
}

}  // namespace

RowKernel::Function shortcut_row(const TransformCall& call, int64_t share) {
  return (call.dtype == DType::kFloat16 ? row_of<Float16> : row_of<BFloat16>)(call, share);
}

#else

RowKernel::Function shortcut_row(const TransformCall&, int64_t) { return nullptr; }

#endif

}  // namespace strictops::cpu
