// convert, copy_, copy_flat_ and the halves of copy_async. They span devices, so their fake kernels
// are in Python.
#include "binding/copy_ops.h"

#include <ATen/ops/empty_like.h>

#include "binding/backends.h"
#include "binding/fresh_pages.h"
#include "binding/shapes.h"
#include "binding/transfer.h"

namespace strictops::binding {
namespace {

void convert_op(Call& call) {
  const Tensor& x = call.tensor(0);
  const ConvertArguments arguments(call);
  const Conversion conversion = arguments.check(call.name(), "x", x);
  Tensor result = arguments.new_result(x);
  if (!result.is_meta()) copy(result, x, conversion, arguments.non_blocking);
  call.finish(std::move(result));
}

void copy_op(Call& call, bool flat) {
  const Name op = call.name();
  Tensor dst = call.tensor(0), src = call.tensor(1);
  const bool non_blocking = call[2].toBool(), ignore_overlaps = call[3].toBool();
  const CastOptions options(op, call[4], call[5]);
  if (call.written_index() < 0) dst = at::empty_like(dst);
  const Conversion conversion =
      check_pair(op, "dst", dst, "src", src, options, flat, ignore_overlaps);
  if (dst.numel() > 0) options.check_values(op, "src", src, dst.scalar_type(), dst.device());

  const Tensor result = dst;
  if (ignore_overlaps && !flat) drop_repeats(dst, src);
  (flat ? copy_flat : copy)(dst, src, conversion, non_blocking);
  call.finish(result);
}

// copy_async is two ops: its checks on the caller's thread, and its copy on a worker's.
constexpr Name kAsync = "copy_async";

void check_async_op(Call& call) {
  check_pair(kAsync, "dst", call.tensor(0), "src", call.tensor(1),
             CastOptions(kAsync, call[2], call[3]), /*flat=*/false, /*ignore_overlaps=*/false);
  call.finish(c10::ArrayRef<IValue>());
}

void run_async_op(Call& call) {
  const Tensor dst = call.tensor(0), src = call.tensor(1);
  const CastOptions options(kAsync, call[2], call[3]);
  const Conversion conversion = check_pair(kAsync, "dst", dst, "src", src, options, /*flat=*/false,
                                           /*ignore_overlaps=*/false);
  if (dst.numel() > 0) {
    options.check_values(kAsync, "src", src, dst.scalar_type(), dst.device());
    if (dst.device() == src.device() || !call[4].toBool()) {
      copy(dst, src, conversion, /*non_blocking=*/true);
    } else {
      copy_pairs(Pair{dst, src, conversion}, Completion::kWithStreamIfPageable);
    }
  }
  call.finish(dst);
}

void refuse_async_gradient(Call& call) {
  if (needs_gradient(call.tensor(0), call.tensor(1))) refuse_gradient(kAsync, "dst or src");
  call.redispatch_below_autograd();
}

void define_async(torch::Library& library) {
  const std::string arguments = "(Tensor(a!) dst, Tensor src, str? overflow, str? rounding";
  define(library, OpDefinition{.schema = "_check_copy_async" + arguments + ") -> ()",
                               .kernel = check_async_op,
                               .autograd = refuse_async_gradient});
  pass_lazy_views(library, "_check_copy_async");
  define(library,
         OpDefinition{.schema = "_run_copy_async" + arguments + ", bool dst_is_kept) -> Tensor(a!)",
                      .kernel = run_async_op,
                      .serves_meta = false,
                      .autograd = refuse_async_gradient});
  library.def("_release_staging", release_staging);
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

ConvertArguments::ConvertArguments(const Call& call)
    : type(call[1].toOptional<at::ScalarType>()),
      device(call[2].toOptional<at::Device>()),
      format(call[3].toOptional<at::MemoryFormat>().value_or(at::MemoryFormat::Preserve)),
      non_blocking(call[4].toBool()),
      options(call.name(), call[5], call[6]) {}

Conversion ConvertArguments::check(Name op, Name argument, const Tensor& x) const {
  const at::ScalarType to = type.value_or(x.scalar_type());
  const at::Device place = device.value_or(x.device());
  const Conversion conversion = options.conversion(op, to, x.scalar_type());
  STRICTOPS_REQUIRE(ValueError, place.is_cpu() || place.is_cuda() || place.is_meta(), op,
                    "device is ", place, "; expected a CPU or CUDA device");
  const int64_t rank = format == at::MemoryFormat::ChannelsLast     ? 4
                       : format == at::MemoryFormat::ChannelsLast3d ? 5
                                                                    : x.dim();
  STRICTOPS_REQUIRE(ValueError, x.dim() == rank, op, "memory_format is ", format, " but ", argument,
                    " has ", x.dim(), " dimensions; expected ", rank);
  if (x.is_cuda() || place.is_cuda()) cuda_backend();
  options.check_values(op, argument, x, to, place);
  return conversion;
}

Tensor ConvertArguments::new_result(const Tensor& x) const {
  const at::Device place = device.value_or(x.device());
  // Only into pinned memory can a GPU write while the host goes on.
  const bool pinned = non_blocking && x.is_cuda() && place.is_cpu();
  return with_few_faults(at::empty_like(
      x, at::TensorOptions(type.value_or(x.scalar_type())).device(place).pinned_memory(pinned),
      format));
}

Conversion check_pair(Name op, Name dst_name, const Tensor& dst, Name src_name, const Tensor& src,
                      const CastOptions& options, bool flat, bool ignore_overlaps) {
  const Conversion conversion = options.conversion(op, dst.scalar_type(), src.scalar_type());
  STRICTOPS_REQUIRE(
      Error, flat ? src.numel() == dst.numel() : broadcasts_to(src.sym_sizes(), dst.sym_sizes()),
      op, src_name, " has shape ", src.sizes(), " and ", dst_name, " has shape ", dst.sizes(),
      "; expected ", flat ? "the same number of elements" : "src to broadcast to dst");
  STRICTOPS_REQUIRE(Error, !dst.is_meta() && !src.is_meta(), op,
                    dst.is_meta() ? dst_name : src_name,
                    " is a meta tensor; expected a CPU or CUDA tensor");
  if (!ignore_overlaps) check_no_self_overlap(op, dst_name, dst);
  if (dst.is_cuda() || src.is_cuda()) cuda_backend();
  return conversion;
}

void drop_repeats(Tensor& dst, Tensor& src) {
  src = src.expand(dst.sizes());
  for (int64_t d = 0; d < dst.dim(); ++d) {
    if (dst.stride(d) != 0 || dst.size(d) == 0) continue;
    src = src.narrow(d, -1, 1);
    dst = dst.narrow(d, -1, 1);
  }
}

void pass_lazy_views(torch::Library& library, const char* name) {
  for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative})
    library.impl(name, torch::dispatch(key, torch::CppFunction::makeFallthrough()));
}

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
  define_async(library);
}

}  // namespace strictops::binding
