// allclose, equal and mismatch. Their tensors may be on different devices.
#include <ATen/ops/empty.h>
#include <ATen/ops/zeros.h>

#include "binding/chunks.h"
#include "binding/copy.h"
#include "binding/elementwise_op.h"
#include "binding/shapes.h"
#include "binding/tally.h"
#include "element/difference.h"

namespace strictops::binding {
namespace {

// Checks x, and y, which is a tensor or a number.
void check_pair(const Call& call) {
  check_question(call.name(), find_condition(call.name(), "eq"), call.tensor(0), call[1]);
}

at::DimVector common_shape(const Call& call) {
  const Shape shape = broadcast_shape(call.name(), {call.tensor(0), call.tensor(1)});
  return at::DimVector(c10::asIntArrayRefUnchecked(shape));
}

Tensor new_verdict(at::Device device, bool answer) {
  const Tensor verdict = new_result({}, {}, at::kBool, device);
  start_totals(answer ? Tally::kAll : Tally::kAny, verdict);
  return verdict;
}

// Whether ask(chunk) holds everywhere.
template <class Ask>
Tensor holds_everywhere(const Tensor& x, const Tensor& y, at::IntArrayRef shape, const Ask& ask) {
  const Tensor verdict = new_verdict(meeting_device(x, y), true);
  // The verdict so far follows each chunk back to the host. Once a "no" has arrived there, no more
  // chunks are sent, and nobody waited for it.
  Tensor echo;
  for_each_chunk(x, y, shape, [&](const Chunk& chunk) {
    tally(ask(chunk), chunk.shape, Tally::kAll, verdict);
    if (shape.equals(chunk.shape)) return true;
    if (!echo.defined())
      echo = at::empty({}, at::TensorOptions(at::kBool).pinned_memory(true)).fill_(true);
    copy(echo, verdict, {}, /*non_blocking=*/true);
    return bool(*static_cast<const volatile bool*>(echo.const_data_ptr<bool>()));
  });
  return verdict;
}

void allclose(Call& call) {
  check_pair(call);
  const Tolerance tolerance = tolerance_of(call.name(), call.arguments().slice(2));
  const Tensor& x = call.tensor(0);
  const bool is_pair = call[1].isTensor();
  call.finish(holds_everywhere(
      x, is_pair ? call.tensor(1) : x, is_pair ? common_shape(call) : at::DimVector(x.sizes()),
      [&](const Chunk& chunk) {
        return ask_close(chunk.x, is_pair ? IValue(chunk.y) : call[1], tolerance);
      }));
}

void equal(Call& call) {
  check_pair(call);
  const Tensor &x = call.tensor(0), &y = call.tensor(1);
  const bool bitwise = call[2].toBool();
  STRICTOPS_REQUIRE(TypeError, !bitwise || x.scalar_type() == y.scalar_type(), call.name(), "x is ",
                    dtype_name(x.scalar_type()), " and y is ", dtype_name(y.scalar_type()),
                    "; expected one dtype, since bitwise is true");
  if (x.sizes() != y.sizes()) return call.finish(new_verdict(meeting_device(x, y), false));
  const DType bits = visit_size(x.element_size(), []<class U>(Tag<U>) { return kDTypeOf<U>; });
  const Predicate predicate{.kind = Predicate::Kind::kOrder,
                            .x = bitwise ? bits : *find_dtype(x.scalar_type()),
                            .y = bitwise ? bits : *find_dtype(y.scalar_type()),
                            .outcomes = kEqual};
  call.finish(holds_everywhere(x, y, x.sizes(), [&](const Chunk& chunk) {
    return Question{predicate, {chunk.x, chunk.y}};
  }));
}

Plan plan_with_indices(const Chunk& chunk, at::IntArrayRef whole) {
  Plan plan = plan_reading(chunk.shape, {chunk.x, chunk.y});
  Operand& index = plan.operand[plan.operand_count++];
  int64_t first = 0, step = 1;
  for (int d = 0; d < plan.ndim; ++d) {
    index.stride[d] = step;
    first += chunk.corner[plan.ndim - 1 - d] * step;
    step *= whole[plan.ndim - 1 - d];
  }
  index.data = reinterpret_cast<char*>(first);
  index.bytes = 1;
  simplify(plan);
  return plan;
}

void mismatch(Call& call) {
  check_pair(call);
  const Tensor &x = call.tensor(0), &y = call.tensor(1);
  MismatchCall asked{*find_dtype(x.scalar_type()), *find_dtype(y.scalar_type()),
                     tolerance_of(call.name(), call.arguments().slice(2))};
  const at::DimVector shape = common_shape(call);
  const at::Device device = meeting_device(x, y);
  const auto words = at::TensorOptions(at::kLong).device(device);
  const Tensor report = at::zeros({sizeof(Report) / 8}, words);
  const auto field = [&](size_t begin, size_t end) { return report.slice(0, begin / 8, end / 8); };
  const Tensor indices = field(offsetof(Report, first_index), offsetof(Report, max_abs));
  indices.fill_(int64_t(kNoIndex));
  const Tensor scratch = at::empty({device.is_cuda() ? kMismatchScratchBytes / 8 : 0}, words);
  asked.report = static_cast<Report*>(report.mutable_data_ptr());
  asked.scratch = static_cast<Peak*>(scratch.mutable_data_ptr());
  for_each_chunk(x, y, shape, [&](const Chunk& chunk) {
    const Plan plan = plan_with_indices(chunk, shape);
    on_device(device,
              [&](auto& backend, const auto& place) { backend.mismatch(plan, asked, place); });
    return true;
  });
  // An op's results may not share a storage.
  const IValue results[] = {
      field(0, offsetof(Report, first_index)).clone(), indices.clone(),
      field(offsetof(Report, max_abs), offsetof(Report, histogram)).view(at::kDouble).clone(),
      field(offsetof(Report, histogram), sizeof(Report)).clone()};
  call.finish(c10::ArrayRef<IValue>(results));
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  const auto define_op = [&](const std::string& schema, Kernel kernel) {
    define(library, {.schema = schema, .kernel = std::move(kernel), .serves_meta = false});
  };
  const std::string tolerances =
      "float rtol=1e-05, float atol=1e-08, bool equal_nan=False) -> Tensor";
  define_op("allclose(Tensor x, Tensor y, " + tolerances, allclose);
  define_op("allclose.Scalar(Tensor x, Scalar y, " + tolerances, allclose);
  define_op("equal(Tensor x, Tensor y, *, bool bitwise=False) -> Tensor", equal);
  define_op(
      "mismatch(Tensor x, Tensor y, float rtol=0.0, float atol=0.0, bool equal_nan=True) -> "
      "(Tensor counts, Tensor indices, Tensor maxima, Tensor ulp_histogram)",
      mismatch);
}

}  // namespace strictops::binding
