// The threads of a block, as coroutines. Each runs as far as it can before the next starts, which
// is the order in which a missing barrier does the most harm.
#include <ucontext.h>

#include <cstdio>
#include <vector>

#include "cuda_runtime.h"

namespace emulator {
namespace {

constexpr int kMaxThreads = 1024, kStackBytes = 128 << 10;

struct Fiber {
  ucontext_t context;
  unsigned thread;
  const std::function<bool()>* may_go_on;  // Null once it has no more to do.
};

struct Warp {
  uint64_t values[2][32];
  unsigned arrived, round;
};

alignas(16) char stacks[kMaxThreads][kStackBytes];
Fiber fibers[kMaxThreads];
Fiber* running;
ucontext_t scheduler;
Warp warps[kMaxThreads / 32];
const std::function<void()>* body;
unsigned started, finished, at_barrier, barriers_passed;

[[noreturn]] void fail(const char* why) {
  std::fprintf(stderr, "block %u: %s\n", blockIdx.x, why);
  std::abort();
}

// A thread that never waits needs no stack of its own, so a fiber runs as many as it can.
void run_threads() {
  while (started < blockDim.x) {
    running->thread = threadIdx.x = started++;
    (*body)();
    ++finished;
  }
  running->may_go_on = nullptr;
}

void resume(Fiber& fiber) {
  running = &fiber;
  threadIdx.x = fiber.thread;
  swapcontext(&scheduler, &fiber.context);
}

void wait_until(const std::function<bool()>& condition) {
  running->may_go_on = &condition;
  if (!condition()) swapcontext(&running->context, &scheduler);
}

void run_block() {
  started = finished = at_barrier = 0;
  int used = 0;
  for (; started < blockDim.x; ++used) {
    ucontext_t& context = fibers[used].context;
    getcontext(&context);
    context.uc_stack = {stacks[used], 0, kStackBytes};
    context.uc_link = &scheduler;
    makecontext(&context, run_threads, 0);
    context.uc_stack = {};  // Or AddressSanitizer clears the whole stack's shadow at each switch.
    resume(fibers[used]);
  }
  while (finished < blockDim.x) {
    bool moved = false;
    for (int i = 0; i < used; ++i) {
      if (!fibers[i].may_go_on || !(*fibers[i].may_go_on)()) continue;
      resume(fibers[i]);
      moved = true;
    }
    if (!moved) fail("threads wait at a barrier or a shuffle that others never reach");
  }
}

}  // namespace

void run_grid(dim3 grid, dim3 block, const std::function<void()>& thread) {
  gridDim = grid;
  blockDim = block;
  body = &thread;
  for (blockIdx.x = 0; blockIdx.x < grid.x; ++blockIdx.x) run_block();
}

const uint64_t* exchange_in_warp(unsigned mask, uint64_t value) {
  if (mask != ~0u) fail("only whole warps are emulated");
  Warp& warp = warps[threadIdx.x / 32];
  const unsigned round = warp.round;
  warp.values[round % 2][threadIdx.x % 32] = value;
  if (++warp.arrived % 32 == 0) ++warp.round;
  wait_until([&] { return warp.round != round; });
  return warp.values[round % 2];
}

}  // namespace emulator

void __syncthreads() {
  using namespace emulator;
  const unsigned barrier = barriers_passed;
  if (++at_barrier % blockDim.x == 0) ++barriers_passed;
  wait_until([&] { return barriers_passed != barrier; });
}
