// An elementwise op in its three forms: with a new result, with out=, and in place.
#pragma once

#include "binding/registry.h"

namespace strictops::binding {

struct ElementwiseOp {
  std::string name, overload;
  // The schema's arguments. The first is "Tensor x", and the other tensors broadcast with it.
  std::string positional, keywords;
  // Whether the result's dtype is the caller's choice, bool by default. If not, it is that of x.
  bool chooses_dtype;
  bool has_in_place;
  // Checks the arguments, whose indices are the same in every form. Sizes may be symbolic.
  std::function<void(const Call&)> check;
  // Fills a result that is not empty.
  std::function<void(const Call&, const Tensor& result)> compute;
  Kernel autograd = nullptr;
};

void define(torch::Library& library, const ElementwiseOp& op);

// The device of the tensors, any of which may instead be a 0-dim CPU tensor.
at::Device common_device(Name op, c10::ArrayRef<Tensor> inputs);

inline bool is_host_scalar(const Tensor& tensor) { return tensor.is_cpu() && tensor.dim() == 0; }

}  // namespace strictops::binding
