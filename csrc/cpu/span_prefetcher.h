// For layouts whose next tile lies in too many short pieces for the hardware to see it coming.
#pragma once

#include "cpu/prefetch.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// Asks for each line of the next tile once, a share at each step of the work on this one.
class SpanPrefetcher {
 public:
  // For a gather, which has the lines that are not left for later.
  SpanPrefetcher(const Patch& patch, int64_t steps)
      : SpanPrefetcher(patch, steps, patch.lines_for_later, INT64_MAX) {}

  static SpanPrefetcher for_later(const Patch& patch, int64_t steps) {
    return {patch, steps, 0, patch.lines_for_later};
  }

  STRICTOPS_INLINE void step() {
    for (int64_t n = lesser(share_, left_); n > 0; --n, --left_) {
      prefetch_line(next_ + *start_ + line_ * kCacheLine);
      if (++line_ == lines_) line_ = 0, ++start_;
    }
  }

 private:
  SpanPrefetcher(const Patch& patch, int64_t steps, int64_t first, int64_t end)
      : next_(patch.data + patch.ahead) {
    if (!patch.spans || patch.ahead == 0 || steps == 0) return;
    lines_ = ceil_div<int64_t>(patch.spans->bytes - 1, kCacheLine) + 1;
    const int64_t count = lesser(patch.spans->count * lines_, end) - first;
    if (count <= 0) return;
    start_ = patch.spans->start + first / lines_;
    line_ = first % lines_;
    left_ = count;
    share_ = ceil_div(left_, steps);
  }

  const char* next_;
  const int64_t* start_ = nullptr;
  int64_t lines_ = 0, line_ = 0, left_ = 0, share_ = 0;
};

}  // namespace strictops::cpu
