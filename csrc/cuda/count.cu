// Counts the elements that match a predicate. Integer sums are the same in any order.
#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"

namespace strictops::cuda {
namespace {

template <int Operands, class Op, class... Sources>
__global__ void __launch_bounds__(kBlockThreads)
    count_kernel(const __grid_constant__ Indexer<Operands> indexer, const bool packed,
                 unsigned long long* total, const Op op, Sources... sources) {
  constexpr int kLength = kPackLength<Sources...>;
  __shared__ unsigned in_block;
  if (threadIdx.x == 0) in_block = 0;
  __syncthreads();
  unsigned matches = 0;
  compute_span<uint8_t, kLength, kPacksPerThread>(
      indexer, blockIdx.x * (kBlockThreads * kLength * kPacksPerThread), packed, op,
      [&](uint32_t, uint32_t, const auto& answers) {
        for (const uint8_t answer : answers.element) matches += answer;
      },
      sources...);
  if (matches) atomicAdd(&in_block, matches);
  __syncthreads();
  if (threadIdx.x == 0 && in_block) atomicAdd(total, static_cast<unsigned long long>(in_block));
}

template <class Op, class... Sources>
void launch_count(const Plan& plan, int64_t* total, const Stream& stream, const Op& op,
                  const Sources&... sources) {
  constexpr int kLength = kPackLength<Sources...>;
  for_each_launch(plan, [&](const Plan& part) {
    launch(count_kernel<sizeof...(Sources), Op, Sources...>,
           ceil_div<int64_t>(part.numel(), kBlockThreads * kLength * kPacksPerThread), stream,
           Indexer<sizeof...(Sources)>(part), can_pack(part, kLength),
           reinterpret_cast<unsigned long long*>(total), op, sources...);
  });
}

}  // namespace

void count(const Plan& plan, const Predicate& predicate, int64_t* total, const Stream& stream) {
  visit_predicate_sources(predicate, [&](const auto& op, const auto&... sources) {
    launch_count(plan, total, stream, op, sources...);
  });
}

}  // namespace strictops::cuda
