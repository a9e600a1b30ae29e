// Makes constants of an element's size and of a small step, for the loops of gathers and scatters.
#pragma once

#include "cpu/tuning.h"
#include "element/dtype.h"

namespace strictops::cpu {

// A complex128.
struct Bytes16 {
  uint64_t half[2];
};

template <class F>
void visit_element(int bytes, F&& f) {
  if (bytes == 16) return f(Tag<Bytes16>{});
  visit_size(bytes, f);
}

// Calls f with the stride in elements as a constant, which allows whole-vector moves and shuffles,
// or with 0 where that would not gain.
template <class T, class F>
STRICTOPS_INLINE void visit_step(int64_t stride, F f) {
  if constexpr (sizeof(T) <= 8) {
    if (stride == 2 * sizeof(T)) return f(std::integral_constant<int, 2>{});
    if (stride == 3 * sizeof(T)) return f(std::integral_constant<int, 3>{});
    if (stride == 4 * sizeof(T)) return f(std::integral_constant<int, 4>{});
  }
  f(std::integral_constant<int, 0>{});
}

}  // namespace strictops::cpu
