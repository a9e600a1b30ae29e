// Row kernels for predicates.
#include "cpu/close_row.h"
#include "cpu/kernels.h"
#include "cpu/tuning.h"
#include "cpu/widened.h"

namespace strictops::cpu {
namespace {

// The same op with some of its settings known at compile time, so that their work folds away.
template <class Op, uint8_t Outcomes>
struct FixedCompare : Op {
  STRICTOPS_INLINE bool operator()(typename Op::X x, typename Op::Y y) const {
    return Op(Outcomes)(x, y);
  }
};

template <class U>
struct PlainRange : InRange<U> {
  STRICTOPS_INLINE bool operator()(U x) const {
    InRange<U> plain = *this;
    plain.keep = U(-1), plain.flip = 0;
    return plain(x);
  }
};

template <class U, bool IfOne, bool IfBoth>
struct PlainLogical : Logical<U, U> {
  STRICTOPS_INLINE bool operator()(U x, U y) const {
    Logical<U, U> plain = *this;
    plain.x_is_true.bits = plain.y_is_true.bits = 0;
    plain.x_is_true.invert = plain.y_is_true.invert = true;
    plain.if_one = IfOne, plain.if_both = IfBoth;
    return plain(x, y);
  }
};

template <class Op>
STRICTOPS_INLINE bool answer(const Op& op, const void* const (&in)[2], int64_t i) {
  const auto x = static_cast<const typename Op::X*>(in[0])[i];
  if constexpr (HasTwoInputs<Op>) {
    return op(x, static_cast<const typename Op::Y*>(in[1])[i]);
  } else {
    return op(x);
  }
}

// Not inlined, so that an op's loop exists once, whether or not its inputs are widened first.
template <class Op>
__attribute__((noinline)) void answer_row(const Op op, uint8_t* out, const void* x, const void* y,
                                          int64_t n) {
  const void* const in[] = {x, y};
#pragma GCC ivdep
  for (int64_t i = 0; i < n; ++i) out[i] = answer(op, in, i);
}

template <class Op>
void match_row(const Op& op, uint8_t* out, const void* const* in, int64_t n) {
  answer_row(op, out, in[0], in[1], n);
}

template <class U>
void match_row(const InRange<U>& op, uint8_t* out, const void* const* in, int64_t n) {
  if (op.keep == U(-1) && op.flip == 0)
    return answer_row(PlainRange<U>{op}, out, in[0], nullptr, n);
  answer_row(op, out, in[0], nullptr, n);
}

template <class U>
void match_row(const Logical<U, U>& op, uint8_t* out, const void* const* in, int64_t n) {
  const auto zero_is_false = [](const EqualTo<U>& test) { return test.bits == 0 && test.invert; };
  const auto run = [&](const auto& chosen) { answer_row(chosen, out, in[0], in[1], n); };
  if (!zero_is_false(op.x_is_true) || !zero_is_false(op.y_is_true)) return run(op);
  if (op.if_one && op.if_both) return run(PlainLogical<U, true, true>{op});
  if (op.if_one) return run(PlainLogical<U, true, false>{op});
  op.if_both ? run(PlainLogical<U, false, true>{op}) : run(op);
}

void match_row(const Close<float, float>& op, uint8_t* out, const void* const* in, int64_t n) {
  const auto *x = static_cast<const float*>(in[0]), *y = static_cast<const float*>(in[1]);
  if (!match_close_quickly(op.tolerance, out, x, y, n)) answer_row(op, out, x, y, n);
}

// Within one type, the six comparisons are four and a swap.
template <class T>
void match_row(const Compare<T, T, false>& op, uint8_t* out, const void* const* in, int64_t n) {
  using Op = Compare<T, T, false>;
  const bool less = op.less_differs != op.otherwise, equal = op.equal_differs != op.otherwise;
  const bool greater = op.greater_differs != op.otherwise;
  const void *low = in[greater], *high = in[!greater];
  if (less != greater && equal)
    return answer_row(FixedCompare<Op, kLess | kEqual>{op}, out, low, high, n);
  if (less != greater) return answer_row(FixedCompare<Op, kLess>{op}, out, low, high, n);
  if (equal) return answer_row(FixedCompare<Op, kEqual>{op}, out, low, high, n);
  answer_row(FixedCompare<Op, kLess | kGreater | kUnordered>{op}, out, low, high, n);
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
