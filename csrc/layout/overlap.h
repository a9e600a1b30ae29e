// Whether strided tensors share memory. The problem is NP-hard, so the search is bounded.
#pragma once

#include <cstdint>
#include <span>

namespace strictops {

// A tensor that is not empty, as torch describes it: strides count elements.
struct Footprint {
  const void* data;
  int64_t element_bytes;
  std::span<const int64_t> sizes, strides;

  // From the first byte to just past the last.
  int64_t span() const;
};

enum class Overlap { kNone, kSome, kUndecided };

Overlap overlap_between(const Footprint& a, const Footprint& b);
Overlap overlap_within(const Footprint& tensor);

}  // namespace strictops
