// cosh x, which libnd4j also knows as the derivative of sinh.
#pragma once

#include "element/math/sinh.h"

namespace strictops::math {

using Cosh = SinhDerivative;

}  // namespace strictops::math
