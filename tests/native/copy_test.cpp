#include <sys/mman.h>

#include "cuda/indexer.cuh"
#include "harness.h"

namespace strictops::testing {
namespace {

void expect_same_copy(const Problem& problem, const Conversion& conversion) {
  expect_same_output(
      problem, std::string(name_of(conversion.from)) + " to " + name_of(conversion.to),
      [&](auto& backend, const Plan& plan, auto& place) { backend.copy(plan, conversion, place); });
}

Problem transposed(int64_t width, int64_t height, int64_t batch, DType to, DType from) {
  Problem problem({width * height * batch}, {size_of(to), size_of(from)}, Layout::kContiguous);
  Plan& plan = problem.plan;
  const int64_t sizes[] = {width, height, batch};
  const int64_t strides[2][3] = {{1, width, width * height}, {height, 1, width * height}};
  plan.ndim = 3;
  for (int d = 0; d < 3; ++d) {
    plan.size[d] = sizes[d];
    for (int i = 0; i < 2; ++i) plan.operand[i].stride[d] = strides[i][d] * plan.operand[i].bytes;
  }
  simplify(plan);
  return problem;
}

}  // namespace

NATIVE_TEST(every_pair_and_mode) {
  for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    const DType to = DType(pair / kDTypeCount), from = DType(pair % kDTypeCount);
    for (const Mode mode :
         {Mode::kDefault, Mode::kSaturate, Mode::kWrap, Mode::kNearest, Mode::kWrapNearest}) {
      const Conversion conversion(to, from, mode);
      if (conversion.mode != mode) continue;
      expect_same_copy(Problem({512}, {size_of(to), size_of(from)}, Layout::kContiguous),
                       conversion);
      expect_same_copy(transposed(32, 16, 1, to, from), conversion);
    }
  }
}

NATIVE_TEST(copies_in_random_layouts) {
  for (int i = 0; i < 600; ++i) {
    const DType to = draw_dtype(), from = draw_dtype();
    expect_same_copy(Problem(draw_shape(20000), {size_of(to), size_of(from)}, Layout::kRandom),
                     {to, from});
  }
  for (int i = 0; i < 30; ++i)
    expect_same_copy(Problem(draw_shape(5000), {16, 16}, Layout::kRandom), {});
}

NATIVE_TEST(transposes_of_several_tiles) {
  constexpr int64_t kShapes[][2] = {{3, 7056},  {7056, 3},  {3, 7055},  {7055, 3},
                                    {272, 144}, {131, 259}, {20, 1040}, {1040, 20}};
  constexpr DType kSizes[] = {DType::kUInt8, DType::kBFloat16, DType::kFloat32, DType::kInt64};
  for (const auto& [width, height] : kShapes) {
    for (const DType to : kSizes) {
      for (const DType from : kSizes)
        expect_same_copy(transposed(width, height, 2, to, from), {to, from});
    }
  }
}

NATIVE_TEST(rows_further_apart_than_32_bits) {
  constexpr int64_t kRows = 5, kPitch = (int64_t(3) << 30) + 64;
  Problem problem({100, kRows}, {4, 4}, Layout::kContiguous);
  char* sparse = static_cast<char*>(mmap(nullptr, kRows * kPitch, PROT_READ | PROT_WRITE,
                                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  expect(sparse != MAP_FAILED, "no address space");
  for (int row = 0; row < kRows; ++row)
    std::memcpy(sparse + row * kPitch, problem.memory[1]->data + row * 400, 400);
  problem.plan = {
      2, 2, {100, kRows}, {{problem.memory[0]->data, 4, {4, 400}}, {sparse, 4, {4, kPitch}}}};
  expect_same_copy(problem, {});
}

NATIVE_TEST(launches_cover_a_huge_plan_once) {
  constexpr int64_t kCount = (int64_t(1) << 33) + 12345;
  char* const base = reinterpret_cast<char*>(4096);
  int64_t next = 0;
  cuda::for_each_launch({1, 2, {kCount}, {{base, 1, {1}}, {base, 8, {8}}}}, [&](const Plan& part) {
    expect(part.operand[0].data == base + next && part.operand[1].data == base + 8 * next, "a gap");
    expect(part.numel() <= cuda::kLaunchElements && part.span(1) <= UINT32_MAX, "too large a part");
    next += part.numel();
  });
  expect(next == kCount, "elements left over");
}

NATIVE_TEST(division_by_multiplication) {
  for (int i = 0; i < 200000; ++i) {
    const uint32_t divisor = draw(1, int64_t(1) << draw(0, 30));
    const uint32_t multiple = draw(1, INT32_MAX / divisor) * divisor;
    for (const uint32_t n : {multiple, multiple - 1, uint32_t(INT32_MAX)}) {
      expect(cuda::Divisor(divisor).quotient(n) == n / divisor, "a wrong quotient");
    }
  }
}

}  // namespace strictops::testing
