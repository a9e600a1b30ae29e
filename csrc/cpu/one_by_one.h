// A loop that reads, converts and writes without a buffer. An output with a step takes a store for
// each element anyway, and one pass keeps the reads and the writes in flight together.
#pragma once

#include "cpu/cursors.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {

// The group of an Op that has no vectors.
template <class From, class Op>
struct ScalarGroup {
  static constexpr int kCount = 4;
  static constexpr bool kHasVectors = false;

  template <class Source>
  static STRICTOPS_INLINE void move(Source& source, EvenCursor& target) {
    STRICTOPS_UNROLL
    for (int k = 0; k < kCount; ++k) store(target.at(k), Op{}(load<From>(source.at(k))));
  }
};

template <class From, class Op, class Group, class Source, class Target>
STRICTOPS_INLINE void move_rows(const Patch& from, const Patch& to) {
  // Prefetches come between stretches, which leaves the registers to the loop within.
  const int64_t widest = greater(to.across.stride, from.ahead ? from.across.stride : 0);
  const int groups = greater<int>(kOnePassStretchBytes / (widest * Group::kCount), 1);
  const int stretch = to.ahead != 0 ? groups * Group::kCount : to.width;
  // A last vector redoes some elements, which is quicker than converting the rest singly.
  const bool steps_back = Group::kHasVectors && to.width > Group::kCount && from.data != to.data;
  for (int64_t j = 0; j < to.height; ++j) {
    Source source(from, j);
    Target target(to, j);
    int count = 0;
    for (int left = to.width; left > 0; left -= stretch) {
      count = lesser(left, stretch);
      if (to.ahead != 0) source.ask(count, from.ahead), target.ask(count, to.ahead);
#pragma GCC unroll 1
      for (; count >= Group::kCount; count -= Group::kCount) Group::move(source, target);
    }
    // A row that begins within a line may end in one more.
    if (to.ahead != 0) source.ask_for_last(count, from.ahead), target.ask_for_last(count, to.ahead);
    if (steps_back && count > 1) {
      source.skip(count - Group::kCount), target.skip(count - Group::kCount);
      Group::move(source, target);
      continue;
    }
#pragma GCC unroll 1
    for (; count > 0; --count, source.skip(1), target.skip(1))
      store(target.at(0), Op{}(load<From>(source.at(0))));
  }
}

// `to` has one stride across. Nothing is prefetched if its `ahead` is 0.
template <class From, class Op, class Group = ScalarGroup<From, Op>>
STRICTOPS_NOINLINE void one_by_one(const Patch from, const Patch to) {
  if (from.across.offsets) return move_rows<From, Op, Group, TableCursor, EvenCursor>(from, to);
  if constexpr (Group::kHasVectors) {
    if (from.has_dense_rows()) return move_rows<From, Op, Group, DenseCursor, EvenCursor>(from, to);
    if (to.has_dense_rows()) return move_rows<From, Op, Group, EvenCursor, DenseCursor>(from, to);
  }
  move_rows<From, Op, Group, EvenCursor, EvenCursor>(from, to);
}

}  // namespace strictops::cpu
