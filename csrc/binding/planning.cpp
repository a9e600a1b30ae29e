#include "binding/planning.h"

#include <ATen/ops/empty_like.h>

#include "binding/backends.h"

namespace strictops::binding {
namespace {

void set_operand(Plan& plan, int index, const Tensor& tensor, const void* data) {
  Operand& operand = plan.operand[index];
  operand.data = static_cast<char*>(const_cast<void*>(data));
  operand.bytes = int(tensor.element_size());
  const at::IntArrayRef sizes = tensor.sizes(), strides = tensor.strides();
  for (int d = 0; d < plan.ndim; ++d) {
    const int own = int(sizes.size()) - 1 - d;
    operand.stride[d] = own < 0 || sizes[own] == 1 ? 0 : strides[own] * operand.bytes;
  }
}

Plan plan_over(at::IntArrayRef shape, int first_input, c10::ArrayRef<Tensor> inputs) {
  Plan plan;
  plan.ndim = int(shape.size());
  std::copy(shape.rbegin(), shape.rend(), plan.size);
  plan.operand_count = first_input;
  for (const Tensor& input : inputs)
    set_operand(plan, plan.operand_count++, input, input.const_data_ptr());
  return plan;
}

// Then each element is read before it is written, whatever the order of the work.
bool is_same_place(const Plan& plan, const Operand& a, const Operand& b) {
  return a.data == b.data && a.bytes == b.bytes &&
         std::equal(a.stride, a.stride + plan.ndim, b.stride);
}

}  // namespace

Plan plan_reading(at::IntArrayRef shape, c10::ArrayRef<Tensor> tensors) {
  return plan_over(shape, 0, tensors);
}

Plan plan_writing(const Tensor& out, c10::ArrayRef<Tensor> inputs) {
  // First, since writing moves a copy-on-write storage that an input may share.
  void* data = out.mutable_data_ptr();
  Plan plan = plan_over(out.sizes(), 1, inputs);
  set_operand(plan, 0, out, data);
  return plan;
}

Tensor snapshot(const Tensor& tensor) {
  Tensor distinct = tensor;
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.stride(d) == 0) distinct = distinct.narrow(d, 0, 1);
  }
  const Tensor copy = at::empty_like(distinct);
  Plan plan = plan_writing(copy, distinct);
  simplify(plan);
  on_device(copy.device(),
            [&](auto& backend, const auto& place) { backend.copy(plan, {}, place); });
  return copy.expand(tensor.sizes());
}

SafePlan::SafePlan(const Tensor& out, c10::ArrayRef<Tensor> inputs)
    : plan_(plan_writing(out, inputs)) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!may_overlap(out, inputs[i])) continue;
    if (is_same_place(plan_, plan_.operand[0], plan_.operand[i + 1]) &&
        overlap_within(footprint_of(out)) == Overlap::kNone) {
      continue;
    }
    const Tensor& copy = snapshots_.emplace_back(snapshot(inputs[i]));
    set_operand(plan_, int(i + 1), copy, copy.const_data_ptr());
  }
  simplify(plan_);
}

}  // namespace strictops::binding
