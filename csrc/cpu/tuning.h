// Every tuning constant of the CPU loops.
#pragma once

#include <cstdint>

namespace strictops::cpu {

constexpr int kCacheLine = 64;

// Waking a thread takes a few microseconds, in which one core moves about this many bytes.
constexpr int64_t kBytesPerTask = 128 << 10;

// A tile of the widest operand. With the other operands' tiles it stays in a 32 KiB L1 cache.
constexpr int kTileBytes = 8 << 10;

// A transposed tile needs runs of several cache lines in both directions, so it lives in L2.
constexpr int kTransposedTileBytes = 64 << 10;
// Of rows from 64 to 512 bytes, these limits were best for 1-, 2- and 4-byte elements on Zen 3.
constexpr int kTransposedRowBytes = 512;
constexpr int kTransposedRowLength = 256;

// How far a transpose prefetches. It gained a tenth to a third there.
constexpr int kColumnsAhead = 16;

// A transpose turns back after this many tiles, and so uses up a page while the TLB has it. It
// gained a fifth at 256 MiB, and a third at ten times that.
constexpr int kTilesPerBand = 8;

// Columns closer than this are read as one stream.
constexpr int kCloseColumnBytes = 128;

// The hardware follows this many columns by itself, and in a small tile does so during the stores.
constexpr int kFewColumns = 4;

// Setting up a tile, or a strip of a transpose, costs as much as moving about this many elements.
constexpr int kLeastTileArea = 512;
constexpr int kLeastStripArea = 64;

// Rows shorter than this that change places are joined into output rows of the second length.
constexpr int kRegroupedBytes = 256;
constexpr int kRegroupedRowBytes = 2 << 10;

// A side of a tile that runs through several dimensions has a table of offsets.
constexpr int kMaxTableLength = 512;
// Within such a table, runs of this many elements are still moved whole.
constexpr int kLeastRun = 3;
// Other gathers read this many columns side by side: their pointers fit in registers.
constexpr int kColumnGroup = 8;

// Under this many elements, a kernel call per row costs more than packing the rows together.
constexpr int kShortRow = 128;

// Kernels in two stages pass this many elements at a time through L1.
constexpr int kStageLength = 512;

// From here on, a 16-bit function with parameters fills a table of its 65,536 results first.
constexpr int64_t kOwnTableElements = 1 << 19;

// Work this large evicts its own output before anyone reads it. Non-temporal stores then save
// reading each line only to overwrite it.
constexpr int64_t kStreamingBytes = 32 << 20;

// One core reads memory a third faster from four places at once than from one, since the hardware
// prefetches for each. Eight gain no more.
constexpr int kStreams = 4;

// Such work goes in pieces this small, so that loads and stores stay in flight together. With
// 2 KiB the streams gain nothing, and with 256 bytes the calls cost too much.
constexpr int kStreamedPieceBytes = 512;
// For a kernel that is slower than a copy, which gains a twentieth from fewer calls.
constexpr int kLongPieceBytes = 1 << 10;

// Up to this many threads, a kernel this costly leaves the memory idle, and is a tenth faster on
// whole tiles with plain stores. The threads are an estimate: only two have been measured.
constexpr int kComputeBoundCost = 4, kComputeBoundThreads = 4;

// How far a stream prefetches. It must name every line: every other one halves the speed.
constexpr int kStreamAheadBytes = 1 << 10;

}  // namespace strictops::cpu
