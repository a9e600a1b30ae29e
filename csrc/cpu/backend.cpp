#include "cpu/kernels.h"

const void* strictops_backend() {
  using namespace strictops;
  static constexpr CpuBackend kBackend = {
      .copy = cpu::copy,
      .mask = cpu::mask,
      .count = cpu::count,
      .transform = cpu::transform,
  };
  return &kBackend;
}
