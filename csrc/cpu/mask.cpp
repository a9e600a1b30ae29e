// Row kernels for predicates.
#include "cpu/close_row.h"
#include "cpu/kernels.h"
#include "cpu/tuning.h"
#include "cpu/widened.h"

namespace strictops::cpu {
namespace {

// Not inlined, so that an op's loop exists once, whether or not its inputs are widened first.
template <class Op>
__attribute__((noinline)) void match_row(const Op op, uint8_t* out, const void* const* in,
                                         int64_t n) {
  const auto* x = static_cast<const typename Op::X*>(in[0]);
  if constexpr (HasTwoInputs<Op>) {
    const auto* y = static_cast<const typename Op::Y*>(in[1]);
    if constexpr (std::is_same_v<Op, Close<float, float>>) {
      if (match_close_quickly(op.tolerance, out, x, y, n)) return;
    }
#pragma GCC ivdep
    for (int64_t i = 0; i < n; ++i) out[i] = op(x[i], y[i]);
  } else {
#pragma GCC ivdep
    for (int64_t i = 0; i < n; ++i) out[i] = op(x[i]);
  }
}

void match(void* out, const void* const* in, int64_t n, const void* state) {
  const Predicate& predicate = *static_cast<const Predicate*>(state);
  uint8_t* answers = static_cast<uint8_t*>(out);
  visit_predicate(predicate, [&]<class Op, bool Widens>(const Op& op, std::bool_constant<Widens>) {
    if constexpr (Widens) {
      Widened<typename Op::X> x(in[0], predicate.x);
      Widened<typename Op::Y> y(in[1], predicate.y);
      for (int64_t i = 0; i < n; i += kStageLength) {
        const int64_t length = lesser<int64_t>(kStageLength, n - i);
        const void* pieces[] = {x.piece(i, length), y.piece(i, length)};
        match_row(op, answers + i, pieces, length);
      }
    } else {
      match_row(op, answers, in, n);
    }
  });
}

struct NumericMask {
  const Predicate& predicate;
  uint64_t one;
};

template <class U>
void match_as_numbers(void* out, const void* const* in, int64_t n, const void* state) {
  const auto& [predicate, one_bits] = *static_cast<const NumericMask*>(state);
  const U one = U(one_bits);
  const int bytes[] = {size_of(predicate.x), size_of(predicate.y)};
  alignas(kCacheLine) uint8_t answers[kStageLength];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    const void* pieces[2] = {};
    for (int k = 0; k < predicate.inputs(); ++k) {
      pieces[k] = static_cast<const char*>(in[k]) + first * bytes[k];
    }
    match(answers, pieces, length, &predicate);
    U* to = static_cast<U*>(out) + first;
    for (int64_t i = 0; i < length; ++i) to[i] = U(-U(answers[i]) & one);
  }
}

}  // namespace

RowKernel matcher(const Predicate& predicate) { return {match, &predicate}; }

void mask(const Plan& plan, const Predicate& predicate, DType dtype, const Threads& threads) {
  const NumericMask numeric{predicate, bits_of_one(dtype)};
  if (size_of(dtype) == 1 && numeric.one == 1) {
    return run_elementwise(plan, matcher(predicate), threads);
  }
  visit_size(size_of(dtype), [&]<class U>(Tag<U>) {
    run_elementwise(plan, {match_as_numbers<U>, &numeric}, threads);
  });
}

}  // namespace strictops::cpu
