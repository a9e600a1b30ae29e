#include "element/math/table.h"
#include "harness.h"

namespace strictops::testing {
namespace {

#define X(name, ...) #name,
constexpr const char* kNames[] = {STRICTOPS_TRANSFORMS(X)};
#undef X

void expect_same_transform(int function, DType dtype, int order) {
  const TransformCall call{function, dtype, order, 0.75, 1.5};
  const std::vector<int> bytes(order + 2, size_of(dtype));
  for (const Problem& problem : {Problem({256}, bytes, Layout::kContiguous),
                                 Problem(draw_shape(300), bytes, Layout::kRandom)}) {
    expect_same_output(
        problem,
        kNames[function] + (" of order " + std::to_string(order)) + " in " + name_of(dtype),
        [&](auto& backend, const Plan& plan, auto& place) {
          backend.transform(plan, call, place);
        });
  }
}

}  // namespace

NATIVE_TEST(computed_transforms) {
  for (int function = 0; function < int(std::size(kNames)); ++function) {
    for (int order = 0; order <= 2; ++order) {
      for (const DType dtype : {DType::kFloat32, DType::kFloat64})
        expect_same_transform(function, dtype, order);
    }
  }
}

// Filling a table takes long here, so the first and the last row stand for the others.
NATIVE_TEST(sixteen_bit_transforms) {
  for (const int function : {0, int(std::size(kNames)) - 1}) {
    for (int order = 0; order <= 2; ++order) {
      for (const DType dtype : {DType::kFloat16, DType::kBFloat16})
        expect_same_transform(function, dtype, order);
    }
  }
}

}  // namespace strictops::testing
