// A copy passes a gradient back, and a tangent on, as a plain conversion: saturation does not stop
// it.
#include <ATen/ops/zeros_like.h>

#include "binding/autograd.h"
#include "binding/copy_ops.h"
#include "binding/shapes.h"

namespace strictops::binding {
namespace {

bool is_differentiable(const Tensor& tensor) {
  return tensor.is_floating_point() || tensor.is_complex();
}

Tensor converted(const Tensor& tensor, const IValue& type, const IValue& device) {
  return call_op("convert", "", {tensor, type, device, IValue(), false, IValue(), IValue()});
}

std::vector<Tensor> convert_gradient(const std::vector<Tensor>& incoming,
                                     const std::vector<IValue>& state) {
  return {incoming[0].defined() ? converted(incoming[0], state[1], state[2]) : Tensor()};
}

std::vector<Tensor> copy_gradients(const std::vector<Tensor>& incoming,
                                   const std::vector<IValue>& state) {
  std::vector<Tensor> result(2);
  Tensor gradient = incoming[0];
  if (!gradient.defined()) return result;
  if (state[0].toBool()) result[0] = at::zeros_like(gradient);
  if (!state[1].toBool()) return result;
  const IValue &type = state[2], &device = state[3];
  const std::vector<c10::SymInt> shape = state[4].toSymIntVector();
  if (/*flat=*/state[5].toBool()) {
    // Not reshape, which a sharded tensor can refuse.
    const Tensor model = gradient.new_empty_symint(shape);
    gradient = call_op("_copy_flat", "", {model, gradient, false, false, IValue(), IValue()});
  } else if (!same_shape(gradient.sym_sizes(), shape)) {
    // Summed in the wider dtype, and no narrower than float32.
    if (gradient.is_floating_point()) {
      const bool wide = gradient.scalar_type() == at::kDouble || type.toScalarType() == at::kDouble;
      gradient = converted(gradient, wide ? at::kDouble : at::kFloat, IValue());
    }
    gradient = gradient.sum_to_size_symint(shape);
  }
  result[1] = converted(gradient, type, device);
  return result;
}

constexpr Gradient kConvertGradient = {"StrictConvertBackward", convert_gradient};
constexpr Gradient kCopyGradient = {"StrictCopyBackward", copy_gradients};

}  // namespace

void differentiate_convert(Call& call) {
  const Tensor x = call.tensor(0);
  call.redispatch_below_autograd();
  record_conversion(call.result(), x);
}

void record_conversion(const Tensor& result, const Tensor& x) {
  if (!is_differentiable(result)) return;
  record(kConvertGradient, result, x, {}, {x.scalar_type(), x.device()});
  if (const Tensor tangent = tangent_of(x); tangent.defined()) {
    result._set_fw_grad(converted(tangent, result.scalar_type(), result.device()), 0,
                        /*is_inplace_op=*/false);
  }
}

bool needs_gradient(const Tensor& dst, const Tensor& src) {
  return dst.defined() && is_differentiable(dst) &&
         (requires_grad({dst, src}) || tangent_of(dst).defined() || tangent_of(src).defined());
}

void refuse_gradient(Name op, Name arguments) {
  C10_THROW_ERROR(Error,
                  c10::str("strictops.", op, ": ", arguments,
                           " needs a gradient, which this op does not record; use "
                           "torch.no_grad() or detach(), or copy_, convert or convert_many"));
}

void differentiate_copy(Call& call, bool flat) {
  const Tensor dst = call.tensor(0), src = call.tensor(1);
  const bool records = requires_grad({dst, src}), in_place = call.written_index() == 0;
  const bool has_tangent = tangent_of(dst).defined() || tangent_of(src).defined();
  if (!is_differentiable(dst) || !(records || has_tangent)) return call.redispatch_below_autograd();
  // Which source reaches a shared place is left open, so its gradient would be too.
  if (call[3].toBool() && in_place)
    check_no_self_overlap(call.name(), "dst, which needs a gradient,", dst);

  const std::vector<IValue> source_kind = {src.scalar_type(), src.device(), src.sym_sizes(), flat};
  if (in_place) {
    record_overwrite(kCopyGradient, {dst, src}, {}, source_kind,
                     [&] { call.redispatch_below_autograd(); });
  } else {
    call.redispatch_below_autograd();
    record(kCopyGradient, call.result(), {dst, src}, {}, source_kind);
  }
  const Tensor& result = call.result();
  if (!has_tangent) return;
  const Tensor source = tangent_of(src);
  overwrite_tangent(result, source.defined() ? call_op(flat ? "_copy_flat" : "_copy", "",
                                                       {result.detach(), source, false, false,
                                                        IValue(), IValue()})
                                             : at::zeros_like(result));
}

}  // namespace strictops::binding
