// Registers ops with the dispatcher. Kernels are boxed: Python calls are boxed anyway, and one
// kernel can then serve every op of a family.
#pragma once

#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>

#include <functional>

#include "binding/checks.h"

namespace strictops::binding {

using c10::IValue;

// What calls need from an op's schema, worked out once.
struct Signature {
  explicit Signature(const c10::FunctionSchema& schema);

  std::string name;  // Without the namespace or the overload.
  std::vector<std::string> arguments;
  int written = -1;
  bool returns_written;
};

// One call of an op. Its arguments are the top of the stack, in the schema's order.
class Call {
 public:
  Call(const Signature& signature, const c10::OperatorHandle& op, c10::DispatchKeySet keys,
       torch::jit::Stack& stack)
      : signature_(signature),
        op_(op),
        keys_(keys),
        stack_(stack),
        first_(stack.size() - signature.arguments.size()) {}
  // The same op, with other arguments.
  Call with(torch::jit::Stack& arguments) const { return {signature_, op_, {}, arguments}; }

  Name name() const { return signature_.name; }
  c10::ArrayRef<IValue> arguments() const {
    return c10::ArrayRef<IValue>(stack_.data() + first_, stack_.size() - first_);
  }
  const IValue& operator[](size_t index) const { return stack_[first_ + index]; }
  const Tensor& tensor(size_t index) const { return (*this)[index].toTensor(); }
  const std::string& argument_name(size_t index) const { return signature_.arguments[index]; }
  // The index of the first argument that the op writes, or -1.
  int written_index() const { return signature_.written; }

  // These replace the arguments with the results, so references to arguments die.
  void finish(c10::ArrayRef<IValue> results);
  void finish(IValue result);
  void redispatch_below(c10::DispatchKey key);
  void redispatch_below_autograd();
  const Tensor& result() const { return stack_.back().toTensor(); }

 private:
  const Signature& signature_;
  const c10::OperatorHandle& op_;
  c10::DispatchKeySet keys_;
  torch::jit::Stack& stack_;
  size_t first_;
};

using Kernel = std::function<void(Call&)>;

struct OpDefinition {
  std::string schema;
  // For CPU and CUDA tensors. Every tensor argument has passed check_readable().
  Kernel kernel;
  // Whether `kernel` also serves meta and fake tensors. If not, Python registers a fake kernel.
  bool serves_meta = true;
  // Null for an op whose results have no gradient.
  Kernel autograd = nullptr;
  // For an op that returns the tensor it writes: the values to write, computed out of place.
  std::function<Tensor(const Call&)> functional = nullptr;
};

// Also gives the op what it would silently lack: a version bump for what it writes, and a clear
// error for sparse, nested and other tensors.
void define(torch::Library& library, OpDefinition definition);

// Calls strictops::name through the dispatcher. The op has one result.
Tensor call_op(const std::string& name, const std::string& overload, torch::jit::Stack arguments);

}  // namespace strictops::binding
