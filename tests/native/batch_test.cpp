#include <cstring>
#include <list>

#include "cuda/batch.h"
#include "harness.h"

namespace strictops::testing {
namespace {

class Batch {
 public:
  // Both sides start `skip` elements into their memory, which leaves them unaligned.
  void add(int64_t count, std::vector<int> bytes, const Conversion& conversion, int64_t skip = 0) {
    Problem& problem = problems_.emplace_back(Problem({count + skip}, bytes, Layout::kContiguous));
    problem.plan.narrow(0, skip, count);
    add(problem, conversion);
  }

  void add_strided(const Conversion& conversion) {
    add(problems_.emplace_back(Problem(
            draw_shape(300), {size_of(conversion.to), size_of(conversion.from)}, Layout::kRandom)),
        conversion);
  }

  void expect_same_as_cpu() {
    cuda::copy_batch(copies_, kStream);
    auto actual = outputs_.begin();
    for (const Problem& problem : problems_) {
      expect(std::memcmp(actual->data, problem.memory[0]->data, actual->bytes) == 0,
             "a batched copy differs for " + describe(problem.plan));
      ++actual;
    }
  }

 private:
  void add(const Problem& problem, const Conversion& conversion) {
    const Memory& actual = outputs_.emplace_back(*problem.memory[0]);
    transfer::Copy& copy = copies_.emplace_back(transfer::Copy::of(problem.plan, conversion));
    copy.to = actual.data + (copy.to - problem.memory[0]->data);
    cpu().copy(problem.plan, conversion, one_thread());
  }

  std::list<Problem> problems_;
  std::list<Memory> outputs_;
  std::vector<transfer::Copy> copies_;
};

}  // namespace

NATIVE_TEST(a_batch_of_every_pair_and_mode) {
  Batch batch;
  for (int pair = 0; pair < kDTypeCount * kDTypeCount; ++pair) {
    const DType to = DType(pair / kDTypeCount), from = DType(pair % kDTypeCount);
    for (int mode = 0; mode <= int(Mode::kWrapNearest); ++mode) {
      const Conversion conversion(to, from, Mode(mode));
      if (conversion.mode != Mode(mode)) continue;
      batch.add(draw(200, 1100), {size_of(to), size_of(from)}, conversion, draw(0, 1));
    }
    if (pair % 9 == 0) batch.add_strided({to, from});
  }
  batch.expect_same_as_cpu();
}

NATIVE_TEST(a_batch_of_every_word_size) {
  Batch batch;
  for (const int bytes : {1, 2, 4, 8, 16}) {
    for (const int64_t count : {1, 16, 1023, 1024, 1025, 20000}) {
      for (const int64_t skip : {0, 1, 2}) batch.add(count, {bytes, bytes}, {}, skip);
    }
  }
  batch.add(70000, {16, 16}, {});
  batch.expect_same_as_cpu();
}

}  // namespace strictops::testing
