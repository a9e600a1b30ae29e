// Shares a reduction out by its totals, so that no two threads update the same one.
#pragma once

#include <algorithm>

#include "cpu/tuning.h"
#include "element/portable.h"
#include "layout/plan.h"

namespace strictops::cpu {

// Cuts the outermost kept dimension that is long, and others if that leaves threads without work.
// The last operand is the totals.
class KeptShares {
 public:
  KeptShares(const Plan& plan, int threads) : plan_(plan) {
    int kept = 0;
    for (int d = plan.ndim - 1; d >= 0; --d) {
      if (plan.operand[plan.operand_count - 1].stride[d] != 0) dims_[kept++] = d;
    }
    const auto useful = [&](int d) { return lesser(steps_along(d), kEnoughShares); };
    for (int cuts = 0; cuts < kept && count_ < threads * kGroupsPerThread; ++cuts) {
      int* longest = std::max_element(dims_ + cuts, dims_ + kept,
                                      [&](int a, int b) { return useful(a) < useful(b); });
      std::rotate(dims_ + cuts, longest, longest + 1);
      count_ *= steps_along(dims_[cuts]);
    }
  }

  int64_t count() const { return count_; }

  // Calls visit(box) for a few plans that together are the shares begin..end.
  template <class Visit>
  void for_each_box(int64_t begin, int64_t end, Visit visit) const {
    cover(plan_, dims_, count_, begin, end, visit);
  }

 private:
  // Along dimension 0, a thread takes whole cache lines.
  static int64_t unit_of(int dim) { return dim == 0 ? kCacheLine : 1; }
  int64_t steps_along(int dim) const { return ceil_div(plan_.size[dim], unit_of(dim)); }

  // `part` has `shares` shares, and the cuts from `dim` on are still to be made.
  template <class Visit>
  void cover(const Plan& part, const int* dim, int64_t shares, int64_t begin, int64_t end,
             Visit& visit) const {
    const int64_t unit = unit_of(*dim), per_step = shares / steps_along(*dim);
    while (begin < end) {
      const int64_t step = begin / per_step, first = step * per_step;
      const int64_t whole = begin == first ? (end - begin) / per_step : 0;
      const int64_t steps = greater<int64_t>(whole, 1);
      const int64_t stop = lesser(end, first + steps * per_step);
      Plan box = part;
      box.narrow(*dim, step * unit, lesser(steps * unit, part.size[*dim] - step * unit));
      if (whole > 0) {
        merge_dims(box);
        visit(box);
      } else {
        cover(box, dim + 1, per_step, begin - first, stop - first, visit);
      }
      begin = stop;
    }
  }

  const Plan& plan_;
  int dims_[kMaxDims];
  int64_t count_ = 1;
};

}  // namespace strictops::cpu
