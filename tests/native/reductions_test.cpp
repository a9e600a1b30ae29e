#include <sys/mman.h>

#include "element/difference.h"
#include "predicates.h"

namespace strictops::testing {
namespace {

Tolerance draw_tolerance() { return {draw(0, 2) / 2.0, double(draw(0, 1)), bool(draw(0, 1))}; }

Predicate draw_question() {
  Predicate predicate = draw_predicate();
  if (predicate.kind == Predicate::Kind::kLogical) predicate.kind = Predicate::Kind::kClose;
  predicate.tolerance = draw_tolerance();
  return predicate;
}

// Appends an operand whose strides rise through the dimensions in `order`, and are 0 in the others.
// Returns how many elements it has.
int64_t add_operand(Plan& plan, int bytes, const std::vector<int>& order) {
  Operand& operand = plan.operand[plan.operand_count++] = {.bytes = bytes};
  int64_t count = 1;
  for (const int d : order) {
    operand.stride[d] = count * bytes;
    count *= plan.size[d];
  }
  return count;
}

// Some of a plan's dimensions, in any order.
std::vector<int> draw_dims(const Plan& plan, bool all) {
  std::vector<int> dims;
  for (int d = 0; d < plan.ndim; ++d) {
    if (all || draw(0, 1)) dims.insert(dims.begin() + draw(0, dims.size()), d);
  }
  return dims;
}

// Calls run(backend, plan, place) for each back end, with the last operand in memory that starts as
// `fill`, and expects the same bytes there.
template <class Run>
void expect_same_last(Plan plan, int64_t bytes, int fill, const std::string& what, Run run) {
  const Memory expected(bytes), actual(bytes);
  for (const Memory* memory : {&expected, &actual}) {
    std::memset(memory->data, fill, bytes);
    plan.operand[plan.operand_count - 1].data = memory->data;
    memory == &expected ? run(cpu(), plan, one_thread()) : run(gpu(), plan, kStream);
  }
  expect(std::memcmp(actual.data, expected.data, bytes) == 0,
         what + " differs for " + describe(plan));
}

void expect_same_bits(Plan plan, const Predicate& predicate, bool rows_of_one) {
  Operand& out = plan.operand[plan.operand_count++] = {.bytes = 1};
  int64_t bits = rows_of_one ? 8 : 1;
  for (int d = 0; d < plan.ndim; ++d) {
    out.stride[d] = bits;
    bits = ceil_div<int64_t>(bits * plan.size[d], 8) * 8;
  }
  merge_dims(plan);
  expect_same_last(
      plan, bits / 8, 0xa5, "a packed mask",
      [&](auto& backend, const Plan& plan, auto& place) { backend.pack(plan, predicate, place); });
}

Problem draw_inputs(int turn, const std::vector<int>& bytes) {
  return Problem(draw_shape(turn % 4 ? 3000 : 60000), bytes,
                 turn % 3 ? Layout::kRandom : Layout::kContiguous, false);
}

}  // namespace

NATIVE_TEST(tallies_along_random_dimensions) {
  for (int i = 0; i < 600; ++i) {
    const Predicate predicate = draw_question();
    const Tally kind = i % 2 ? Tally::kCount : Tally(draw(1, 2));
    const Problem problem = draw_inputs(i / 2, input_bytes(predicate));
    Plan plan = problem.plan;
    // A dense input has one dimension by now; its factors make rows and columns again.
    for (const int64_t factor : {draw(2, 5), 16 * draw(1, 17)}) {
      const int last = plan.ndim - 1;
      if (plan.size[last] < 2 * factor || draw(0, 2) == 0) continue;
      plan.size[plan.ndim++] = plan.size[last] / factor;
      plan.size[last] = factor;
      for (int k = 0; k < plan.operand_count; ++k) {
        plan.operand[k].stride[last + 1] = plan.operand[k].stride[last] * factor;
      }
    }
    const int bytes = kind == Tally::kCount ? 8 : 1;
    const int64_t totals = add_operand(plan, bytes, draw_dims(plan, false));
    simplify(plan);
    expect_same_last(plan, totals * bytes, kind == Tally::kAll, "a tally",
                     [&](auto& backend, const Plan& plan, auto& place) {
                       backend.tally(plan, predicate, kind, place);
                     });
  }
}

NATIVE_TEST(packing_in_random_layouts) {
  for (int i = 0; i < 400; ++i) {
    const Predicate predicate = draw_question();
    const Problem problem = draw_inputs(i, input_bytes(predicate));
    Plan plan = problem.plan;
    plan.swap_dims(0, draw(0, 1) ? 0 : plan.ndim - 1);
    expect_same_bits(plan, predicate, draw(0, 9) == 0);
  }
}

// Elements 1 GiB apart make launches end inside a byte. Only their own pages are ever touched.
NATIVE_TEST(launches_that_split_a_byte) {
  constexpr int64_t kStep = int64_t(1) << 30, kWidth = 11, kRows = 40;
  char* data = static_cast<char*>(mmap(nullptr, kWidth * kStep, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  expect(data != MAP_FAILED, "out of address space");
  for (int64_t i = 0; i < kWidth * kRows; ++i)
    data[i % kWidth * kStep + i / kWidth] = char(draw(0, 1));
  const DType byte = DType::kUInt8;
  expect_same_bits({2, 1, {kWidth, kRows}, {{data, 1, {kStep, 1}}}},
                   {.kind = Predicate::Kind::kRange,
                    .x = byte,
                    .x_range = range_ordered(byte, int64_t(0), kGreater)},
                   false);
}

NATIVE_TEST(unpacking_in_random_layouts) {
  for (int i = 0; i < 200; ++i) {
    const DType dtype = draw_dtype();
    const int bits = draw(0, 1) ? 8 : int(draw(1, 7));
    // Each output "element" is the room for one byte's bits.
    Problem problem(draw_shape(5000), {(draw(0, 3) ? 8 : 9) * size_of(dtype), 1}, Layout::kRandom);
    problem.plan.operand[0].bytes = size_of(dtype);
    expect_same_output(problem, "an unpacked mask",
                       [&](auto& backend, const Plan& plan, auto& place) {
                         backend.unpack(plan, bits, dtype, place);
                       });
  }
}

NATIVE_TEST(reports_in_random_layouts) {
  const Memory scratch(kMismatchScratchBytes);
  for (int i = 0; i < 120; ++i) {
    const DType x = draw_dtype(), y = draw(0, 2) ? draw_dtype() : x;
    const Tolerance tolerance = draw_tolerance();
    const Problem problem(draw_shape(i % 4 ? 3000 : 20000), {size_of(x), size_of(y)},
                          Layout::kRandom, false);
    Plan plan = problem.plan;
    add_operand(plan, 1, draw_dims(plan, true));
    const auto report_of = [&](auto& backend, auto& place) {
      Report report = {
          .first_index = kNoIndex, .max_abs_index = kNoIndex, .max_rel_index = kNoIndex};
      // In chunks, the later one first, and with indices past 32 bits.
      const int last = plan.ndim - 1;
      const int64_t half = plan.size[last] / 2;
      for (const auto [start, length] : {std::pair(half, plan.size[last] - half), {0, half}}) {
        if (length == 0) continue;
        Plan chunk = plan;
        chunk.operand[2].data = reinterpret_cast<char*>(int64_t(i) << 31);
        chunk.narrow(last, start, length);
        merge_dims(chunk);
        backend.mismatch(chunk, {x, y, tolerance, &report, reinterpret_cast<Peak*>(scratch.data)},
                         place);
      }
      return report;
    };
    const Report expected = report_of(cpu(), one_thread()), actual = report_of(gpu(), kStream);
    expect(std::memcmp(&actual, &expected, sizeof actual) == 0,
           std::string("a report of ") + name_of(x) + " and " + name_of(y) + " differs for " +
               describe(plan));
  }
}

}  // namespace strictops::testing
