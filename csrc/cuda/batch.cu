// Many small copies in one launch. Their list travels in the kernel's parameters, so that it needs
// no transfer of its own and a graph can capture it.
#include "cuda/batch.h"
#include "cuda/kernels.h"
#include "cuda/launch.cuh"

namespace strictops::cuda {
namespace {

constexpr uint32_t kBlockElements = 4 * kBlockThreads;
constexpr int kEntries = 144;

struct Entry {
  char* to;
  const char* from;
  uint32_t count;
  Conversion conversion;
  // Where the bits are kept: the size of the words that `count` counts.
  uint8_t word_bytes;
};

struct Batch {
  Entry entry[kEntries];
  uint32_t first_block[kEntries];
  int count = 0;
};

static_assert(sizeof(Batch) <= 4096, "the limit on a kernel's parameters before CUDA 12.1");

template <class To, class From, class Op>
__device__ __forceinline__ void map_block(const Entry& entry, uint32_t first, const Op& op) {
  const uint32_t end = lesser(first + kBlockElements, entry.count);
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (uint32_t i = first + threadIdx.x; i < end; i += kBlockThreads) {
    reinterpret_cast<To*>(entry.to)[i] = op(reinterpret_cast<const From*>(entry.from)[i]);
  }
}

template <class Word>
__device__ __forceinline__ void move_block(const Entry& entry, uint32_t first) {
  map_block<Word, Word>(entry, first, [](Word word) { return word; });
}

template <class To, class From>
__device__ __forceinline__ void convert_block(const Entry& entry, uint32_t first) {
  visit_mode<To, From>(entry.conversion.mode,
                       [&](auto op) { map_block<To, From>(entry, first, op); });
}

template <class To>
__device__ __noinline__ void convert_block_to(const Entry& entry, uint32_t first) {
  switch (entry.conversion.from) {
#define X(id, From, ...) \
  case DType::id:        \
    return convert_block<To, From>(entry, first);
    STRICTOPS_DTYPES(X)
#undef X
  }
}

// Every branch is the same for the whole block.
__global__ void __launch_bounds__(kBlockThreads) batch_kernel(const __grid_constant__ Batch batch) {
  int low = 0;
  for (int high = batch.count; high - low > 1;) {
    const int middle = (low + high) / 2;
    (batch.first_block[middle] <= blockIdx.x ? low : high) = middle;
  }
  const Entry& entry = batch.entry[low];
  const uint32_t first = (blockIdx.x - batch.first_block[low]) * kBlockElements;
  if (entry.word_bytes == 16) return move_block<uint4>(entry, first);
  if (entry.word_bytes == 8) return move_block<uint64_t>(entry, first);
  if (entry.word_bytes == 4) return move_block<uint32_t>(entry, first);
  if (entry.word_bytes == 2) return move_block<uint16_t>(entry, first);
  if (entry.word_bytes == 1) return move_block<uint8_t>(entry, first);
  switch (entry.conversion.to) {
#define X(id, To, ...) \
  case DType::id:      \
    return convert_block_to<To>(entry, first);
    STRICTOPS_DTYPES(X)
#undef X
  }
}

Entry entry_of(const transfer::Copy& copy) {
  const uint32_t count = uint32_t(copy.numel());
  if (!copy.conversion.keeps_bits()) return {copy.to, copy.from, count, copy.conversion, 0};
  const uint32_t bytes = count * copy.to_bytes;
  const uintptr_t low_bits = uintptr_t(copy.to) | uintptr_t(copy.from) | bytes | kPackBytes;
  const uint8_t word_bytes = uint8_t(low_bits & -low_bits);
  return {copy.to, copy.from, bytes / word_bytes, {}, word_bytes};
}

}  // namespace

void copy_batch(std::span<const transfer::Copy> copies, const Stream& stream) {
  Batch batch;
  uint32_t blocks = 0;
  const auto flush = [&] {
    if (batch.count > 0) launch(batch_kernel, blocks, stream, batch);
    batch.count = blocks = 0;
  };
  for (const transfer::Copy& one : copies) {
    const int64_t bytes = one.numel() * greater(one.to_bytes, one.from_bytes);
    if (copies.size() == 1 || bytes > kBatchedBytes || !one.is_dense()) {
      copy(one.plan(), one.conversion, stream);
      continue;
    }
    batch.first_block[batch.count] = blocks;
    batch.entry[batch.count] = entry_of(one);
    blocks += ceil_div(batch.entry[batch.count].count, kBlockElements);
    if (++batch.count == kEntries) flush();
  }
  flush();
}

}  // namespace strictops::cuda
