// The row kernels of the 16-bit tables. Their state is the table.
#pragma once

#include "cpu/elementwise.h"

namespace strictops::cpu {

// f(x), from a table of uint16.
void lookup_row(void* out, const void* const* in, int64_t n, const void* table);

// gradient · f′(x), from a table of math::Slope.
RowKernel::Function slope_row(DType dtype);

// The same from a table of doubles. The product is rounded to float32 first.
RowKernel::Function double_slope_row(DType dtype);

}  // namespace strictops::cpu
