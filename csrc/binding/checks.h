// Checks that every op makes before it writes. `op` and `argument` name the culprit in messages.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <string>
#include <string_view>

#include "element/dtype.h"
#include "layout/overlap.h"

// STRICTOPS_REQUIRE(ValueError, ok, op, "what came, and what would do"). Error is a RuntimeError.
#define STRICTOPS_REQUIRE(Exception, condition, op, ...)                         \
  do {                                                                           \
    if (C10_UNLIKELY(!(condition))) {                                            \
      C10_THROW_ERROR(Exception, c10::str("strictops.", op, ": ", __VA_ARGS__)); \
    }                                                                            \
  } while (false)

namespace strictops::binding {

using at::Tensor;
using Name = std::string_view;

std::optional<DType> find_dtype(at::ScalarType type);
at::ScalarType scalar_type_of(DType dtype);
// As Python spells it, such as "float32".
std::string dtype_name(at::ScalarType type);
// Refuses a dtype that is not one of the 15.
DType dtype_of(Name op, Name argument, at::ScalarType type);

// Refuses too many dimensions, and elements that lie outside the storage.
void check_readable(Name op, Name argument, const Tensor& tensor);
// Refuses a tensor in which two elements share memory.
void check_no_self_overlap(Name op, Name argument, const Tensor& tensor);
void check_same_device(Name op, Name argument, const Tensor& tensor, Name other, at::Device device);

Footprint footprint_of(const Tensor& tensor);
// False only if the two certainly share no byte.
bool may_overlap(const Tensor& a, const Tensor& b);

}  // namespace strictops::binding
