// Precision levels, and the double-double arithmetic behind the two higher ones.
//
// A formula is written once, over a level P and a lane type V. `add<P>`, `mul<P>` and the like take
// any mix of V, double and Pair. They are plain operations at kFast and give a Pair otherwise. The
// operators do the same when an operand is a Pair already; between two V they always round.
//
// For speed, no operation renormalises. After a sum that cancels more than about 20 bits, call
// `normalize` before multiplying or dividing by it. With an infinity, only `hi` has a meaning.
//
// Operands are passed by value, since device code cannot take a reference to a host constant.
#pragma once

#include "element/math/core/scalar.h"

namespace strictops::math {

enum Precision {
  kFast,     // About 38 bits, for inputs that a float32 holds. Its result gets the tie test.
  kDouble,   // About 56 bits, over the whole range of float64.
  kPrecise,  // About 80 bits, for inputs that a float32 holds. It settles near-ties.
};

// The unevaluated sum hi + lo.
template <class V>
struct Pair {
  V hi, lo;
};

template <class T>
constexpr bool kIsPair = false;
template <class V>
constexpr bool kIsPair<Pair<V>> = true;
template <class... T>
concept AnyPair = (kIsPair<T> || ...);

template <Precision P, class V>
using Real = std::conditional_t<P == kFast, V, Pair<V>>;

template <class T>
STRICTOPS_INLINE auto hi(T x) {
  if constexpr (kIsPair<T>)
    return x.hi;
  else
    return x;
}

template <class T>
STRICTOPS_INLINE auto lo(T x) {
  if constexpr (kIsPair<T>)
    return x.lo;
  else
    return T(0.0);
}

// The lane type in which operands of these types meet.
template <class... T>
using LaneOf = decltype((hi(T{}) + ... + 0.0));

// `x` as a Real<P, V>, where both arms of a branch need one type.
template <Precision P, class V, class T>
STRICTOPS_INLINE Real<P, V> to_real(T x) {
  if constexpr (P == kFast)
    return hi(x);
  else
    return {hi(x), lo(x)};
}

// hi + lo, for a finite number whose sign at zero does not matter.
template <class T>
STRICTOPS_INLINE auto collapse(T x) {
  if constexpr (kIsPair<T>)
    return x.hi + x.lo;
  else
    return x;
}

// hi + lo, keeping an infinity or a signed zero in `hi`.
template <class T>
STRICTOPS_INLINE auto to_nearest(const T& y) {
  if constexpr (kIsPair<T>) {
    auto sum = y.hi + y.lo;
    return select(sum == sum && y.lo != 0.0, sum, y.hi);
  } else {
    return y;
  }
}

template <class T>
STRICTOPS_INLINE T normalize(T x) {
  if constexpr (kIsPair<T>) {
    auto sum = x.hi + x.lo;
    return {sum, (x.hi - sum) + x.lo};
  } else {
    return x;
  }
}

template <class V>
STRICTOPS_INLINE Pair<V> operator-(const Pair<V>& x) {
  return {-x.hi, -x.lo};
}

// `error` plus the low parts that a and b have.
template <class V, class A, class B>
STRICTOPS_INLINE V plus_low_parts(const V& error, A a, B b) {
  if constexpr (kIsPair<A> && kIsPair<B>)
    return error + (a.lo + b.lo);
  else if constexpr (kIsPair<A>)
    return error + a.lo;
  else if constexpr (kIsPair<B>)
    return error + b.lo;
  else
    return error;
}

// `error` plus what the low parts of a and b add to their product.
template <class V, class A, class B>
STRICTOPS_INLINE V plus_cross_terms(V error, A a, B b) {
  if constexpr (kIsPair<A>) error = fma(a.lo, hi(b), error);
  if constexpr (kIsPair<B>) error = fma(hi(a), b.lo, error);
  return error;
}

template <Precision P, class A, class B, class V = LaneOf<A, B>>
STRICTOPS_INLINE Real<P, V> add(A a, B b) {
  V sum = hi(a) + hi(b);
  if constexpr (P == kFast) {
    return sum;
  } else {
    V from_b = sum - hi(a);
    return {sum, plus_low_parts((hi(a) - (sum - from_b)) + (hi(b) - from_b), a, b)};
  }
}

template <Precision P, class A, class B>
STRICTOPS_INLINE auto sub(A a, B b) {
  return add<P>(a, -b);
}

// A cheaper `add`, for where a is zero or its exponent is at least that of b.
template <Precision P, class A, class B, class V = LaneOf<A, B>>
STRICTOPS_INLINE Real<P, V> add_ordered(A a, B b) {
  V sum = hi(a) + hi(b);
  if constexpr (P == kFast)
    return sum;
  else
    return {sum, plus_low_parts((hi(a) - sum) + hi(b), a, b)};
}

template <Precision P, class A, class B, class V = LaneOf<A, B>>
STRICTOPS_INLINE Real<P, V> mul(A a, B b) {
  V product = hi(a) * hi(b);
  if constexpr (P == kFast)
    return product;
  else
    return {product, plus_cross_terms(fma(hi(a), hi(b), -product), a, b)};
}

// a · b + c.
template <Precision P, class A, class B, class C, class V = LaneOf<A, B, C>>
STRICTOPS_INLINE Real<P, V> mul_add(A a, B b, C c) {
  if constexpr (P == kFast)
    return fma(hi(a), hi(b), hi(c));
  else
    return add<P>(mul<P>(a, b), c);
}

// A much cheaper `mul_add`, for where c is zero or a · b / c is in [−½, 1].
template <Precision P, class A, class B, class C, class V = LaneOf<A, B, C>>
STRICTOPS_INLINE Real<P, V> mul_add_ordered(A a, B b, C c) {
  V sum = fma(hi(a), hi(b), hi(c));
  if constexpr (P == kFast) {
    return sum;
  } else {
    V error = plus_cross_terms(fma(hi(a), hi(b), hi(c) - sum), a, b);
    return {sum, plus_low_parts(error, c, 0.0)};
  }
}

// Above kFast, 1 / b must be a normal number.
template <Precision P, class A, class B, class V = LaneOf<A, B>>
STRICTOPS_INLINE Real<P, V> div(A a, B b) {
  if constexpr (P == kFast) {
    return hi(a) / hi(b);
  } else {
    V inverse = 1.0 / hi(b);
    V quotient = hi(a) * inverse;
    V rest = plus_low_parts(fma(-quotient, hi(b), hi(a)), a, 0.0);
    if constexpr (kIsPair<B>) rest = fma(-quotient, b.lo, rest);
    return {quotient, rest * inverse};
  }
}

template <Precision P, class A, class V = LaneOf<A>>
STRICTOPS_INLINE Real<P, V> square_root(A a) {
  V root = sqrt(hi(a));
  if constexpr (P == kFast) {
    return root;
  } else {
    V rest = plus_low_parts(fma(-root, root, hi(a)), a, 0.0);
    return {root, rest / max(root + root, 0x1p-1000)};
  }
}

#define STRICTOPS_PAIR_OPERATOR(op, function)   \
  template <class A, class B>                   \
    requires AnyPair<A, B>                      \
  STRICTOPS_INLINE auto operator op(A a, B b) { \
    return function<kDouble>(a, b);             \
  }
STRICTOPS_PAIR_OPERATOR(+, add)
STRICTOPS_PAIR_OPERATOR(-, sub)
STRICTOPS_PAIR_OPERATOR(*, mul)
STRICTOPS_PAIR_OPERATOR(/, div)
#undef STRICTOPS_PAIR_OPERATOR

// x · factor, where the factor is ± a power of two, or zero.
template <class T, class Factor>
STRICTOPS_INLINE auto scale(T x, Factor factor) {
  if constexpr (kIsPair<T>)
    return Pair<LaneOf<T, Factor>>{x.hi * factor, x.lo * factor};
  else
    return x * factor;
}

template <class Mask, class A, class B>
  requires AnyPair<A, B>
STRICTOPS_INLINE auto select(const Mask& mask, A a, B b) {
  auto high = select(mask, hi(a), hi(b));
  return Pair<decltype(high)>{high, select(mask, lo(a), lo(b))};
}

template <class V>
STRICTOPS_INLINE Pair<V> flip_sign(const Pair<V>& x, const V& sign) {
  return {flip_sign(x.hi, sign), flip_sign(x.lo, sign)};
}

// For a `y` that has the sign of `x`, but may have lost it at zero.
template <class Y, class V>
STRICTOPS_INLINE Y copy_zero_sign(Y y, const V& x) {
  V high = from_bits(to_bits(hi(y)) | (to_bits(x) & kSignBit));
  if constexpr (kIsPair<Y>)
    return {high, y.lo};
  else
    return high;
}

}  // namespace strictops::math
