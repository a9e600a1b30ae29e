// Gathers a row with a step of 2, 3 or 4, by shuffling whole vectors. A compiler's own loop would
// end in a long scalar one, since it may not read past the last element.
#pragma once

#include <utility>

#include "cpu/prefetch.h"
#include "cpu/shuffle.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {

template <class T, int Step, int Bytes>
struct SteppedBlock {
  static constexpr int kCount = Bytes / sizeof(T);
  typedef T Vector __attribute__((vector_size(Bytes)));

  // Of `Step` vectors from `from` on, every Step-th lane from `First` on: the first or the last.
  template <int First, int... I>
  static STRICTOPS_INLINE Vector pick(const char* from, std::integer_sequence<int, I...>) {
    const auto part = [&](int k) { return load<Vector>(from + k * Bytes); };
    const auto alternate = [](Vector a, Vector b) { return shuffle<2 * I + (First > 0)...>(a, b); };
    if constexpr (Step == 2) return alternate(part(0), part(1));
    if constexpr (Step == 4)
      return alternate(alternate(part(0), part(1)), alternate(part(2), part(3)));
    constexpr int kTwo = 2 * kCount;
    const Vector most = shuffle<(3 * I + First < kTwo ? 3 * I + First : 0)...>(part(0), part(1));
    return shuffle<(3 * I + First < kTwo ? I : (3 * I + First - kCount) % kTwo)...>(most, part(2));
  }

  template <int First>
  static STRICTOPS_INLINE void move(const char* from, T* out) {
    store(out, pick<First>(from - First * sizeof(T), std::make_integer_sequence<int, kCount>()));
  }

  static STRICTOPS_INLINE void ask(const char* from, int64_t ahead) {
    if (ahead == 0) return;
    STRICTOPS_UNROLL
    for (int at = 0; at < Step * Bytes; at += kCacheLine) prefetch_line(from + ahead + at);
  }
};

// Asks for the bytes that are `ahead` of those it reads, unless that is 0.
template <class T, int Step, int Bytes = kVectorBytes>
STRICTOPS_INLINE void gather_steps(const char* from, int64_t n, T* __restrict out, int64_t ahead) {
  constexpr int kStride = Step * sizeof(T), kCount = Bytes / sizeof(T);
  if constexpr (Bytes < 16) {
    for (int64_t i = 0; i < n; ++i) out[i] = load<T>(from + i * kStride);
    if (ahead != 0) prefetch_line(from + ahead);
  } else {
    using Block = SteppedBlock<T, Step, Bytes>;
    if (n <= kCount) return gather_steps<T, Step, Bytes / 2>(from, n, out, ahead);
    int64_t i = 0;
    for (; i + kCount < n; i += kCount) {
      Block::ask(from + i * kStride, ahead);
      Block::template move<0>(from + i * kStride, out + i);
    }
    Block::ask(from + i * kStride, ahead);
    // The last block reads the gap before each element, and so ends with the row.
    Block::template move<Step - 1>(from + (n - kCount) * kStride, out + n - kCount);
  }
}

}  // namespace strictops::cpu
