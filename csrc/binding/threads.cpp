// Shares work out among torch's threads. Equal shares would all wait for the slowest core: an
// efficiency core, or one whose sibling is busy.
#include <ATen/Parallel.h>

#include <atomic>

#include "binding/backends.h"
#include "cpu/tuning.h"

#if AT_PARALLEL_OPENMP && !defined(_OPENMP)
#error "Without -fopenmp, at::parallel_for silently uses one thread"
#endif

namespace strictops::binding {
namespace {

struct alignas(64) Share {
  std::atomic<int64_t> next;
  int64_t end;
};

void run_in_shares(int64_t count, int64_t grain, Threads::Body body, void* context) {
  const int64_t threads = at::get_num_threads(), length = ceil_div(count, threads);
  if (threads == 1 || length / cpu::kLeastSteppedTasks < greater<int64_t>(grain, 1) ||
      at::in_parallel_region()) {
    return at::parallel_for(0, count, grain,
                            [&](int64_t begin, int64_t end) { body(context, begin, end); });
  }
  const int64_t kept = length / 2, step = ceil_div<int64_t>(length - kept, cpu::kShareSteps);
  const auto shares = std::make_unique<Share[]>(threads);
  for (int64_t t = 0; t < threads; ++t) {
    shares[t].end = lesser((t + 1) * length, count);
    shares[t].next.store(t * length + kept, std::memory_order_relaxed);
  }
  at::parallel_for(0, threads, 1, [&](int64_t first, int64_t last) {
    const auto run = [&](int64_t begin, int64_t size, const Share& share) {
      if (begin < share.end) body(context, begin, lesser(begin + size, share.end));
      return begin + size < share.end;
    };
    for (int64_t t = first; t < last; ++t) {
      run(t * length, kept, shares[t]);
      for (int64_t k = 0; k < lesser<int64_t>(1 + cpu::kHelpedNeighbours, threads); ++k) {
        Share& share = shares[(t + k) % threads];
        while (run(share.next.fetch_add(step, std::memory_order_relaxed), step, share)) continue;
      }
    }
  });
}

}  // namespace

const Threads& torch_threads() {
  static constexpr Threads kThreads = {run_in_shares, at::get_num_threads};
  return kThreads;
}

}  // namespace strictops::binding
