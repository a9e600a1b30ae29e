// The row kernels of the 16-bit tables, which must outlive them.
#pragma once

#include "cpu/elementwise.h"
#include "element/math/core/tabulated.h"

namespace strictops::cpu {

template <class Entry>
struct Table {
  Entry entries[math::kTableLength];
  bool is_even;  // Whether −x has the entry of x.
};

// f(x).
RowKernel value_lookup(const uint16_t* values);

// gradient · f′(x), from a table of math::Slope.
RowKernel slope_lookup(DType dtype, const Table<uint32_t>& slopes);

// The same from doubles. The product is rounded to float32 first.
RowKernel slope_lookup(DType dtype, const double* slopes);

}  // namespace strictops::cpu
