// Copies between devices. torch moves the bytes, and the GPU converts them.
#include <ATen/ops/empty_like.h>

#include "binding/copy.h"

namespace strictops::binding {

void transfer(const Tensor& dst, const Tensor& src, const Conversion& conversion,
              bool non_blocking) {
  if (dst.is_cuda()) {
    const Tensor arrived = at::empty_like(src, src.options().device(dst.device()));
    arrived.copy_(src, non_blocking);
    return copy(dst, arrived, conversion, non_blocking);
  }
  const Tensor converted = at::empty_like(dst, dst.options().device(src.device()));
  copy(converted, src, conversion, non_blocking);
  if (dst.is_non_overlapping_and_dense()) return void(dst.copy_(converted, non_blocking));
  copy(dst, converted.cpu(), {}, non_blocking);
}

}  // namespace strictops::binding
