// From an element's number to its address, in 32 bits and without division.
#pragma once

#include "element/portable.h"
#include "layout/plan.h"

namespace strictops::cuda {

// Divides numbers under 2^31 by multiplying (Granlund and Montgomery).
struct Divisor {
  uint32_t value, multiplier, shift;

  Divisor() = default;
  explicit Divisor(int64_t divisor) : value(uint32_t(divisor)), shift(0) {
    while ((uint64_t(1) << shift) < value) ++shift;
    multiplier = uint32_t((((uint64_t(1) << shift) - value) << 32) / value + 1);
  }

  STRICTOPS_INLINE uint32_t quotient(uint32_t n) const {
    return (uint32_t(uint64_t(n) * multiplier >> 32) + n) >> shift;
  }
};

// One launch covers at most this many elements, so it has at most 30 dimensions.
constexpr int64_t kLaunchElements = int64_t(1) << 30;
constexpr int kLaunchDims = 30;

// Calls run(part) for parts of the plan whose element counts and byte offsets fit in 32 bits.
template <class Run>
void for_each_launch(const Plan& plan, const Run& run) {
  int cut = plan.numel() > kLaunchElements ? plan.ndim - 1 : -1;
  for (int i = 0; i < plan.operand_count && cut < 0; ++i) {
    if (plan.span(i) <= int64_t(UINT32_MAX)) continue;
    const auto reach = [&](int d) { return (plan.size[d] - 1) * plan.operand[i].stride[d]; };
    cut = 0;
    for (int d = 1; d < plan.ndim; ++d) cut = reach(d) > reach(cut) ? d : cut;
  }
  if (cut < 0) return run(plan);
  // A power of two keeps the second part as well aligned as the first.
  int64_t first = 1;
  while (first * 2 < plan.size[cut]) first *= 2;
  for (int half = 0; half < 2; ++half) {
    Plan part = plan;
    part.narrow(cut, half ? first : 0, half ? plan.size[cut] - first : first);
    merge_dims(part);
    for_each_launch(part, run);
  }
}

template <int Operands>
struct Indexer {
  char* data[Operands];
  uint32_t numel;
  int last_dim;
  struct Dim {
    Divisor size;
    uint32_t stride[Operands];
  } dim[kLaunchDims];

  // The plan is one that for_each_launch() gave.
  explicit Indexer(const Plan& plan) : numel(uint32_t(plan.numel())), last_dim(plan.ndim - 1) {
    for (int i = 0; i < Operands; ++i) data[i] = plan.operand[i].data;
    for (int d = 0; d < plan.ndim; ++d) {
      dim[d].size = Divisor(plan.size[d]);
      for (int i = 0; i < Operands; ++i) dim[d].stride[i] = uint32_t(plan.operand[i].stride[d]);
    }
  }

  // Locates N elements at once, so that their loads can be issued back to back.
  template <int N>
  STRICTOPS_INLINE void locate(const uint32_t (&element)[N],
                               uint32_t (&offset)[Operands][N]) const {
    uint32_t rest[N];
    STRICTOPS_UNROLL
    for (int k = 0; k < N; ++k) {
      rest[k] = element[k];
      STRICTOPS_UNROLL
      for (int i = 0; i < Operands; ++i) offset[i][k] = 0;
    }
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int d = 0; d < last_dim; ++d) {
      STRICTOPS_UNROLL
      for (int k = 0; k < N; ++k) {
        const uint32_t outer = dim[d].size.quotient(rest[k]);
        const uint32_t position = rest[k] - outer * dim[d].size.value;
        rest[k] = outer;
        STRICTOPS_UNROLL
        for (int i = 0; i < Operands; ++i) offset[i][k] += position * dim[d].stride[i];
      }
    }
    STRICTOPS_UNROLL
    for (int k = 0; k < N; ++k) {
      STRICTOPS_UNROLL
      for (int i = 0; i < Operands; ++i) offset[i][k] += rest[k] * dim[last_dim].stride[i];
    }
  }
};

}  // namespace strictops::cuda
