// Writes a tile's results to a patch, whatever its strides.
#pragma once

#include "cpu/tiling.h"

namespace strictops::cpu {

// The rows of `from_rows` are dense. The bytes between the elements of `to` are never written, not
// even with their own values, since another thread may be using them.
void scatter(const Patch& from_rows, const Patch& to);

// Rows that go on with the same step on both sides become one.
inline void join_rows(Patch& from, Patch& to) {
  const auto goes_on = [](const Patch& p) {
    return !p.across.offsets && p.down.steps_by(p.width * p.across.stride);
  };
  if (!goes_on(from) || !goes_on(to)) return;
  from.width = to.width = to.width * to.height;
  from.height = to.height = 1;
}

// How far a run with a step prefetches: along itself if it is long, else in the next tile.
inline int64_t ahead_in_run(const Patch& patch, int64_t run) {
  return run * patch.across.stride >= kLongScatterBytes ? kScatterAheadBytes : patch.ahead;
}

}  // namespace strictops::cpu
