// The kernel libraries, and the threads and streams that they run on.
#pragma once

#include <c10/core/DeviceGuard.h>
#include <c10/core/Stream.h>

#include "backend.h"

namespace strictops::binding {

const CpuBackend& cpu_backend();
// Loaded on first use. In a build without it, raises an error that says how to get it.
const CudaBackend& cuda_backend();

// torch's intra-op pool.
const Threads& torch_threads();
c10::Stream current_stream(c10::Device device);
Stream native_stream(const c10::Stream& stream);

// Calls run(backend, place) with the device's back end, and its threads or its current stream.
template <class Run>
void on_device(c10::Device device, Run&& run) {
  if (device.is_cpu()) return run(cpu_backend(), torch_threads());
  const CudaBackend& backend = cuda_backend();
  const c10::DeviceGuard guard(device);
  run(backend, native_stream(current_stream(device)));
}

}  // namespace strictops::binding
