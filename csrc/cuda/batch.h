#pragma once

#include "transfer/copy.h"

namespace strictops::cuda {

// Copies that do not touch each other. Small dense ones share launches, whatever their dtypes.
void copy_batch(std::span<const transfer::Copy> copies, const Stream& stream);

}  // namespace strictops::cuda
