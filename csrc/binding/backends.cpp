#include "binding/backends.h"

#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

#include <string>

#include "binding/transfer.h"

namespace strictops::binding {
namespace {

const CpuBackend* loaded_cpu_backend = nullptr;
std::string cuda_library;

// Each library is opened privately, so that code for one instruction set never serves another.
const void* open_backend(const char* path, const char* symbol = "strictops_backend") {
  void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  void* entry = library ? dlsym(library, symbol) : nullptr;
  return entry ? reinterpret_cast<decltype(&strictops_backend)>(entry)() : nullptr;
}

}  // namespace

const CpuBackend& cpu_backend() {
  TORCH_CHECK(loaded_cpu_backend, "strictops has no kernels yet: import the Python package first");
  return *loaded_cpu_backend;
}

const CudaBackend& cuda_backend() {
  static const CudaBackend* backend = [] {
    TORCH_CHECK(
        !cuda_library.empty(),
        "strictops got a CUDA tensor, but was built without its CUDA kernels. Install the "
        "CUDA toolkit, put nvcc on PATH or set CUDA_HOME, and rebuild: `make build` in a "
        "checkout, or `pip install --force-reinstall --no-deps --no-cache-dir` of the source");
    const void* opened = open_backend(cuda_library.c_str());
    TORCH_CHECK(opened, "strictops cannot load its CUDA kernels: ", dlerror());
    return static_cast<const CudaBackend*>(opened);
  }();
  return *backend;
}

transfer::Link& cuda_link() {
  static const void* link = [] {
    cuda_backend();
    const void* opened = open_backend(cuda_library.c_str(), "strictops_link");
    TORCH_CHECK(opened, "strictops cannot load its CUDA link: ", dlerror());
    return opened;
  }();
  return *static_cast<transfer::Link*>(const_cast<void*>(link));
}

c10::Stream current_stream(c10::Device device) {
  return c10::impl::VirtualGuardImpl(device.type()).getStream(device);
}

Stream native_stream(const c10::Stream& stream) {
  return {stream.device_index(), stream.native_handle()};
}

}  // namespace strictops::binding

// The functions below are for the Python package, which calls them once, through ctypes.

// 0 for the baseline, 1 for AVX2 (x86-64-v3) and 2 for AVX-512 (x86-64-v4).
extern "C" C10_EXPORT int strictops_cpu_level() {
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return 0;
  }
  return 1 + (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
              __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"));
#else
  return 0;
#endif
}

// Returns null, or why the CPU library did not load. `cuda` is empty in a build without it.
extern "C" C10_EXPORT const char* strictops_use_kernels(const char* cpu, const char* cuda) {
  using namespace strictops::binding;
  cuda_library = cuda;
  loaded_cpu_backend = static_cast<const strictops::CpuBackend*>(open_backend(cpu));
  return loaded_cpu_backend ? nullptr : dlerror();
}
