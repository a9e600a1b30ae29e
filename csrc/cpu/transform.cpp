// Picks the row kernel of a transform, and adapts its loops to any length and to every dtype.
#include <atomic>
#include <memory>

#include "cpu/fpu_mode.h"
#include "cpu/kernels.h"
#include "cpu/transform_kernels.h"
#include "cpu/tuning.h"
#include "element/math/core/tabulated.h"
#include "element/math/rows.h"

namespace strictops::cpu {
namespace {

// For RowKernel::cost.
constexpr int kLookupCost = 2, kFormulaCost = 4, kSecondOrderCost = 16;

static_assert(kStageLength % kTransformBlock == 0);

struct Formula {
  BlockLoop loop;
  math::Parameters parameters;
  int inputs;
  DType dtype;
};

// float32 and float64. The last, partial block goes through a buffer, and so through the same code.
template <class T>
void formula_row(void* out, const void* const* in, int64_t n, const void* state) {
  const Formula& formula = *static_cast<const Formula*>(state);
  const int64_t rest = n % kTransformBlock, whole = n - rest;
  if (whole > 0) formula.loop(out, in, whole, formula.parameters);
  if (rest == 0) return;
  T padded[2][kTransformBlock] = {};
  const void* inputs[] = {padded[0], padded[1]};
  for (int i = 0; i < formula.inputs; ++i) {
    std::memcpy(padded[i], static_cast<const T*>(in[i]) + whole, rest * sizeof(T));
  }
  formula.loop(padded[0], inputs, kTransformBlock, formula.parameters);
  std::memcpy(static_cast<T*>(out) + whole, padded[0], rest * sizeof(T));
}

void convert_row(void* to, const void* from, int64_t n, const Conversion& conversion) {
  if (conversion.keeps_bits()) {
    std::memcpy(to, from, n * size_of(conversion.to));
  } else {
    converter(conversion)(to, &from, n, nullptr);
  }
}

// Converts the inputs to Wide, a stage at a time, and converts back what `compute` leaves in the
// first.
template <class Wide, class Compute>
void staged_row(void* out, const void* const* in, int64_t n, const Formula& formula,
                const Compute& compute) {
  const Conversion widen(kDTypeOf<Wide>, formula.dtype), narrow(formula.dtype, kDTypeOf<Wide>);
  const int bytes = size_of(formula.dtype);
  alignas(kCacheLine) Wide stage[3][kStageLength];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    for (int i = 0; i < formula.inputs; ++i) {
      convert_row(stage[i], static_cast<const char*>(in[i]) + first * bytes, length, widen);
    }
    compute(stage, length);
    convert_row(static_cast<char*>(out) + first * bytes, stage[0], length, narrow);
  }
}

// 16-bit dtypes, for a function with parameters. Rounding twice stays within its 1 ULP.
void through_float_row(void* out, const void* const* in, int64_t n, const void* state) {
  staged_row<float>(out, in, n, *static_cast<const Formula*>(state),
                    [&](auto& stage, int64_t length) {
                      const void* inputs[] = {stage[0], stage[1]};
                      formula_row<float>(stage[0], inputs, length, state);
                    });
}

void second_order_row(void* out, const void* const* in, int64_t n, const void* state) {
  const Formula& formula = *static_cast<const Formula*>(state);
  const Formula second = {formula.loop, formula.parameters, 1, DType::kFloat64};
  staged_row<double>(out, in, n, formula, [&](auto& stage, int64_t length) {
    const void* inputs[] = {stage[0]};
    formula_row<double>(stage[0], inputs, length, &second);
    for (int64_t i = 0; i < length; ++i) {
      const double product = math::second_order_product(stage[1][i], stage[2][i], stage[0][i]);
      stage[0][i] = math::finish<double>(product, product);
    }
  });
}

void lookup_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const uint16_t* table = static_cast<const uint16_t*>(state);
  const uint16_t* in = static_cast<const uint16_t*>(inputs[0]);
  uint16_t* out = static_cast<uint16_t*>(output);
  // Inserting into a vector takes a quarter less time than storing each result, or than a gather.
  using Eight = uint16_t __attribute__((vector_size(16)));
  int64_t i = 0;
  for (; i + 8 <= n; i += 8) {
    const auto at = [&](int k) { return table[in[i + k]]; };
    store(out + i, Eight{at(0), at(1), at(2), at(3), at(4), at(5), at(6), at(7)});
  }
  for (; i < n; ++i) out[i] = table[in[i]];
}

