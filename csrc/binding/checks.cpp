#include "binding/checks.h"

#include "layout/plan.h"

namespace strictops::binding {

std::optional<DType> find_dtype(at::ScalarType type) {
  switch (type) {
#define X(id, T, scalar_type, name) \
  case at::ScalarType::scalar_type: \
    return DType::id;
    STRICTOPS_DTYPES(X)
#undef X
    default:
      return std::nullopt;
  }
}

at::ScalarType scalar_type_of(DType dtype) {
#define X(id, T, scalar_type, name) at::ScalarType::scalar_type,
  constexpr at::ScalarType kTypes[] = {STRICTOPS_DTYPES(X)};
#undef X
  return kTypes[int(dtype)];
}

std::string dtype_name(at::ScalarType type) { return std::string(c10::getDtypeNames(type).first); }

DType dtype_of(Name op, Name argument, at::ScalarType type) {
  const std::optional<DType> dtype = find_dtype(type);
  STRICTOPS_REQUIRE(TypeError, dtype, op, argument, " is ", dtype_name(type),
                    ", which can only be copied to itself; expected bool, an integer dtype, "
                    "float8_e4m3fn, float8_e5m2, float16, bfloat16, float32 or float64");
  return *dtype;
}

void check_readable(Name op, Name argument, const Tensor& tensor) {
  STRICTOPS_REQUIRE(ValueError, tensor.dim() <= kMaxDims, op, argument, " has ", tensor.dim(),
                    " dimensions; expected at most ", kMaxDims);
  if (tensor.is_meta() || tensor.numel() == 0) return;
  const int64_t needed =
      tensor.storage_offset() * tensor.element_size() +
      Footprint{nullptr, tensor.element_size(), tensor.sizes(), tensor.strides()}.span();
  const int64_t held =
      tensor.has_storage() && tensor.storage().data() ? tensor.storage().nbytes() : 0;
  STRICTOPS_REQUIRE(Error, held >= needed, op, argument, " needs a storage of ", needed,
                    " bytes but its storage has ", held, "; it was freed or shrunk");
}

void check_no_self_overlap(Name op, Name argument, const Tensor& tensor) {
  if (tensor.is_meta() || tensor.is_contiguous() || tensor.numel() == 0) return;
  const Overlap overlap = overlap_within(footprint_of(tensor));
  STRICTOPS_REQUIRE(Error, overlap == Overlap::kNone, op, argument,
                    overlap == Overlap::kSome ? " overlaps itself" : " may overlap itself",
                    " (shape ", tensor.sizes(), ", strides ", tensor.strides(),
                    "); expected each element to have its own memory, as after clone()");
}

void check_same_device(Name op, Name argument, const Tensor& tensor, Name other,
                       at::Device device) {
  STRICTOPS_REQUIRE(Error, tensor.device() == device, op, argument, " is on ", tensor.device(),
                    " but ", other, " is on ", device,
                    "; expected one device, so move one with strictops.convert");
}

Footprint footprint_of(const Tensor& tensor) {
  return {tensor.const_data_ptr(), tensor.element_size(), tensor.sizes(), tensor.strides()};
}

bool may_overlap(const Tensor& a, const Tensor& b) {
  // By address: two storages can share memory, as after from_numpy or from_dlpack.
  return a.device() == b.device() && a.numel() > 0 && b.numel() > 0 &&
         overlap_between(footprint_of(a), footprint_of(b)) != Overlap::kNone;
}

}  // namespace strictops::binding
