// convert, copy_ and copy_flat_. They span devices, so their fake kernels are in Python.
#include "binding/copy_ops.h"

#include <ATen/ops/empty_like.h>

#include "binding/backends.h"
#include "binding/copy.h"
#include "binding/shapes.h"

namespace strictops::binding {
namespace {

void convert_op(Call& call) {
  const Name op = call.name();
  const Tensor& x = call.tensor(0);
  const auto type = call[1].toOptional<at::ScalarType>().value_or(x.scalar_type());
  const auto device = call[2].toOptional<at::Device>().value_or(x.device());
  const auto format = call[3].toOptional<at::MemoryFormat>().value_or(at::MemoryFormat::Preserve);
  const bool non_blocking = call[4].toBool();
  const CastOptions options(op, call[5], call[6]);
  const Conversion conversion = options.conversion(op, type, x.scalar_type());

  STRICTOPS_REQUIRE(ValueError, device.is_cpu() || device.is_cuda() || device.is_meta(), op,
                    "device is ", device, "; expected a CPU or CUDA device");
  const int64_t rank = format == at::MemoryFormat::ChannelsLast     ? 4
                       : format == at::MemoryFormat::ChannelsLast3d ? 5
                                                                    : x.dim();
  STRICTOPS_REQUIRE(ValueError, x.dim() == rank, op, "memory_format is ", format, " but x has ",
                    x.dim(), " dimensions; expected ", rank);
  if (x.is_cuda() || device.is_cuda()) cuda_backend();
  options.check_values(op, "x", x, type);

  // Only into pinned memory can a GPU write while the host goes on.
  const bool pinned = non_blocking && x.is_cuda() && device.is_cpu();
  Tensor result =
      at::empty_like(x, at::TensorOptions(type).device(device).pinned_memory(pinned), format);
  if (!device.is_meta()) copy(result, x, conversion, non_blocking);
  call.finish(std::move(result));
}

// Of the places along a broadcast dimension of dst, only the last needs its value.
void drop_repeats(Tensor& dst, Tensor& src) {
  src = src.expand(dst.sizes());
  for (int64_t d = 0; d < dst.dim(); ++d) {
    if (dst.stride(d) != 0 || dst.size(d) == 0) continue;
    src = src.narrow(d, -1, 1);
    dst = dst.narrow(d, -1, 1);
  }
}

void copy_op(Call& call, bool flat) {
  const Name op = call.name();
  Tensor dst = call.tensor(0), src = call.tensor(1);
  const bool non_blocking = call[2].toBool(), ignore_overlaps = call[3].toBool();
  const CastOptions options(op, call[4], call[5]);
  const Conversion conversion = options.conversion(op, dst.scalar_type(), src.scalar_type());

  STRICTOPS_REQUIRE(
      Error, flat ? src.numel() == dst.numel() : broadcasts_to(src.sym_sizes(), dst.sym_sizes()),
      op, "src has shape ", src.sizes(), " and dst has shape ", dst.sizes(), "; expected ",
      flat ? "the same number of elements" : "src to broadcast to dst");
  if (call.written_index() < 0) dst = at::empty_like(dst);
  if (!ignore_overlaps) check_no_self_overlap(op, "dst", dst);
  if (dst.is_cuda() || src.is_cuda()) cuda_backend();
  if (dst.numel() > 0) options.check_values(op, "src", src, dst.scalar_type());

  const Tensor result = dst;
  if (ignore_overlaps && !flat) drop_repeats(dst, src);
  (flat ? copy_flat : copy)(dst, src, conversion, non_blocking);
  call.finish(result);
}

void define_copy(torch::Library& library, const std::string& name, bool flat) {
  const std::string rest =
      " dst, Tensor src, *, bool non_blocking=False, bool ignore_overlaps=False, "
      "str? overflow=None, str? rounding=None) -> ";
  OpDefinition form{.schema = "_" + name + "(Tensor" + rest + "Tensor",
                    .kernel = [flat](Call& call) { copy_op(call, flat); },
                    .serves_meta = false,
                    .autograd = [flat](Call& call) { differentiate_copy(call, flat); }};
  define(library, form);
  form.schema = name + "_(Tensor(a!)" + rest + "Tensor(a!)";
  form.functional = [name](const Call& call) {
    return call_op("_" + name, "", call.arguments().vec());
  };
  define(library, form);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  define(library,
         OpDefinition{.schema = "convert(Tensor x, ScalarType? dtype=None, *, Device? device=None, "
                                "MemoryFormat? memory_format=None, bool non_blocking=False, "
                                "str? overflow=None, str? rounding=None) -> Tensor",
                      .kernel = convert_op,
                      .serves_meta = false,
                      .autograd = differentiate_convert});
  define_copy(library, "copy", /*flat=*/false);
  define_copy(library, "copy_flat", /*flat=*/true);
}

}  // namespace strictops::binding
