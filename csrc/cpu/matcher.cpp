#include "cpu/matcher.h"

#include <new>

#include "cpu/close_row.h"
#include "cpu/kernels.h"
#include "cpu/match_loops.h"
#include "cpu/tuning.h"

namespace strictops::cpu {
namespace {

// The same op with some of its settings known at compile time, so that their work folds away.
template <class Op, uint8_t Outcomes>
struct FixedCompare : Op {
  STRICTOPS_INLINE bool operator()(typename Op::X x, typename Op::Y y) const {
    return Op(Outcomes)(x, y);
  }
};

template <class U, bool IsPlain>
struct OutOfRange : InRange<U> {
  STRICTOPS_INLINE bool operator()(U x) const {
    InRange<U> fixed = *this;
    fixed.invert = true;
    if constexpr (IsPlain) fixed.keep = U(-1), fixed.flip = 0;
    return fixed(x);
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

void match_close_floats(void* out, const void* const* in, int64_t n, const void* state) {
  const auto *x = static_cast<const float*>(in[0]), *y = static_cast<const float*>(in[1]);
  const Tolerance& tolerance = static_cast<const Close<float, float>*>(state)->tolerance;
  if (!match_close_quickly(tolerance, static_cast<uint8_t*>(out), x, y, n))
    match_row<Close<float, float>>(out, in, n, state);
}

// Null unless both dtypes are float16, bfloat16 or float32.
Matcher::Prefix close_prefix_for(DType x, DType y) {
  return visit_dtype(x, [&]<class X>(Tag<X>) {
    return visit_dtype(y, [&]<class Y>(Tag<Y>) -> Matcher::Prefix {
      constexpr auto suits = []<class T>(Tag<T>) {
        return kIsFloating<T> && sizeof(T) > 1 && holds<float, T>();
      };
      if constexpr (suits(Tag<X>{}) && suits(Tag<Y>{})) return clearly_close_prefix<X, Y>;
      return nullptr;
    });
  });
}

// For an op of a few instructions, whose inputs have one size.
template <bool Swaps = false, class Op>
Matcher::Loops loops_for(const Op& op, void* state) {
  new (state) Op(op);
  Matcher::Loops loops = {match_row<Op>, loop_for_steps<Op, Swaps>(), kernel_in_lanes<Op, Swaps>};
  if constexpr (Swaps) loops.to_bytes = swapped<match_row<Op>>;
  return loops;
}

// Each overload leaves in `state` the op that its loops read.
template <class Op>
Matcher::Loops choose_loops(const Op& op, void* state) {
  new (state) Op(op);
  return {match_row<Op>};
}

// Keys wrap around, so those outside a range are a range too. "Outside" is the one comparison that
// vector units have.
template <class U>
Matcher::Loops choose_loops(const InRange<U>& range, void* state) {
  InRange<U> op = range;
  const U span = U(op.last) ^ op.kSign;
  if (!op.invert && span == U(-1)) {
    op = InRange<U>({.keep = 0, .flip = 0, .low = 1, .span = 0, .invert = true});
  } else if (!op.invert) {
    op.shift += span + 1;
    op.last = U(U(-2) - span) ^ op.kSign;
  }
  const bool is_plain = op.keep == U(-1) && op.flip == 0;
  return is_plain ? loops_for(OutOfRange<U, true>{op}, state)
                  : loops_for(OutOfRange<U, false>{op}, state);
}

template <class U>
Matcher::Loops choose_loops(const Logical<U, U>& op, void* state) {
  const auto zero_is_false = [](const EqualTo<U>& test) { return test.bits == 0 && test.invert; };
  if (!zero_is_false(op.x_is_true) || !zero_is_false(op.y_is_true)) return loops_for(op, state);
  if (op.if_one && op.if_both) return loops_for(PlainLogical<U, true, true>{op}, state);
  if (op.if_one) return loops_for(PlainLogical<U, true, false>{op}, state);
  return op.if_both ? loops_for(PlainLogical<U, false, true>{op}, state) : loops_for(op, state);
}

Matcher::Loops choose_loops(const Close<float, float>& op, void* state) {
  new (state) Close<float, float>(op);
  return {suits_floats(op.tolerance) ? match_close_floats : match_row<Close<float, float>>};
}

// Within one type, the six comparisons are four and a swap.
template <class T>
Matcher::Loops choose_loops(const Compare<T, T, false>& op, void* state) {
  using Op = Compare<T, T, false>;
  const bool less = op.less_differs != op.otherwise, equal = op.equal_differs != op.otherwise;
  const bool greater = op.greater_differs != op.otherwise;
  const auto ordering = [&](const auto& fixed) {
    return greater ? loops_for<true>(fixed, state) : loops_for(fixed, state);
  };
  if (less != greater && equal) return ordering(FixedCompare<Op, kLess | kEqual>{op});
  if (less != greater) return ordering(FixedCompare<Op, kLess>{op});
  if (equal) return loops_for(FixedCompare<Op, kEqual>{op}, state);
  return loops_for(FixedCompare<Op, kLess | kGreater | kUnordered>{op}, state);
}

}  // namespace

Matcher::Matcher(const Predicate& predicate) : bytes_{size_of(predicate.x), size_of(predicate.y)} {
  visit_predicate(predicate, [&]<class Op, bool Widens>(const Op& op, std::bool_constant<Widens>) {
    static_assert(sizeof op <= sizeof state_.op);
    loops_ = choose_loops(op, state_.op);
    if constexpr (Widens) {
      widen_[0] = converter({kDTypeOf<typename Op::X>, predicate.x});
      widen_[1] = converter({kDTypeOf<typename Op::Y>, predicate.y});
    }
  });
  if (predicate.kind == Predicate::Kind::kClose && suits_floats(predicate.tolerance)) {
    close_prefix_ = close_prefix_for(predicate.x, predicate.y);
    tolerance_ = predicate.tolerance;
  }
  kernel_ = {.function = loops_.to_bytes, .state = &state_, .reads_steps = loops_.from_steps};
  if (widen_[0] || widen_[1]) kernel_ = {widen_and_match, this};
  if (close_prefix_) kernel_ = {match_mostly_close, this};
}

std::optional<RowKernel> Matcher::in_lanes(int bytes, uint64_t one) {
  if (!loops_.in_lanes || bytes != bytes_[0] || widen_[0] || widen_[1]) return std::nullopt;
  state_.one = one;
  return loops_.in_lanes(&state_);
}

void Matcher::match_mostly_close(void* out, const void* const* in, int64_t n, const void* matcher) {
  const Matcher& self = *static_cast<const Matcher*>(matcher);
  const int64_t known = self.close_prefix_(self.tolerance_, in, n);
  std::memset(out, 1, known);
  if (known == n) return;
  const void* rest[] = {static_cast<const char*>(in[0]) + known * self.bytes_[0],
                        static_cast<const char*>(in[1]) + known * self.bytes_[1]};
  widen_and_match(static_cast<uint8_t*>(out) + known, rest, n - known, matcher);
}

void Matcher::widen_and_match(void* out, const void* const* in, int64_t n, const void* matcher) {
  const Matcher& self = *static_cast<const Matcher*>(matcher);
  alignas(kCacheLine) char stages[2][kStageLength * sizeof(double)];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    const void* pieces[2];
    for (int k = 0; k < 2; ++k) {
      pieces[k] = static_cast<const char*>(in[k]) + first * self.bytes_[k];
      if (!self.widen_[k]) continue;
      self.widen_[k](stages[k], &pieces[k], length, nullptr);
      pieces[k] = stages[k];
    }
    self.loops_.to_bytes(static_cast<uint8_t*>(out) + first, pieces, length, &self.state_);
  }
}

}  // namespace strictops::cpu
