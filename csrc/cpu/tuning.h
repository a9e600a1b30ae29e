// Every tuning constant of the CPU loops.
#pragma once

#include <cstdint>

namespace strictops::cpu {

constexpr int kCacheLine = 64;

// Values that are particular to AVX-512 come from a Zen 5, and the others from a Zen 3.
#ifdef __AVX512F__
constexpr bool kIsAvx512 = true;
#else
constexpr bool kIsAvx512 = false;
#endif

#ifdef __AVX2__
constexpr int kVectorBytes = kIsAvx512 ? 64 : 32;
#else
constexpr int kVectorBytes = 16;
#endif

// ---- Threads

// Waking a thread takes a few microseconds, in which one core moves about this many bytes.
constexpr int64_t kBytesPerTask = 128 << 10;

// How many times slower than a copy each kind of work is, roughly. Threads start that much sooner.
constexpr int kPiecewiseCost = 1, kLookupCost = 2, kFormulaCost = 4, kSecondOrderCost = 16;
constexpr int kMismatchCost = 4;

// A thread keeps the first half of its share, and so finds the memory that torch's would. It takes
// the rest in steps, some of which a neighbour that is done may take instead. Where one core was
// slower, that gained up to a fifth. It costs up to 4 µs, too much for a share of fewer tasks.
constexpr int kShareSteps = 8, kHelpedNeighbours = 3, kLeastSteppedTasks = 128;

// ---- Tiles

// A tile of the widest operand. With the other operands' tiles it stays in a 32 KiB L1 cache.
constexpr int kTileBytes = 8 << 10;

// A transposed tile needs runs of several cache lines in both directions, so it lives in L2.
constexpr int kTransposedTileBytes = 64 << 10;
// Of rows from 64 to 512 bytes, these limits were best for 1-, 2- and 4-byte elements on Zen 3.
constexpr int kTransposedRowBytes = 512;
constexpr int kTransposedRowLength = 256;

// How far a transpose prefetches. It gained a tenth to a third there.
constexpr int kColumnsAhead = 16;
// Columns closer than this are asked for a tile ahead instead, which gains a quarter on Zen 5.
constexpr int kFarColumnBytes = kIsAvx512 ? 512 : kCacheLine;

// A transpose turns back after this many tiles, and so uses up a page while the TLB has it. It
// gained a fifth at 256 MiB, and a third at ten times that. On Zen 5, two gain another twelfth.
constexpr int kTilesPerBand = kIsAvx512 ? 2 : 8;

// The hardware sees a column coming once it has read this much of it.
constexpr int kNoticedRunBytes = 2 << 10;
// A gather asks for a share of the next tile after about this many elements.
constexpr int kPrefetchStep = 128;

// Columns closer than this are read as one stream.
constexpr int kCloseColumnBytes = 128;

// An input with columns closer than this leaves the tile's shape to a second, more scattered one.
// That gains up to 5× where they were slowest.
constexpr int kYieldingColumnBytes = 256;

// The hardware follows this many columns by itself, and in a small tile does so during the stores.
constexpr int kFewColumns = 4;

// Up to this many rows of at least this length are gathered straight into an output, which gains a
// tenth and up to a half. More would each be written too little at a time.
constexpr int kMostDirectRows = 8, kLeastDirectLength = 32;

// Interleaved channels that fill up to this many tiles are one tile, whose output has no gaps.
constexpr int kMostJoinedTiles = 4;

// Once a transposed input's columns are this long, a tile goes on in the output's order instead of
// the input's, which gains up to a third.
constexpr int kLongColumnBytes = 1 << 10;
// Whole rows gain about a third. Past the cache, more columns than a table holds lose their
// prefetch.
constexpr int kLongestWholeRow = 1 << 10;
// Their columns must be this long if they have a step, or waiting for each costs more.
constexpr int kLeastSteppedColumnBytes = 512;
// A column runs through two dimensions only if that leaves rows of this many elements. Then it
// gains up to 3×, and with shorter ones it loses as often.
constexpr int kLeastCrossedRow = 16;

// Past the end of a transposed input's run, more rows or area than this only scatter the reads.
constexpr int kUnevenRows = 32, kUnevenArea = 2 << 10;

// A tile prefetches for another of its own size. So a dimension is cut evenly if its pieces are
// shorter than this, or fewer than this.
constexpr int kEvenCutLength = 32, kEvenCutPieces = 4;
// Going across, that is only to avoid a sliver, which can halve the speed. It keeps whole vectors.
constexpr int kEvenCutMultiple = 16;

// Setting up a tile, or a strip of a transpose, costs as much as moving about this many elements.
constexpr int kLeastTileArea = 512;
constexpr int kLeastStripArea = 64;
// A transposed tile of only a few rows is widened to this.
constexpr int kLeastTransposedArea = 1 << 10;

// For this size of element, columns of up to two blocks gain up to 1.7× from a loop of their own.
constexpr int kShallowElement = 4;

// From this size of element on, a transpose fills whole AVX-512 registers. Smaller ones would read
// so many columns at once that it loses a tenth.
constexpr int kLeastWholeRegisterElement = 8;

// Transposing in registers and dropping the rows that lie in gaps doubles the speed for elements of
// one byte, and gains a third for two. It must keep at least the second number of rows where a
// row could be read with one step, and always the third for each byte of an element.
constexpr int kLargestSparseElement = 2, kLeastSteppedRows = 4;
constexpr double kLeastSparseYield = 1.2;

// An input that is gathered for one tile serves up to this many along a dimension that repeats it.
// Fewer where the threads would have too few groups to share evenly. As many tiles in a row share
// their totals, which makes a count into scattered ones up to 15× faster.
constexpr int kMostRepeats = 32, kGroupsPerThread = 8;

// Where a row is repeated over this many tiles, even a transposed input is gathered row by row.
constexpr int kLeastRepeatedTiles = 8;

// Rows shorter than this that change places are joined into output rows of the second length.
constexpr int kRegroupedBytes = 256;
constexpr int kRegroupedRowBytes = 2 << 10;
// Within the cache the limit is lower: longer rows are up to twice as fast in the output's order.
constexpr int kRegroupedCachedBytes = 128;
// For small elements that takes a longer table of offsets, which gains up to 2.6×. It repays its
// making from this many elements on, in rows of at least this many.
constexpr int kLongTableLength = 2 << 10, kLongTableElements = 1 << 20, kLongTableRow = 32;

// If its neighbour is read within this many bytes, a row of a line or more finds their shared line
// in the cache, and need not be joined.
constexpr int kReusedWithinBytes = 1 << 20;

// Rows that change places are written in order if that reads from at most this many places, which
// gains up to 2×.
constexpr int kMostInputStreams = 32;
// They are read in order if that writes to at most this many places, or more in proportion as the
// input is wider. That gains a tenth on average, and up to 2×.
constexpr int kMostOutputStreams = 16;
// Streamed rows that follow each other gain up to a third from being computed whole, up to this
// size.
constexpr int kLongJoinedRowBytes = 2 << 10;

// Output rows that end within a line are written out of order, or streamed by a kernel, only from
// this length on. Plain stores are up to three times as fast for shorter ones.
constexpr int kLeastRaggedRowBytes = 1 << 10;
// Even rows of whole lines are not streamed up to this length, where that can halve the speed.
constexpr int kMostPlainRowBytes = 128;

// A side of a tile that runs through several dimensions has a table of offsets.
constexpr int kMaxTableLength = 512;
// Within such a table, runs of this many elements are still moved whole.
constexpr int kLeastRun = 3;
// The widest move within a run. A copy's loads are seldom aligned, and gain nothing from 64 bytes.
constexpr int kCopyVector = 32, kFillVector = kIsAvx512 ? 64 : 32;
// Within the cache, Zen 5's string move beats any loop from here on, by up to a half.
constexpr int64_t kLeastMemmoveBytes = kIsAvx512 ? 2 << 10 : INT64_MAX;
// A large fill in runs shorter than this prefetches its output, which gains up to a third.
constexpr int kShortFillBytes = 1 << 10;
// From here on, a burst of prefetches for a whole run only holds its copy up.
constexpr int kLongRunBytes = 4 << 10;
// To repay its setting up, a shuffle of tiny rows needs this many, and this many more for each that
// it leaves at the end of a run.
constexpr int kLeastShuffledRows = 32, kShuffledPerLast = 4;
// From this length, runs with a step are gathered row by row, in vectors, which gains up to 2×.
constexpr int kLeastSteppedRun = 64;
// A shorter run of an output with a step does not repay the setting up of its loop.
constexpr int kLeastScatteredRun = kIsAvx512 ? 8 : 16;
// An output with at least this stride takes so long to write that a transposed input is best read
// in the same pass, which gains up to a half. But not if its columns have at least the second
// length.
constexpr int kLeastOnePassStride = 16, kLeastGatheredColumn = 4;
// Other gathers read this many columns side by side: their pointers fit in registers.
constexpr int kColumnGroup = 8;

// Under this many elements, a kernel call per row costs more than packing the rows together.
constexpr int kShortRow = 128;
// Packing wide elements costs more. So a cheap kernel takes rows one by one once their whole blocks
// have this many bytes of all the operands, which gains up to 1.8×. For AVX-512 it is only
// scaled with the block.
constexpr int kShortRowBytes = kIsAvx512 ? 768 : 384;
// A costly kernel pays for several blocks at the end of a row that is not whole ones. Packing those
// gains up to a half.
constexpr int kShortRaggedRow = 300;
// Past the cache, a streamed write per row of fewer bytes than this costs more too.
constexpr int kShortStreamedRowBytes = 512;

// A kernel that writes bytes is slow past its last whole block. From this many elements left over,
// it is up to 1.7× faster to redo a few of the block before.
constexpr int kByteBlock = kIsAvx512 ? 64 : 32, kLeastRedoneRest = 12;

// Kernels in two stages pass this many elements at a time through L1.
constexpr int kStageLength = 512;

// ---- Past the cache

// Work this large evicts its own output before anyone reads it. Non-temporal stores then save
// reading each line only to overwrite it.
constexpr int64_t kStreamingBytes = 32 << 20;
// An output counts for less: while L3 keeps part of it, plain stores are up to 1.8 times as fast.
// On Zen 5 that ends sooner, and from 36 MiB on they are a fifth slower.
constexpr double kOutputWeight = kIsAvx512 ? 0.9 : 0.4;

// Tiles prefetch once their operands reach over this much memory. With a third of it, that loses.
constexpr int64_t kPrefetchingBytes = 24 << 20;
// On Zen 5, a transposed operand gains from it sooner. While L3 holds that, it loses a tenth.
constexpr int64_t kPrefetchingTransposedBytes = 12 << 20;
// On Zen 3, one long output row with a step loses a sixth from it until L3 is full.
constexpr int64_t kPrefetchingSteppedBytes = kIsAvx512 ? kPrefetchingBytes : 30 << 20;
// A broadcast operand that is smaller than this stays in the cache, and only loses from it.
constexpr int64_t kLeastPrefetchedSpan = 1 << 20;

// A Zen 3 core reads memory a third faster from four places at once than from one, since the
// hardware prefetches for each. Eight gain no more. A Zen 5 core is a sixth faster from one.
constexpr int kStreams = kIsAvx512 ? 1 : 4;

// Such work goes in pieces this small, so that loads and stores stay in flight together. With
// 2 KiB the streams gain nothing, and with 256 bytes the calls cost too much.
constexpr int kStreamedPieceBytes = 512;
// For a kernel that is slower than a copy, which gains a twentieth from fewer calls.
constexpr int kLongPieceBytes = 1 << 10;

// Inputs with a step up to this are read as streams too. Their pieces span more memory, and on Zen
// 3 gain a tenth from being shorter. One that is shorter than a kernel's block halves the speed.
constexpr int kMostStreamedStep = 4, kSteppedPieceDivisor = kIsAvx512 ? 1 : 2;
static_assert(kStreamedPieceBytes / kSteppedPieceDivisor / sizeof(double) >= kByteBlock);
// With AVX-512, they gain up to a half from that even before they outgrow the cache.
constexpr int64_t kSteppedStreamBytes = kIsAvx512 ? 14 << 20 : INT64_MAX;

// How many rows ahead a tile asks for the lines that it will write in part. From 4 to 16, a
// transpose of odd size gains a sixth, and one that widens up to 1.8×.
constexpr int kRaggedRowsAhead = 8;

// How far a stream prefetches. It must name every line: every other one halves the speed.
constexpr int kStreamAheadBytes = kIsAvx512 ? 4 << 10 : 1 << 10;
// The same for a kernel. Unless it is told of the next row, it wastes this much at the end of one.
constexpr int kKernelAheadBytes = kIsAvx512 ? 2 << 10 : 1 << 10;
// The same for the lines of an output with a step, which gains a tenth to a half on Zen 5.
constexpr int kScatterAheadBytes = 4 << 10;
// A shorter run than this would ask mostly for what lies past its end, and can lose a third.
constexpr int kLongScatterBytes = 4 * kScatterAheadBytes;
// One pass over a step asks for about this much at a time. Bursts of 1 KiB lose a twentieth.
constexpr int kOnePassStretchBytes = 256;

// A kernel this costly leaves the memory idle, and is a tenth faster on whole tiles than in pieces.
constexpr int kComputeBoundCost = kSecondOrderCost;

// ---- New outputs

// From this size on, small pages are mapped in bulk, which takes a third off a cast into new
// memory. Below it, the system call that asks whether they exist would weigh too much.
constexpr int64_t kLeastPopulatedBytes = 512 << 10;

// ---- Transforms

// How many vectors a formula interleaves. More gain nothing with 16 registers.
#if defined(__AVX2__) || defined(__aarch64__)
constexpr int kFloatVectors = 4, kDoubleVectors = 4;
#else
constexpr int kFloatVectors = 2, kDoubleVectors = 1;  // Each fma is a call, so more gains nothing.
#endif

// From here on, a 16-bit function with parameters fills a table of its 65,536 results first.
constexpr int64_t kOwnTableElements = 1 << 19;
// But for `affine` in 16 lanes, which is a third faster than its lookups. In 8 it is no faster.
constexpr bool kShortcutBeatsOwnTable = kIsAvx512;
// From this many elements a thread, the gradient of `affine` repays trying float32 on every value.
constexpr int64_t kTriedSlopeElements = 1 << 17;

// How many vectors a float32 estimate interleaves, which gains a tenth over two. Eight would spill.
constexpr int kEstimateVectors = 4;
// Where it leaves more elements of a step in doubt, the whole step is looked up.
constexpr int kMostDoubts = 4;
// A run of estimates that is shorter than this does not repay starting it.
constexpr int kLeastEstimatedRun = 256;

// ---- Counts and packed bits

// Up to this many totals, each thread has a copy of them all on its stack.
constexpr int kPrivateTotals = 4096;
// A dimension that can be cut into this many shares keeps any pool of threads evenly busy. Where a
// thread would get fewer than kGroupsPerThread, another dimension is cut too.
constexpr int64_t kEnoughShares = 512;

// Where float32 bounds keep failing, a report still tries them after this many pieces.
constexpr int kLongestPause = 15;

// In tasks: how much a thread reads before it looks whether another has found the verdict.
constexpr int64_t kLongestStretch = 32;

// The mask of one box of a plan, a byte an element, stays in the cache until it is packed.
constexpr int64_t kBoxElements = 32 << 10;
// Rows of a transposed input are cut this short, which leaves the box deep enough for whole lines.
constexpr int64_t kTransposedBoxWidth = 256;
// It goes up to this far through that input's short dimensions, which gains up to 5×.
constexpr int64_t kBoxColumnBytes = 4 << 10;

}  // namespace strictops::cpu
