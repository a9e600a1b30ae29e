// Turns a question about a tensor and a number into a KeyRange, once per call, on the host.
#pragma once

#include <variant>

#include "element/compare.h"

namespace strictops {

// Holds any element of any dtype exactly.
using Number = std::variant<int64_t, uint64_t, double>;

Number load_number(const void* element, DType dtype);
Number magnitude_of(Number x);
Outcome outcome_of(Number x, Number y);

// What a number written in a program means beside a tensor: a float is a literal of a 16- or
// 32-bit floating dtype, unless that would lose it to underflow or overflow.
Number as_literal(Number y, DType dtype);

enum class Class : uint8_t { kInfinite, kNaN, kFinite, kNotFinite };

// Each gives the values x of `dtype` for which its test holds.
KeyRange range_always(DType dtype, bool answer);
KeyRange range_ordered(DType dtype, Number y, uint8_t outcomes);
KeyRange range_abs_ordered(DType dtype, Number y, uint8_t outcomes);
KeyRange range_within(DType dtype, Number y, double eps);
KeyRange range_of_class(DType dtype, Class wanted);
// The values of `from` that overflow `to`, or that are a NaN or an infinity which it lacks.
KeyRange range_unrepresentable(DType from, DType to, bool round_to_nearest);

inline KeyRange inverted(KeyRange range, bool invert = true) {
  range.invert ^= invert;
  return range;
}

bool is_empty(const KeyRange& range, DType dtype);

}  // namespace strictops
