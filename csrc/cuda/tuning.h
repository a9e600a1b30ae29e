// Every tuning constant of the CUDA kernels. They follow from Hopper's published figures; none has
// been measured on a GPU.
#pragma once

#include <cstdint>

namespace strictops::cuda {

// Eight such blocks fill a multiprocessor's 2,048 threads.
constexpr int kBlockThreads = 256;

// The widest access that one thread can make.
constexpr int kPackBytes = 16;

// An H200 needs about 48 KiB in flight per multiprocessor. Four packs a thread reach that at 40%
// occupancy.
constexpr int kPacksPerThread = 4;

// Narrow elements take a register each once unpacked. With 64 of them, a kernel used over 128.
constexpr int kElementsPerThread = 32;

// A transform spends its registers on its formula, whose time also hides more of the latency.
constexpr int kFormulaPacks = 2;

// Elements that a thread loads before it uses the first, where they cannot be loaded as packs.
constexpr int kScatteredPerThread = 4;

// Inputs whose dtype is known only at run time are read four at a time: a 4-byte access for the
// narrowest and two 16-byte ones for the widest.
constexpr int kWidenedPack = 4;

// A transposed tile of the input, in shared memory. Eight fit in a multiprocessor.
constexpr int kTileBytes = 16 << 10;

// A tile with fewer elements leaves most of its block idle, and the plain kernel does better.
constexpr int kLeastTileElements = 512;

// A run of this many elements is whole cache lines, whatever the dtype.
constexpr int64_t kCoalescedRun = 128;

// A mismatch report's running peaks and counts leave registers for fewer loads than usual.
constexpr int kMismatchPacks = 2;

// A launch costs about 4 us, in which a GPU moves several times this much: smaller copies share
// one.
constexpr int64_t kBatchedBytes = 1 << 20;

}  // namespace strictops::cuda
