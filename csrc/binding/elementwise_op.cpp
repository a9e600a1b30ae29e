#include "binding/elementwise_op.h"

#include <ATen/ops/zeros_like.h>

#include "binding/autograd.h"
#include "binding/backends.h"
#include "binding/shapes.h"

namespace strictops::binding {
namespace {

using Inputs = c10::SmallVector<Tensor, 3>;

bool has_out(const Call& call) { return call.written_index() > 0; }

Inputs inputs_of(const Call& call) {
  Inputs inputs;
  for (const IValue& argument :
       call.arguments().slice(0, call.arguments().size() - has_out(call))) {
    if (argument.isTensor()) inputs.push_back(argument.toTensor());
  }
  return inputs;
}

// Whether the tensor that the call writes must be resized. Refuses one that will not do.
bool check_written(const ElementwiseOp& op, const Call& call, c10::SymIntArrayRef shape,
                   at::Device device) {
  const int index = call.written_index();
  const Tensor& out = call.tensor(index);
  const Name argument = call.argument_name(index);
  const at::ScalarType type = call.tensor(0).scalar_type();
  if (op.chooses_dtype) dtype_of(call.name(), argument, out.scalar_type());
  STRICTOPS_REQUIRE(TypeError, op.chooses_dtype || out.scalar_type() == type, call.name(), argument,
                    " is ", dtype_name(out.scalar_type()), "; expected ", dtype_name(type),
                    ", as x is");
  check_same_device(call.name(), argument, out, "the input", device);
  return needs_resize(call.name(), argument, out, shape, has_out(call));
}

void run(const ElementwiseOp& op, Call& call) {
  op.check(call);
  const Inputs inputs = inputs_of(call);
  const Shape shape = broadcast_shape(call.name(), inputs);
  const at::Device device = common_device(call.name(), inputs);
  if (device.is_cuda()) cuda_backend();
  Tensor result;
  if (const int written = call.written_index(); written < 0) {
    at::ScalarType type = inputs[0].scalar_type();
    if (op.chooses_dtype) {
      type = call.arguments().back().toOptional<at::ScalarType>().value_or(at::kBool);
      dtype_of(call.name(), "dtype", type);
    }
    result = new_result(shape, inputs, type, device);
  } else {
    result = call.tensor(written);
    if (check_written(op, call, shape, device)) resize_as_result(result, shape, inputs);
    check_no_self_overlap(call.name(), call.argument_name(written), result);
  }
  if (!device.is_meta() && result.numel() > 0) op.compute(call, result);
  call.finish(std::move(result));
}

Tensor run_out_of_place(const ElementwiseOp& op, const Call& call) {
  torch::jit::Stack arguments = call.arguments().vec();
  if (has_out(call)) arguments.pop_back();
  if (op.chooses_dtype) arguments.emplace_back(call.tensor(call.written_index()).scalar_type());
  const Tensor result = call_op(op.name, op.overload, std::move(arguments));
  check_written(op, call, result.sym_sizes(), result.device());
  return result;
}

constexpr Gradient kStepGradient = {
    "StrictCompareBackward", [](const std::vector<Tensor>& incoming, const std::vector<IValue>&) {
      return std::vector{incoming[0].defined() ? at::zeros_like(incoming[0]) : Tensor()};
    }};

// A mask written over its input is a step function of it, as in torch.
void differentiate_step_in_place(Call& call) {
  const Tensor x = call.tensor(0);
  record_overwrite(kStepGradient, x, {}, {}, [&] { call.redispatch_below_autograd(); });
  if (const Tensor tangent = tangent_of(x); tangent.defined())
    overwrite_tangent(x, at::zeros_like(tangent));
}

std::string schema(const std::string& name, const std::string& overload,
                   const std::string& positional, const std::string& keywords,
                   const std::string& last_keyword, const char* returns) {
  const std::string all_keywords =
      keywords + (keywords.empty() || last_keyword.empty() ? "" : ", ") + last_keyword;
  return c10::str(name, overload.empty() ? "" : ".", overload, "(", positional,
                  all_keywords.empty() ? "" : ", *, ", all_keywords, ") -> ", returns);
}

}  // namespace

at::Device common_device(Name op, c10::ArrayRef<Tensor> inputs) {
  const Tensor* first = nullptr;
  for (const Tensor& input : inputs) {
    if (is_host_scalar(input)) continue;
    if (first) check_same_device(op, "y", input, "x", first->device());
    first = &input;
  }
  return first ? first->device() : at::kCPU;
}

void define(torch::Library& library, const ElementwiseOp& op) {
  const auto shared = std::make_shared<const ElementwiseOp>(op);
  OpDefinition form{.kernel = [shared](Call& call) { run(*shared, call); },
                    .autograd = op.autograd};
  form.schema = schema(op.name, op.overload, op.positional, op.keywords,
                       op.chooses_dtype ? "ScalarType? dtype=None" : "", "Tensor");
  define(library, form);

  form.functional = [shared](const Call& call) { return run_out_of_place(*shared, call); };
  form.schema = schema(op.name, op.overload.empty() ? "out" : op.overload + "_out", op.positional,
                       op.keywords, "Tensor(a!) out", "Tensor(a!)");
  define(library, form);

  if (!op.has_in_place) return;
  if (!op.autograd) form.autograd = differentiate_step_in_place;
  form.schema =
      schema(op.name + "_", op.overload, "Tensor(a!)" + op.positional.substr(Name("Tensor").size()),
             op.keywords, "", "Tensor(a!)");
  define(library, form);
}

}  // namespace strictops::binding
