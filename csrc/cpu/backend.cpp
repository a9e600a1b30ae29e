#include "cpu/kernels.h"

const void* strictops_backend() {
  using namespace strictops;
  static constexpr CpuBackend kBackend = {
      .copy = cpu::copy,
      .mask = cpu::mask,
      .tally = cpu::tally,
      .pack = cpu::pack,
      .unpack = cpu::unpack,
      .mismatch = cpu::mismatch,
      .transform = cpu::transform,
  };
  return &kBackend;
}
