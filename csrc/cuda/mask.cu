#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"

namespace strictops::cuda {

void mask(const Plan& plan, const Predicate& predicate, DType dtype, const Stream& stream) {
  const MaskSink sink{size_of(dtype), bits_of_one(dtype)};
  visit_predicate_sources(predicate, [&](const auto& op, const auto&... sources) {
    launch_elementwise(plan, stream, op, sink, sources...);
  });
}

}  // namespace strictops::cuda
