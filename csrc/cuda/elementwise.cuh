// The kernel for any element op on any layout: 16-byte accesses where rows are dense or broadcast,
// and one element per thread, coalesced as far as the strides allow, where they are not.
#pragma once

#include <utility>

#include "cuda/access.cuh"
#include "cuda/indexer.cuh"
#include "cuda/launch.cuh"

namespace strictops::cuda {

// An op with a long body sets `kPacks` lower, to keep its code and its registers in bounds.
template <class Op, int Length>
constexpr int kPacksOf = lesser(kPacksPerThread, kElementsPerThread / Length);
template <class Op, int Length>
  requires requires { Op::kPacks; }
constexpr int kPacksOf<Op, Length> = Op::kPacks;

template <class First, class... Rest>
constexpr int kPackLength = lesser(First::kLongestPack, kPackLength<Rest...>);
template <class Only>
constexpr int kPackLength<Only> = Only::kLongestPack;

// One input's values for a thread: Packs packs of N elements.
template <class Source, int N, int Packs>
struct Loaded {
  Pack<typename Source::Value, N> packs[Packs];

  template <int Operands>
  __device__ __forceinline__ Loaded(const Source& source, const Indexer<Operands>& indexer,
                                    int operand, const uint32_t (&offset)[Packs]) {
    source.load(indexer.data[operand], offset, indexer.dim[0].stride[operand] == 0, packs);
  }

  __device__ __forceinline__ auto joined() const {
    return bit_cast<Pack<typename Source::Value, N * Packs>>(*this);
  }
};

// An op takes one element of each input. Or, to branch only once, it takes all of a thread's.
template <class Out, int N, int Packs, class Op, class Emit, class... Inputs>
__device__ __forceinline__ void apply(const Op& op, const Emit& emit, const Inputs&... inputs) {
  Pack<Pack<Out, N>, Packs> results;
  if constexpr (requires { Op::kTakesPacks; }) {
    results = bit_cast<decltype(results)>(op(inputs.joined()...));
  } else {
    STRICTOPS_UNROLL
    for (int i = 0; i < N * Packs; ++i) {
      results.element[i / N].element[i % N] = op(inputs.packs[i / N].element[i % N]...);
    }
  }
  STRICTOPS_UNROLL
  for (int p = 0; p < Packs; ++p) emit(p, results.element[p]);
}

// Computes this thread's packs from element `first` on, and calls emit(element, offset, results)
// for each, with its offset in operand 0. The inputs are the last operands.
template <class Out, int N, int Packs, int Operands, class Op, class Emit, class... Sources,
          int... I>
__device__ __forceinline__ void compute_packs(const Indexer<Operands>& indexer, uint32_t first,
                                              const Op& op, const Emit& emit,
                                              std::integer_sequence<int, I...>,
                                              const Sources&... sources) {
  constexpr int kFirstInput = Operands - sizeof...(Sources);
  uint32_t element[Packs], readable[Packs], offset[Operands][Packs];
  STRICTOPS_UNROLL
  for (int p = 0; p < Packs; ++p) {
    element[p] = first + (p * kBlockThreads + threadIdx.x) * N;
    // Past the end a thread reads element 0, which keeps the loads free of branches.
    readable[p] = element[p] + N <= indexer.numel ? element[p] : 0;
  }
  indexer.locate(readable, offset);
  apply<Out, N, Packs>(
      op,
      [&](int p, const Pack<Out, N>& results) {
        if (element[p] + N <= indexer.numel) emit(element[p], offset[0][p], results);
      },
      Loaded<Sources, N, Packs>(sources, indexer, kFirstInput + I, offset[kFirstInput + I])...);
}

// Computes the kBlockThreads * N * Packs elements from `first` on, with the whole block.
template <class Out, int N, int Packs, int Operands, class Op, class Emit, class... Sources>
__device__ __forceinline__ void compute_span(const Indexer<Operands>& indexer, uint32_t first,
                                             bool packed, const Op& op, const Emit& emit,
                                             const Sources&... sources) {
  constexpr std::make_integer_sequence<int, sizeof...(Sources)> kInputs;
  constexpr int kScattered = Packs == 1 ? 1 : lesser(kScatteredPerThread, N * Packs / 2);
  const uint32_t end = lesser(first + kBlockThreads * N * Packs, indexer.numel);
  if (packed && end % N == 0) {
    return compute_packs<Out, N, Packs>(indexer, first, op, emit, kInputs, sources...);
  }
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
  for (; first < end; first += kBlockThreads * kScattered) {
    compute_packs<Out, 1, kScattered>(indexer, first, op, emit, kInputs, sources...);
  }
}

template <int Operands, class Op, class Sink, class... Sources>
__global__ void __launch_bounds__(kBlockThreads)
    elementwise_kernel(const __grid_constant__ Indexer<Operands> indexer, const bool packed,
                       const __grid_constant__ Op op, const Sink sink, Sources... sources) {
  constexpr int kLength = kPackLength<Sink, Sources...>;
  compute_span<typename Sink::Value, kLength, kPacksOf<Op, kLength>>(
      indexer, blockIdx.x * (kBlockThreads * kLength * kPacksOf<Op, kLength>), packed, op,
      [&](uint32_t, uint32_t offset, const auto& results) {
        sink.store(indexer.data[0] + offset, results);
      },
      sources...);
}

// For example launch_elementwise(plan, stream, op, Direct<float>{}, Direct<float>{}), where
// op(float) gives a float.
template <class Op, class Sink, class... Sources>
void launch_elementwise(const Plan& plan, const Stream& stream, const Op& op, const Sink& sink,
                        const Sources&... sources) {
  constexpr int kLength = kPackLength<Sink, Sources...>;
  for_each_launch(plan, [&](const Plan& part) {
    const bool packed = part.operand[0].stride[0] != 0 && can_pack(part, kLength);
    launch(elementwise_kernel<1 + sizeof...(Sources), Op, Sink, Sources...>,
           ceil_div<int64_t>(part.numel(), kBlockThreads * kLength * kPacksOf<Op, kLength>), stream,
           Indexer<1 + sizeof...(Sources)>(part), packed, op, sink, sources...);
  });
}

}  // namespace strictops::cuda
