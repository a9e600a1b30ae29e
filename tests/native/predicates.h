#pragma once

#include "element/key_range.h"
#include "harness.h"

namespace strictops::testing {

inline Predicate draw_predicate() {
  constexpr uint8_t kComparisons[] = {
      kLess, kLess | kEqual, kGreater, kGreater | kEqual, kEqual, kLess | kGreater | kUnordered};
  const DType x = draw_dtype(), y = draw(0, 2) ? draw_dtype() : x;
  const auto range = [](DType dtype) {
    return range_ordered(dtype, draw(-1, 3), uint8_t(1 << draw(0, 2)));
  };
  return {.kind = Predicate::Kind(draw(0, int(Predicate::Kind::kWithin))),
          .x = x,
          .y = y,
          .x_range = range(x),
          .y_range = range(y),
          .if_one = bool(draw(0, 1)),
          .if_both = bool(draw(0, 1)),
          .outcomes = kComparisons[draw(0, 5)],
          .eps = double(draw(0, 3)),
          .invert = bool(draw(0, 1))};
}

// The element sizes of its inputs.
inline std::vector<int> input_bytes(const Predicate& predicate) {
  std::vector<int> bytes = {size_of(predicate.x), size_of(predicate.y)};
  bytes.resize(predicate.inputs());
  return bytes;
}

}  // namespace strictops::testing
