// Writes a tile's results to a patch, whatever its strides.
#pragma once

#include "cpu/elementwise.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

// The rows of `from_rows` are dense. The bytes between the elements of `to` are never written, not
// even with their own values, since another thread may be using them.
void scatter(const Patch& from_rows, const Patch& to);

// Moves rows with a step on either side in one pass, if that is quicker than going through buffers.
// Returns whether it did. Without `cast`, it copies the bits.
bool move_stepped(const Patch& from, const Patch& to, RowKernel::Stepped cast);

}  // namespace strictops::cpu
