// The mismatch report. Pairs are measured a piece at a time, in loops that vectorise, and a piece
// is searched for an index only when it can change the report.
#include <algorithm>
#include <mutex>

#include "cpu/gather.h"
#include "cpu/matcher.h"
#include "cpu/parallel.h"
#include "cpu/widened.h"
#include "element/difference.h"

namespace strictops::cpu {
namespace {

// Pairs that are not both finite measure 0.
struct Piece {
  int64_t length, far, finite, far_and_finite;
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

// Returns false, with nothing measured, if all pairs are finite and equal.
template <class X, class Y>
bool measure(const MismatchCall& call, const UlpScale scale, const X* x, const Y* y, int64_t n,
             Piece& __restrict piece) {
  if constexpr (std::is_same_v<X, Y>) {
    if (same_and_finite(x, y, n)) return false;
  }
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
  piece.length = n;
  piece.far = n - near;
  piece.finite = finite;
  piece.far_and_finite = finite - near_and_finite;
  return true;
}

// The values are never NaN. Not knowing that, a compiler would not vectorise a plain loop.
double greatest(const double* values, int64_t n) {
#ifdef __AVX__
  constexpr int kLanes = 4;
#else
  constexpr int kLanes = 2;
#endif
  constexpr int kChains = 4;
  using Lanes = double __attribute__((vector_size(8 * kLanes)));
  Lanes chains[kChains] = {};
  int64_t i = 0;
  while (i + kChains * kLanes <= n) {
    STRICTOPS_UNROLL
    for (int k = 0; k < kChains; ++k, i += kLanes) {
      Lanes next;
      std::memcpy(&next, values + i, sizeof next);
      chains[k] = greater(chains[k], next);
    }
  }
  const Lanes lanes = greater(greater(chains[0], chains[1]), greater(chains[2], chains[3]));
  double most = 0;
  for (int k = 0; k < kLanes; ++k) most = greater(most, lanes[k]);
  for (; i < n; ++i) most = greater(most, values[i]);
  return most;
}

// A piece fills few buckets, and a vector pass for each beats an increment for each element.
void add_to_histogram(const Piece& piece, int top_bucket, uint64_t* histogram) {
  alignas(kCacheLine) uint8_t buckets[kStageLength];
  for (int64_t i = 0; i < piece.length; ++i) buckets[i] = ulp_bucket(piece.ulps[i]);
  std::fill(buckets + piece.length, buckets + kStageLength, 0);
  const auto count_of = [&](uint8_t bucket) {
    // Lanes of one byte count this many without overflow.
    constexpr int kRun = 128;
    int count = 0;
    for (int first = 0; first < kStageLength; first += kRun) {
      uint8_t in_run = 0;
      for (int i = 0; i < kRun; ++i) in_run += buckets[first + i] == bucket;
      count += in_run;
    }
    return count;
  };
  int unequal = kStageLength - count_of(0);
  histogram[0] += piece.finite - unequal;
  for (int bucket = top_bucket; unequal > 0; --bucket) {
    const int count = count_of(bucket);
    histogram[bucket] += count;
    unequal -= count;
  }
}

// One thread's work on tile after tile.
class Reporter {
 public:
  explicit Reporter(const MismatchCall& call) : call_(call), scale_(call.x, call.y), in_(0, 2) {}

  void run(const Tile& tile) {
    in_.load(tile);
    indices_ = tile.patch[2];
    visit_domains(call_.x, call_.y, [&]<class X, class Y>(Tag<X>, Tag<Y>) {
      for (int64_t j = 0; j < in_.rows; ++j) {
        Widened<X> x(in_.at(j)[0], call_.x);
        Widened<Y> y(in_.at(j)[1], call_.y);
        for (int64_t i = 0; i < in_.length; i += kStageLength) {
          const int64_t n = lesser<int64_t>(kStageLength, in_.length - i);
          if (measure(call_, scale_, static_cast<const X*>(x.piece(i, n)),
                      static_cast<const Y*>(y.piece(i, n)), n, piece_)) {
            add_piece(j, i);
          } else {
            histogram_[0] += n;
          }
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
    for (int64_t i = 0; i < piece_.length; ++i) {
      if (values[i] != wanted) continue;
      const int64_t at = position_ + i;
      const int64_t offset =
          indices_.down[at / indices_.width] + indices_.across[at % indices_.width];
      first = lesser(first, least_index() + offset);
    }
    return first;
  }

  void update(Peak& peak, const double* values) const {
    const double value = greatest(values, piece_.length);
    if (peak.yields_to({value, least_index()}))
      peak.include({value, first_index_of(value, values)});
  }

  __attribute__((noinline)) void add_piece(int64_t row, int64_t column) {
    position_ = row * in_.length + column;
    far_ += piece_.far;
    nonfinite_ += piece_.far - piece_.far_and_finite;
    if (piece_.far > 0 && least_index() < first_index_) {
      const Predicate close{.kind = Predicate::Kind::kClose,
                            .x = call_.x,
                            .y = call_.y,
                            .tolerance = call_.tolerance};
      uint8_t answers[kStageLength];
      Matcher{close}(answers, in_.at(row, column), piece_.length);
      first_index_ = lesser(first_index_, first_index_of(uint8_t(0), answers));
    }
    update(absolute_, piece_.absolute);
    update(relative_, piece_.relative);
    const double ulps = greatest(piece_.ulps, piece_.length);
    max_ulp_ = greater(max_ulp_, ulps);
    add_to_histogram(piece_, ulp_bucket(ulps), histogram_);
  }

  const MismatchCall& call_;
  const UlpScale scale_;
  InputRows in_;
  Patch indices_;
  Piece piece_;
  int64_t position_;  // Of the piece in its tile.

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
