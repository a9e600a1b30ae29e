#pragma once

#include "cpu/kernels.h"
#include "cpu/tuning.h"

namespace strictops::cpu {

// A row of any dtype, seen a piece at a time as a type that holds it.
template <class T>
class Widened {
 public:
  Widened(const void* row, DType dtype)
      : row_(static_cast<const char*>(row)),
        bytes_(size_of(dtype)),
        widen_(converter({kDTypeOf<T>, dtype})) {}

  const void* piece(int64_t first, int64_t n) {
    const void* from = row_ + first * bytes_;
    if (!widen_) return from;
    widen_(stage_, &from, n, nullptr);
    return stage_;
  }

 private:
  const char* row_;
  int bytes_;
  RowKernel::Function widen_;
  alignas(kCacheLine) T stage_[kStageLength];
};

}  // namespace strictops::cpu
