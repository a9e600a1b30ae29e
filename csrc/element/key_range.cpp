// Every range is found by bisection with the same element ops that compare two tensors, so a
// number and a tensor that holds it cannot disagree.
#include "element/key_range.h"

#include <cmath>

#include "cpu/fpu_mode.h"

namespace strictops {
namespace {

// Wide enough to count the 2^64 values of a dtype.
using Key = __int128;

template <class T>
Number number_from(T x) {
  if constexpr (kIsFloating<T>) {
    return double(arithmetic(x));
  } else if constexpr (std::is_same_v<T, uint64_t>) {
    return x;
  } else {
    return int64_t(arithmetic(x));
  }
}

uint64_t all_bits(DType dtype) { return ~uint64_t(0) >> (64 - 8 * size_of(dtype)); }

// The values of a dtype other than NaN, in rising order, each under a key in begin..end.
class NumberLine {
 public:
  explicit NumberLine(DType dtype) : dtype_(dtype) {
    visit_dtype(dtype, [&]<class T>(Tag<T>) {
      if constexpr (kIsFloating<T>) {
        end = Key(Format<T>::kTop) + 1;
        begin = -end;
        magnitude_bits = Format<T>::kMagnitude;
        has_infinity = Format<T>::kHasInfinity;
      } else {
        using Range = IntegerRange<std::conditional_t<kIsBool<T>, uint8_t, T>>;
        begin = Range::kMin;
        end = Key(Range::kMax) + 1;
      }
    });
  }

  // The first key whose value passes `test`, which must go from false to true along the line.
  template <class Test>
  Key first_where(Number near, Test test) const {
    Key low = begin, high = end;
    const auto narrow_at = [&](Key key) {
      if (key < low || key >= high) return;
      if (test(value_at(key))) {
        high = key;
      } else {
        low = key + 1;
      }
    };
    // The answer is mostly next to `near`, which saves the bisection.
    const Key guess = key_near(near);
    narrow_at(guess - 2);
    narrow_at(guess + 2);
    while (low < high) narrow_at(low + ((high - low) >> 1));
    return low;
  }

  KeyRange range(Key from, Key to) const {
    if (from >= to) return range_always(dtype_, false);
    const uint64_t span = uint64_t(to - from - 1);
    // On one side of zero, the bits themselves are in order, which makes a cheaper test.
    if (from >= 0) return {all_bits(dtype_), 0, uint64_t(from), span, false};
    if (to <= 0 && magnitude_bits)
      return {all_bits(dtype_), 0, uint64_t(to - 1) ^ magnitude_bits, span, false};
    return {all_bits(dtype_), magnitude_bits, uint64_t(from), span, false};
  }

  KeyRange range_of_magnitudes(Key from, Key to) const {
    KeyRange result = range(greater<Key>(from, 0), to);
    result.keep = magnitude_bits;
    return result;
  }

  // The values that pass `inside`, which must be an interval that touches `centre`.
  template <class Test>
  KeyRange range_around(Number centre, Test inside) const {
    const auto past = [&](Number x) { return outcome_of(x, centre) != kLess; };
    return range(first_where(centre, [&](Number x) { return past(x) || inside(x); }),
                 first_where(centre, [&](Number x) { return past(x) && !inside(x); }));
  }

  Key begin, end;
  uint64_t magnitude_bits = 0;
  bool has_infinity = false;

 private:
  Number value_at(Key key) const {
    const uint64_t bits = key < 0 ? uint64_t(key) ^ magnitude_bits : uint64_t(key);
    return visit_dtype(dtype_,
                       [&]<class T>(Tag<T>) { return number_from(bit_cast<T>(BitsOf<T>(bits))); });
  }

  Key key_near(Number y) const {
    const double near = std::visit([](auto value) { return double(value); }, y);
    return visit_dtype(dtype_, [&]<class T>(Tag<T>) {
      if constexpr (kIsFloating<T>) {
        const Key size = bit_cast<BitsOf<T>>(convert<T>(std::fabs(near)));
        return near < 0 ? -1 - size : size;
      } else {
        return Key(convert<T>(near));
      }
    });
  }

