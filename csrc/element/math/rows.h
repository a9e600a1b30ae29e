// The rows of table.h as numbers, and their division among translation units.
#pragma once

#include <utility>

#include "element/math/table.h"

namespace strictops::math {

enum class Row {
#define X(name, ...) name,
  STRICTOPS_TRANSFORMS(X)
#undef X
};

#define X(...) +1
constexpr int kRowCount = STRICTOPS_TRANSFORMS(X);
#undef X

// The build compiles a file named *_shard.* this many times, with STRICTOPS_SHARD = 0, 1, ….
constexpr int kShards = 8;
#ifdef STRICTOPS_SHARDS
static_assert(STRICTOPS_SHARDS == kShards);
#endif

template <int Shard, Row R>
constexpr bool kIsInShard = int(R) % kShards == Shard;

// Calls f(std::integral_constant<int, Shard>{}) with the shard that has `row`.
template <int Shard = 0, class F>
auto visit_shard(int row, const F& f) {
  if constexpr (Shard + 1 < kShards) {
    if (row % kShards != Shard) return visit_shard<Shard + 1>(row, f);
  }
  return f(std::integral_constant<int, Shard>{});
}

}  // namespace strictops::math
