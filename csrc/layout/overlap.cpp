// Both questions come down to one: can a sum of strides, each taken a bounded number of times,
// land in a given interval?
#include "layout/overlap.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "element/portable.h"

namespace strictops {
namespace {

// About a millisecond. Views made by slicing and permuting need a few steps per dimension.
constexpr int kSearchSteps = 1 << 16;

struct Term {
  int64_t stride, most;
};

void add_terms(const Footprint& tensor, int64_t unit, std::vector<Term>& terms) {
  for (size_t d = 0; d < tensor.sizes.size(); ++d) {
    if (tensor.sizes[d] > 1) terms.push_back({tensor.strides[d] * unit, tensor.sizes[d] - 1});
  }
}

class SumSearch {
 public:
  SumSearch(std::vector<Term> terms, int& steps_left) : steps_left_(steps_left) {
    std::ranges::sort(terms, {}, &Term::stride);
    for (const Term& term : terms) {
      if (term.stride == 0) continue;
      if (!levels_.empty() && absorbs(levels_.back().term, term)) {
        Level& last = levels_.back();
        last.term.most += term.stride / last.term.stride * term.most;
        last.reach += term.stride * term.most;
        continue;
      }
      const Level below = levels_.empty() ? Level{} : levels_.back();
      levels_.push_back(
          {term, below.reach + term.stride * term.most, std::gcd(below.divisor, term.stride)});
    }
  }

  Overlap reaches(int64_t low, int64_t high) { return search(int(levels_.size()) - 1, low, high); }

 private:
  // `reach` and `divisor` bound the sums of this term and all smaller ones.
  struct Level {
    Term term;
    int64_t reach, divisor;
  };

  // Whether the two together reach every multiple of the smaller stride, as one term would.
  static bool absorbs(const Term& small, const Term& large) {
    return large.stride % small.stride == 0 && large.stride / small.stride <= small.most + 1;
  }

  Overlap search(int index, int64_t low, int64_t high) {
    if (high < 0) return Overlap::kNone;
    if (low <= 0) return Overlap::kSome;
    if (index < 0) return Overlap::kNone;
    if (--steps_left_ < 0) return Overlap::kUndecided;
    const auto& [term, reach, divisor] = levels_[index];
    if (low > reach || high / divisor * divisor < low) return Overlap::kNone;
    const int64_t rest = reach - term.stride * term.most;
    const int64_t most = std::min(term.most, high / term.stride);
    for (int64_t n = ceil_div(greater<int64_t>(low - rest, 0), term.stride); n <= most; ++n) {
      const Overlap found = search(index - 1, low - n * term.stride, high - n * term.stride);
      if (found != Overlap::kNone) return found;
    }
    return Overlap::kNone;
  }

  std::vector<Level> levels_;
  int& steps_left_;
};

// True of nearly every tensor, and needs no allocation: each stride clears all smaller ones.
bool is_nested(const Footprint& tensor) {
  for (size_t d = 0; d < tensor.sizes.size(); ++d) {
    if (tensor.sizes[d] == 1) continue;
    int64_t below = 0;
    for (size_t other = 0; other < tensor.sizes.size(); ++other) {
      if (other != d && tensor.strides[other] <= tensor.strides[d]) {
        below += tensor.strides[other] * (tensor.sizes[other] - 1);
      }
    }
    if (tensor.strides[d] <= below) return false;
  }
  return true;
}

}  // namespace

int64_t Footprint::span() const {
  int64_t elements = 1;
  for (size_t d = 0; d < sizes.size(); ++d) elements += (sizes[d] - 1) * strides[d];
  return elements * element_bytes;
}

Overlap overlap_between(const Footprint& a, const Footprint& b) {
  // Counting b's elements back from its last byte makes every term positive.
  const int64_t gap = int64_t(uintptr_t(b.data) - uintptr_t(a.data)) + b.span() - 1;
  if (gap < 0 || gap > a.span() + b.span() - 2) return Overlap::kNone;
  std::vector<Term> terms;
  add_terms(a, a.element_bytes, terms);
  add_terms(b, b.element_bytes, terms);
  int steps_left = kSearchSteps;
  return SumSearch(terms, steps_left).reaches(gap - (a.element_bytes + b.element_bytes - 2), gap);
}

Overlap overlap_within(const Footprint& tensor) {
  if (is_nested(tensor)) return Overlap::kNone;
  std::vector<Term> dims;
  add_terms(tensor, 1, dims);
  std::ranges::sort(dims, {}, &Term::stride);
  if (dims.front().stride == 0) return Overlap::kSome;
  // Two indices meet if their difference, positive in `dim` and of any sign in the smaller
  // dimensions, sums to zero. Shifting each difference by its bound makes it positive.
  int steps_left = kSearchSteps;
  std::vector<Term> smaller;
  int64_t shift = 0;
  for (const Term& dim : dims) {
    std::vector<Term> terms = smaller;
    terms.push_back({dim.stride, dim.most - 1});
    const int64_t target = shift - dim.stride;
    const Overlap found = SumSearch(terms, steps_left).reaches(target, target);
    if (found != Overlap::kNone) return found;
    smaller.push_back({dim.stride, 2 * dim.most});
    shift += dim.stride * dim.most;
  }
  return Overlap::kNone;
}

}  // namespace strictops
