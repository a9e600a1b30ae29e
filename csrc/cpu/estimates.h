// The bfloat16 transforms and gradients that a float32 estimate settles for nearly every element.
#pragma once

#include "cpu/shortcuts.h"

namespace strictops::cpu {

// Null if the call has none. Its state is a Shortcut, whose general kernel decides the others.
RowKernel::Function estimate_row(const TransformCall& call);

}  // namespace strictops::cpu
