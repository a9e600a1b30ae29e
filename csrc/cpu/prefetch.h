// Prefetches may name memory outside a tensor, which does no harm. GCC drops a call that only
// prefetches, so such a function must be inline.
#pragma once

#include "cpu/tuning.h"
#include "element/portable.h"

namespace strictops::cpu {

// As __builtin_prefetch names them. On Zen 5, prefetching only into L2 costs a third of the speed
// within the cache. So that is only for more lines than L1 holds.
enum class Into { kL2 = 2, kL1 = 3 };

template <Into Level = Into::kL1>
STRICTOPS_INLINE void prefetch_line(const char* at) {
  __builtin_prefetch(at, 0, int(Level));
}

template <Into Level = Into::kL1>
STRICTOPS_INLINE void prefetch(const char* from, int64_t bytes) {
  for (int64_t at = -int64_t(uintptr_t(from) % kCacheLine); at < bytes; at += kCacheLine)
    prefetch_line<Level>(from + at);
}

// For a loop that reads `Count` elements a step.
template <int Count, class T>
STRICTOPS_INLINE void prefetch_stream(const T* from, int64_t ahead = kKernelAheadBytes) {
  STRICTOPS_UNROLL
  for (int at = 0; at < Count * int(sizeof(T)); at += kCacheLine)
    prefetch_line(reinterpret_cast<const char*>(from) + ahead + at);
}

}  // namespace strictops::cpu
