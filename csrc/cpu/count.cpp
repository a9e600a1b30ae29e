// Counts the elements that match a predicate, through a mask that never leaves the cache.
#include <atomic>

#include "cpu/gather.h"
#include "cpu/kernels.h"
#include "cpu/parallel.h"

namespace strictops::cpu {

void count(const Plan& plan, const Predicate& predicate, int64_t* total, const Threads& threads) {
  const RowKernel match = matcher(predicate);
  const Tiling tiling(plan);
  parallel_for(threads, tiling.count(), tiling.grain(1), [&](int64_t begin, int64_t end) {
    InputRows in(0, plan.operand_count);
    alignas(kCacheLine) uint8_t answers[kTransposedTileBytes];
    int64_t matches = 0;
    tiling.walk(begin, end, [&](const Tile& tile) {
      in.load(tile);
      for (int64_t j = 0; j < in.rows; ++j) {
        match(answers, in.at(j), in.length);
        int32_t in_row = 0;
        for (int64_t i = 0; i < in.length; ++i) in_row += answers[i];
        matches += in_row;
      }
    });
    std::atomic_ref<int64_t>{* total} += matches;
  });
}

}  // namespace strictops::cpu
