// The strict transforms, one for each row of the table, and the op that gives their derivatives.
#include "binding/transform_ops.h"

#include <algorithm>
#include <cmath>

#include "binding/backends.h"
#include "binding/elementwise_op.h"
#include "binding/planning.h"
#include "binding/shapes.h"
#include "element/key_range.h"
#include "element/math/table.h"

namespace strictops::binding {
namespace {

struct Transform {
  Name name, parameters;

  int parameter_count() const {
    return parameters.empty() ? 0 : 1 + int(std::ranges::count(parameters, ','));
  }
  // Its parameters are the ends of an interval.
  bool is_clamp() const { return name == "set_range"; }
};

constexpr Transform kTransforms[] = {
#define X(name, Struct, number, parameters, formula) {#name, parameters},
    STRICTOPS_TRANSFORMS(X)
#undef X
};

void check_floating(Name op, const Tensor& x) {
  const std::optional<DType> dtype = find_dtype(x.scalar_type());
  STRICTOPS_REQUIRE(
      TypeError, dtype && is_floating(*dtype) && size_of(*dtype) > 1, op, "x is ",
      dtype_name(x.scalar_type()),
      "; expected float16, bfloat16, float32 or float64, so cast it with strictops.convert");
}

void check_parameter(const Transform& transform, Name argument, double value) {
  STRICTOPS_REQUIRE(ValueError, transform.is_clamp() ? !std::isnan(value) : std::isfinite(value),
                    transform.name, argument, " is ", value, "; expected a ",
                    transform.is_clamp() ? "number" : "finite number");
}

void launch(const Transform& transform, const Tensor& result, c10::ArrayRef<Tensor> inputs,
            const double (&parameters)[2]) {
  const SafePlan plan(result, inputs);
  const TransformCall call{int(&transform - kTransforms), *find_dtype(result.scalar_type()),
                           int(inputs.size()) - 1, parameters[0], parameters[1]};
  on_device(result.device(),
            [&](auto& backend, const auto& place) { backend.transform(plan, call, place); });
}

ElementwiseOp transform_op(const Transform& transform) {
  const int count = transform.parameter_count();
  return {.name = std::string(transform.name),
          .positional = c10::str("Tensor x", count ? ", " : "", transform.parameters),
          .chooses_dtype = false,
          .has_in_place = true,
          .check =
              [&transform, count](const Call& call) {
                check_floating(call.name(), call.tensor(0));
                for (int i = 1; i <= count; ++i)
                  check_parameter(transform, call.argument_name(i), call[i].toDouble());
                if (!transform.is_clamp()) return;
                const double min = call[1].toDouble(), max = call[2].toDouble();
                STRICTOPS_REQUIRE(ValueError, outcome_of(min, max) != kGreater, call.name(),
                                  "min is ", min, " and max is ", max, "; expected min <= max");
              },
          .compute =
              [&transform, count](const Call& call, const Tensor& result) {
                double parameters[2] = {};
                for (int i = 0; i < count; ++i) parameters[i] = call[1 + i].toDouble();
                launch(transform, result, call.tensor(0), parameters);
              },
          .autograd = [name = std::string(transform.name),
                       count](Call& call) { differentiate_transform(call, name, count); }};
}

// grad f'(x), or with `second`, grad second f''(x).
void transform_backward(Call& call) {
  const Name op = call.name(), name = call[3].toStringView();
  const Transform* transform = std::ranges::find(kTransforms, name, &Transform::name);
  STRICTOPS_REQUIRE(ValueError, transform != std::end(kTransforms), op, "name is '", name,
                    "'; expected the name of a transform");
  const c10::ArrayRef<IValue> given = call[4].toListRef();
  STRICTOPS_REQUIRE(TypeError, int(given.size()) == transform->parameter_count(), op, "got ",
                    given.size(), " parameters; expected ", transform->parameter_count());
  double parameters[2] = {};
  for (size_t i = 0; i < given.size(); ++i)
    check_parameter(*transform, "a parameter", parameters[i] = given[i].toDouble());

  const Tensor& x = call.tensor(0);
  check_floating(op, x);
  c10::SmallVector<Tensor, 3> inputs = {x};
  for (size_t i = 1; i <= 2 && call[i].isTensor(); ++i) {
    const Tensor& factor = inputs.emplace_back(call.tensor(i));
    STRICTOPS_REQUIRE(TypeError, factor.scalar_type() == x.scalar_type(), op, call.argument_name(i),
                      " is ", dtype_name(factor.scalar_type()), "; expected ",
                      dtype_name(x.scalar_type()), ", as x is");
    check_same_device(op, call.argument_name(i), factor, "x", x.device());
  }
  Tensor result = new_result(broadcast_shape(op, inputs), inputs, x.scalar_type(), x.device());
  if (!result.is_meta() && result.numel() > 0) launch(*transform, result, inputs, parameters);
  call.finish(std::move(result));
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  for (const Transform& transform : kTransforms) define(library, transform_op(transform));
  define(
      library,
      OpDefinition{.schema = "_transform_backward(Tensor x, Tensor grad, Tensor? second, str name, "
                             "float[] parameters) -> Tensor",
                   .kernel = transform_backward,
                   .autograd = differentiate_transform_backward});
}

}  // namespace strictops::binding
