// The mismatch report. Sums, minima and maxima go straight to the report by atomic operations. A
// peak is a value with its index, too wide for one, so a second kernel picks among the blocks'.
#include <utility>

#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"
#include "element/difference.h"

namespace strictops::cuda {
namespace {

using Atomic = unsigned long long;

constexpr int kWarp = 32;
constexpr uint32_t kSpan = kBlockThreads * kWidenedPack * kMismatchPacks;

template <class T>
__device__ __forceinline__ Atomic* atomic(T& word) {
  return reinterpret_cast<Atomic*>(&word);
}

// Each thread's value, combined. Only thread 0 gets the result.
template <class Combine>
__device__ __forceinline__ Peak across_block(Peak own, Combine combine) {
  __shared__ Peak held[kBlockThreads];
  for (unsigned half = kBlockThreads / 2; half > 0; half /= 2) {
    if (threadIdx.x >= half && threadIdx.x < 2 * half) held[threadIdx.x] = own;
    __syncthreads();
    if (threadIdx.x < half) combine(own, held[threadIdx.x + half]);
  }
  __syncthreads();
  return own;
}

__device__ __noinline__ Peak highest_in_block(Peak own) {
  return across_block(own, [](Peak& a, const Peak& b) { a.include(b); });
}

// What one thread has seen. Indices count from the launch's first.
struct Findings {
  uint32_t far = 0, nonfinite = 0, first = UINT32_MAX;
  Peak absolute = {0, kNoIndex}, relative = {0, kNoIndex};
  double max_ulp = 0;
  // Just under the relative peak, so that few pairs need a division.
  double relative_floor = 0;
};

// Each lane has a column of its own, so a warp's increments never meet in a bank.
using Histogram = uint32_t[kUlpBuckets][kWarp];

__device__ __noinline__ void publish(const Findings own, const Histogram& histogram,
                                     const MismatchCall& call, uint64_t origin) {
  Report& report = *call.report;
  // Doubles hold these counts exactly.
  const Peak counts = across_block({double(own.far), own.nonfinite}, [](Peak& a, const Peak& b) {
    a = {a.value + b.value, a.index + b.index};
  });
  const Peak extremes = across_block({own.max_ulp, own.first}, [](Peak& a, const Peak& b) {
    a = {greater(a.value, b.value), lesser(a.index, b.index)};
  });
  const Peak absolute = highest_in_block(own.absolute), relative = highest_in_block(own.relative);
  if (threadIdx.x < kUlpBuckets) {
    Atomic count = 0;
    for (int k = 0; k < kWarp; ++k) count += histogram[threadIdx.x][(threadIdx.x + k) % kWarp];
    if (count) atomicAdd(atomic(report.histogram[threadIdx.x]), count);
  }
  if (threadIdx.x != 0) return;
  if (counts.value > 0) {
    atomicAdd(atomic(report.count), Atomic(counts.value));
    atomicAdd(atomic(report.nonfinite), Atomic(counts.index));
    atomicMin(atomic(report.first_index), Atomic(origin + extremes.index));
  }
  // Doubles that are not negative are in the order of their bits.
  atomicMax(atomic(report.max_ulp), bit_cast<Atomic>(extremes.value));
  call.scratch[2 * blockIdx.x] = {absolute.value, origin + absolute.index};
  call.scratch[2 * blockIdx.x + 1] = {relative.value, origin + relative.index};
}

template <class X, class Y>
struct Both {
  X x;
  Y y;
};

// Operand 0 is the index.
template <class X, class Y>
__global__ void __launch_bounds__(kBlockThreads)
    mismatch_kernel(const __grid_constant__ Indexer<3> indexer, const bool packed,
                    const __grid_constant__ MismatchCall call, const UlpScale scale) {
  __shared__ Histogram histogram;
  for (int i = threadIdx.x; i < kUlpBuckets * kWarp; i += kBlockThreads)
    histogram[i / kWarp][i % kWarp] = 0;
  __syncthreads();
  Findings own;
  const auto note = [&](X x, Y y, uint32_t index) {
    const bool finite = both_finite(x, y);
    if (!Close<X, Y>{call.tolerance}(x, y)) {
      ++own.far;
      own.nonfinite += !finite;
      own.first = lesser(own.first, index);
    }
    if (!finite) return;
    const double gap = distance(x, y), size = magnitude_in_float64(y), ulps = scale.in_ulps(gap, y);
    atomicAdd(&histogram[ulp_bucket(ulps)][threadIdx.x % kWarp], 1u);
    if (gap == 0) return;
    own.max_ulp = greater(own.max_ulp, ulps);
    own.absolute.include({gap, index});
    if (gap < own.relative_floor * size) return;
    own.relative.include({gap / size, index});
    own.relative_floor = lesser(own.relative.value, 0x1p1023) * (1 - 0x1p-50);
  };
  for (uint32_t first = blockIdx.x * kSpan; first < indexer.numel; first += gridDim.x * kSpan) {
    compute_span<Both<X, Y>, kWidenedPack, kMismatchPacks>(
        indexer, first, packed, [](X x, Y y) { return Both<X, Y>{x, y}; },
        [&](uint32_t, uint32_t index, const auto& pairs) {
          STRICTOPS_UNROLL
          for (int k = 0; k < int(sizeof pairs / sizeof(Both<X, Y>)); ++k) {
            note(pairs.element[k].x, pairs.element[k].y, index + k * indexer.dim[0].stride[0]);
          }
        },
        Widened<X>{call.x}, Widened<Y>{call.y});
  }
  publish(own, histogram, call, uintptr_t(indexer.data[0]));
}

__global__ void __launch_bounds__(kBlockThreads)
    peaks_kernel(const MismatchCall call, const int blocks) {
  Peak absolute = {0, kNoIndex}, relative = {0, kNoIndex};
  for (int block = threadIdx.x; block < blocks; block += kBlockThreads) {
    absolute.include(call.scratch[2 * block]);
    relative.include(call.scratch[2 * block + 1]);
  }
  absolute = highest_in_block(absolute);
  relative = highest_in_block(relative);
  if (threadIdx.x == 0) call.report->include_peaks(absolute, relative);
}

}  // namespace

void mismatch(const Plan& plan, const MismatchCall& call, const Stream& stream) {
  for_each_launch(plan, [&](Plan part) {
    part.operand_count = 2;
    const bool packed = can_pack(part, kWidenedPack);
    part.operand_count = 3;
    std::swap(part.operand[1], part.operand[2]);
    std::swap(part.operand[0], part.operand[1]);
    const int blocks =
        int(lesser<int64_t>(ceil_div<int64_t>(part.numel(), kSpan), kMismatchBlocks));
    visit_domains(call.x, call.y, [&]<class X, class Y>(Tag<X>, Tag<Y>) {
      launch(mismatch_kernel<X, Y>, blocks, stream, Indexer<3>(part), packed, call,
             UlpScale(call.x, call.y));
    });
    launch(peaks_kernel, 1, stream, call, blocks);
  });
}

}  // namespace strictops::cuda
