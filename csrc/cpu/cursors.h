// Walk along a row of a patch, a group of elements at a time. Element k of a group is at(k), and
// they must be asked for in order, in whole fours.
#pragma once

#include "cpu/prefetch.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// Four addresses share a base. The empty asm statements keep the compiler from adding up strides
// for each instead, which loses up to a quarter.
class EvenCursor {
 public:
  STRICTOPS_INLINE EvenCursor(const Patch& patch, int64_t row)
      : EvenCursor(patch.row(row), patch.across.stride) {}
  STRICTOPS_INLINE EvenCursor(const void* first, int64_t stride)
      : next_(const_cast<char*>(static_cast<const char*>(first))),
        stride_(stride),
        two_(2 * stride_),
        three_(3 * stride_) {
    asm("" : "+r"(two_), "+r"(three_));
  }

  STRICTOPS_INLINE char* at(int k) {
    char* const place = next_ + (k % 4 < 2 ? k % 4 * stride_ : k % 4 == 2 ? two_ : three_);
    if (k % 4 == 3) skip(4);
    return place;
  }

  STRICTOPS_INLINE void skip(int count) {
    next_ += count * stride_;
    asm("" : "+r"(next_));
  }

  // Prefetches what is `ahead` of the next `count` elements, unless that is 0.
  STRICTOPS_INLINE void ask(int count, int64_t ahead) const {
    if (ahead == 0) return;
#pragma GCC unroll 1
    for (int64_t at = 0; at < count * stride_; at += greater<int64_t>(stride_, kCacheLine))
      prefetch_line(next_ + ahead + at);
  }

  STRICTOPS_INLINE void ask_for_last(int count, int64_t ahead) const {
    prefetch_line(next_ + (count - 1) * stride_ + ahead);
  }

 private:
  char* next_;
  int64_t stride_, two_, three_;
};

// One whose stride is the element's size, for a group that then moves whole vectors.
struct DenseCursor : EvenCursor {
  using EvenCursor::EvenCursor;
};

// For a row with a table of offsets. It leaves prefetching to a SpanPrefetcher.
class TableCursor {
 public:
  STRICTOPS_INLINE TableCursor(const Patch& patch, int64_t row)
      : row_(patch.row(row)), offsets_(patch.across.offsets) {}

  STRICTOPS_INLINE char* at(int k) {
    char* const place = row_ + offsets_[k % 4];
    if (k % 4 == 3) skip(4);
    return place;
  }

  STRICTOPS_INLINE void skip(int count) { offsets_ += count; }
  STRICTOPS_INLINE void ask(int, int64_t) const {}
  STRICTOPS_INLINE void ask_for_last(int, int64_t) const {}

 private:
  char* const row_;
  const int64_t* offsets_;
};

}  // namespace strictops::cpu
