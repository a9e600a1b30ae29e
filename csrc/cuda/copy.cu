#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"
#include "cuda/pack_converter.cuh"

namespace strictops::cuda {
namespace {

template <class T>
struct KeepBits {
  __device__ __forceinline__ T operator()(T x) const { return x; }
};

template <class T>
void move_elements(const Plan& plan, const Stream& stream) {
  launch_elementwise(plan, stream, KeepBits<T>{}, Direct<T>{}, Direct<T>{});
}

}  // namespace

void copy(const Plan& plan, const Conversion& conversion, const Stream& stream) {
  for_each_launch(plan, [&](const Plan& part) {
    if (is_transposed(part)) return copy_transposed(part, conversion, stream);
    if (part.operand[0].bytes == sizeof(uint4)) return move_elements<uint4>(part, stream);
    visit_size(part.operand[0].bytes, [&]<class Out>(Tag<Out>) {
      if (conversion.keeps_bits()) return move_elements<Out>(part, stream);
      visit_size(part.operand[1].bytes, [&]<class In>(Tag<In>) {
        launch_elementwise(part, stream, PackConverter<Out, In>{conversion}, Direct<Out>{},
                           Direct<In>{});
      });
    });
  });
}

}  // namespace strictops::cuda
