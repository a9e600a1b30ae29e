#include "binding/question.h"

#include <ATen/ops/full.h>

#include "binding/elementwise_op.h"
#include "cpu/fpu_mode.h"

namespace strictops::binding {
namespace {

using Kind = Predicate::Kind;
using Test = Condition::Test;

// In libnd4j's order.
constexpr Condition kConditions[] = {
    {"eps_eq", Test::kWithin},
    {"eps_ne", Test::kNotWithin},
    {"lt", Test::kOrder, kLess},
    {"gt", Test::kOrder, kGreater},
    {"le", Test::kOrder, kLess | kEqual},
    {"ge", Test::kOrder, kGreater | kEqual},
    {"abs_lt", Test::kAbsOrder, kLess},
    {"abs_gt", Test::kAbsOrder, kGreater},
    {"is_inf", Test::kClass, 0, Class::kInfinite},
    {"is_nan", Test::kClass, 0, Class::kNaN},
    {"eq", Test::kOrder, kEqual},
    {"ne", Test::kOrder, kLess | kGreater | kUnordered},
    {"abs_ge", Test::kAbsOrder, kGreater | kEqual},
    {"abs_le", Test::kAbsOrder, kLess | kEqual},
    {"is_finite", Test::kClass, 0, Class::kFinite},
    {"not_finite", Test::kClass, 0, Class::kNotFinite},
};

DType dtype(const Tensor& tensor) { return *find_dtype(tensor.scalar_type()); }

Number number_in(const Tensor& scalar) {
  return load_number(scalar.const_data_ptr(), dtype(scalar));
}

Number literal(const at::Scalar& scalar, const Tensor& beside) {
  if (scalar.isFloatingPoint()) return as_literal(scalar.toDouble(), dtype(beside));
  if (scalar.type() == at::kUInt64) return scalar.toUInt64();
  return scalar.toLong();
}

KeyRange range_for(const Condition& condition, DType x, Number y, double eps) {
  if (condition.test == Test::kOrder) return range_ordered(x, y, condition.outcomes);
  if (condition.test == Test::kAbsOrder) return range_abs_ordered(x, y, condition.outcomes);
  return inverted(range_within(x, y, eps), condition.test == Test::kNotWithin);
}

KeyRange range_close(DType x, Number y, const Tolerance& tolerance) {
  const StrictFpuMode strict;
  const double size = std::visit([](auto value) { return magnitude_in_float64(value); }, y);
  if (std::isnan(size) && tolerance.equal_nan) return range_of_class(x, Class::kNaN);
  const double allowed = std::fma(tolerance.rtol, size, tolerance.atol);
  if (std::isinf(size) || std::isnan(allowed)) return range_ordered(x, y, kEqual);
  return std::isinf(allowed) ? range_of_class(x, Class::kFinite) : range_within(x, y, allowed);
}

}  // namespace

const Condition& find_condition(Name op, Name name) {
  for (const Condition& condition : kConditions) {
    if (condition.name == name) return condition;
  }
  std::string known;
  for (const Condition& condition : kConditions)
    known += c10::str(known.empty() ? "" : ", ", condition.name);
  STRICTOPS_REQUIRE(ValueError, false, op, "condition is '", name, "'; expected one of ", known);
}

void check_question(Name op, const Condition& condition, const Tensor& x, const c10::IValue& y) {
  dtype_of(op, "x", x.scalar_type());
  if (y.isTensor()) dtype_of(op, "y", y.toTensor().scalar_type());
  STRICTOPS_REQUIRE(TypeError, !y.isComplexDouble(), op, "y is complex; expected a real number");
  STRICTOPS_REQUIRE(
      TypeError, y.isNone() == (condition.test == Test::kClass), op, "condition '", condition.name,
      y.isNone() ? "' needs y, a tensor or a number, but got none" : "' takes no y, but got one");
}

void check_tolerance(Name op, Name argument, double tolerance) {
  STRICTOPS_REQUIRE(ValueError, outcome_of(tolerance, 0.0) & (kEqual | kGreater), op, argument,
                    " is ", tolerance, "; expected a number that is neither negative nor NaN");
}

Tolerance tolerance_of(Name op, c10::ArrayRef<c10::IValue> arguments) {
  const Tolerance tolerance{arguments[0].toDouble(), arguments[1].toDouble(),
                            arguments[2].toBool()};
  check_tolerance(op, "rtol", tolerance.rtol);
  check_tolerance(op, "atol", tolerance.atol);
  return tolerance;
}

Tensor scalar_on(at::Device device, const Tensor& scalar) {
  if (device.is_cpu()) return scalar;
  return visit_size(scalar.element_size(), [&]<class U>(Tag<U>) {
    using S = std::make_signed_t<U>;
    S bits;
    std::memcpy(&bits, scalar.const_data_ptr(), sizeof bits);
    return at::full({}, bits, at::TensorOptions(scalar_type_of(kDTypeOf<S>)).device(device))
        .view(scalar.scalar_type());
  });
}

Question ask_range(const Tensor& x, const KeyRange& range) {
  return {{.kind = Kind::kRange, .x = dtype(x), .x_range = range}, {x}};
}

Question ask(const Condition& condition, const Tensor& x, const c10::IValue& y, double eps) {
  if (condition.test == Test::kClass)
    return ask_range(x, range_of_class(dtype(x), condition.wanted));
  if (!y.isTensor())
    return ask_range(x, range_for(condition, dtype(x), literal(y.toScalar(), x), eps));
  const Tensor& other = y.toTensor();
  if (is_host_scalar(other))
    return ask_range(x, range_for(condition, dtype(x), number_in(other), eps));
  const bool of_magnitude = condition.test == Test::kAbsOrder;
  if (is_host_scalar(x)) {
    const Condition swapped{
        {}, of_magnitude ? Test::kOrder : condition.test, mirrored(condition.outcomes)};
    const Number value = of_magnitude ? magnitude_of(number_in(x)) : number_in(x);
    return ask_range(other, range_for(swapped, dtype(other), value, eps));
  }
  return {{.kind = condition.test == Test::kOrder ? Kind::kOrder
                   : of_magnitude                 ? Kind::kAbsOrder
                                                  : Kind::kWithin,
           .x = dtype(x),
           .y = dtype(other),
           .outcomes = condition.outcomes,
           .eps = eps,
           .invert = condition.test == Test::kNotWithin},
          {x, other}};
}

Question ask_close(const Tensor& x, const c10::IValue& y, const Tolerance& tolerance) {
  if (!y.isTensor())
    return ask_range(x, range_close(dtype(x), literal(y.toScalar(), x), tolerance));
  const Tensor& other = y.toTensor();
  if (is_host_scalar(other))
    return ask_range(x, range_close(dtype(x), number_in(other), tolerance));
  // The tolerance moves with y, so one x does not make a range of y.
  return {{.kind = Kind::kClose, .x = dtype(x), .y = dtype(other), .tolerance = tolerance},
          {is_host_scalar(x) ? scalar_on(other.device(), x) : x, other}};
}

Question ask_logical(bool if_one, bool if_both, const Tensor& x, const c10::IValue& y,
                     const at::Scalar& false_value) {
  const auto true_values = [&](const Tensor& tensor) {
    return range_ordered(dtype(tensor), literal(false_value, tensor),
                         kLess | kGreater | kUnordered);
  };
  // With one side known, the answer is a constant, the other side's truth, or its opposite.
  const auto given = [&](const Tensor& tensor, bool known) {
    const bool if_false = known && if_one, if_true = known ? if_both : if_one;
    return ask_range(tensor, if_false == if_true ? range_always(dtype(tensor), if_true)
                                                 : inverted(true_values(tensor), if_false));
  };
  const auto is_true = [&](Number value, const Tensor& beside) {
    return outcome_of(value, literal(false_value, beside)) != kEqual;
  };
  if (!y.isTensor()) return given(x, is_true(literal(y.toScalar(), x), x));
  const Tensor& other = y.toTensor();
  if (is_host_scalar(other)) return given(x, is_true(number_in(other), other));
  if (is_host_scalar(x)) return given(other, is_true(number_in(x), x));
  const KeyRange x_range = true_values(x);
  return {{.kind = Kind::kLogical,
           .x = dtype(x),
           .y = dtype(other),
           .x_range = x_range,
           .y_range = dtype(other) == dtype(x) ? x_range : true_values(other),
           .if_one = if_one,
           .if_both = if_both},
          {x, other}};
}

}  // namespace strictops::binding
