// The mismatch report. Pairs are measured a piece at a time, in loops that vectorise, and a piece
// is searched for an index only when it can change the report.
#include <algorithm>
#include <mutex>

#include "cpu/gap_bounds.h"
#include "cpu/gather.h"
#include "cpu/matcher.h"
#include "cpu/parallel.h"
#include "cpu/scans.h"
#include "cpu/widened.h"
#include "element/difference.h"

namespace strictops::cpu {
namespace {

// Pairs that are not both finite measure 0.
struct Piece {
  int64_t far, finite, far_and_finite;
  alignas(kCacheLine) double absolute[kStageLength], relative[kStageLength], ulps[kStageLength];
};

// The usual case when two copies are compared, and far cheaper than measuring.
template <class T>
bool same_and_finite(const T* x, const T* y, int64_t n) {
  if (std::memcmp(x, y, n * sizeof(T)) != 0) return false;
  BitsOf<T> unbounded = 0;
  if constexpr (kIsFloating<T>) {
    for (int64_t i = 0; i < n; ++i) unbounded += !(magnitude(x[i]) < T(INFINITY));
  }
  return unbounded == 0;
}

template <class X, class Y>
void measure(const MismatchCall& call, const UlpScale scale, const X* x, const Y* y, int64_t n,
             Piece& __restrict piece) {
  const Close<X, Y> close{call.tolerance};
  int64_t near = 0, finite = 0, near_and_finite = 0;
  for (int64_t i = 0; i < n; ++i) {
    const bool is_finite = both_finite(x[i], y[i]), is_close = close(x[i], y[i]);
    const double gap = is_finite ? distance(x[i], y[i]) : 0;
    piece.absolute[i] = gap;
    piece.relative[i] = greater(gap / magnitude_in_float64(y[i]), 0.0);
    piece.ulps[i] = scale.in_ulps(gap, y[i]);
    near += is_close;
    finite += is_finite;
    near_and_finite += is_close & is_finite;
  }
  piece.far = n - near;
  piece.finite = finite;
  piece.far_and_finite = finite - near_and_finite;
}

// One thread's work on tile after tile.
class Reporter {
 public:
  explicit Reporter(const MismatchCall& call)
      : call_(call),
        scale_(call.x, call.y),
        is_close_({.kind = Predicate::Kind::kClose,
                   .x = call.x,
                   .y = call.y,
                   .tolerance = call.tolerance}),
        in_(0, 2) {}

  void run(const Tile& tile) {
    in_.load(tile);
    indices_ = tile.patch[2];
    visit_domains(call_.x, call_.y, [&]<class X, class Y>(Tag<X>, Tag<Y>) {
      for (row_ = 0; row_ < in_.rows; ++row_) {
        Widened<X> x(in_.at(row_)[0], call_.x);
        Widened<Y> y(in_.at(row_)[1], call_.y);
        for (column_ = 0; column_ < in_.length; column_ += kStageLength) {
          length_ = lesser<int64_t>(kStageLength, in_.length - column_);
          add_piece(static_cast<const X*>(x.piece(column_, length_)),
                    static_cast<const Y*>(y.piece(column_, length_)));
        }
      }
    });
  }

  void add_to(Report& report) const {
    report.count += far_;
    report.nonfinite += nonfinite_;
    report.first_index = lesser(report.first_index, first_index_);
    report.include_peaks(absolute_, relative_);
    report.max_ulp = greater(report.max_ulp, max_ulp_);
    for (int k = 0; k < kUlpBuckets; ++k) report.histogram[k] += histogram_[k];
  }

 private:
  // No element of a tile comes before its corner.
  uint64_t least_index() const { return uintptr_t(indices_.data); }

  // The least index among the piece's elements that are `wanted`.
  template <class T>
  uint64_t first_index_of(T wanted, const T* values) const {
    uint64_t first = kNoIndex;
    for (int64_t i = 0; i < length_; ++i) {
      if (values[i] != wanted) continue;
      const int64_t at = row_ * in_.length + column_ + i;
      const int64_t offset =
          indices_.down[at / indices_.width] + indices_.across[at % indices_.width];
      first = lesser(first, least_index() + offset);
    }
    return first;
  }

  void update(Peak& peak, const double* values) const {
    const double value = greatest(values, length_);
    if (peak.yields_to({value, least_index()}))
      peak.include({value, first_index_of(value, values)});
  }

