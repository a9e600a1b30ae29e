#include "binding/copy.h"

#include <ATen/TensorUtils.h>
#include <ATen/ops/empty.h>

#include "binding/backends.h"
#include "binding/planning.h"
#include "binding/transfer.h"

namespace strictops::binding {
namespace {

// Shapes that no view can reconcile go through a buffer of at most this size.
constexpr int64_t kFlatStagingBytes = 4 << 20;

bool can_view(const Tensor& tensor, at::IntArrayRef shape) {
  return at::detail::computeStride(tensor.sizes(), tensor.strides(), shape).has_value();
}

// Calls visit(view) for views that together are the row-major elements begin..end, in order.
template <class Visit>
void for_each_box(const Tensor& tensor, int64_t begin, int64_t end, const Visit& visit) {
  const int64_t inner = tensor.numel() / tensor.size(0);
  const int64_t first = ceil_div(begin, inner), last = end / inner;
  if (first > last) return for_each_box(tensor[last], begin % inner, end % inner, visit);
  if (begin % inner) for_each_box(tensor[first - 1], begin % inner, inner, visit);
  if (first < last) visit(tensor.narrow(0, first, last - first));
  if (end % inner) for_each_box(tensor[last], 0, end % inner, visit);
}

void copy_flat_staged(const Tensor& dst, const Tensor& src, const Conversion& conversion,
                      bool non_blocking) {
  // On a GPU if either side is, so that the stream orders each reuse of the buffer.
  const bool as_source = src.is_cuda();
  const Tensor& model = as_source ? src : dst;
  const int64_t total = dst.numel(), chunk = kFlatStagingBytes / model.element_size();
  const Tensor staging = at::empty({std::min(total, chunk)}, model.options());
  for (int64_t begin = 0; begin < total; begin += chunk) {
    const int64_t end = std::min(begin + chunk, total);
    int64_t used = 0;
    const auto next_part = [&](const Tensor& box) {
      return staging.narrow(0, std::exchange(used, used + box.numel()), box.numel())
          .view(box.sizes());
    };
    for_each_box(src, begin, end, [&](const Tensor& box) {
      copy(next_part(box), box, as_source ? Conversion() : conversion, non_blocking);
    });
    used = 0;
    for_each_box(dst, begin, end, [&](const Tensor& box) {
      copy(box, next_part(box), as_source ? conversion : Conversion(), non_blocking);
    });
  }
}

}  // namespace

void copy(const Tensor& dst, const Tensor& src, const Conversion& conversion, bool non_blocking) {
  if (dst.numel() == 0) return;
  if (dst.device() != src.device()) {
    return copy_pairs(Pair{dst, src, conversion}, completion_for(non_blocking));
  }
  const SafePlan plan(dst, src);
  if (dst.is_cpu() && !dst.is_contiguous() && overlap_within(footprint_of(dst)) != Overlap::kNone) {
    return cpu_backend().copy(plan, conversion, transfer::kOneThread);
  }
  on_device(dst.device(),
            [&](auto& backend, const auto& place) { backend.copy(plan, conversion, place); });
}

void copy_flat(const Tensor& dst, const Tensor& src, const Conversion& conversion,
               bool non_blocking) {
  if (dst.numel() == 0) return;
  if (can_view(src, dst.sizes())) return copy(dst, src.view(dst.sizes()), conversion, non_blocking);
  if (can_view(dst, src.sizes())) return copy(dst.view(src.sizes()), src, conversion, non_blocking);
  copy_flat_staged(dst, may_overlap(dst, src) ? snapshot(src) : src, conversion, non_blocking);
}

}  // namespace strictops::binding
