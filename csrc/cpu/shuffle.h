#pragma once

#include <type_traits>

#include "element/portable.h"

namespace strictops::cpu {

// The lanes `I` of two vectors of integers, laid end to end.
template <int... I, class Vector>
STRICTOPS_INLINE Vector shuffle(Vector a, Vector b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, I...);
#else
  return __builtin_shuffle(a, b, Vector{std::remove_cvref_t<decltype(a[0])>(I)...});
#endif
}

}  // namespace strictops::cpu
