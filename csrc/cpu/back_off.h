// Runs a quick loop that gives up on some inputs, and a sure one wherever it does.
#pragma once

#include "element/portable.h"

namespace strictops::cpu {

// Covers 0..n. quick(first) returns where it stopped, and sure(first, length) takes a stretch from
// there. That doubles while quick runs stay shorter than `worthwhile`, so few are tried in vain.
template <class Quick, class Sure>
STRICTOPS_INLINE void back_off(int64_t n, int64_t block, int64_t worthwhile, const Quick& quick,
                               const Sure& sure) {
  for (int64_t i = 0, stretch = block / 2; i < n; i += stretch) {
    const int64_t start = i;
    i = quick(start);
    stretch = lesser(i - start >= worthwhile ? block : 2 * stretch, n - i);
    if (stretch > 0) sure(i, stretch);
  }
}

}  // namespace strictops::cpu
