#include "predicates.h"

namespace strictops::testing {

NATIVE_TEST(masks_in_random_layouts) {
  for (int i = 0; i < 1500; ++i) {
    const Predicate predicate = draw_predicate();
    const DType dtype = draw(0, 1) ? DType::kBool : draw_dtype();
    std::vector<int> bytes = input_bytes(predicate);
    bytes.insert(bytes.begin(), size_of(dtype));
    expect_same_output(
        Problem(draw_shape(i % 10 ? 2000 : 40000), bytes, Layout::kRandom),
        std::string("a mask of ") + name_of(predicate.x) + " and " + name_of(predicate.y),
        [&](auto& backend, const Plan& plan, auto& place) {
          backend.mask(plan, predicate, dtype, place);
        });
  }
}

}  // namespace strictops::testing