// Plain loads look the slopes up faster than a gather does, and leave the products to vectorise.
template <class T>
void slope_row(void* output, const void* const* inputs, int64_t n, const void* state) {
  const uint32_t* table = static_cast<const uint32_t*>(state);
  alignas(kCacheLine) uint32_t slopes[kStageLength];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    const uint16_t* in = static_cast<const uint16_t*>(inputs[0]) + first;
    const T* gradient = static_cast<const T*>(inputs[1]) + first;
    T* out = static_cast<T*>(output) + first;
#pragma GCC unroll 8
    for (int64_t i = 0; i < length; ++i) slopes[i] = table[in[i]];
    if constexpr (std::is_same_v<T, Float16>) {
      // The row converters use the processor's own float16 instructions.
      alignas(kCacheLine) float wide[kStageLength];
      convert_row(wide, gradient, length, {DType::kFloat32, DType::kFloat16});
      for (int64_t i = 0; i < length; ++i) wide[i] = math::Slope{slopes[i]}.times(wide[i]);
      convert_row(out, wide, length, {DType::kFloat16, DType::kFloat32});
    } else {
#pragma GCC ivdep
      for (int64_t i = 0; i < length; ++i) out[i] = math::Slope{slopes[i]}.times(gradient[i]);
    }
  }
}

// Made on first use and kept. Threads that race each make one, since a lock would not survive a
// fork.
template <class Entry>
const Entry* table_for(const TransformCall& call, const TransformKernels& kernels) {
  static std::atomic<const Entry*> tables[math::kRowCount][2];
  auto& slot = tables[call.function][call.dtype == DType::kFloat16];
  const Entry* table = slot.load(std::memory_order_acquire);
  if (table) return table;
  const StrictFpuMode mode;
  auto made = std::make_unique<Entry[]>(math::kTableLength);
  for (int i = 0; i < math::kTableLength; ++i) {
    made[i] = Entry(kernels.table_entry(call.dtype, call.order, uint16_t(i)));
  }
  return slot.compare_exchange_strong(table, made.get()) ? made.release() : table;
}

}  // namespace

void transform(const Plan& plan, const TransformCall& call, const Threads& threads) {
  const TransformKernels& kernels = *math::visit_shard(call.function, [&](auto shard) {
    return &shard_kernels<decltype(shard)::value>(call.function);
  });
  const bool wide = call.order == 2 || call.dtype == DType::kFloat64;
  const Formula formula = {(wide ? kernels.doubles : kernels.floats)[call.order],
                           {call.a, call.b},
                           call.order + 1,
                           call.dtype};
  const RowKernel kernel = [&]() -> RowKernel {
    if (call.order == 2) return {second_order_row, &formula, kSecondOrderCost};
    if (call.dtype == DType::kFloat64) return {formula_row<double>, &formula, kFormulaCost};
    if (call.dtype == DType::kFloat32) return {formula_row<float>, &formula, kFormulaCost};
    if (!kernels.table_entry) return {through_float_row, &formula, 2 * kFormulaCost};
    if (call.order == 0) return {lookup_row, table_for<uint16_t>(call, kernels), kLookupCost};
    return {call.dtype == DType::kFloat16 ? slope_row<Float16> : slope_row<BFloat16>,
            table_for<uint32_t>(call, kernels), kLookupCost};
  }();
  run_elementwise(plan, kernel, threads);
}

}  // namespace strictops::cpu
