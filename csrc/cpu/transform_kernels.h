// Everything on the CPU that is compiled once per transform.
#pragma once

#include "cpu/transform_blocks.h"
#include "element/math/core/piecewise.h"

namespace strictops::cpu {

struct TransformKernels {
  BlockLoop floats[2], doubles[3];  // By order.
  bool is_piecewise;                // And so as quick as a copy.
  // Null for a function with parameters, which has no tables.
  uint32_t (*table_entry)(DType, int order, uint16_t index);
  // floats[1] before it rounds, on doubles. Only for a slow function with parameters.
  BlockLoop unrounded_gradients;
  math::Window (*window)(math::Parameters);  // Only for a clamp.
};

// For a row that the shard has.
template <int Shard>
const TransformKernels& shard_kernels(int row);

}  // namespace strictops::cpu
