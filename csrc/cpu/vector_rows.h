// Row kernels for a function of a few instructions, whose call would cost more than a short row.
// An Op is made from the kernel's state, and maps a vector of Op::Value, of any length.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/gather.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {

// The last vector steps back. It is read first, since the others may overwrite it.
template <int Bytes = kVectorBytes, class Op>
STRICTOPS_INLINE void map_vectors(const Op& op, const char* in, char* out, int64_t bytes) {
  typedef typename Op::Value Vector __attribute__((vector_size(Bytes)));
  const int64_t last = bytes - Bytes;
  if constexpr (Bytes > sizeof(typename Op::Value)) {
    if (last < 0) [[unlikely]]
      return map_vectors<Bytes / 2>(op, in, out, bytes);
  }
  const Vector end = load<Vector>(in + last);
#pragma GCC unroll 2
  for (int64_t at = 0; at < last; at += Bytes) store(out + at, op(load<Vector>(in + at)));
  store(out + last, op(end));
}

template <class Op>
RowKernel vector_kernel(const void* state) {
  constexpr int kSize = sizeof(typename Op::Value);
  const auto row = [](void* out, const void* const* in, int64_t n, const void* state) {
    if (n > 0)
      map_vectors(Op(state), static_cast<const char*>(in[0]), static_cast<char*>(out), n * kSize);
  };
  const auto rows = [](const Patch* in, const Patch& out, const void* state) {
    const Patch from = in[0], to = out;
    const Op op(state);
    for (int64_t j = 0; j < to.height; ++j) {
      prefetch_ahead(from, from.row(j), to.width * kSize);
      map_vectors(op, from.row(j), to.row(j), to.width * kSize);
    }
  };
  return {.function = row, .state = state, .rows = {rows, kVectorBytes / kSize}};
}

}  // namespace strictops::cpu
