#include "binding/registry.h"

#include <ATen/FunctionalTensorWrapper.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/InferenceMode.h>

namespace strictops::binding {
namespace {

using c10::DispatchKey;

class BoxedKernel final : public c10::OperatorKernel {
 public:
  BoxedKernel(Signature signature, Kernel kernel)
      : signature_(std::move(signature)), kernel_(std::move(kernel)) {}

  void operator()(const c10::OperatorHandle& op, c10::DispatchKeySet keys,
                  torch::jit::Stack* stack) {
    Call call(signature_, op, keys, *stack);
    kernel_(call);
  }

 private:
  Signature signature_;
  Kernel kernel_;
};

// Calls visit(argument's name, tensor) for each tensor of an argument that is one, or a list.
template <class Visit>
void for_each_tensor(const Call& call, size_t index, Visit visit) {
  if (call[index].isTensor()) return visit(call.argument_name(index), call.tensor(index));
  if (!call[index].isTensorList()) return;
  for (const IValue& item : call[index].toListRef())
    visit(call.argument_name(index), item.toTensor());
}

template <class Visit>
void for_each_tensor(const Call& call, Visit visit) {
  for (size_t i = 0; i < call.arguments().size(); ++i) for_each_tensor(call, i, visit);
}

void check_dense(const Call& call, Name argument, const Tensor& tensor) {
  STRICTOPS_REQUIRE(TypeError, tensor.defined(), call.name(), argument,
                    " is None; expected a tensor");
  const bool dense =
      !tensor.is_nested() && !tensor.is_quantized() && tensor.layout() == at::kStrided;
  STRICTOPS_REQUIRE(TypeError, dense, call.name(), argument, " is a ",
                    tensor.is_nested()      ? "nested"
                    : tensor.is_quantized() ? "quantized"
                    : tensor.is_mkldnn()    ? "mkldnn"
                                            : "sparse",
                    " tensor; expected a dense one, as from to_dense(), dequantize() or unbind()");
  STRICTOPS_REQUIRE(Error, tensor.is_cpu() || tensor.is_cuda() || tensor.is_meta(), call.name(),
                    argument, " is on ", tensor.device(), "; expected a CPU or CUDA tensor");
}

void check_tensors(const Call& call) {
  for_each_tensor(call, [&](Name argument, const Tensor& tensor) {
    check_dense(call, argument, tensor);
    check_readable(call.name(), argument, tensor);
  });
}

void refuse(Call& call) {
  check_tensors(call);
  STRICTOPS_REQUIRE(NotImplementedError, false, call.name(), "expected plain CPU or CUDA tensors");
}

void bump_versions(Call& call) {
  c10::SmallVector<Tensor, 1> written;
  for_each_tensor(call, call.written_index(), [&](Name argument, const Tensor& tensor) {
    STRICTOPS_REQUIRE(Error, !tensor.is_inference() || c10::InferenceMode::is_enabled(),
                      call.name(), argument,
                      " is an inference tensor; write to it in inference mode, or to a clone");
    written.push_back(tensor);
  });
  {
    const at::AutoDispatchBelowADInplaceOrView below;
    call.redispatch_below(DispatchKey::ADInplaceOrView);
  }
  for (const Tensor& tensor : written) tensor.unsafeGetTensorImpl()->bump_version();
}

void without_gradient(Call& call) {
  if (const int written = call.written_index(); written >= 0) {
    for_each_tensor(call, written, [&](Name argument, const Tensor& tensor) {
      STRICTOPS_REQUIRE(
          Error,
          !(tensor.requires_grad() && at::GradMode::is_enabled()) && !tensor._fw_grad(0).defined(),
          call.name(), argument,
          " needs a gradient, which writing to it would lose; "
          "expected a detached tensor");
    });
  }
  call.redispatch_below_autograd();
}

// Compilers see a write as an op out of place, and then a replacement of the tensor's value.
void functionalize(Call& call, const std::function<Tensor(const Call&)>& functional) {
  namespace impl = at::functionalization::impl;
  const Tensor written = call.tensor(call.written_index());
  torch::jit::Stack unwrapped = call.arguments().vec();
  for (IValue& argument : unwrapped) {
    if (!argument.isTensor() || !impl::isFunctionalTensor(argument.toTensor())) continue;
    STRICTOPS_REQUIRE(Error, impl::isFunctionalTensor(written), call.name(),
                      "cannot write to a tensor from outside functionalize(); pass it as an input");
    impl::sync(argument.toTensor());
    argument = impl::from_functional_tensor(argument.toTensor());
  }
  Tensor value;
  {
    const at::AutoDispatchSkipFunctionalize skip;
    if (!impl::isFunctionalTensor(written))
      return call.redispatch_below(DispatchKey::Functionalize);
    value = functional(call.with(unwrapped));
  }
  impl::replace_(written, value);
  impl::commit_update(written);
  impl::sync(written);
  call.finish(written);
}

}  // namespace

Signature::Signature(const c10::FunctionSchema& schema) : name(schema.name()) {
  for (const c10::Argument& argument : schema.arguments()) {
    if (written < 0 && argument.alias_info() && argument.alias_info()->isWrite())
      written = int(arguments.size());
    arguments.push_back(argument.name());
  }
  returns_written = written >= 0 && schema.returns().size() == 1;
}

void Call::finish(IValue result) {
  stack_.resize(first_);
  stack_.push_back(std::move(result));
}

void Call::finish(c10::ArrayRef<IValue> results) {
  stack_.resize(first_);
  stack_.insert(stack_.end(), results.begin(), results.end());
}

void Call::redispatch_below(DispatchKey key) {
  op_.redispatchBoxed(keys_ & c10::DispatchKeySet(c10::DispatchKeySet::FULL_AFTER, key), &stack_);
}

void Call::redispatch_below_autograd() {
  const at::AutoDispatchBelowAutograd below;
  // torch.func hands back a new wrapper of what was written, which would have no history.
  IValue written = signature_.returns_written ? (*this)[written_index()] : IValue();
  op_.redispatchBoxed(keys_ & c10::after_autograd_keyset, &stack_);
  if (signature_.returns_written) stack_.back() = std::move(written);
}

void define(torch::Library& library, OpDefinition definition) {
  c10::FunctionSchema schema = torch::schema(definition.schema.c_str());
  const std::string name = c10::toString(schema.operator_name());
  const Signature signature(schema);
  library.def(std::move(schema), {at::Tag::pt2_compliant_tag});

  const auto implement = [&](DispatchKey key, Kernel kernel) {
    library.impl(
        name.c_str(),
        torch::dispatch(key, torch::CppFunction::makeFromBoxedFunctor(
                                 std::make_unique<BoxedKernel>(signature, std::move(kernel)))));
  };
  const Kernel checked = [kernel = std::move(definition.kernel)](Call& call) {
    check_tensors(call);
    // The kernel's own views and allocations are no business of autograd's.
    const at::AutoDispatchBelowADInplaceOrView below;
    kernel(call);
  };
  implement(DispatchKey::CPU, checked);
  implement(DispatchKey::CUDA, checked);
  if (definition.serves_meta) implement(DispatchKey::Meta, checked);
  for (const DispatchKey key :
       {DispatchKey::CompositeExplicitAutograd, DispatchKey::NestedTensorCPU,
        DispatchKey::NestedTensorCUDA, DispatchKey::AutogradNestedTensor}) {
    implement(key, refuse);
  }
  implement(DispatchKey::Autograd, definition.autograd ? definition.autograd : without_gradient);
  if (signature.written >= 0) implement(DispatchKey::ADInplaceOrView, bump_versions);
  if (definition.functional) {
    implement(DispatchKey::Functionalize, [functional = definition.functional](Call& call) {
      functionalize(call, functional);
    });
  }
}

Tensor call_op(const std::string& name, const std::string& overload, torch::jit::Stack arguments) {
  c10::Dispatcher::singleton()
      .findSchemaOrThrow(("strictops::" + name).c_str(), overload.c_str())
      .callBoxed(arguments);
  return std::move(arguments.back()).toTensor();
}

TORCH_LIBRARY(strictops, library) {}

}  // namespace strictops::binding
