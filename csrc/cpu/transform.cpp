// Picks the row kernel of a transform, and adapts its loops to any length and to every dtype.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <numeric>

#include "cpu/clamp.h"
#include "cpu/estimates.h"
#include "cpu/kernels.h"
#include "cpu/lookup.h"
#include "cpu/parallel.h"
#include "cpu/shortcuts.h"
#include "cpu/transform_kernels.h"
#include "cpu/tuning.h"
#include "element/math/core/tabulated.h"
#include "element/math/rows.h"

namespace strictops::cpu {
namespace {

static_assert(kStageLength % kTransformBlock == 0);

struct Formula {
  BlockLoop loop;
  math::Parameters parameters;
  int inputs;
  // For a dtype that the loop does not take: its size, and its conversions to and from one.
  int bytes = 0;
  RowKernel::Function widen = nullptr, narrow = nullptr;
};

// Through a buffer, and so through the same code as a whole block.
template <class T>
void short_formula_row(void* out, const void* const* in, int64_t n, const Formula& formula) {
  T padded[2][kTransformBlock] = {};
  const void* inputs[] = {padded[0], padded[1]};
  for (int i = 0; i < formula.inputs; ++i) std::memcpy(padded[i], in[i], n * sizeof(T));
  formula.loop(padded[0], inputs, kTransformBlock, formula.parameters, false);
  std::memcpy(out, padded[0], n * sizeof(T));
}

// float32 and float64. The last block steps back and redoes some elements. It goes first, since the
// others may overwrite its inputs.
template <class T>
void formula_row(void* out, const void* const* in, int64_t n, const void* state) {
  const Formula& formula = *static_cast<const Formula*>(state);
  const int64_t whole = n - n % kTransformBlock, last = n - kTransformBlock;
  if (last < 0) return short_formula_row<T>(out, in, n, formula);
  if (whole == n) return formula.loop(out, in, n, formula.parameters, false);
  T results[kTransformBlock];
  const void* ends[2] = {};
  for (int i = 0; i < formula.inputs; ++i) ends[i] = static_cast<const T*>(in[i]) + last;
  formula.loop(results, ends, kTransformBlock, formula.parameters, false);
  formula.loop(out, in, whole, formula.parameters, false);
  std::memcpy(static_cast<T*>(out) + last, results, sizeof results);
}

void streamed_formula_row(void* out, const void* const* in, int64_t n, const void* state) {
  static_assert(kCacheLine % kTransformBlock == 0);
  const Formula& formula = *static_cast<const Formula*>(state);
  formula.loop(out, in, n, formula.parameters, /*streams=*/true);
}

void convert_row(RowKernel::Function convert, void* to, const void* from, int64_t n, int bytes) {
  if (convert) return convert(to, &from, n, nullptr);
  std::memcpy(to, from, n * bytes);
}

// Converts the inputs to Wide, a stage at a time, and converts back what `compute` leaves in the
// first.
template <class Wide, class Compute>
void staged_row(void* out, const void* const* in, int64_t n, const Formula& formula,
                const Compute& compute) {
  const int bytes = formula.bytes;
  alignas(kCacheLine) Wide stage[3][kStageLength];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    for (int i = 0; i < formula.inputs; ++i) {
      const char* from = static_cast<const char*>(in[i]) + first * bytes;
      convert_row(formula.widen, stage[i], from, length, bytes);
    }
    compute(stage, length);
    convert_row(formula.narrow, static_cast<char*>(out) + first * bytes, stage[0], length, bytes);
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
  const Formula second = {formula.loop, formula.parameters, 1};
  staged_row<double>(out, in, n, formula, [&](auto& stage, int64_t length) {
    const void* inputs[] = {stage[0]};
    formula_row<double>(stage[0], inputs, length, &second);
    for (int64_t i = 0; i < length; ++i) {
      const double product = math::second_order_product(stage[1][i], stage[2][i], stage[0][i]);
      stage[0][i] = math::finish<double>(product, product);
    }
  });
}

// Made on first use and kept. Threads that race each make one, since a lock would not survive a
// fork.
template <class Entry>
const Table<Entry>* table_for(const TransformCall& call, const TransformKernels& kernels) {
  static std::atomic<const Table<Entry>*> tables[math::kRowCount][2];
  auto& slot = tables[call.function][call.dtype == DType::kFloat16];
  const Table<Entry>* table = slot.load(std::memory_order_acquire);
  if (table) return table;
  const StrictFpuMode mode;
  auto made = std::make_unique_for_overwrite<Table<Entry>>();
  for (int i = 0; i < math::kTableLength; ++i)
    made->entries[i] = kernels.table_entry(call.dtype, call.order, uint16_t(i));
  const auto negatives = made->entries + math::kTableLength / 2;
  made->is_even = std::equal(made->entries, negatives, negatives);
  return slot.compare_exchange_strong(table, made.get()) ? made.release() : table;
}

// A function with parameters has no table to keep, but a large call repays making its own.
auto own_table(const Formula& formula, const Threads& threads) {
  auto table = std::make_unique_for_overwrite<uint16_t[]>(math::kTableLength);
  parallel_for(threads, math::kTableLength, kBytesPerTask / (4 * kFormulaCost),
               [&](int64_t begin, int64_t end) {
                 uint16_t* entries = table.get() + begin;
                 std::iota(entries, table.get() + end, uint16_t(begin));
                 const void* in = entries;
                 through_float_row(entries, &in, end - begin, &formula);
               });
  return table;
}

// Its slopes, as doubles, so that a gradient has the bits that through_float_row gives.
auto own_slopes(const Formula& formula, BlockLoop unrounded_gradients, const Threads& threads) {
  auto table = std::make_unique_for_overwrite<double[]>(math::kTableLength);
  constexpr int kStages = math::kTableLength / kStageLength;
  parallel_for(threads, kStages, kStages / 8, [&](int64_t begin, int64_t end) {
    uint16_t bits[kStageLength];
    float x[kStageLength];
    double ones[kStageLength];
    std::fill_n(ones, kStageLength, 1.0);
    for (int64_t first = begin * kStageLength; first < end * kStageLength; first += kStageLength) {
      std::iota(bits, bits + kStageLength, uint16_t(first));
      convert_row(formula.widen, x, bits, kStageLength, formula.bytes);
      std::copy_n(x, kStageLength, &table[first]);
      const void* in[] = {&table[first], ones};
      unrounded_gradients(&table[first], in, kStageLength, formula.parameters, false);
    }
  });
  return table;
}

// The slope of rint is that of a clamp with nothing in its window.
bool is_clamp(const TransformCall& call, const TransformKernels& kernels) {
  return kernels.window || (call.order == 1 && call.function == int(math::Row::rint));
}

// `general` is the formula's own row, which gives the results outside the window.
template <class Clamp, class... Settings>
Clamp clamp_of(const TransformCall& call, const TransformKernels& kernels, const RowKernel& general,
               Settings... settings) {
  const StrictFpuMode strict;
  Clamp clamp(settings..., kernels.window ? kernels.window({call.a, call.b}) : math::Window{1, -1});
  const void* ends = clamp.ends;
  if (call.order == 0) general(clamp.ends, &ends, 2);
  return clamp;
}

// f(x) or gradient · f′(x), for float16 and bfloat16.
void run_16_bit(const Plan& plan, const TransformCall& call, const TransformKernels& kernels,
                const Formula& formula, int cost, const Threads& threads) {
  const auto run = [&](const RowKernel& kernel) { run_elementwise(plan, kernel, threads); };
  const bool is_gradient = call.order == 1;
  RowKernel general = {through_float_row, &formula, 2 * cost};
  if (is_clamp(call, kernels))
    return run(clamp_kernel(clamp_of<KeyClamp>(call, kernels, general, call.dtype), call.order));
  const RowKernel::Function quick = shortcut_row(call, plan.numel() / threads.size());
  const bool repays_table = !kernels.table_entry && plan.numel() >= kOwnTableElements &&
                            !(quick && kShortcutBeatsOwnTable);
  if (repays_table && !is_gradient) return run(value_lookup(own_table(formula, threads).get()));
  if (repays_table && kernels.unrounded_gradients)
    return run(
        slope_lookup(call.dtype, own_slopes(formula, kernels.unrounded_gradients, threads).get()));
  if (kernels.table_entry) {
    general = is_gradient ? slope_lookup(call.dtype, *table_for<uint32_t>(call, kernels))
                          : value_lookup(table_for<uint16_t>(call, kernels)->entries);
  }
  const Shortcut shortcut{call, general};
  if (quick) return run({quick, &shortcut, kLookupCost, /*prefetches=*/true});
  const std::optional<Estimate> estimate = Estimate::of(call, general);
  run(estimate ? estimate->kernel() : general);
}

}  // namespace

void transform(const Plan& plan, const TransformCall& call, const Threads& threads) {
  const TransformKernels& kernels = *math::visit_shard(call.function, [&](auto shard) {
    return &shard_kernels<decltype(shard)::value>(call.function);
  });
  const bool wide = call.order == 2 || call.dtype == DType::kFloat64;
  Formula formula = {
      (wide ? kernels.doubles : kernels.floats)[call.order], {call.a, call.b}, call.order + 1};
  const auto run = [&](const RowKernel& kernel) { run_elementwise(plan, kernel, threads); };
  const int cost = kernels.is_piecewise ? kPiecewiseCost : kFormulaCost;
  if (call.order < 2 && size_of(call.dtype) > 2) {
    const RowKernel general = {wide ? formula_row<double> : formula_row<float>, &formula, cost,
                               /*prefetches=*/true, streamed_formula_row};
    if (!is_clamp(call, kernels))
      return run(call.function == int(math::Row::rint) ? rint_kernel(call.dtype) : general);
    if (wide)
      return run(clamp_kernel(clamp_of<FloatClamp<double>>(call, kernels, general), call.order));
    return run(clamp_kernel(clamp_of<FloatClamp<float>>(call, kernels, general), call.order));
  }
  const DType staged = wide ? DType::kFloat64 : DType::kFloat32;
  formula.bytes = size_of(call.dtype);
  formula.widen = converter({staged, call.dtype});
  formula.narrow = converter({call.dtype, staged});
  if (call.order == 2) return run({second_order_row, &formula, kSecondOrderCost});
  run_16_bit(plan, call, kernels, formula, cost, threads);
}

}  // namespace strictops::cpu
