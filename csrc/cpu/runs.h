// Moves a patch as runs of adjacent elements, with a few vector moves for each.
#pragma once

#include "cpu/tiling.h"

namespace strictops::cpu {

// Returns false, with nothing done, unless `to` lies in runs and `from` lies in runs or repeats
// an element along them, or has tiny rows. The two have one shape.
bool move_runs(const Patch& from, const Patch& to);

}  // namespace strictops::cpu
