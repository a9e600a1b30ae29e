#include "cuda/kernels.h"

const void* strictops_backend() {
  using namespace strictops;
  static constexpr CudaBackend kBackend = {
      .copy = cuda::copy,
      .mask = cuda::mask,
      .tally = cuda::tally,
      .pack = cuda::pack,
      .unpack = cuda::unpack,
      .mismatch = cuda::mismatch,
      .transform = cuda::transform,
  };
  return &kBackend;
}
