// Every tuning constant of the transfers. They follow from published figures; none has been
// measured on a GPU.
#pragma once

#include <array>
#include <cstdint>

namespace strictops::transfer {

// Waking a thread takes a few microseconds, in which one core moves about this many bytes.
constexpr int64_t kBytesPerTask = 128 << 10;
// From this size on, one copy has work for many threads.
constexpr int64_t kSplitBytes = 1 << 20;

// Packing, the link and unpacking can each be at work on a chunk.
constexpr int kLanes = 3;

// Pieces of a shared chunk start on their own cache lines, aligned for any vector.
constexpr int64_t kPieceAlignment = 64;

// PCIe 5 carries about 50 GB/s and a core converts about 8 GB/s. With fewer threads than this, the
// link moves the wide dtype out of pinned memory sooner than the host can narrow it.
constexpr int kThreadsToOutrunLink = 8;

// The staging buffers of one size, on the host or on one GPU.
struct Tier {
  int64_t bytes;
  int count;
};

struct Limits {
  // A call into CUDA takes about 5 us and 8 MiB take 160 us on PCIe 5. The smaller sizes let a
  // short transfer overlap its stages, and many tiny ones wait behind a busy stream.
  std::array<Tier, 3> tiers = {{{64 << 10, 512}, {1 << 20, 32}, {8 << 20, 24}}};
  // Below this, the calls for a transfer of its own take longer than its bytes do.
  int64_t shared_bytes = 256 << 10;

  constexpr int64_t short_chunk() const { return tiers[1].bytes; }
  constexpr int64_t long_chunk() const { return tiers[2].bytes; }
  constexpr int64_t staging_bytes() const {
    int64_t total = 0;
    for (const Tier& tier : tiers) total += tier.bytes * tier.count;
    return total;
  }
};

static_assert(Limits().staging_bytes() <= 256 << 20);

}  // namespace strictops::transfer
