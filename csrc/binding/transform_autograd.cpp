// Gradients and tangents of the transforms. With the factors g and h, there are three orders:
// f(x), g f'(x) and g h f''(x). The derivative of each by x is the next, and it is linear in the
// rest.
#include <algorithm>

#include "binding/autograd.h"
#include "binding/transform_ops.h"

namespace strictops::binding {
namespace {

// x, then its factors.
using Terms = c10::SmallVector<Tensor, 3>;

// The derivative by terms[index], times `weight`.
Tensor partial(Terms terms, size_t index, const Tensor& weight, const IValue& name,
               const IValue& parameters) {
  STRICTOPS_REQUIRE(NotImplementedError, index > 0 || terms.size() < 3, name.toStringRef(),
                    "a third derivative was asked for; only the first two are supported");
  (index == 0 ? terms.emplace_back() : terms[index]) = weight;
  return call_op(
      "_transform_backward", "",
      {terms[0], terms[1], terms.size() > 2 ? IValue(terms[2]) : IValue(), name, parameters});
}

std::vector<Tensor> gradients(const std::vector<Tensor>& incoming,
                              const std::vector<IValue>& state) {
  const size_t count = (state.size() - 2) / 2;
  Terms terms;
  for (size_t i = 0; i < count; ++i) terms.push_back(state[count + i].toTensor());
  std::vector<Tensor> result(count);
  for (size_t i = 0; i < count && incoming[0].defined(); ++i) {
    if (state[i].toBool())
      result[i] = partial(terms, i, incoming[0], state[2 * count], state[2 * count + 1]);
  }
  return result;
}

constexpr Gradient kGradient = {"StrictTransformBackward", gradients};

bool has_tangent(const Terms& terms) {
  return std::ranges::any_of(terms, [](const Tensor& term) { return tangent_of(term).defined(); });
}

Tensor tangent(const Terms& terms, const IValue& name, const IValue& parameters) {
  Terms primals;
  for (const Tensor& term : terms) primals.push_back(primal_of(term));
  Tensor sum;
  for (size_t i = 0; i < terms.size(); ++i) {
    const Tensor weight = tangent_of(terms[i]);
    if (!weight.defined()) continue;
    const Tensor part = partial(primals, i, weight, name, parameters);
    sum = sum.defined() ? sum.add(part) : part;
  }
  return sum;
}

void run_and_record(Call& call, const Terms& terms, const IValue& name, const IValue& parameters) {
  call.redispatch_below_autograd();
  record(kGradient, call.result(), terms, terms, {name, parameters});
  if (has_tangent(terms))
    call.result()._set_fw_grad(tangent(terms, name, parameters), 0, /*is_inplace_op=*/false);
}

}  // namespace

void differentiate_transform(Call& call, const std::string& name, int parameter_count) {
  const int written = call.written_index();
  Terms tensors = {call.tensor(0)};
  if (written > 0) tensors.push_back(call.tensor(written));
  if (!requires_grad(tensors) && !has_tangent(tensors)) return call.redispatch_below_autograd();
  STRICTOPS_REQUIRE(
      Error, written <= 0, name,
      "out was given where a gradient is needed; leave it out, or use torch.no_grad()");

  c10::List<double> parameters;
  for (int i = 1; i <= parameter_count; ++i) parameters.push_back(call[i].toDouble());
  if (written < 0) return run_and_record(call, tensors, name, parameters);

  const Tensor& x = tensors[0];
  // Not by clone(), which would read a storage that has been freed.
  const Terms before = {
      call_op("convert", "", {x, IValue(), IValue(), IValue(), false, IValue(), IValue()})};
  record_overwrite(kGradient, x, before, {name, parameters},
                   [&] { call.redispatch_below_autograd(); });
  if (has_tangent(before)) overwrite_tangent(x, tangent(before, name, parameters));
}

void differentiate_transform_backward(Call& call) {
  Terms terms = {call.tensor(0), call.tensor(1)};
  if (call[2].isTensor()) terms.push_back(call.tensor(2));
  run_and_record(call, terms, IValue(call[3]), IValue(call[4]));
}

}  // namespace strictops::binding
