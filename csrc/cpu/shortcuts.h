// The 16-bit transforms whose formula in vector lanes is quicker than a lookup, and has its bits.
#pragma once

#include "cpu/elementwise.h"

namespace strictops::cpu {

struct Shortcut {
  const TransformCall& call;
  RowKernel general;  // For the end of a row, and for blocks with a NaN.
};

// Null if the call has none. Its state is a Shortcut. Each thread has `share` elements.
RowKernel::Function shortcut_row(const TransformCall& call, int64_t share);

}  // namespace strictops::cpu
