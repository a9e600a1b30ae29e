#include "binding/autograd.h"

#include <torch/csrc/autograd/VariableTypeUtils.h>
#include <torch/csrc/autograd/function.h>
#include <torch/csrc/autograd/functions/utils.h>
#include <torch/csrc/autograd/saved_variable.h>
#include <torch/csrc/dynamo/compiled_autograd.h>

#include <algorithm>

#include "binding/torch_versions.h"

namespace strictops::binding {
namespace {

namespace autograd = torch::autograd;
namespace compiled = torch::dynamo::autograd;
using autograd::variable_list;

class Backward final : public autograd::Node {
 public:
  Backward(const Gradient& gradient, c10::ArrayRef<Tensor> inputs, c10::ArrayRef<Tensor> saved,
           std::vector<c10::IValue> constants)
      : Node(autograd::collect_next_edges(inputs)),
        gradient_(gradient),
        constants_(std::move(constants)) {
    for (const Tensor& tensor : saved) saved_.emplace_back(tensor, /*is_output=*/false);
  }

  std::string name() const override { return gradient_.name; }

  variable_list apply(variable_list&& incoming) override {
    return gradient_.formula(incoming, state());
  }

  void release_variables() override {
    const std::lock_guard lock(mutex_);
    for (autograd::SavedVariable& tensor : saved_) tensor.reset_data();
  }

  void compiled_args(compiled::CompiledNodeArgs& args) const override {
    args.collect(name());
    args.collect(saved_, /*is_output=*/false);
    for (const c10::IValue& constant : constants_) args.collect(constant, /*nested=*/true);
  }

  variable_list apply_with_saved(const variable_list& incoming,
                                 compiled::SwapSavedVariables& swapper) override {
    swapper.before(saved_);
    const std::vector<c10::IValue> arguments = state();
    std::vector<at::TypePtr> types;
    for (const c10::IValue& argument : arguments) {
      types.push_back(argument.isTensor() ? at::TensorType::get() : argument.type());
    }
    const auto& compiler = compiled::getPyCompilerInterface();
    const std::string function =
        compiler->bind_function(swapper.get_py_compiler(), name(), gradient_.formula, types,
                                /*is_custom_function=*/true, /*is_traceable=*/true);
    using Metadata = std::vector<std::optional<autograd::InputMetadata>>;
    variable_list gradients = compiler->call_function(
        swapper.get_py_compiler(), "apply_functional", function, incoming, arguments,
        compiled::IValuePacker<Metadata>::pack(compiled::get_input_metadata(next_edges())));
    swapper.after(saved_);
    return gradients;
  }

 private:
  std::vector<c10::IValue> state() {
    const std::lock_guard lock(mutex_);
    std::vector<c10::IValue> state;
    for (size_t i = 0; i < num_outputs(); ++i) state.emplace_back(task_should_compute_output(i));
    for (const autograd::SavedVariable& tensor : saved_) state.emplace_back(tensor.unpack());
    state.insert(state.end(), constants_.begin(), constants_.end());
    return state;
  }

  const Gradient& gradient_;
  std::vector<autograd::SavedVariable> saved_;
  std::vector<c10::IValue> constants_;
};

}  // namespace

bool requires_grad(c10::ArrayRef<Tensor> inputs) {
  return std::ranges::any_of(
             inputs,
             [](const Tensor& input) { return input.defined() && input.requires_grad(); }) &&
         at::GradMode::is_enabled();
}

void overwrite_tangent(const Tensor& tensor, const Tensor& tangent) {
  const Tensor old = tangent_of(tensor);
  tensor._set_fw_grad(old.defined() ? old.copy_(tangent) : tangent, 0, /*is_inplace_op=*/true);
}

void record(const Gradient& gradient, const Tensor& result, c10::ArrayRef<Tensor> inputs,
            c10::ArrayRef<Tensor> saved, std::vector<c10::IValue> constants) {
  if (!requires_grad(inputs)) return;
  autograd::set_history(result, make_node<Backward>(gradient, inputs, saved, std::move(constants)));
}

void record_overwrite(const Gradient& gradient, c10::ArrayRef<Tensor> inputs,
                      c10::ArrayRef<Tensor> saved, std::vector<c10::IValue> constants,
                      c10::function_ref<void()> write) {
  if (!requires_grad(inputs)) return write();
  autograd::check_inplace(inputs[0], /*requires_grad=*/true);
  // Before the write. A view renews its history only when asked at a new version, and asking
  // between the write and the rebase would leave it with the old one.
  auto node = make_node<Backward>(gradient, inputs, saved, std::move(constants));
  write();
  autograd::rebase_history(inputs[0], node);
  if (inputs[0].key_set().has(c10::DispatchKey::Python) && !inputs[0].is_view()) {
    // torch.compile returns a separate tensor for an input whose last node is not one of torch's,
    // so while it traces, an identity of torch's goes on top.
    const Tensor alias = inputs[0].alias();
    autograd::impl::set_gradient_edge(inputs[0], {alias.grad_fn(), 0});
  }
}

}  // namespace strictops::binding
