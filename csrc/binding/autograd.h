// Records an op for reverse mode, as torch's generated code does, with one node class for all ops.
#pragma once

#include <ATen/core/ivalue.h>
#include <c10/util/FunctionRef.h>

#include <vector>

#include "binding/checks.h"

namespace strictops::binding {

struct Gradient {
  const char* name;
  // `state` holds a bool for each input, true if its gradient is wanted, then the saved tensors,
  // then the constants. Gives a gradient for each input; an undefined one is zero.
  std::vector<Tensor> (*formula)(const std::vector<Tensor>& incoming,
                                 const std::vector<c10::IValue>& state);
};

bool requires_grad(c10::ArrayRef<Tensor> inputs);

// Forward mode. An undefined tangent is zero.
inline Tensor tangent_of(const Tensor& tensor) {
  return tensor.defined() ? tensor._fw_grad(0) : Tensor();
}
inline Tensor primal_of(const Tensor& tensor) {
  return tangent_of(tensor).defined() ? tensor._fw_primal(0) : tensor;
}
// Gives a tensor that was overwritten its new tangent, in place, so that its views see it too.
void overwrite_tangent(const Tensor& tensor, const Tensor& tangent);

// Makes a new `result` a function of `inputs`, if any of them needs a gradient.
void record(const Gradient& gradient, const Tensor& result, c10::ArrayRef<Tensor> inputs,
            c10::ArrayRef<Tensor> saved, std::vector<c10::IValue> constants);

// The same for write(), which overwrites inputs[0]. First refuses a leaf that needs a gradient,
// and the views that autograd cannot follow.
void record_overwrite(const Gradient& gradient, c10::ArrayRef<Tensor> inputs,
                      c10::ArrayRef<Tensor> saved, std::vector<c10::IValue> constants,
                      c10::function_ref<void()> write);

}  // namespace strictops::binding
