// Exact comparison of one value with another, or with a range.
#pragma once

#include "element/convert.h"

namespace strictops {

// A comparison is the set of outcomes for which it holds.
enum Outcome : uint8_t { kLess = 1, kEqual = 2, kGreater = 4, kUnordered = 8 };

constexpr uint8_t mirrored(uint8_t outcomes) {
  return (outcomes & (kEqual | kUnordered)) | (outcomes & kLess) << 2 | (outcomes & kGreater) >> 2;
}

// All false where the values are unordered.
struct Ordering {
  bool less, equal, greater;
};

template <class T>
constexpr bool kIsInt64 = kIsInteger<T> && sizeof(T) == 8;

namespace detail {

// The rounded sum, and exactly what the rounding lost.
STRICTOPS_INLINE Halves sum_and_error(double a, double b) {
  const double sum = a + b;
  const double b_part = sum - a;
  return {sum, (a - (sum - b_part)) + (b - b_part)};
}

// |a + b + c| rounded once (Boldo and Melquiond: add the two errors with rounding to odd).
STRICTOPS_INLINE double magnitude_of_sum(double a, double b, double c) {
  const Halves inner = sum_and_error(b, c);
  const Halves outer = sum_and_error(a, inner.high);
  const Halves error = sum_and_error(outer.low, inner.low);
  const uint64_t bits = bit_cast<uint64_t>(error.high);
  const uint64_t toward_zero = bits - ((bits ^ bit_cast<uint64_t>(error.low)) >> 63);
  const double odd = bit_cast<double>(error.low != 0 ? toward_zero | 1 : bits);
  // Far above any integer, c is the answer, and the error terms could overflow.
  return fabs(c) < 0x1p200 ? fabs(outer.high + odd) : fabs(c);
}

}  // namespace detail

// X and Y are one dtype, or two of int64, uint64 and double, or uint32 and int32.
template <class X, class Y>
STRICTOPS_INLINE Ordering order(X x, Y y) {
  if constexpr (std::is_same_v<X, Y> && kIsFloating<X> && std::is_enum_v<X>) {
    // As integers, which keeps the lanes narrow.
    using F = Format<X>;
    using S = std::make_signed_t<BitsOf<X>>;
    const S x_size = S(x) & F::kMagnitude, y_size = S(y) & F::kMagnitude;
    const S a = S(x) < 0 ? S(-x_size) : x_size, b = S(y) < 0 ? S(-y_size) : y_size;
    const bool ordered = greater(x_size, y_size) <= S(F::kTop);
    return {bool(ordered & (a < b)), bool(ordered & (a == b)), bool(ordered & (a > b))};
  } else if constexpr (std::is_same_v<X, Y>) {
    const auto a = arithmetic(x), b = arithmetic(y);
    return {a<b, a == b, a> b};
  } else if constexpr (std::is_unsigned_v<X> && kIsInteger<Y>) {
    const bool negative = y < 0;
    return {bool(!negative & (x < X(y))), bool(!negative & (x == X(y))),
            bool(negative | (x > X(y)))};
  } else if constexpr (kIsInt64<X> && kIsFloating<Y>) {
    const detail::Halves parts = detail::halves(x);
    const double rounded = parts.high + parts.low;
    const double rest = parts.low - (rounded - parts.high);
    const double gap = rounded == y ? rest : rounded - y;
    return {gap < 0, gap == 0, gap > 0};
  } else {
    const Ordering swapped = order(y, x);
    return {swapped.greater, swapped.equal, swapped.less};
  }
}

// |x|. That of a signed integer is unsigned, so that the most negative one has a magnitude too.
template <class X>
STRICTOPS_INLINE auto magnitude(X x) {
  if constexpr (kIsFloating<X>) {
    return X(fabs(x));
  } else if constexpr (std::is_signed_v<X>) {
    return x < 0 ? -BitsOf<X>(x) : BitsOf<X>(x);
  } else {
    return x;
  }
}

// The true |x - y|, rounded once to float64. X and Y are built-in types of 4 or 8 bytes.
template <class X, class Y>
STRICTOPS_INLINE double distance(X x, Y y) {
  if constexpr (kIsInt64<X> && kIsInt64<Y>) {
    const detail::Halves a = detail::halves(x), b = detail::halves(y);
    return fabs((a.high - b.high) + (a.low - b.low));
  } else if constexpr (kIsInt64<X>) {
    const detail::Halves a = detail::halves(x);
    return detail::magnitude_of_sum(a.high, a.low, -y);
  } else if constexpr (kIsInt64<Y>) {
    return distance(y, x);
  } else {
    return fabs(double(x) - double(y));
  }
}

// Any test of one tensor against a number, as a test on the element's bits: they are masked,
// turned into a key that rises with the value, and looked for in low..low + span.
struct KeyRange {
  uint64_t keep;  // Without the sign bit, the test is of a float's magnitude.
  uint64_t flip;  // Bits to invert where the sign is set.
  uint64_t low, span;
  bool invert;
};

template <class U>
struct InRange {
  using X = U;
  using S = std::make_signed_t<U>;
  U keep, flip, shift;
  S last;
  bool invert;

