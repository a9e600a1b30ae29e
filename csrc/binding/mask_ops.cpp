// The comparisons and the pairwise bool ops.
#include "binding/backends.h"
#include "binding/elementwise_op.h"
#include "binding/planning.h"
#include "binding/question.h"

namespace strictops::binding {
namespace {

void write_mask(const Question& question, const Tensor& result) {
  const SafePlan plan(result, question.inputs);
  on_device(result.device(), [&](auto& backend, const auto& place) {
    backend.mask(plan, question.predicate, *find_dtype(result.scalar_type()), place);
  });
}

// A comparison or eps_equal: (x, y) or (x, y, eps).
ElementwiseOp fixed_condition(const std::string& name, Name condition_name,
                              const std::string& y_type) {
  const Condition* condition = &find_condition(name, condition_name);
  const bool has_eps = condition->test == Condition::Test::kWithin;
  return {.name = name,
          .overload = y_type,
          .positional = "Tensor x, " + y_type + (has_eps ? " y, float eps=1e-05" : " y"),
          .chooses_dtype = true,
          .has_in_place = !has_eps,
          .check =
              [=](const Call& call) {
                check_question(call.name(), *condition, call.tensor(0), call[1]);
                if (has_eps) check_tolerance(call.name(), "eps", call[2].toDouble());
              },
          .compute =
              [=](const Call& call, const Tensor& result) {
                write_mask(
                    ask(*condition, call.tensor(0), call[1], has_eps ? call[2].toDouble() : 0),
                    result);
              }};
}

ElementwiseOp match_condition(const std::string& y_type) {
  const auto condition = [](const Call& call) {
    return find_condition(call.name(), call[1].toStringView());
  };
  return {.name = "match_condition",
          .overload = y_type,
          .positional = y_type == "Tensor" ? "Tensor x, str condition, Tensor y"
                                           : "Tensor x, str condition, Scalar? y=None",
          .keywords = "float eps=1e-05",
          .chooses_dtype = true,
          .has_in_place = false,
          .check =
              [=](const Call& call) {
                check_question(call.name(), condition(call), call.tensor(0), call[2]);
                check_tolerance(call.name(), "eps", call[3].toDouble());
              },
          .compute =
              [=](const Call& call, const Tensor& result) {
                write_mask(ask(condition(call), call.tensor(0), call[2], call[3].toDouble()),
                           result);
              }};
}

ElementwiseOp isclose(const std::string& y_type) {
  const Condition* equals = &find_condition("isclose", "eq");
  const auto tolerance = [](const Call& call) {
    return tolerance_of(call.name(), call.arguments().slice(2));
  };
  return {.name = "isclose",
          .overload = y_type,
          .positional = "Tensor x, " + y_type +
                        " y, float rtol=1e-05, float atol=1e-08, bool equal_nan=False",
          .chooses_dtype = true,
          .has_in_place = false,
          .check =
              [=](const Call& call) {
                check_question(call.name(), *equals, call.tensor(0), call[1]);
                tolerance(call);
              },
          .compute =
              [=](const Call& call, const Tensor& result) {
                write_mask(ask_close(call.tensor(0), call[1], tolerance(call)), result);
              }};
}

ElementwiseOp logical(const std::string& name, bool if_one, bool if_both,
                      const std::string& y_type) {
  const Condition* differs = &find_condition(name, "ne");
  return {.name = name,
          .overload = y_type,
          .positional = "Tensor x, " + y_type + " y",
          .keywords = "Scalar false_value=0",
          .chooses_dtype = true,
          .has_in_place = false,
          .check =
              [=](const Call& call) {
                check_question(call.name(), *differs, call.tensor(0), call[1]);
                STRICTOPS_REQUIRE(TypeError, !call[2].isComplexDouble(), call.name(),
                                  "false_value is complex; expected a real number");
              },
          .compute =
              [=](const Call& call, const Tensor& result) {
                write_mask(
                    ask_logical(if_one, if_both, call.tensor(0), call[1], call[2].toScalar()),
                    result);
              }};
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  // Tensor overloads come first, or a 0-dim tensor would be taken for a number.
  for (const std::string y_type : {"Tensor", "Scalar"}) {
    for (const char* name : {"lt", "le", "gt", "ge", "eq", "ne"}) {
      define(library, fixed_condition(name, name, y_type));
    }
    define(library, fixed_condition("eps_equal", "eps_eq", y_type));
    define(library, match_condition(y_type));
    define(library, isclose(y_type));
    define(library, logical("logical_and", false, true, y_type));
    define(library, logical("logical_or", true, true, y_type));
    define(library, logical("logical_xor", true, false, y_type));
  }
}

}  // namespace strictops::binding
