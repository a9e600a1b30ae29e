// A kernel for each pair of dtypes.
#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"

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

void copy_bits(const Plan& plan, const Stream& stream) {
  const int bytes = plan.operand[0].bytes;
  if (bytes == sizeof(uint4)) return move_elements<uint4>(plan, stream);
  visit_size(bytes, [&]<class U>(Tag<U>) { move_elements<U>(plan, stream); });
}

template <class To, class From, Mode M>
void convert_with(Convert<To, From, M> op, const Plan& plan, const Stream& stream) {
  if constexpr (std::is_same_v<To, From> && M == Mode::kDefault) {
    copy_bits(plan, stream);
  } else {
    launch_elementwise(plan, stream, op, Direct<To>{}, Direct<From>{});
  }
}

}  // namespace

void copy(const Plan& plan, const Conversion& conversion, const Stream& stream) {
  for_each_launch(plan, [&](const Plan& part) {
    if (is_transposed(part)) return copy_transposed(part, conversion, stream);
    visit_dtype(conversion.to, [&]<class To>(Tag<To>) {
      visit_dtype(conversion.from, [&]<class From>(Tag<From>) {
        visit_mode<To, From>(conversion.mode, [&](auto op) { convert_with(op, part, stream); });
      });
    });
  });
}

}  // namespace strictops::cuda
