// Usage: pipeline_test KERNEL_LIBRARY TEST
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <string>
#include <thread>

#include "rig.h"

namespace strictops::transfer {
namespace {

using enum DType;

template <class Failure, class Run>
bool throws(const Run& run) {
  try {
    run();
  } catch (const Failure&) {
    return true;
  }
  return false;
}

// Queues the writes that a transfer must come after, and then the reads and reuses that must come
// after it. Only the streams order them.
void exercise(Rig& rig, Request request, Direction way, Random& random, int rounds) {
  std::list<Case> cases;
  int checked = 0;
  for (int round = 0; round < rounds; ++round) {
    request.blocking = way.to + way.from < 1 && random() % 2;
    request.host_outruns_link = random() % 3;
    const Stream writer = way.to < 0 ? request.from : request.to;
    const Stream reader = way.from < 0 ? request.to : request.from;
    const int count = pick(random, {1, 1, 1, 2, 12});
    std::vector<Copy> copies;
    std::vector<Case*> batch;
    for (int i = 0; i < count; ++i) {
      const int64_t most = count == 1 ? 4000 : pick(random, {10, 40, 40, 2000});
      Case& one = cases.emplace_back(random_copy(random, most), way.to, way.from, random);
      batch.push_back(&one);
      copies.push_back(one.copy);
      if (way.from == kPageable) one.fill_src();
      if (way.from != kPageable) rig.link.call([&one] { one.fill_src(); }, reader);
      rig.link.call([&one] { one.fill_dst(); }, writer);
    }
    rig.pipeline.run(copies, request);
    for (Case* one : batch) {
      if (request.blocking) EXPECT(one->is_right());
      if (request.blocking || way.from == kPageable) one->spoil_src();
      rig.link.call([one] { one->spoil_src(); }, reader);
      rig.link.call(
          [one, &checked] {
            EXPECT(one->is_right());
            ++checked;
          },
          writer);
    }
    if (random() % 4 == 0) rig.link.synchronize(pick(random, {reader, writer}));
  }
  if (request.from.device != kHost) rig.link.synchronize(request.from);
  rig.synchronize(request);
  EXPECT(checked == std::ssize(cases));
}

void gives_the_bits_of_one_device_in_stream_order() {
  for (unsigned seed = 0; seed < 120; ++seed) {
    Random random(seed);
    Rig rig(seed, pick(random, {0, 0, 1, 4, 16}));
    for (const Direction way : kDirections) {
      exercise(rig, rig.request(way.to, way.from, false), way, random, 6);
    }
    EXPECT(rig.link.is_idle());
  }
}

void threads_share_the_pool() {
  for (const int64_t memory_limit : {INT64_MAX, kTinyLimits.staging_bytes() / 3}) {
    Rig rig(1, 2);
    // Each size gets a buffer first, so that no transfer is left without.
    for (const Direction way : {Direction{0, kPageable}, Direction{0, 1}}) {
      for (const int64_t count : {16, 200, 2100}) {
        Random random;
        Copy layout = dense(count, kUInt8, kUInt8);
        layout.dims[0] = {count, 2, 2};
        Case one(layout, way.to, way.from, random);
        const Request request = rig.request(way.to, way.from, false);
        rig.pipeline.run({&one.fill().copy, 1}, request);
        rig.synchronize(request);
      }
    }
    rig.memory_limit = memory_limit;
    std::vector<std::jthread> threads;
    for (unsigned seed = 0; seed < 18; ++seed) {
      threads.emplace_back([&rig, seed] {
        Random random(seed);
        const Direction way = kDirections[seed % std::size(kDirections)];
        exercise(rig, rig.request(way.to, way.from, false), way, random, 25);
      });
    }
  }
}

// Runs one copy, checks it, and tells what the link saw.
HostLink::Counts observe(const Copy& layout, Direction way, bool host_outruns_link = true) {
  Rig rig;
  Random random;
  Case one(layout, way.to, way.from, random);
  Request request = rig.request(way.to, way.from, false);
  request.host_outruns_link = host_outruns_link;
  rig.link.counts = {};
  rig.pipeline.run({&one.fill().copy, 1}, request);
  const HostLink::Counts counts = rig.link.counts;
  rig.synchronize(request);
  EXPECT(one.is_right());
  return counts;
}

void the_narrower_dtype_crosses() {
  for (const Direction way : kDirections) {
    EXPECT(observe(dense(5000, kBFloat16, kFloat64), way).sent_bytes == 10000);
    EXPECT(observe(dense(5000, kFloat32, kUInt8), way).sent_bytes == 5000);
    Copy broadcast = dense(3000, kFloat32, kInt16);
    broadcast.dims.push_back({7, 12000, 0});
    EXPECT(observe(broadcast, way).sent_bytes == 6000);
  }
}

void a_slow_host_leaves_pinned_memory_to_the_link() {
  const auto up = observe(dense(5000, kBFloat16, kFloat32), {0, kHost}, false);
  const auto down = observe(dense(5000, kFloat32, kBFloat16), {kHost, 0}, false);
  EXPECT(up.sent_bytes == 20000 && up.callbacks == 0);
  EXPECT(down.sent_bytes == 20000 && down.callbacks == 0);
  EXPECT(observe(dense(5000, kBFloat16, kFloat32), {0, kPageable}, false).sent_bytes == 10000);
}

void small_and_plain_transfers_skip_the_lanes() {
  for (const Direction way : kDirections) {
    const auto small = observe(dense(20, kFloat16, kFloat32), way);
    EXPECT(small.sends == 1 && small.streams == 0);
    EXPECT(observe(dense(5000, kFloat16, kFloat32), way).streams >= kLanes - 1);
    if (way.to == kPageable || way.from == kPageable) continue;
    const auto plain = observe(dense(5000, kFloat32, kFloat32), way);
    EXPECT(plain.sends == 1 && plain.batches == 0 && plain.callbacks == 0 && plain.streams == 0);
  }
}

// With the real limits.
void a_thousand_small_tensors_take_few_transfers() {
  for (const Direction way : {Direction{0, kPageable}, Direction{kHost, 0}}) {
    Rig rig(0, 0, Limits());
    rig.staging_bound = 256 << 20;
    Random random;
    std::list<Case> cases;
    std::vector<Copy> copies;
    for (int i = 0; i < 1000; ++i) {
      copies.push_back(cases.emplace_back(dense(4096, kFloat32, kFloat32), way.to, way.from, random)
                           .fill()
                           .copy);
    }
    rig.pipeline.run(copies, rig.request(way.to, way.from, true));
    EXPECT(rig.link.counts.sends == 16 && rig.link.counts.batches == 16);
    EXPECT(std::ranges::all_of(cases, &Case::is_right));
  }
}

void staging_is_reused_and_released() {
  for (const Direction way : kDirections) {
    Rig rig;
    Random random;
    Copy layout = dense(100000, kInt16, kInt32);
    layout.dims[0].to_stride *= 2;
    Case one(layout, way.to, way.from, random);
    const Request request = rig.request(way.to, way.from, false);
    for (int i = 0; i < 3; ++i) rig.pipeline.run({&one.fill().copy, 1}, request);
    EXPECT(rig.link.counts.sends > 500 && rig.allocations <= 8);
    rig.pipeline.release();
    EXPECT(rig.staging[0] + rig.staging[1] + rig.staging[2] == 0);
    rig.synchronize(request);
    EXPECT(one.is_right());
  }
}

// If any of these waited for the held stream, the test would hang.
void a_held_stream_holds_up_nobody() {
  Rig rig(0, 4);
  Random random;
  for (const Direction way : kDirections) {
    // Only a pageable source has to be read by the caller, into its share of the buffers.
    Case held(dense(way.from == kPageable ? 256 : 50000, kFloat16, kFloat32), way.to, way.from,
              random);
    const Request request = rig.request(way.to, way.from, false);
    const Stream busy = way.to < 0 ? request.from : request.to;
    rig.link.call([] {}, busy);
    rig.link.hold(busy, true);
    rig.link.call([] {}, busy);
    rig.pipeline.run({&held.fill().copy, 1}, request);
    for (const Direction other : kDirections) {
      exercise(rig, rig.request(other.to, other.from, false), other, random, 3);
    }
    EXPECT(!held.is_right());
    rig.link.hold(busy, false);
    rig.synchronize(request);
    EXPECT(held.is_right());
  }
}

void a_failure_of_any_call_leaves_nothing_running_and_the_pool_usable() {
  for (const Direction way : kDirections) {
    for (const bool blocking : {false, true}) {
      int failures = 0;
      for (int64_t call = 0;; ++call) {
        Rig rig(call, call % 3);
        Random random;
        Copy layout = dense(1300, kInt16, kInt32);
        layout.dims[0].to_stride *= 2;
        Case one(layout, way.to, way.from, random);
        const Request request = rig.request(way.to, way.from, blocking);
        rig.link.failing_call = rig.link.counts.calls + call;
        const auto run = [&] { rig.pipeline.run({&one.fill().copy, 1}, request); };
        if (throws<InjectedFailure>(run)) {
          ++failures;
          EXPECT(rig.link.is_idle());
          run();
        }
        const bool came_to_the_call = rig.link.counts.calls > rig.link.failing_call;
        rig.link.failing_call = -1;
        rig.synchronize(request);
        EXPECT(one.is_right());
        rig.pipeline.release();
        EXPECT(rig.staging[0] + rig.staging[1] + rig.staging[2] == 0);
        if (!came_to_the_call) break;
      }
      EXPECT(failures > 10);
    }
  }
}

void one_buffer_is_enough_and_none_raises() {
  for (const Direction way : kDirections) {
    for (const bool blocking : {false, true}) {
      Rig rig;
      Random random;
      Copy layout = dense(9000, kInt16, kInt32);
      layout.dims[0].to_stride *= 2;
      layout.dims[0].size = 18 * 512;
      Case one(layout, way.to, way.from, random);
      const Request request = rig.request(way.to, way.from, blocking);
      const auto run = [&] { rig.pipeline.run({&one.fill().copy, 1}, request); };
      rig.memory_limit = 0;
      EXPECT(throws<std::bad_alloc>(run));
      EXPECT(std::ranges::equal(one.dst_before, std::span(one.dst.get(), one.dst_before.size())));
      rig.memory_limit = kTinyLimits.long_chunk();
      run();
      rig.synchronize(request);
      EXPECT(one.is_right());
    }
  }
}

void host_memory_is_held_while_a_stream_needs_it() {
  Rig rig;
  Random random;
  Case one(dense(5000, kFloat16, kFloat32), 0, kHost, random);
  Request request = rig.request(0, kHost, false);
  one.fill();
  const std::weak_ptr<char> source = one.src;
  request.host_owner = std::move(one.src);
  rig.link.hold(request.to, true);
  rig.pipeline.run({&one.copy, 1}, request);
  request.host_owner = nullptr;
  exercise(rig, rig.request(0, kPageable, false), {0, kPageable}, random, 2);
  EXPECT(!source.expired());
  rig.link.hold(request.to, false);
  rig.synchronize(request);
  EXPECT(one.is_right());
  exercise(rig, rig.request(0, kPageable, false), {0, kPageable}, random, 1);
  EXPECT(source.expired());
}

void a_round_trip_needs_no_synchronisation() {
  for (const int host : {kHost, kPageable}) {
    for (const bool blocking : {false, true}) {
      Rig rig;
      Random random;
      Case down(dense(5000, kInt64, kInt16), host, 0, random);
      const auto back = Memory::allocate(0, 10000);
      Copy up = dense(5000, kInt16, kInt64);
      up.to = back.get();
      up.from = down.copy.to;
      Request request = rig.request(host, 0, false);
      rig.pipeline.run({&down.fill().copy, 1}, request);
      std::swap(request.to, request.from);
      request.blocking = blocking;
      rig.pipeline.run({&up, 1}, request);
      rig.synchronize(request);
      EXPECT(memcmp(back.get(), down.copy.from, 10000) == 0);
    }
  }
}

void a_shared_place_gets_one_of_its_values() {
  for (const Direction way : kDirections) {
    for (const bool blocking : {false, true}) {
      Rig rig(0, 3);
      Random random;
      // Rows of 300 elements that start 7 apart.
      Copy layout = dense(300, kInt64, kInt64);
      layout.dims.push_back({20, 7 * 8, 300 * 8});
      Case one(layout, way.to, way.from, random);
      Request request = rig.request(way.to, way.from, blocking);
      request.dst_overlaps_itself = true;
      const int64_t streams = rig.link.counts.streams;
      rig.pipeline.run({&one.fill().copy, 1}, request);
      rig.synchronize(request);
      EXPECT(rig.link.counts.streams == streams);
      for (int place = 0; place < 19 * 7 + 300; ++place) {
        bool found = false;
        for (int row = 0; row < 20; ++row) {
          const int column = place - 7 * row;
          found |=
              column >= 0 && column < 300 &&
              memcmp(one.copy.to + 8 * place, one.copy.from + 8 * (300 * row + column), 8) == 0;
        }
        EXPECT(found);
      }
    }
  }
}

void a_capture_uses_one_stream_and_no_pool_or_raises() {
  for (const Direction way : kDirections) {
    for (const bool blocking : {false, true}) {
      for (const int step : {1, 2}) {
        Rig rig;
        Random random;
        Copy layout = dense(5000, kFloat16, kFloat32);
        (way.to < 0 ? layout.dims[0].to_stride : layout.dims[0].from_stride) *= step;
        Case one(layout, way.to, way.from, random);
        const Request request = rig.request(way.to, way.from, blocking);
        // As a graph's own pool does, this keeps what the capture frees.
        std::vector<std::shared_ptr<char>> kept;
        Pipeline pipeline(
            rig.link,
            [&](int device, int64_t bytes) {
              return kept.emplace_back(Memory::allocate(device, bytes));
            },
            Rig::host_kernels, kOneThread, kTinyLimits);
        rig.link.counts = {};
        rig.link.capturing = true;
        const bool raised =
            throws<std::runtime_error>([&] { pipeline.run({&one.fill().copy, 1}, request); });
        rig.link.capturing = false;
        EXPECT(raised == (blocking || step == 2 || !request.pinned));
        EXPECT(rig.link.counts.streams == 0 && rig.link.counts.callbacks == 0);
        EXPECT(!raised || rig.link.is_idle());
        rig.synchronize(request);
        EXPECT(raised || one.is_right());
      }
    }
  }
}

void a_forked_child_raises_and_exits() {
  Rig rig;
  Random random;
  Case one(dense(5000, kFloat32, kFloat16), kPageable, 0, random);
  const Request request = rig.request(kPageable, 0, false);
  const auto run = [&] { rig.pipeline.run({&one.fill().copy, 1}, request); };
  rig.link.hold(request.from, true);
  run();
  if (fork() == 0) {
    rig.pipeline.release();
    _Exit(throws<std::runtime_error>(run) ? 0 : 1);
  }
  int status;
  EXPECT(::wait(&status) > 0 && status == 0);
  rig.link.hold(request.from, false);
  rig.pipeline.release();
  EXPECT(one.is_right());
}

#define TEST(name) {#name, name}
const std::map<std::string, void (*)()> kTests = {
    TEST(gives_the_bits_of_one_device_in_stream_order),
    TEST(threads_share_the_pool),
    TEST(the_narrower_dtype_crosses),
    TEST(a_slow_host_leaves_pinned_memory_to_the_link),
    TEST(small_and_plain_transfers_skip_the_lanes),
    TEST(a_thousand_small_tensors_take_few_transfers),
    TEST(staging_is_reused_and_released),
    TEST(a_held_stream_holds_up_nobody),
    TEST(a_failure_of_any_call_leaves_nothing_running_and_the_pool_usable),
    TEST(one_buffer_is_enough_and_none_raises),
    TEST(host_memory_is_held_while_a_stream_needs_it),
    TEST(a_round_trip_needs_no_synchronisation),
    TEST(a_shared_place_gets_one_of_its_values),
    TEST(a_capture_uses_one_stream_and_no_pool_or_raises),
    TEST(a_forked_child_raises_and_exits),
};

}  // namespace
}  // namespace strictops::transfer

int main(int count, char** arguments) {
  using namespace strictops::transfer;
  EXPECT(count == 3);
  void* library = dlopen(arguments[1], RTLD_NOW);
  EXPECT(library);
  const auto entry =
      reinterpret_cast<decltype(&strictops_backend)>(dlsym(library, "strictops_backend"));
  kernels = static_cast<const strictops::CpuBackend*>(entry());
  kTests.at(arguments[2])();
}
