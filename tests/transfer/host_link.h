// A link made of host memory, which delays and fails on purpose. Its streams are queues that run as
// late as the rules allow, or in a random order, so a missing wait gives wrong values. It also
// stops the test at any use of memory that CUDA would not allow.
#pragma once

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <mutex>
#include <random>
#include <stdexcept>

#include "transfer/link.h"

#define EXPECT(condition)                                                     \
  do {                                                                        \
    if (!(condition)) {                                                       \
      fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__, #condition); \
      _Exit(1);                                                               \
    }                                                                         \
  } while (false)

namespace strictops::transfer {

// Beside kHost, which is pinned, and the GPUs.
constexpr int kPageable = -2;

struct InjectedFailure : std::runtime_error {
  InjectedFailure() : std::runtime_error("injected") {}
};

// Where each live allocation is.
class Memory {
 public:
  static std::shared_ptr<char> allocate(int place, int64_t bytes) {
    char* data = static_cast<char*>(aligned_alloc(64, ceil_div<int64_t>(bytes, 64) * 64));
    memset(data, 0xCD, bytes);
    const std::lock_guard lock(mutex_);
    blocks_[data] = {place, bytes};
    return {data, [](char* data) {
              const std::lock_guard lock(mutex_);
              blocks_.erase(data);
              free(data);
            }};
  }

  // Stops the test unless all the bytes are in one live allocation.
  static int place_of(const char* data, int64_t bytes) {
    const std::lock_guard lock(mutex_);
    auto block = blocks_.upper_bound(data);
    EXPECT(block != blocks_.begin());
    --block;
    EXPECT(data + bytes <= block->first + block->second.second);
    return block->second.first;
  }

 private:
  static inline std::mutex mutex_;
  static inline std::map<const char*, std::pair<int, int64_t>> blocks_;
};

class HostLink final : public Link {
 public:
  struct Counts {
    int64_t calls, sends, sent_bytes, batches, callbacks, streams, host_waits;
  };

  // After each call, up to `eagerness` queued steps run.
  HostLink(const CpuBackend& kernels, unsigned seed, int eagerness)
      : kernels_(kernels), random_(seed), eagerness_(eagerness) {}

  Counts counts = {};
  // The call with this number throws, and does nothing.
  int64_t failing_call = -1;
  bool capturing = false;

  void count_call() { const auto lock = enter(); }

  Stream new_stream(int device) override {
    const auto lock = enter();
    ++counts.streams;
    return {device, &queues_.emplace_back(device)};
  }

  bool is_capturing(const Stream&) override {
    const auto lock = enter();
    return capturing;
  }

  void send(Address to, Address from, int64_t bytes, const Stream& stream) override {
    const auto lock = enter();
    EXPECT(to.device != from.device &&
           (stream.device == to.device || stream.device == from.device));
    ++counts.sends;
    counts.sent_bytes += bytes;
    push(stream, [=] {
      EXPECT(Memory::place_of(to.data, bytes) == to.device);
      EXPECT(Memory::place_of(from.data, bytes) == from.device);
      memcpy(to.data, from.data, bytes);
    });
  }

  void copy(std::span<const Copy> copies, const Stream& stream) override {
    const auto lock = enter();
    ++counts.batches;
    push(stream, [this, stream, copies = std::vector(copies.begin(), copies.end())] {
      for (const Copy& copy : copies) {
        const Plan plan = copy.plan();
        for (int i : {0, 1}) {
          EXPECT(Memory::place_of(plan.operand[i].data, plan.span(i)) == stream.device);
          EXPECT(uintptr_t(plan.operand[i].data) % plan.operand[i].bytes == 0);
        }
        kernels_.copy(plan, copy.conversion, kOneThread);
      }
    });
  }

  void call(std::function<void()> work, const Stream& stream) override {
    const auto lock = enter();
    ++counts.callbacks;
    push(stream, std::move(work));
  }

  Event record(const Stream& stream) override {
    const auto lock = enter();
    EXPECT(!capturing);
    return std::make_shared<Mark>(end_of(stream));
  }

  void wait(const Event& event, const Stream& stream) override {
    const auto lock = enter();
    queue_of(stream).steps.push_back({nullptr, mark_of(event)});
  }

  bool is_done(const Event& event) override {
    const auto lock = enter();
    const Mark mark = mark_of(event);
    // Someone who keeps asking sees the stream move.
    if (random_() % 8 == 0 && !mark.is_reached()) advance(*mark.queue);
    return mark.is_reached();
  }

  void synchronize(const Event& event) override {
    auto lock = enter();
    reach(mark_of(event), lock);
  }

  void synchronize(const Stream& stream) override {
    auto lock = enter();
    reach(end_of(stream), lock);
  }

  // A stream that is held runs nothing, like one behind a long kernel.
  void hold(const Stream& stream, bool held) {
    const std::lock_guard lock(mutex_);
    queue_of(stream).held = held;
    changed_.notify_all();
  }

  bool is_idle() {
    const std::lock_guard lock(mutex_);
    return std::ranges::all_of(queues_, [](const Queue& queue) { return queue.steps.empty(); });
  }

 private:
  struct Queue;
  struct Mark {
    Queue* queue = nullptr;
    int64_t position = 0;
    bool is_reached() const { return !queue || queue->finished >= position; }
  };
  struct Step {
    std::function<void()> work;
    Mark after;
  };
  struct Queue {
    explicit Queue(int device) : device(device) {}
    int device;
    std::deque<Step> steps;
    int64_t finished = 0;
    bool held = false;
  };

  static Mark mark_of(const Event& event) { return *static_cast<Mark*>(event.get()); }

  static Queue& queue_of(const Stream& stream) {
    Queue& queue = *static_cast<Queue*>(stream.handle);
    EXPECT(queue.device == stream.device);
    return queue;
  }

  static Mark end_of(const Stream& stream) {
    Queue& queue = queue_of(stream);
    return {&queue, queue.finished + std::ssize(queue.steps)};
  }

  void push(const Stream& stream, std::function<void()> work) {
    queue_of(stream).steps.push_back({std::move(work), {}});
  }

  std::unique_lock<std::mutex> enter() {
    EXPECT(!in_stream_);
    std::unique_lock lock(mutex_);
    for (int n = random_() % (eagerness_ + 1); n > 0 && !queues_.empty(); --n) {
      Queue& queue = *std::next(queues_.begin(), random_() % queues_.size());
      if (!queue.steps.empty() && queue.steps.front().after.is_reached()) advance(queue);
    }
    if (counts.calls++ == failing_call) throw InjectedFailure();
    return lock;
  }

  // Runs the queue's next step, or one that it waits for. False if a held stream is in the way.
  bool advance(Queue& queue) {
    if (queue.held) return false;
    Step& step = queue.steps.front();
    if (!step.after.is_reached()) return advance(*step.after.queue);
    in_stream_ = true;
    if (step.work) step.work();
    queue.steps.pop_front();
    in_stream_ = false;
    ++queue.finished;
    return true;
  }

  void reach(Mark mark, std::unique_lock<std::mutex>& lock) {
    EXPECT(!capturing);
    ++counts.host_waits;
    while (!mark.is_reached()) {
      if (!advance(*mark.queue)) changed_.wait(lock);
    }
  }

  const CpuBackend& kernels_;
  std::minstd_rand random_;
  const int eagerness_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::list<Queue> queues_;
  static inline thread_local bool in_stream_ = false;
};

}  // namespace strictops::transfer
