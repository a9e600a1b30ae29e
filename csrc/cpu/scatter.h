// Writes a tile's results to a patch, whatever its strides.
#pragma once

#include "cpu/tiling.h"

namespace strictops::cpu {

// The rows of `from_rows` are dense. The bytes between the elements of `to` are never written, not
// even with their own values, since another thread may be using them.
void scatter(const Patch& from_rows, const Patch& to);

// Copies in one pass where the rows of both have a step, if that is quicker than a gather and a
// scatter. Returns whether it did.
bool move_stepped(const Patch& from, const Patch& to);

}  // namespace strictops::cpu
