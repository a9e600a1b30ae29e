// What is compiled once per transform. Each function takes a row that its shard has.
#pragma once

#include "backend.h"

namespace strictops::cuda {

// Whether float16 and bfloat16 go through tables, at orders 0 and 1.
template <int Shard>
bool has_tables(int row);

// Enqueues the filling of the call's table: 16-bit results for order 0, Slopes for order 1.
template <int Shard>
void fill_table(const TransformCall& call, void* table, const Stream& stream);

// Any call that does not go through a table.
template <int Shard>
void compute_transform(const Plan& plan, const TransformCall& call, const Stream& stream);

}  // namespace strictops::cuda
