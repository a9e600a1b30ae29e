// Page faults in a new output on the host can cost more than the work.
#pragma once

#include <ATen/core/Tensor.h>

namespace strictops::binding {

// For a dense tensor that was just allocated, and is about to be written in full.
at::Tensor with_few_faults(at::Tensor fresh);

}  // namespace strictops::binding
