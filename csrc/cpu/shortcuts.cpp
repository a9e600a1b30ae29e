#include "cpu/shortcuts.h"

#include "cpu/convert_blocks.h"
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
    Floats results[4];
    Ints nans = {};
    STRICTOPS_UNROLL
    for (int k = 0; k < 4; ++k) {
      results[k] = f(load_floats(argument + i + k * kLanes));
      nans |= either_is_nan(load_floats(in + i + k * kLanes), results[k]);
    }
    if (any_sign(nans)) [[unlikely]]
      return false;
    store_floats(out + i, results);
    return true;
  };
  try_blocks(n, block, [&](int64_t i, int64_t length) {
    const void* rest[] = {in + i, argument + i};
    shortcut.general(out + i, rest, length);
  });
}

template <class T>
RowKernel::Function row_of(math::Row function, int order) {
  using enum math::Row;
  if (function == affine) return order == 0 ? row<T, Affine<0>> : row<T, Affine<1>>;
  if (order == 1) return nullptr;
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

RowKernel::Function shortcut_row(const TransformCall& call) {
  const auto pick = call.dtype == DType::kFloat16 ? row_of<Float16> : row_of<BFloat16>;
  return pick(math::Row(call.function), call.order);
}

#else

RowKernel::Function shortcut_row(const TransformCall&) { return nullptr; }

#endif

}  // namespace strictops::cpu
