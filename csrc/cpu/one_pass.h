// Moves a patch with a step on either side without buffers, where that is quicker.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

bool suits_one_pass(const Patch& from, const Patch& to, bool is_cast);

// Returns whether the patches suited that. Without `cast`, it copies the bits.
bool move_in_one_pass(Patch from, Patch to, RowKernel::Stepped cast);

}  // namespace strictops::cpu
