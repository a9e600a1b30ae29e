// Runs the emulated CUDA kernels beside the CPU ones, which the Python tests hold to exact values.
#pragma once

#include <functional>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "backend.h"

// The body is run by `kernel_tests CPU_LIBRARY name`, and pytest finds it by this macro.
#define NATIVE_TEST(name)                                                       \
  static void name();                                                           \
  static const bool name##_added = ::strictops::testing::add_test(#name, name); \
  static void name()

namespace strictops::testing {

bool add_test(const char* name, void (*body)());
// Ends the program with the message unless `holds`.
void expect(bool holds, const std::string& message);

const CpuBackend& cpu();
const CudaBackend& gpu();
const Threads& one_thread();
constexpr Stream kStream = {0, nullptr};

// Seeded. Both ends are included.
int64_t draw(int64_t least, int64_t most);
DType draw_dtype();

// Random bytes, with zeros, small numbers and repeats mixed in. It is just large enough, so that
// AddressSanitizer sees an access past its end.
struct Memory {
  explicit Memory(int64_t bytes);
  Memory(const Memory& other);
  ~Memory() { std::free(data); }

  int64_t bytes;
  char* data;
};

enum class Layout { kContiguous, kRandom };

// A plan and its memory. Random operands are permuted, padded, stepped, offset and, but for an
// output, broadcast.
struct Problem {
  Problem(std::vector<int64_t> shape, std::vector<int> element_bytes, Layout layout,
          bool has_output = true);

  Plan plan;
  std::vector<std::unique_ptr<Memory>> memory;
};

// Sizes on both sides of a pack, a warp, a tile and a block; at most about `most` elements.
std::vector<int64_t> draw_shape(int64_t most);
std::string describe(const Plan& plan);

// Calls run(backend, plan, place) for each back end, and expects the same bytes in the output's
// whole memory, holes included.
template <class Run>
void expect_same_output(const Problem& problem, const std::string& what, Run run) {
  const Memory& expected = *problem.memory[0];
  const Memory actual = expected;
  Plan moved = problem.plan;
  moved.operand[0].data = actual.data + (moved.operand[0].data - expected.data);
  run(cpu(), problem.plan, one_thread());
  run(gpu(), moved, kStream);
  expect(std::memcmp(actual.data, expected.data, actual.bytes) == 0,
         what + " differs for " + describe(problem.plan));
}

}  // namespace strictops::testing
