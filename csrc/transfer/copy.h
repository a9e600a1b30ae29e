// One strided copy. A Plan has room for any op, and is too large to keep by the thousand.
#pragma once

#include <span>
#include <vector>

#include "backend.h"

namespace strictops::transfer {

struct Copy {
  struct Dim {
    int64_t size, to_stride, from_stride;
  };

  char *to, *from;
  int to_bytes, from_bytes;
  Conversion conversion;
  // The fastest first. A single element needs none.
  std::vector<Dim> dims;

  static Copy of(const Plan& plan, const Conversion& conversion) {
    const Operand &to = plan.operand[0], &from = plan.operand[1];
    Copy copy{to.data, from.data, to.bytes, from.bytes, conversion, {}};
    for (int d = 0; d < plan.ndim; ++d) {
      if (plan.size[d] > 1) copy.dims.push_back({plan.size[d], to.stride[d], from.stride[d]});
    }
    return copy;
  }

  Plan plan() const {
    Plan plan;
    plan.operand_count = 2;
    plan.operand[0].data = to;
    plan.operand[0].bytes = to_bytes;
    plan.operand[1].data = from;
    plan.operand[1].bytes = from_bytes;
    for (const Dim& dim : dims) {
      plan.operand[0].stride[plan.ndim] = dim.to_stride;
      plan.operand[1].stride[plan.ndim] = dim.from_stride;
      plan.size[plan.ndim++] = dim.size;
    }
    simplify(plan);
    return plan;
  }

  int64_t numel() const {
    int64_t product = 1;
    for (const Dim& dim : dims) product *= dim.size;
    return product;
  }

  // Just past the last byte of each side.
  const char* to_end() const { return to + to_bytes + reach(&Dim::to_stride); }
  const char* from_end() const { return from + from_bytes + reach(&Dim::from_stride); }

  // Whether both sides are one run of memory, in the same order.
  bool is_dense() const {
    int64_t below = 1;
    for (const Dim& dim : dims) {
      if (dim.size == 1) continue;
      if (dim.to_stride != below * to_bytes || dim.from_stride != below * from_bytes) return false;
      below *= dim.size;
    }
    return true;
  }

  bool is_memcpy() const { return conversion.keeps_bits() && is_dense(); }

 private:
  int64_t reach(int64_t Dim::* stride) const {
    int64_t bytes = 0;
    for (const Dim& dim : dims) bytes += (dim.size - 1) * (dim.*stride);
    return bytes;
  }
};

// For a destination that overlaps itself: threads that write one place at once could leave it with
// some bytes from each.
inline constexpr Threads kOneThread = {
    [](int64_t count, int64_t, Threads::Body body, void* context) { body(context, 0, count); }};

// Copies that do not touch each other. Threads split each large one, and share out the small ones.
void copy_on_host(std::span<const Copy> copies, const CpuBackend& backend, const Threads& threads);

}  // namespace strictops::transfer
