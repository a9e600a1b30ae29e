// The one-pass loop of each pair of dtypes.
#pragma once

#include "cpu/elementwise.h"
#include "element/convert.h"

namespace strictops::cpu {

// Null where one element takes so many instructions that vectors win despite their buffers.
RowKernel::Stepped stepped_converter(const Conversion& conversion);

}  // namespace strictops::cpu
