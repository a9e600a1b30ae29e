// Hands tensors to the transfer pipeline.
#pragma once

#include "binding/checks.h"
#include "transfer/link.h"

namespace strictops::binding {

// Loaded with the CUDA back end.
transfer::Link& cuda_link();

// dst is not empty, and src broadcasts to it.
struct Pair {
  Tensor dst, src;
  Conversion conversion;
};

enum class Completion {
  kOnReturn,
  // With the current stream. A pageable dst is still complete on return, as in CUDA's own copies.
  kWithStream,
  // With the current stream, always. The caller keeps dst alive until then.
  kWithStreamIfPageable,
};

inline Completion completion_for(bool non_blocking) {
  return non_blocking ? Completion::kWithStream : Completion::kOnReturn;
}

// Pairs on any devices, in few launches and transfers. No dst overlaps another, or any src other
// than by being its own.
void copy_pairs(c10::ArrayRef<Pair> pairs, Completion completion);

// Before this thread reads a source that is bound for `device`: waits for the earlier work that
// could still write it.
void await_source(const Tensor& src, at::Device device);

// Waits for pending transfers, and gives the staging back to torch's allocators.
void release_staging();

}  // namespace strictops::binding
