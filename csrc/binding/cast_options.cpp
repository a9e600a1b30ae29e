#include <ATen/ops/zeros.h>

#include <charconv>

#include "binding/copy.h"
#include "binding/tally.h"
#include "binding/transfer.h"

namespace strictops::binding {
namespace {

int64_t count_in(const Tensor& tensor, const KeyRange& range) {
  const Tensor total = at::zeros({}, tensor.options().dtype(at::kLong));
  tally(ask_range(tensor, range), tensor.sizes(), Tally::kCount, total);
  return total.item<int64_t>();
}

// Narrows a tensor with a match to its first one by halving, which reads it at most once more.
Tensor first_in(Tensor tensor, const KeyRange& range, std::vector<int64_t>& index) {
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    int64_t& position = index.emplace_back(0);
    while (tensor.size(d) > 1) {
      const int64_t half = tensor.size(d) / 2;
      const bool in_front = count_in(tensor.narrow(d, 0, half), range) > 0;
      tensor = in_front ? tensor.narrow(d, 0, half) : tensor.narrow(d, half, tensor.size(d) - half);
      position += in_front ? 0 : half;
    }
  }
  return tensor;
}

std::string shortest_text(Number number) {
  char text[32];
  return {text,
          std::visit([&](auto value) { return std::to_chars(text, std::end(text), value).ptr; },
                     number)};
}

}  // namespace

CastOptions::CastOptions(Name op, const c10::IValue& overflow, const c10::IValue& rounding) {
  if (!overflow.isNone()) {
    const Name asked = overflow.toStringView();
    saturates_ = asked == "saturate";
    wraps_ = asked == "wrap";
    raises_ = asked == "error";
    STRICTOPS_REQUIRE(ValueError, saturates_ || wraps_ || raises_, op, "overflow is '", asked,
                      "'; expected None, 'saturate', 'wrap' or 'error'");
  }
  nearest_ = !rounding.isNone();
  STRICTOPS_REQUIRE(ValueError, !nearest_ || rounding.toStringView() == "nearest", op,
                    "rounding is '", rounding.toStringView(), "'; expected None or 'nearest'");
}

Conversion CastOptions::conversion(Name op, at::ScalarType to, at::ScalarType from) const {
  STRICTOPS_REQUIRE(ValueError, !wraps_ || at::isIntegralType(to, /*includeBool=*/false), op,
                    "overflow is 'wrap' but the destination is ", dtype_name(to),
                    "; expected an integer dtype, or None, 'saturate' or 'error'");
  if (to == from && !saturates_) return {};
  const DType source = dtype_of(op, "the source", from),
              target = dtype_of(op, "the destination", to);
  if (is_floating(target)) return {target, source, saturates_ ? Mode::kSaturate : Mode::kDefault};
  if (wraps_) return {target, source, nearest_ ? Mode::kWrapNearest : Mode::kWrap};
  return {target, source, nearest_ ? Mode::kNearest : Mode::kDefault};
}

void CastOptions::check_values(Name op, Name argument, const Tensor& src, at::ScalarType to,
                               at::Device device) const {
  if (!raises_ || to == src.scalar_type() || src.numel() == 0) return;
  const DType from = *find_dtype(src.scalar_type());
  const KeyRange range = range_unrepresentable(from, *find_dtype(to), nearest_);
  if (is_empty(range, from)) return;
  await_source(src, device);
  const int64_t count = count_in(src, range);
  if (count == 0) return;
  std::vector<int64_t> index;
  const Tensor first = first_in(src, range, index).cpu();
  STRICTOPS_REQUIRE(ValueError, false, op, argument, " has ", count,
                    count == 1 ? " value" : " values", " that ", dtype_name(to),
                    " cannot hold; the first is ",
                    shortest_text(load_number(first.const_data_ptr(), from)), " at index (",
                    c10::Join(", ", index), index.size() == 1 ? ",)" : ")",
                    ". Use a wider dtype, or overflow='saturate'");
}

}  // namespace strictops::binding
