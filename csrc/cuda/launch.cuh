#pragma once

#include <cuda_runtime.h>

#include <stdexcept>
#include <string>

#include "backend.h"
#include "cuda/tuning.h"

namespace strictops::cuda {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // Cleared, or the next call would report it again.
  std::string message = std::string("CUDA error: ") + cudaGetErrorString(status);
  if (status == cudaErrorNoKernelImageForDevice) {
    message += ". Rebuild strictops with this GPU's architecture in TORCH_CUDA_ARCH_LIST";
  }
  throw std::runtime_error(message);
}

// This library has a CUDA runtime of its own, so it selects the device too. The caller restores it.
inline cudaStream_t enter(const Stream& stream) {
  check(cudaSetDevice(stream.device));
  return static_cast<cudaStream_t>(stream.handle);
}

// Runs `blocks` blocks of kBlockThreads threads; fewer than 2^31 of them.
template <class... Params, class... Args>
void launch(void (*kernel)(Params...), int64_t blocks, const Stream& stream, const Args&... args) {
  cudaLaunchConfig_t config = {};
  config.gridDim = dim3(unsigned(blocks));
  config.blockDim = dim3(kBlockThreads);
  config.stream = enter(stream);
  check(cudaLaunchKernelEx(&config, kernel, args...));
}

}  // namespace strictops::cuda
