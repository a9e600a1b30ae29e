// Rows so short and close that several come with one load, such as three channels of four.
#pragma once

#include "cpu/tiling.h"

namespace strictops::cpu {

// Copies a patch to a dense one with a byte shuffle. Returns false if the layout does not suit.
bool shuffle_tiny_rows(const Patch& from, const Patch& to);

}  // namespace strictops::cpu
