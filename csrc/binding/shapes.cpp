#include "binding/shapes.h"

#include <ATen/EmptyTensor.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>
#include <numeric>

#include "binding/fresh_pages.h"
#include "layout/plan.h"

namespace strictops::binding {
namespace {

using c10::SymInt;

// A size that depends on data is taken to differ from 0, 1 and the others, as torch takes it.
bool known_equal(const SymInt& a, const SymInt& b) {
  if (!a.is_heap_allocated() && !b.is_heap_allocated())
    return a.as_int_unchecked() == b.as_int_unchecked();
  return TORCH_GUARD_OR_FALSE(a.sym_eq(b));
}

bool known_less(const SymInt& a, const SymInt& b) { return TORCH_GUARD_OR_FALSE(a.sym_lt(b)); }

// Where it cannot be known yet, this becomes a check at run time.
bool expect_equal(const SymInt& a, const SymInt& b) {
  return known_equal(a, b) || a.sym_eq(b).expect_true(__FILE__, __LINE__);
}

// Positive if `dim` goes outside `other`, negative if inside, 0 if no input tells.
int compare_dims(c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs, int dim, int other) {
  for (const Tensor& input : inputs) {
    const auto stride = [&](int d) -> SymInt {
      const int own = d - int(shape.size() - input.dim());
      return own >= 0 && known_equal(input.sym_size(own), shape[d]) ? input.sym_stride(own) : 0;
    };
    const SymInt a = stride(dim), b = stride(other);
    if (known_equal(a, 0) || known_equal(b, 0)) continue;
    if (known_less(a, b)) return -1;
    if (known_less(b, a) || known_less(shape[other], shape[dim])) return 1;
  }
  return 0;
}

// The order of TensorIterator, ties included: the first input that can tell two dimensions apart
// places them.
Shape result_strides(c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs) {
  const int ndim = int(shape.size());
  int places[kMaxDims];
  const std::span inside_out(places, ndim);
  std::iota(inside_out.rbegin(), inside_out.rend(), 0);
  const bool contiguous = std::ranges::all_of(
      inputs, [](const Tensor& input) { return input.is_contiguous_or_false(); });
  for (int next = 1; next < ndim && !contiguous; ++next) {
    for (int moving = next, place = next - 1; place >= 0; --place) {
      const int verdict = compare_dims(shape, inputs, inside_out[place], inside_out[moving]);
      if (verdict < 0) break;
      if (verdict > 0) std::swap(inside_out[place], inside_out[std::exchange(moving, place)]);
    }
  }
  Shape strides(ndim);
  SymInt next_stride = 1;
  for (const int d : inside_out) {
    strides[d] = next_stride;
    next_stride *= shape[d].max(1);
  }
  return strides;
}

}  // namespace

bool same_shape(c10::SymIntArrayRef a, c10::SymIntArrayRef b) {
  return std::ranges::equal(a, b, expect_equal);
}

Shape broadcast_shape(Name op, c10::ArrayRef<Tensor> inputs) {
  Shape shape(inputs[0].sym_sizes());
  for (const Tensor& input : inputs.slice(1)) {
    const c10::SymIntArrayRef sizes = input.sym_sizes();
    if (sizes.size() > shape.size()) shape.insert(shape.begin(), sizes.size() - shape.size(), 1);
    SymInt* size = shape.end() - sizes.size();
    for (const SymInt& own : sizes) {
      if (known_equal(*size, 1)) *size = own;
      STRICTOPS_REQUIRE(Error, known_equal(own, 1) || expect_equal(own, *size), op, "x has shape ",
                        inputs[0].sym_sizes(), " and y has shape ", sizes,
                        "; expected shapes that broadcast");
      ++size;
    }
  }
  return shape;
}

bool broadcasts_to(c10::SymIntArrayRef from, c10::SymIntArrayRef to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(), [](const SymInt& a, const SymInt& b) {
           return known_equal(a, 1) || expect_equal(a, b);
         });
}

Tensor new_result(c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs, at::ScalarType type,
                  at::Device device) {
  const Shape strides = result_strides(shape, inputs);
  if (device.is_cpu()) {
    // Straight to the allocator: the dispatcher would be a tenth of a small call.
    return with_few_faults(at::detail::empty_strided_cpu(
        c10::asIntArrayRefUnchecked(shape), c10::asIntArrayRefUnchecked(strides), type));
  }
  return at::empty_strided_symint(shape, strides, at::TensorOptions(type).device(device));
}

bool needs_resize(Name op, Name argument, const Tensor& out, c10::SymIntArrayRef shape,
                  bool resizable) {
  if (resizable && known_equal(out.sym_numel(), 0))
    return !std::ranges::equal(out.sym_sizes(), shape, known_equal);
  STRICTOPS_REQUIRE(Error, same_shape(out.sym_sizes(), shape), op, argument, " has shape ",
                    out.sym_sizes(), "; expected the result's shape ", shape,
                    resizable ? ", or no elements" : "");
  return false;
}

void resize_as_result(const Tensor& out, c10::SymIntArrayRef shape, c10::ArrayRef<Tensor> inputs) {
  // resize_ changes the shape before it allocates, so a failure would leave `out` unusable.
  const Shape old_shape(out.sym_sizes()), old_strides(out.sym_strides());
  try {
    out.resize__symint(shape);
  } catch (const c10::Error&) {
    out.as_strided__symint(old_shape, old_strides);
    throw;
  }
  out.as_strided__symint(shape, result_strides(shape, inputs));
}

}  // namespace strictops::binding