  const auto& match_close() {
    is_close_(answers_, in_.at(row_, column_), length_);
    std::fill(answers_ + length_, answers_ + kStageLength, 1);
    return answers_;
  }

  template <class X, class Y>
  void add_piece(const X* x, const Y* y) {
    if constexpr (std::is_same_v<X, Y>) {
      if (same_and_finite(x, y, length_)) {
        histogram_[0] += length_;
        return;
      }
    }
#ifdef __AVX2__
    if constexpr (std::is_same_v<X, float>) {
      if (tries_bounds() && add_if_under_peaks(x, y)) return;
    }
#endif
    measure(call_, scale_, x, y, length_, piece_);
    add_measured();
  }

#ifdef __AVX2__
  // Each failure in a row doubles the pause before the next try.
  bool tries_bounds() {
    if (length_ < simd::kBlock || untried_++ < pause_) return false;
    untried_ = 0;
    pause_ = lesser(2 * pause_ + 1, kLongestPause);
    return true;
  }

  bool add_if_under_peaks(const float* x, const float* y) {
    alignas(kCacheLine) float gaps[kStageLength];
    const double ratio = simd::limit_of(relative_, least_index());
    const auto [absolute, relative, ulps] =
        simd::bound_gaps(x, y, length_, scale_, ratio, gaps, buckets_);
    if (absolute > simd::limit_of(absolute_, least_index()) || relative > ratio || ulps > max_ulp_)
      return false;
    pause_ = 0;
    const int unequal = add_buckets(length_, ulps);
    const bool is_exact = call_.tolerance.rtol == 0 && call_.tolerance.atol == 0;
    const int64_t far = is_exact ? unequal : simd::count_far(gaps, y, length_, call_.tolerance);
    add_far(far < 0 ? count_of(0, match_close()) : far);
    return true;
  }
#endif

  __attribute__((noinline)) void add_measured() {
    add_far(piece_.far);
    nonfinite_ += piece_.far - piece_.far_and_finite;
    update(absolute_, piece_.absolute);
    update(relative_, piece_.relative);
    const double ulps = greatest(piece_.ulps, length_);
    max_ulp_ = greater(max_ulp_, ulps);
    for (int64_t i = 0, n = length_; i < n; ++i) buckets_[i] = ulp_bucket(piece_.ulps[i]);
    add_buckets(piece_.finite, ulps);
  }

  void add_far(int64_t count) {
    far_ += count;
    if (count > 0 && least_index() < first_index_)
      first_index_ = lesser(first_index_, first_index_of(uint8_t(0), match_close()));
  }

  // Returns how many pairs are unequal. A piece fills few buckets, and a vector pass for each beats
  // an increment for each element.
  int add_buckets(int64_t finite, double most_ulps) {
    std::fill(buckets_ + length_, buckets_ + kStageLength, 0);
    const int unequal = kStageLength - count_of(0, buckets_);
    histogram_[0] += finite - unequal;
    for (int bucket = ulp_bucket(most_ulps), left = unequal; left > 0;) {
      const int count = count_of(bucket, buckets_);
      histogram_[bucket] += count;
      left -= count;
      bucket = count > 0 ? bucket - 1 : greatest_under(bucket, buckets_);
    }
    return unequal;
  }

  const MismatchCall& call_;
  const UlpScale scale_;
  const Matcher is_close_;
  InputRows in_;
  Patch indices_;
  int64_t row_, column_, length_;  // Of the piece in its tile.
  Piece piece_;
  alignas(kCacheLine) uint8_t buckets_[kStageLength], answers_[kStageLength];
  int pause_ = 0, untried_ = 0;

  uint64_t far_ = 0, nonfinite_ = 0, first_index_ = kNoIndex;
  Peak absolute_ = {0, kNoIndex}, relative_ = {0, kNoIndex};
  double max_ulp_ = 0;
  uint64_t histogram_[kUlpBuckets] = {};
};

}  // namespace

void mismatch(const Plan& plan, const MismatchCall& call, const Threads& threads) {
  std::mutex merging;
  const Tiling tiling(plan);
  parallel_for(threads, tiling.count(), tiling.grain(kMismatchCost),
               [&](int64_t begin, int64_t end) {
                 Reporter reporter(call);
                 tiling.walk(begin, end, [&](const Tile& tile) { reporter.run(tile); });
                 const std::lock_guard lock(merging);
                 reporter.add_to(*call.report);
               });
}

}  // namespace strictops::cpu
