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
  const int64_t in = from.across.stride, out = to.across.stride;
  // A prefetch costs as much as a load, so `Sharing` elements of a line have one. 0 is for none.
  const auto move_rows = [&]<int Sharing>() __attribute__((always_inline)) {
    constexpr int kGroup = greater(Sharing, 4);
    for (int64_t j = 0; j < to.height; ++j) {
      const char* source = from.row(j);
      char* target = to.row(j);
      const auto move = [&](bool asks) __attribute__((always_inline)) {
        if (asks) prefetch_line(source + from.ahead), prefetch_line(target + to.ahead);
        store(target, Op{}(load<From>(source)));
        source += in, target += out;
      };
      int64_t left = to.width;
      for (; left >= kGroup; left -= kGroup) {
        STRICTOPS_UNROLL
        for (int k = 0; k < kGroup; ++k) move(Sharing > 0 && k % greater(Sharing, 1) == 0);
      }
#pragma GCC unroll 1
      for (; left > 0; --left) move(Sharing > 0);
    }
  };
  if (to.ahead == 0) return move_rows.template operator()<0>();
  if (greater(in, out) <= kCacheLine / 8) return move_rows.template operator()<8>();
  if (greater(in, out) <= kCacheLine / 4) return move_rows.template operator()<4>();
  move_rows.template operator()<1>();
}

}  // namespace strictops::cpu