  DType dtype_;
};

bool is_nan(Number y) { return outcome_of(y, y) == kUnordered; }

// The keys from..to of the values whose outcome against y is in `outcomes`, which leave no gap.
std::pair<Key, Key> ordered_keys(const NumberLine& line, Number y, uint8_t outcomes) {
  const auto first_with = [&](uint8_t wanted) {
    return line.first_where(y, [&](Number x) { return outcome_of(x, y) & wanted; });
  };
  return {outcomes & kLess ? line.begin : first_with(outcomes | kGreater),
          outcomes & kGreater ? line.end : first_with(outcomes & kEqual ? kGreater : ~kLess)};
}

// The least magnitude at which rounding leaves the finite values of a floating dtype.
template <class T>
double overflow_threshold() {
  const auto finite = [](int steps_down) {
    return double(arithmetic(bit_cast<T>(BitsOf<T>(Format<T>::kMaxFinite - steps_down))));
  };
  const double midpoint = finite(0) + (finite(0) - finite(1)) / 2;
  const bool tie_stays = Format<T>::kMaxFinite % 2 == 0;
  return tie_stays ? std::nextafter(midpoint, INFINITY) : midpoint;
}

}  // namespace

Number load_number(const void* element, DType dtype) {
  const StrictFpuMode strict;
  return visit_dtype(dtype, [&]<class T>(Tag<T>) {
    T value;
    std::memcpy(&value, element, sizeof value);
    return number_from(value);
  });
}

Number magnitude_of(Number x) {
  return std::visit([](auto value) { return Number(magnitude(value)); }, x);
}

Outcome outcome_of(Number x, Number y) {
  const StrictFpuMode strict;
  const Ordering is = std::visit([](auto a, auto b) { return order(a, b); }, x, y);
  return is.less ? kLess : is.equal ? kEqual : is.greater ? kGreater : kUnordered;
}

Number as_literal(Number y, DType dtype) {
  const double* written = std::get_if<double>(&y);
  if (!written || !is_floating(dtype) || size_of(dtype) == 1) return y;
  const StrictFpuMode strict;
  const double rounded =
      visit_dtype(dtype, [&]<class T>(Tag<T>) { return double(arithmetic(convert<T>(*written))); });
  return rounded == 0 || std::isinf(rounded) ? y : rounded;
}

KeyRange range_always(DType dtype, bool answer) {
  return {all_bits(dtype), 0, 0, all_bits(dtype), !answer};
}

KeyRange range_ordered(DType dtype, Number y, uint8_t outcomes) {
  if (outcomes & kUnordered) return inverted(range_ordered(dtype, y, ~outcomes & 15));
  const StrictFpuMode strict;
  if (is_nan(y)) return range_always(dtype, false);
  const NumberLine line(dtype);
  const auto [from, to] = ordered_keys(line, y, outcomes);
  return line.range(from, to);
}

KeyRange range_abs_ordered(DType dtype, Number y, uint8_t outcomes) {
  const StrictFpuMode strict;
  if (is_nan(y)) return range_always(dtype, false);
  const NumberLine line(dtype);
  if (is_floating(dtype)) {
    const auto [from, to] = ordered_keys(line, y, outcomes);
    return line.range_of_magnitudes(from, to);
  }
  // Large integers lie on both sides of the small ones.
  const bool large = outcomes & kGreater;
  const auto is_small = [&](Number x) {
    return bool(outcome_of(magnitude_of(x), y) & outcomes) != large;
  };
  return inverted(line.range_around(int64_t(0), is_small), large);
}

KeyRange range_within(DType dtype, Number y, double eps) {
  const StrictFpuMode strict;
  if (is_nan(y)) return range_always(dtype, false);
  const auto within = [&]<class X, class Y>(X a, Y b) { return Within<X, Y>{eps, false}(a, b); };
  return NumberLine(dtype).range_around(y, [&](Number x) { return std::visit(within, x, y); });
}

KeyRange range_of_class(DType dtype, Class wanted) {
  if (!is_floating(dtype)) return range_always(dtype, wanted == Class::kFinite);
  const NumberLine line(dtype);
  const Key finite_end = line.end - line.has_infinity;
  if (wanted == Class::kInfinite) return line.range_of_magnitudes(finite_end, line.end);
  if (wanted == Class::kNaN) return inverted(line.range_of_magnitudes(0, line.end));
  return inverted(line.range_of_magnitudes(0, finite_end), wanted == Class::kNotFinite);
}

KeyRange range_unrepresentable(DType from, DType to, bool round_to_nearest) {
  const StrictFpuMode strict;
  const NumberLine source(from), target(to);
  if (to == DType::kBool) return range_of_class(from, Class::kNotFinite);
  if (to == DType::kFloat64) return range_always(from, false);
  if (!is_floating(to)) {
    const Number least = int64_t(target.begin), most = uint64_t(target.end - 1);
    return inverted(source.range_around(int64_t(0), [&](Number x) {
      if (double* real = std::get_if<double>(&x)) {
        *real = round_to_nearest ? std::rint(*real) : std::trunc(*real);
      }
      return outcome_of(x, least) != kLess && outcome_of(x, most) != kGreater;
    }));
  }
  const double threshold = visit_dtype(to, []<class T>(Tag<T>) {
    if constexpr (kIsFloating<T>) return overflow_threshold<T>();
    return 0.0;
  });
  if (!is_floating(from)) return range_abs_ordered(from, threshold, kEqual | kGreater);
  const auto [first, end] = ordered_keys(source, threshold, kEqual | kGreater);
  return source.range_of_magnitudes(first, end - (source.has_infinity && target.has_infinity));
}

bool is_empty(const KeyRange& range, DType dtype) {
  return range.invert && range.span == all_bits(dtype);
}

}  // namespace strictops
