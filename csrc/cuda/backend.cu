#include "cuda/kernels.h"

const void* strictops_backend() {
  using namespace strictops;
  static constexpr CudaBackend kBackend = {
      .copy = cuda::copy,
      .mask = cuda::mask,
      .count = cuda::count,
      .transform = cuda::transform,
  };
  return &kBackend;
}
