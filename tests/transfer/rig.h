// The real pipeline on the host link, with chunks of a few hundred bytes, and copies to give it.
#pragma once

#include <atomic>
#include <numeric>

#include "host_link.h"
#include "transfer/pipeline.h"

namespace strictops::transfer {

using Random = std::mt19937;

// The CPU kernel library. It stands in for the GPU's too.
inline const CpuBackend* kernels;

constexpr Limits kTinyLimits = {{{{128, 4}, {256, 8}, {1024, 8}}}, 100};

template <class T>
T pick(Random& random, std::initializer_list<T> choices) {
  return choices.begin()[random() % choices.size()];
}

struct Rig {
  explicit Rig(unsigned seed = 0, int eagerness = 0, const Limits& limits = kTinyLimits)
      : link(*kernels, seed, eagerness),
        pipeline(
            link, [this](int device, int64_t bytes) { return allocate(device, bytes); },
            host_kernels, kOneThread, limits) {}

  Stream stream_on(int place) {
    return place < 0 ? Stream{kHost, nullptr} : link.new_stream(place);
  }

  Request request(int to, int from, bool blocking) {
    return {.to = stream_on(to),
            .from = stream_on(from),
            .pinned = to == kHost || from == kHost,
            .blocking = blocking};
  }

  void synchronize(const Request& request) {
    link.synchronize(request.to.device == kHost ? request.from : request.to);
  }

  std::shared_ptr<char> allocate(int device, int64_t bytes) {
    link.count_call();
    std::atomic<int64_t>& used = staging[device + 1];
    if (used + bytes > memory_limit) throw std::bad_alloc();
    EXPECT((used += bytes) <= staging_bound);
    ++allocations;
    std::shared_ptr<char> memory = Memory::allocate(device, bytes);
    return {memory.get(), [memory, bytes, &used](char*) mutable {
              memory = nullptr;
              used -= bytes;
            }};
  }

  // The host's side of the pipeline may touch only the host's memory.
  static inline const CpuBackend host_kernels = {
      .copy = [](const Plan& plan, const Conversion& conversion, const Threads& threads) {
        for (int i : {0, 1}) EXPECT(Memory::place_of(plan.operand[i].data, plan.span(i)) < 0);
        kernels->copy(plan, conversion, threads);
      }};

  // On the host, and on each of two GPUs.
  std::atomic<int64_t> staging[3] = {}, allocations = 0;
  int64_t memory_limit = INT64_MAX, staging_bound = kTinyLimits.staging_bytes();
  HostLink link;
  Pipeline pipeline;
};

// A copy with its memory, and what the same copy on one device leaves there, holes included.
struct Case {
  Copy copy;
  std::shared_ptr<char> dst, src;
  std::vector<char> dst_before, src_values, expected;

  Case(Copy layout, int to, int from, Random& random) : copy(std::move(layout)) {
    const Plan plan = copy.plan();
    const int64_t to_offset = random() % 3 * copy.to_bytes;
    const int64_t from_offset = random() % 3 * copy.from_bytes;
    dst_before.resize(to_offset + plan.span(0) + 16);
    src_values.resize(from_offset + plan.span(1));
    for (auto* bytes : {&dst_before, &src_values}) {
      for (char& byte : *bytes) byte = char(random());
    }
    expected = dst_before;
    copy.to = expected.data() + to_offset;
    copy.from = src_values.data() + from_offset;
    kernels->copy(copy.plan(), copy.conversion, kOneThread);
    dst = Memory::allocate(to, dst_before.size());
    src = Memory::allocate(from, src_values.size());
    copy.to = dst.get() + to_offset;
    copy.from = src.get() + from_offset;
  }

  void fill_dst() { std::ranges::copy(dst_before, dst.get()); }
  void fill_src() { std::ranges::copy(src_values, src.get()); }
  void spoil_src() { memset(src.get(), 0x5A, src_values.size()); }
  Case& fill() {
    fill_dst();
    fill_src();
    return *this;
  }
  bool is_right() const { return std::equal(expected.begin(), expected.end(), dst.get()); }
};

inline Copy dense(int64_t count, DType to, DType from) {
  const int to_bytes = size_of(to), from_bytes = size_of(from);
  return {nullptr, nullptr, to_bytes, from_bytes, {to, from}, {{count, to_bytes, from_bytes}}};
}

// Any pair of dtypes and mode, or 16-byte elements. Either side may be permuted, stepped or padded,
// and the source broadcast.
inline Copy random_copy(Random& random, int64_t most) {
  Copy copy = dense(1, DType(random() % kDTypeCount), DType(random() % kDTypeCount));
  const auto [to, from, mode] = copy.conversion;
  const bool wraps = !is_floating(to) && to != DType::kBool;
  copy.conversion = {to, from,
                     wraps ? pick(random, {Mode::kDefault, Mode::kWrap, Mode::kNearest})
                           : pick(random, {Mode::kDefault, Mode::kSaturate})};
  if (random() % 4 == 0) {
    copy.conversion = {};
    copy.to_bytes = copy.from_bytes = 1 << random() % 5;
  }
  copy.dims.clear();
  for (int n = random() % 5; n > 0; --n) {
    const int64_t size = pick<int64_t>(random, {2, 3, 5, 16, 33, 64, 257, 1500});
    if (copy.numel() * size <= most) copy.dims.push_back({size, 0, 0});
  }
  for (const bool is_source : {false, true}) {
    const bool plain = random() % 2;
    std::vector<int> order(copy.dims.size());
    std::iota(order.begin(), order.end(), 0);
    if (!plain) std::ranges::shuffle(order, random);
    int64_t stride = (is_source ? copy.from_bytes : copy.to_bytes) * (plain ? 1 : 1 + random() % 2);
    for (const int d : order) {
      if (is_source && !plain && random() % 4 == 0) continue;
      (is_source ? copy.dims[d].from_stride : copy.dims[d].to_stride) = stride;
      stride *= copy.dims[d].size + (plain ? 0 : random() % 2);
    }
  }
  return copy;
}

struct Direction {
  int to, from;
};

constexpr Direction kDirections[] = {{0, kPageable}, {0, kHost}, {kPageable, 0},
                                     {kHost, 0},     {1, 0},     {0, 1}};

}  // namespace strictops::transfer
