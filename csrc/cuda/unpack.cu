// From one bit an element to 1 or 0 in any dtype.
#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"

namespace strictops::cuda {
namespace {

constexpr int kBytesPerThread = 4;

// With `packed`, a byte's eight elements are aligned for one store.
template <class U>
__global__ void __launch_bounds__(kBlockThreads)
    unpack_kernel(const __grid_constant__ Indexer<2> indexer, const bool packed, const int bits,
                  const U one) {
  compute_span<uint8_t, 1, kBytesPerThread>(
      indexer, blockIdx.x * (kBlockThreads * kBytesPerThread), true,
      [](uint8_t byte) { return byte; },
      [&](uint32_t, uint32_t offset, const Pack<uint8_t, 1>& byte) {
        char* to = indexer.data[0] + offset;
        Pack<U, 8> numbers;
        STRICTOPS_UNROLL
        for (int k = 0; k < 8; ++k) numbers.element[k] = byte.element[0] >> k & 1 ? one : U(0);
        if (packed) return store_pack(to, numbers);
        STRICTOPS_UNROLL
        for (int k = 0; k < 8; ++k) {
          if (k < bits) reinterpret_cast<U*>(to)[k] = numbers.element[k];
        }
      },
      Direct<uint8_t>{});
}

}  // namespace

void unpack(const Plan& plan, int bits, DType dtype, const Stream& stream) {
  visit_size(size_of(dtype), [&]<class U>(Tag<U>) {
    for_each_launch(plan, [&](const Plan& part) {
      uint64_t low_bits = uintptr_t(part.operand[0].data);
      for (int d = 0; d < part.ndim; ++d) low_bits |= part.operand[0].stride[d];
      launch(unpack_kernel<U>, ceil_div<int64_t>(part.numel(), kBlockThreads * kBytesPerThread),
             stream, Indexer<2>(part), bits == 8 && low_bits % alignof(Pack<U, 8>) == 0, bits,
             U(bits_of_one(dtype)));
    });
  });
}

}  // namespace strictops::cuda