  // Keys are shifted to start at the least signed value: vector units compare signed lanes.
  static constexpr U kSign = U(U(1) << (8 * sizeof(U) - 1));
  constexpr explicit InRange(const KeyRange& range)
      : keep(U(range.keep)),
        flip(U(range.flip & range.keep & -(range.keep >> (8 * sizeof(U) - 1) & 1))),
        shift(U(range.low + kSign)),
        last(S(range.span + kSign)),
        invert(range.invert) {}

  STRICTOPS_INLINE bool operator()(U bits) const {
    const U key = U(bits & keep) ^ U(S(bits) < 0 ? flip : U(0));
    return (S(key - shift) <= last) != invert;
  }
};

// and, or and xor differ only in their answers when one side is true, and when both are.
template <class UX, class UY>
struct Logical {
  using X = UX;
  using Y = UY;
  InRange<UX> x_is_true;
  InRange<UY> y_is_true;
  bool if_one, if_both;

  STRICTOPS_INLINE bool operator()(X x, Y y) const {
    const bool a = x_is_true(x), b = y_is_true(y);
    return ((a ^ b) & if_one) | (a & b & if_both);
  }
};

template <class XType, class YType, bool OfMagnitude>
struct Compare {
  using X = XType;
  using Y = YType;
  // Stored relative to the unordered outcome, which is the one with no flag of its own.
  bool if_unordered, less_differs, equal_differs, greater_differs;

  constexpr explicit Compare(uint8_t outcomes)
      : if_unordered(outcomes & kUnordered),
        less_differs(bool(outcomes & kLess) != if_unordered),
        equal_differs(bool(outcomes & kEqual) != if_unordered),
        greater_differs(bool(outcomes & kGreater) != if_unordered) {}

  STRICTOPS_INLINE bool operator()(X x, Y y) const {
    Ordering is;
    if constexpr (OfMagnitude) {
      is = order(magnitude(x), y);
    } else {
      is = order(x, y);
    }
    return if_unordered ^
           ((is.less & less_differs) | (is.equal & equal_differs) | (is.greater & greater_differs));
  }
};

template <class XType, class YType>
struct Within {
  using X = XType;
  using Y = YType;
  double eps;
  bool invert;

  STRICTOPS_INLINE bool operator()(X x, Y y) const {
    bool near = distance(x, y) <= eps;
    // Only equal infinities are equal without being at distance 0.
    if constexpr (kIsFloating<X> && kIsFloating<Y>) near |= x == y;
    return near != invert;
  }
};

struct Tolerance {
  double rtol, atol;
  bool equal_nan;
};

// X is a built-in type of 4 or 8 bytes.
template <class X>
STRICTOPS_INLINE double magnitude_in_float64(X x) {
  return fabs(kIsInt64<X> ? detail::integer_to_double(x) : double(x));
}

template <class X, class Y>
STRICTOPS_INLINE bool both_finite(X x, Y y) {
  return (kIsInteger<X> || fabs(double(x)) < INFINITY) &
         (kIsInteger<Y> || fabs(double(y)) < INFINITY);
}

template <class XType, class YType>
struct Close {
  using X = XType;
  using Y = YType;
  Tolerance tolerance;

  STRICTOPS_INLINE bool operator()(X x, Y y) const {
    // An infinite rtol times 0 is NaN, and equal values are close even then.
    const double allowed =
        greater(fma(tolerance.rtol, magnitude_in_float64(y), tolerance.atol), 0.0);
    bool close = (distance(x, y) <= allowed) & both_finite(x, y);
    if constexpr (kIsFloating<X> && kIsFloating<Y>) {
      const double a = x, b = y;
      close |= (a == b) | (tolerance.equal_nan & (a != a) & (b != b));
    }
    return close;
  }
};

}  // namespace strictops
