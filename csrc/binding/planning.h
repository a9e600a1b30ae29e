// From tensors to the Plan that a back end runs.
#pragma once

#include "binding/checks.h"
#include "layout/plan.h"

namespace strictops::binding {

// The tensors, broadcast to `shape`, in row-major order and not yet simplified. Only for reading.
Plan plan_reading(at::IntArrayRef shape, c10::ArrayRef<Tensor> tensors);
// The same, with `out` as operand 0.
Plan plan_writing(const Tensor& out, c10::ArrayRef<Tensor> inputs);

// A copy of a tensor on its own device. Broadcast dimensions stay broadcast.
Tensor snapshot(const Tensor& tensor);

// A simplified plan whose result is as if all input were read first: it reads a snapshot of any
// input that `out` would overwrite too early. `out` is not empty.
class SafePlan {
 public:
  SafePlan(const Tensor& out, c10::ArrayRef<Tensor> inputs);
  operator const Plan&() const { return plan_; }

 private:
  Plan plan_;
  c10::SmallVector<Tensor, kMaxOperands - 1> snapshots_;
};

}  // namespace strictops::binding
