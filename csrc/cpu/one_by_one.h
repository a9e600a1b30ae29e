// A loop that reads, converts and writes one element at a time. An output with a step takes a store
// for each element anyway, and one pass keeps the reads and the writes in flight together.
#pragma once

#include "cpu/prefetch.h"
#include "cpu/tiling.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {

// Both patches have one stride across. They prefetch what is `ahead`, unless that is 0 for `to`.
template <class From, class Op>
STRICTOPS_NOINLINE void one_by_one(const Patch from, const Patch to) {
  const auto move_rows = [&](bool asks) __attribute__((always_inline)) {
    for (int64_t j = 0; j < to.height; ++j) {
      const char* source = from.row(j);
      char* target = to.row(j);
#pragma GCC unroll 4
      for (int64_t i = 0; i < to.width; ++i) {
        if (asks) prefetch_line(source + from.ahead), prefetch_line(target + to.ahead);
        store(target, Op{}(load<From>(source)));
        source += from.across.stride, target += to.across.stride;
      }
    }
  };
  to.ahead == 0 ? move_rows(false) : move_rows(true);
}

}  // namespace strictops::cpu
