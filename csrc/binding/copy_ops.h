#pragma once

#include "binding/registry.h"

namespace strictops::binding {

// The autograd kernels of convert, and of copy_ and copy_flat_ with their out-of-place forms.
void differentiate_convert(Call& call);
void differentiate_copy(Call& call, bool flat);

}  // namespace strictops::binding
