// Loads and stores of a value or a vector at any address.
#pragma once

#include "element/portable.h"

namespace strictops::cpu {

template <class T>
STRICTOPS_INLINE T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
STRICTOPS_INLINE void store(void* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

}  // namespace strictops::cpu
