#include "transfer/copy.h"

#include "transfer/tuning.h"

namespace strictops::transfer {

void copy_on_host(std::span<const Copy> copies, const CpuBackend& backend, const Threads& threads) {
  struct Small {
    const CpuBackend& backend;
    std::vector<const Copy*> copies;
  } small{backend, {}};
  int64_t small_bytes = 0;
  for (const Copy& copy : copies) {
    const int64_t bytes = copy.numel() * greater(copy.to_bytes, copy.from_bytes);
    if (copies.size() == 1 || bytes >= kSplitBytes) {
      backend.copy(copy.plan(), copy.conversion, threads);
    } else {
      small.copies.push_back(&copy);
      small_bytes += bytes;
    }
  }
  if (small.copies.empty()) return;
  const int64_t count = small.copies.size();
  const Threads::Body body = [](void* context, int64_t begin, int64_t end) {
    const auto& [backend, copies] = *static_cast<Small*>(context);
    for (int64_t i = begin; i < end; ++i) {
      backend.copy(copies[i]->plan(), copies[i]->conversion, kOneThread);
    }
  };
  threads.run(count, ceil_div(count * kBytesPerTask, small_bytes), body, &small);
}

}  // namespace strictops::transfer
