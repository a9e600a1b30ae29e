// Copies between tensors, once their shapes have been checked.
#pragma once

#include <ATen/core/ivalue.h>

#include "binding/checks.h"
#include "element/convert.h"

namespace strictops::binding {

// The arguments `overflow` and `rounding`, each a string or None.
class CastOptions {
 public:
  CastOptions() = default;
  CastOptions(Name op, const c10::IValue& overflow, const c10::IValue& rounding);

  // Refuses a pair of dtypes that cannot be converted, or that these options do not suit.
  Conversion conversion(Name op, at::ScalarType to, at::ScalarType from) const;
  // With overflow="error", refuses a source with a value that `to` cannot hold. Waits for its GPU.
  void check_values(Name op, Name argument, const Tensor& src, at::ScalarType to,
                    at::Device device) const;

 private:
  bool saturates_ = false, wraps_ = false, raises_ = false, nearest_ = false;
};

// Broadcasts src, on any device. dst may overlap it.
void copy(const Tensor& dst, const Tensor& src, const Conversion& conversion, bool non_blocking);
// Pairs the elements of two shapes in row-major order.
void copy_flat(const Tensor& dst, const Tensor& src, const Conversion& conversion,
               bool non_blocking);

}  // namespace strictops::binding
