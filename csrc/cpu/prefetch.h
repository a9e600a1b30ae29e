// Prefetches may name memory outside a tensor, which does no harm.
#pragma once

#include "cpu/tuning.h"
#include "element/portable.h"

namespace strictops::cpu {

STRICTOPS_INLINE void prefetch(const char* from, int64_t bytes) {
  for (int64_t at = -int64_t(uintptr_t(from) % kCacheLine); at < bytes; at += kCacheLine)
    __builtin_prefetch(from + at, 0, 2);
}

// For a loop that reads `Count` elements a step.
template <int Count, class T>
STRICTOPS_INLINE void prefetch_stream(const T* from) {
  STRICTOPS_UNROLL
  for (int at = 0; at < Count * int(sizeof(T)); at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(from) + kStreamAheadBytes + at, 0, 2);
}

}  // namespace strictops::cpu
