// From an op's arguments to the Predicate that a back end evaluates.
#pragma once

#include <ATen/core/ivalue.h>

#include "binding/checks.h"
#include "element/key_range.h"
#include "element/predicate.h"

namespace strictops::binding {

struct Condition {
  enum class Test : uint8_t { kOrder, kAbsOrder, kWithin, kNotWithin, kClass };

  Name name;
  Test test;
  uint8_t outcomes = 0;
  Class wanted = {};
};

// Refuses an unknown name.
const Condition& find_condition(Name op, Name name);

// Refuses what `condition` cannot be asked of. `y` is a tensor, a number or None.
void check_question(Name op, const Condition& condition, const Tensor& x, const c10::IValue& y);
// Refuses a tolerance that is negative or NaN.
void check_tolerance(Name op, Name argument, double tolerance);

// Reads and checks the arguments rtol, atol and equal_nan.
Tolerance tolerance_of(Name op, c10::ArrayRef<c10::IValue> arguments);

// A 0-dim CPU tensor as a tensor on `device`, by a kernel's argument rather than by a transfer.
Tensor scalar_on(at::Device device, const Tensor& scalar);

// Numbers and 0-dim CPU tensors have gone into the predicate; `inputs` are the tensors left to
// read. They broadcast to the shape of x and y together.
struct Question {
  Predicate predicate;
  c10::SmallVector<Tensor, 2> inputs;
};

// The arguments have passed their checks, and are not meta tensors.
Question ask(const Condition& condition, const Tensor& x, const c10::IValue& y, double eps);
Question ask_logical(bool if_one, bool if_both, const Tensor& x, const c10::IValue& y,
                     const at::Scalar& false_value);
Question ask_close(const Tensor& x, const c10::IValue& y, const Tolerance& tolerance);
Question ask_range(const Tensor& x, const KeyRange& range);

}  // namespace strictops::binding
