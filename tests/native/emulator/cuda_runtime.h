// Just enough of CUDA to compile the kernels as host code, for tests. A launch runs at once, block
// after block. It shows wrong indices, misaligned accesses and missing barriers, but says nothing
// of streams, of nvcc's code or of speed.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__
#define __grid_constant__
#define __launch_bounds__(...)
#define __shared__ static

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};

struct alignas(16) uint4 {
  unsigned x, y, z, w;
};

inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {

void run_grid(dim3 grid, dim3 block, const std::function<void()>& thread);
// Waits for all 32 lanes of the warp, and gives the value that each brought.
const uint64_t* exchange_in_warp(unsigned mask, uint64_t value);

template <class T>
T from_lane(unsigned mask, T value, unsigned lane) {
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof value);
  const uint64_t* all = exchange_in_warp(mask, bits);
  if (lane < 32) std::memcpy(&value, all + lane, sizeof value);
  return value;
}

template <class T, class Combine>
T update(T* address, Combine combine) {
  const T old = *address;
  *address = combine(old);
  return old;
}

}  // namespace emulator

void __syncthreads();
inline void __threadfence() {}
inline void __syncwarp(unsigned mask = ~0u) { emulator::exchange_in_warp(mask, 0); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  return emulator::from_lane(mask, value, lane % 32);
}
template <class T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta) {
  return emulator::from_lane(mask, value, threadIdx.x % 32 + delta);
}
template <class T>
T __shfl_xor_sync(unsigned mask, T value, int lanes) {
  return emulator::from_lane(mask, value, threadIdx.x % 32 ^ lanes);
}
inline unsigned __ballot_sync(unsigned mask, int vote) {
  const uint64_t* votes = emulator::exchange_in_warp(mask, vote != 0);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= unsigned(votes[lane]) << lane;
  return bits;
}

template <class T>
T atomicAdd(T* address, std::type_identity_t<T> x) {
  return emulator::update(address, [&](T old) { return old + x; });
}
template <class T>
T atomicOr(T* address, std::type_identity_t<T> x) {
  return emulator::update(address, [&](T old) { return old | x; });
}
template <class T>
T atomicMin(T* address, std::type_identity_t<T> x) {
  return emulator::update(address, [&](T old) { return x < old ? x : old; });
}
template <class T>
T atomicMax(T* address, std::type_identity_t<T> x) {
  return emulator::update(address, [&](T old) { return x > old ? x : old; });
}

enum cudaError_t {
  cudaSuccess,
  cudaErrorNotReady,
  cudaErrorInvalidConfiguration,
  cudaErrorNoKernelImageForDevice
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeRelaxed };
using cudaStream_t = struct CUstream_st*;
constexpr unsigned cudaStreamNonBlocking = 1;

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  cudaStream_t stream;
};

template <class... Params, class... Args>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Params...),
                               const Args&... args) {
  static_assert((sizeof(Params) + ... + 0) <= 4096, "CUDA's limit on a kernel's parameters");
  if (config->gridDim.x == 0 || config->gridDim.x > INT32_MAX) return cudaErrorInvalidConfiguration;
  emulator::run_grid(config->gridDim, config->blockDim, [&] { kernel(args...); });
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t) { return "invalid configuration"; }
inline cudaError_t cudaGetLastError() { return cudaSuccess; }
inline cudaError_t cudaSetDevice(int) { return cudaSuccess; }
inline cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode*) {
  return cudaSuccess;
}
inline cudaError_t cudaStreamSynchronize(cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaStreamDestroy(cudaStream_t) { return cudaSuccess; }

inline cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) {
  *stream = nullptr;
  return cudaSuccess;
}
inline cudaError_t cudaMalloc(void** memory, size_t bytes) {
  return cudaError_t(posix_memalign(memory, 256, bytes));
}
inline cudaError_t cudaFree(void* memory) {
  std::free(memory);
  return cudaSuccess;
}
inline cudaError_t cudaMemsetAsync(void* memory, int value, size_t bytes, cudaStream_t) {
  std::memset(memory, value, bytes);
  return cudaSuccess;
}

// For the link. All work is over when its call returns, so events have nothing to do.
#define CUDART_CB
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };
enum cudaStreamCaptureStatus { cudaStreamCaptureStatusNone };
struct CUevent_st {};
using cudaEvent_t = CUevent_st*;
constexpr unsigned cudaEventDisableTiming = 2;

inline cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, cudaMemcpyKind,
                                   cudaStream_t) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaMemcpyPeerAsync(void* to, int, const void* from, int, size_t bytes,
                                       cudaStream_t) {
  std::memcpy(to, from, bytes);
  return cudaSuccess;
}
inline cudaError_t cudaLaunchHostFunc(cudaStream_t, void (*work)(void*), void* context) {
  work(context);
  return cudaSuccess;
}
inline cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  *status = cudaStreamCaptureStatusNone;
  return cudaSuccess;
}
inline cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) {
  *event = new CUevent_st;
  return cudaSuccess;
}
inline cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}
inline cudaError_t cudaEventRecord(cudaEvent_t, cudaStream_t) { return cudaSuccess; }
inline cudaError_t cudaEventQuery(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaEventSynchronize(cudaEvent_t) { return cudaSuccess; }
inline cudaError_t cudaStreamWaitEvent(cudaStream_t, cudaEvent_t, unsigned) { return cudaSuccess; }
