// A yes-or-no question about each element, or each pair, and the element op that answers it.
#pragma once

#include "element/compare.h"

namespace strictops {

struct Predicate {
  enum class Kind : uint8_t { kRange, kLogical, kOrder, kAbsOrder, kWithin, kClose };

  Kind kind;
  DType x, y;
  KeyRange x_range, y_range;  // kRange has the first; kLogical has both, for the true values.
  bool if_one, if_both;       // kLogical
  uint8_t outcomes;           // kOrder, kAbsOrder
  double eps;                 // kWithin
  bool invert;                // kWithin
  Tolerance tolerance;        // kClose

  constexpr int inputs() const { return kind == Kind::kRange ? 1 : 2; }
};

template <class Op>
concept HasTwoInputs = requires { typename Op::Y; };

template <class To>
constexpr bool holds(DType from) {
  return visit_dtype(from, []<class From>(Tag<From>) { return holds<To, From>(); });
}

// Calls f(Tag<X>{}, Tag<Y>{}) with the cheapest types that hold both dtypes exactly. This is how
// 225 pairs share 11 kernels.
template <class F>
decltype(auto) visit_domains(DType x, DType y, F&& f) {
  const auto both = [&]<class T>(Tag<T>) { return holds<T>(x) && holds<T>(y); };
  constexpr Tag<int64_t> i64;
  constexpr Tag<uint64_t> u64;
  constexpr Tag<double> f64;
  if (constexpr Tag<int32_t> i32; both(i32)) return f(i32, i32);
  if (constexpr Tag<float> f32; both(f32)) return f(f32, f32);
  if (both(f64)) return f(f64, f64);
  if (both(i64)) return f(i64, i64);
  if (both(u64)) return f(u64, u64);
  if (is_floating(x)) return y == DType::kInt64 ? f(f64, i64) : f(f64, u64);
  if (is_floating(y)) return x == DType::kInt64 ? f(i64, f64) : f(u64, f64);
  return x == DType::kUInt64 ? f(u64, i64) : f(i64, u64);
}

// Calls f(op, widens). Where `widens` is std::true_type, the inputs must first be converted to
// Op::X and Op::Y; otherwise their bits are already those.
template <class F>
decltype(auto) visit_predicate(const Predicate& p, F&& f) {
  using Kind = Predicate::Kind;
  if (p.kind == Kind::kRange) {
    return visit_size(size_of(p.x),
                      [&]<class U>(Tag<U>) { return f(InRange<U>(p.x_range), std::false_type{}); });
  }
  if (p.kind == Kind::kLogical) {
    return visit_size(size_of(p.x), [&]<class X>(Tag<X>) {
      return visit_size(size_of(p.y), [&]<class Y>(Tag<Y>) {
        return f(Logical<X, Y>{EqualTo<X>(p.x_range), EqualTo<Y>(p.y_range), p.if_one, p.if_both},
                 std::false_type{});
      });
    });
  }
  if (p.kind == Kind::kOrder && p.x == p.y) {
    return visit_dtype(p.x, [&]<class T>(Tag<T>) {
      return f(Compare<T, T, false>(p.outcomes), std::false_type{});
    });
  }
  return visit_domains(p.x, p.y, [&]<class X, class Y>(Tag<X>, Tag<Y>) {
    if (p.kind == Kind::kOrder) return f(Compare<X, Y, false>(p.outcomes), std::true_type{});
    if (p.kind == Kind::kAbsOrder) return f(Compare<X, Y, true>(p.outcomes), std::true_type{});
    if (p.kind == Kind::kClose) return f(Close<X, Y>{p.tolerance}, std::true_type{});
    return f(Within<X, Y>{p.eps, p.invert}, std::true_type{});
  });
}

// The bits of the number 1, which a mask of this dtype holds for true.
constexpr uint64_t bits_of_one(DType dtype) {
  return visit_dtype(dtype, []<class T>(Tag<T>) -> uint64_t {
    if constexpr (kIsFloating<T>) return Format<T>::kOne;
    return 1;
  });
}

}  // namespace strictops
