// The loops that apply a predicate's op. Their state is a Matcher::State.
#pragma once

#include "cpu/convert_blocks.h"
#include "cpu/lane_reader.h"
#include "cpu/matcher.h"
#include "cpu/vector_rows.h"

namespace strictops::cpu {

template <class Op>
STRICTOPS_INLINE bool answer(const Op& op, const void* x, const void* y, int64_t i) {
  if constexpr (HasTwoInputs<Op>) {
    return op(static_cast<const typename Op::X*>(x)[i], static_cast<const typename Op::Y*>(y)[i]);
  } else {
    return op(static_cast<const typename Op::X*>(x)[i]);
  }
}

#if defined(__AVX2__) && !defined(__AVX512F__)

template <class Op>
constexpr bool has_wide_lanes() {
  if constexpr (HasTwoInputs<Op>) {
    if (sizeof(typename Op::Y) != sizeof(typename Op::X)) return false;
  }
  return sizeof(typename Op::X) >= 4;
}

// A compiler narrows each answer by itself, at twice the cost of packing whole masks.
template <class Op>
STRICTOPS_INLINE void match_block(const Op& op, const void* x, const void* y, int64_t i,
                                  uint8_t* out) {
  std::make_signed_t<BitsOf<typename Op::X>> masks[simd::kBlock];
#pragma GCC unroll 8
  for (int k = 0; k < simd::kBlock; ++k) masks[k] = answer(op, x, y, i + k) ? -1 : 0;
  simd::store_masks(out + i, masks);
}

template <class Op, bool Swaps>
void match_steps(const Patch* in, const Patch& to, const void* state) {
  using X = typename Op::X;
  const Op op = *static_cast<const Op*>(state);
  const Patch x = in[Swaps], y = in[HasTwoInputs<Op> && !Swaps], out = to;
  for (int64_t j = 0; j < out.height; ++j) {
    EvenCursor first(x, j), second(y, j);
    uint8_t* const row = reinterpret_cast<uint8_t*>(out.row(j));
    for (int64_t next = 0; next < out.width; next += simd::kBlock) {
      const int64_t i = lesser(next, out.width - simd::kBlock);
      if (i != next) first.skip(i - next), second.skip(i - next);
      X room[2][simd::kBlock];
      STRICTOPS_UNROLL
      for (int k = 0; k < simd::kBlock; k += simd::kLanes) {
        simd::LaneReader<X>::read(first, room[0] + k);
        if constexpr (HasTwoInputs<Op>) simd::LaneReader<X>::read(second, room[1] + k);
      }
      match_block(op, room[0], room[1], 0, row + i);
    }
  }
}

#endif

// Null where a gather is quicker, since it moves several elements at once.
template <class Op, bool Swaps>
constexpr RowKernel::Whole loop_for_steps() {
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (has_wide_lanes<Op>()) return match_steps<Op, Swaps>;
#endif
  return nullptr;
}

template <class Op>
__attribute__((noinline)) void match_row(void* output, const void* const* in, int64_t n,
                                         const void* state) {
  const Op op = *static_cast<const Op*>(state);
  uint8_t* out = static_cast<uint8_t*>(output);
  const void *x = in[0], *y = HasTwoInputs<Op> ? in[1] : nullptr;
  int64_t i = 0;
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (has_wide_lanes<Op>()) {
    for (; i + simd::kBlock <= n; i += simd::kBlock) match_block(op, x, y, i, out);
#pragma GCC unroll 1
    for (int k = 0; k < (n & (simd::kBlock - 1)); ++k) out[i + k] = answer(op, x, y, i + k);
    return;
  }
#endif
#pragma GCC ivdep
#pragma GCC unroll 2
  for (; i < n; ++i) out[i] = answer(op, x, y, i);
}

template <RowKernel::Function Match>
void swapped(void* out, const void* const* in, int64_t n, const void* state) {
  const void* inputs[] = {in[1], in[0]};
  Match(out, inputs, n, state);
}

// Answers with the State's `one` or with 0, in lanes as wide as the inputs'.
template <class Op>
struct InLanes {
  using Value = BitsOf<typename Op::X>;
  Op op;
  Value one;

  explicit InLanes(const void* state)
      : op(*static_cast<const Op*>(state)), one(static_cast<const Matcher::State*>(state)->one) {}

  template <class V>
  STRICTOPS_INLINE V operator()(V x) const {
    constexpr int kCount = sizeof x / sizeof(Value);
    Value lanes[kCount];
    store(lanes, x);
#pragma GCC unroll 1
    for (int k = 0; k < kCount; ++k) lanes[k] = op(lanes[k]) ? one : 0;
    return load<V>(lanes);
  }

  static void pairs(void* output, const void* const* in, int64_t n, const void* state) {
    const auto [op, one] = InLanes(state);
    Value* out = static_cast<Value*>(output);
    const void *x = in[0], *y = in[1];
#pragma GCC ivdep
#pragma GCC unroll 2
    for (int64_t i = 0; i < n; ++i) out[i] = answer(op, x, y, i) ? one : 0;
  }
};

template <class Op, bool Swaps>
RowKernel kernel_in_lanes(const void* state) {
  if constexpr (!HasTwoInputs<Op>)
    return vector_kernel<InLanes<Op>>(state);
  else if constexpr (Swaps)
    return {swapped<InLanes<Op>::pairs>, state};
  else
    return {InLanes<Op>::pairs, state};
}

}  // namespace strictops::cpu
