// The CPU back end's entry points, and the row kernels that they share.
#pragma once

#include "cpu/elementwise.h"

namespace strictops::cpu {

void copy(const Plan& plan, const Conversion& conversion, const Threads& threads);
void mask(const Plan& plan, const Predicate& predicate, DType dtype, const Threads& threads);
void tally(const Plan& plan, const Predicate& predicate, Tally kind, const Threads& threads);
void pack(const Plan& plan, const Predicate& predicate, const Threads& threads);
void unpack(const Plan& plan, int bits, DType dtype, const Threads& threads);
void mismatch(const Plan& plan, const MismatchCall& call, const Threads& threads);
void transform(const Plan& plan, const TransformCall& call, const Threads& threads);

// Converts a row. Null where the bits stay as they are.
RowKernel::Function converter(const Conversion& conversion);

}  // namespace strictops::cpu
