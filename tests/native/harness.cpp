#include "harness.h"

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <map>
#include <numeric>

namespace strictops::testing {
namespace {

std::mt19937_64 generator(0);
const CpuBackend* cpu_backend;

std::map<std::string, void (*)()>& tests() {
  static std::map<std::string, void (*)()> all;
  return all;
}

char* allocate(int64_t bytes) {
  void* memory = nullptr;
  expect(posix_memalign(&memory, 256, bytes) == 0, "out of memory");
  return static_cast<char*>(memory);
}

}  // namespace

bool add_test(const char* name, void (*body)()) { return tests().emplace(name, body).second; }

void expect(bool holds, const std::string& message) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", message.c_str());
  std::_Exit(1);
}

const CpuBackend& cpu() { return *cpu_backend; }
const CudaBackend& gpu() { return *static_cast<const CudaBackend*>(strictops_backend()); }

const Threads& one_thread() {
  static constexpr Threads kThreads = {
      [](int64_t count, int64_t, Threads::Body body, void* context) { body(context, 0, count); }};
  return kThreads;
}

int64_t draw(int64_t least, int64_t most) { return least + generator() % (most - least + 1); }
DType draw_dtype() { return DType(draw(0, kDTypeCount - 1)); }

Memory::Memory(int64_t bytes) : bytes(bytes), data(allocate(bytes)) {
  constexpr uint64_t kMasks[] = {~0ull, ~0ull, ~0ull, 0, 3, 0xc00f0000c0f00000};
  for (int64_t at = 0; at < bytes; at += 8) {
    const uint64_t word = generator() & kMasks[generator() % std::size(kMasks)];
    std::memcpy(data + at, &word, std::min<int64_t>(8, bytes - at));
  }
}

Memory::Memory(const Memory& other) : bytes(other.bytes), data(allocate(bytes)) {
  std::memcpy(data, other.data, bytes);
}

Problem::Problem(std::vector<int64_t> shape, std::vector<int> element_bytes, Layout layout,
                 bool has_output) {
  const auto one_in = [&](int n) { return layout == Layout::kRandom && draw(1, n) == 1; };
  plan.ndim = int(shape.size());
  plan.operand_count = int(element_bytes.size());
  std::ranges::copy(shape, plan.size);
  for (int i = 0; i < plan.operand_count; ++i) {
    Operand& operand = plan.operand[i];
    operand.bytes = element_bytes[i];
    std::vector<int> order(plan.ndim);
    std::iota(order.begin(), order.end(), 0);
    if (one_in(2)) std::ranges::shuffle(order, generator);
    int64_t stride = operand.bytes * (one_in(8) ? draw(2, 3) : 1);
    for (const int d : order) {
      const bool broadcast = (i > 0 || !has_output) && one_in(8);
      operand.stride[d] = broadcast ? 0 : stride;
      if (!broadcast) stride *= shape[d] + (one_in(8) ? 16 : one_in(8) ? 1 : 0);
    }
    const int64_t offset = one_in(6) ? draw(1, 15) * operand.bytes : 0;
    operand.data =
        memory.emplace_back(std::make_unique<Memory>(offset + plan.span(i)))->data + offset;
  }
  simplify(plan);
}

std::vector<int64_t> draw_shape(int64_t most) {
  constexpr int64_t kSizes[] = {1,  2,  3,   4,   5,   15,  16,  16,   17,   32,   48,   64,
                                64, 80, 127, 128, 129, 144, 272, 1024, 4095, 4096, 4097, 16400};
  std::vector<int64_t> shape;
  for (int64_t dims = draw(1, 4), room = most; int64_t(shape.size()) < dims;) {
    const int64_t size = kSizes[draw(0, std::size(kSizes) - 1)];
    if (size <= room) room /= shape.emplace_back(size);
  }
  return shape;
}

std::string describe(const Plan& plan) {
  std::string text = "sizes";
  for (int d = 0; d < plan.ndim; ++d) text += " " + std::to_string(plan.size[d]);
  for (int i = 0; i < plan.operand_count; ++i) {
    text += "; " + std::to_string(plan.operand[i].bytes) + " bytes at +" +
            std::to_string(uintptr_t(plan.operand[i].data) % 256) + ", strides";
    for (int d = 0; d < plan.ndim; ++d) text += " " + std::to_string(plan.operand[i].stride[d]);
  }
  return text;
}

}  // namespace strictops::testing

int main(int argc, char** argv) {
  using namespace strictops::testing;
  expect(argc == 3 && tests().contains(argv[2]), "usage: kernel_tests CPU_LIBRARY TEST");
  void* library = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
  expect(library, library ? "" : dlerror());
  cpu_backend = static_cast<const strictops::CpuBackend*>(
      reinterpret_cast<decltype(&strictops_backend)>(dlsym(library, "strictops_backend"))());
  tests()[argv[2]]();
}
