#pragma once

#include "binding/registry.h"

namespace strictops::binding {

// The autograd kernel of a transform in any form. Its parameters follow x.
void differentiate_transform(Call& call, const std::string& name, int parameter_count);
// The autograd kernel of _transform_backward(x, grad, second, name, parameters).
void differentiate_transform_backward(Call& call);

}  // namespace strictops::binding
