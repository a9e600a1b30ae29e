// The CUDA back end's entry points.
#pragma once

#include "backend.h"

namespace strictops::cuda {

void copy(const Plan& plan, const Conversion& conversion, const Stream& stream);
void mask(const Plan& plan, const Predicate& predicate, DType dtype, const Stream& stream);
void tally(const Plan& plan, const Predicate& predicate, Tally kind, const Stream& stream);
void pack(const Plan& plan, const Predicate& predicate, const Stream& stream);
void unpack(const Plan& plan, int bits, DType dtype, const Stream& stream);
void mismatch(const Plan& plan, const MismatchCall& call, const Stream& stream);
void transform(const Plan& plan, const TransformCall& call, const Stream& stream);

// Whether copy_transposed() suits a copy. Both take a plan that for_each_launch() gave.
bool is_transposed(const Plan& plan);
void copy_transposed(const Plan& plan, const Conversion& conversion, const Stream& stream);

}  // namespace strictops::cuda
