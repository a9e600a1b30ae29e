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

// A double with the sign of the exact x - y.
template <class I>
STRICTOPS_INLINE double excess(I x, double y) {
  const Halves parts = halves(x);
  const double rounded = parts.high + parts.low;
  const double rest = parts.low - (rounded - parts.high);
  // Unless it is 0, the first term outweighs the second, so their sum cannot change its sign.
  return (rounded - y) + rest * 0x1p-60;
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
  } else if constexpr (kIsInteger<X> && std::is_unsigned_v<Y>) {
    const bool negative = x < 0;
    return {bool(negative | (Y(x) < y)), bool(!negative & (Y(x) == y)),
            bool(!negative & (Y(x) > y))};
  } else if constexpr (kIsFloating<Y>) {
    return order(detail::excess(x, y), 0.0);
  } else {
    return order(0.0, detail::excess(y, x));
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
        flip(U(range.flip)),
        shift(U(range.low + kSign)),
        last(S(range.span + kSign)),
        invert(range.invert) {}

  STRICTOPS_INLINE bool operator()(U bits) const {
    const U key = U(bits & keep) ^ U(S(bits) < 0 ? flip : U(0));
    return (S(key - shift) <= last) != invert;
  }
};

// The values of a dtype that equal one number, or their complement, as a cheaper test than InRange.
// Such a range is one key, both zeros of a float, every true byte of a bool, or everything.
template <class U>
struct EqualTo {
  U keep, bits;
  bool invert;

  constexpr explicit EqualTo(const KeyRange& range)
      : keep(U(range.keep)), bits(0), invert(range.invert) {
    if (range.span == 0) {
      bits = U(range.low);
    } else if (range.span == 1) {
      keep = U(range.flip);
    } else if (range.span == range.keep) {
      keep = 0;
    } else {
      invert = !invert;
    }
  }

  STRICTOPS_INLINE bool operator()(U x) const { return (U(x & keep) == bits) != invert; }
};

// and, or and xor differ only in their answers when one side is true, and when both are.
template <class UX, class UY>
struct Logical {
  using X = UX;
  using Y = UY;
  EqualTo<UX> x_is_true;
  EqualTo<UY> y_is_true;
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
  // One outcome needs no test, since it is what is left: unordered, or between integers, greater.
  static constexpr bool kIsTotal = !kIsFloating<X> && !kIsFloating<Y>;
  bool otherwise, less_differs, equal_differs, greater_differs;

  constexpr explicit Compare(uint8_t outcomes)
      : otherwise(outcomes & (kIsTotal ? kGreater : kUnordered)),
        less_differs(bool(outcomes & kLess) != otherwise),
        equal_differs(bool(outcomes & kEqual) != otherwise),
        greater_differs(bool(outcomes & kGreater) != otherwise) {}

  STRICTOPS_INLINE bool operator()(X x, Y y) const {
    Ordering is;
    if constexpr (OfMagnitude) {
      is = order(magnitude(x), y);
    } else {
      is = order(x, y);
    }
    return otherwise ^ ((is.less & less_differs) | (is.equal & equal_differs) |
                        (!kIsTotal & is.greater & greater_differs));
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
