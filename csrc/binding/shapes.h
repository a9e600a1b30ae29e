// The shape and layout of a result. Sizes may be symbolic, so real and fake tensors share this
// code.
#pragma once

#include "binding/checks.h"

namespace strictops::binding {

using Shape = c10::SymDimVector;

bool same_shape(c10::SymIntArrayRef a, c10::SymIntArrayRef b);
// Refuses inputs that do not broadcast.
Shape broadcast_shape(Name op, c10::ArrayRef<Tensor> inputs);
bool broadcasts_to(c10::SymIntArrayRef from, c10::SymIntArrayRef to);

// A new tensor, laid out as torch lays out an elementwise result of these inputs.
Tensor new_result(c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs, at::ScalarType type,
                  at::Device device);

// Refuses an output of another shape. If `resizable`, an empty one passes, and true is returned.
bool needs_resize(Name op, Name argument, const Tensor& out, c10::SymIntArrayRef shape,
                  bool resizable);
void resize_as_result(const Tensor& out, c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs);

}  // namespace strictops::binding
