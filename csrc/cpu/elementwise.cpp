#include "cpu/elementwise.h"

#include <numeric>

#include "cpu/gather.h"
#include "cpu/parallel.h"
#include "cpu/streamer.h"
#include "cpu/streams.h"
#include "cpu/tile_runner.h"

namespace strictops::cpu {
namespace {

bool is_one_row(const Plan& plan) {
  for (int i = 0; i < plan.operand_count; ++i) {
    const Operand& operand = plan.operand[i];
    if (operand.stride[0] != operand.bytes || uintptr_t(operand.data) & (operand.bytes - 1))
      return false;
  }
  return plan.ndim == 1;
}

bool is_in_place(const Plan& plan) {
  for (int i = 1; i < plan.operand_count; ++i) {
    if (plan.operand[i].data == plan.operand[0].data) return true;
  }
  return false;
}

// How many places a walk in the output's order reads the first input from, each in its order.
int64_t input_streams(const Plan& plan) {
  const int next = next_in_memory(plan, 1, 1);
  return std::accumulate(plan.size + 1, plan.size + next, int64_t(1), std::multiplies());
}

// Where whole rows change places past the cache, scattered writes cost less than scattered reads,
// since nothing waits for them. But a line that is written in part must be read.
bool reads_in_order(const Plan& plan) {
  const int64_t row = plan.size[0] * plan.operand[0].bytes;
  return (row % kCacheLine == 0 || row >= kLeastRaggedRowBytes) && !is_broadcast(plan, 1) &&
         input_streams(plan) > kMostInputStreams;
}

// False for an output in very short rows, or in short ones that begin or end within a line.
bool has_lines_to_stream(const Plan& plan, const RowKernel& kernel) {
  const Operand& out = plan.operand[0];
  int64_t row = out.bytes, places = uintptr_t(out.data);
  for (int d = 0; d < plan.ndim; ++d) {
    if (out.stride[d] == row)
      row *= plan.size[d];
    else
      places |= out.stride[d];
  }
  const int64_t least = kernel.function ? kLeastRaggedRowBytes : kShortStreamedRowBytes;
  return row >= least || (row > kMostPlainRowBytes && (row | places) % kCacheLine == 0);
}

// Whether each input has dense rows, and none twice. Packing those is all extra work.
bool has_plain_rows(const Plan& plan) {
  for (int i = 1; i < plan.operand_count; ++i) {
    if (plan.operand[i].stride[0] != plan.operand[i].bytes || is_broadcast(plan, i)) return false;
  }
  return true;
}

// Rows that are shorter than this are packed together for the kernel.
int64_t short_row_for(const Plan& plan, const RowKernel& kernel) {
  if (kernel.cost > 1) return plan.size[0] % kCacheLine != 0 ? kShortRaggedRow : kShortRow;
  if (!has_plain_rows(plan)) return kShortRow;
  const int block_bytes = kByteBlock * (plan.operand[0].bytes + plan.operand[1].bytes);
  return lesser(ceil_div(kShortRowBytes, block_bytes) * kByteBlock, kShortRow);
}

// An operand's two innermost dimensions, which tell how its tiles will be moved.
Patch corner_of(const Plan& plan, int i) {
  const Operand& operand = plan.operand[i];
  Patch corner = {operand.data, operand.bytes, plan.size[0], 1, {operand.stride[0]}, {0}};
  if (plan.ndim > 1) corner.height = plan.size[1], corner.down.stride = operand.stride[1];
  return corner;
}

// False where tiles go straight from the inputs to the output.
bool is_buffered(const Plan& plan, const RowKernel& kernel) {
  if (plan.operand_count == 2) {
    const Patch out = corner_of(plan, 0), input = corner_of(plan, 1);
    const bool can_pass = !kernel.function || kernel.stepped;
    if (suits_column_fill(input, out) || (can_pass && suits_one_pass(input, out, kernel.function)))
      return false;
  }
  if (plan.size[0] < (kernel.function ? short_row_for(plan, kernel) : kLeastRun)) return true;
  for (int i = 0; i < plan.operand_count; ++i) {
    const int64_t stride = plan.operand[i].stride[0];
    if (stride != plan.operand[i].bytes && (stride != 0 || kernel.function)) return true;
  }
  return false;
}

void run_one_row(const Plan& plan, const RowKernel& kernel, const Threads& threads) {
  // Threads split the row at whole cache lines.
  const int64_t n = plan.size[0];
  const int64_t grain = kBytesPerTask / (bytes_per_element(plan) * kernel.cost * kCacheLine);
  parallel_for(threads, ceil_div<int64_t>(n, kCacheLine), grain, [&](int64_t begin, int64_t end) {
    const int64_t first = begin * kCacheLine, length = lesser(end * kCacheLine, n) - first;
    const void* in[kMaxOperands - 1] = {};
    for (int i = 1; i < plan.operand_count; ++i) {
      in[i - 1] = plan.operand[i].data + first * plan.operand[i].bytes;
    }
    char* out = plan.operand[0].data + first * plan.operand[0].bytes;
    if (kernel.function) return kernel(out, in, length);
    std::memmove(out, in[0], length * plan.operand[0].bytes);
  });
}

void run_in_streams(const Plan& plan, const RowKernel kernel, const Tiling& tiling, int64_t begin,
                    int64_t end, bool streaming) {
  const int64_t bytes = plan.operand[0].bytes;
  alignas(kCacheLine) char piece[kLongPieceBytes];
  Streamer streamers[kStreams];
  walk_in_streams(tiling, begin, end, 1, plan.operand_count - 1, kernel,
                  [&](int stream, const Tile& tile, const void* const* in, int64_t i, int64_t n) {
                    char* out = tile.patch[0].data + i * bytes;
                    if (kernel.function) kernel(streaming ? piece : out, in, n);
                    const char* result = kernel.function ? piece : static_cast<const char*>(in[0]);
                    if (streaming) streamers[stream].write(out, result, n * bytes);
                  });
}

// For a kernel that is slower than the memory, and so gains nothing from several streams.
void run_whole_rows(const Plan& plan, const RowKernel kernel, const Tiling& tiling, int64_t begin,
                    int64_t end, bool streaming) {
  InputRows in(1, plan.operand_count);
  tiling.walk(begin, end, [&](const Tile& tile) {
    in.load(tile);
    const Patch& out = tile.patch[0];
    if (!streaming || !kernel.streaming) return kernel(out.data, in.at(0), out.width);
    const int64_t head = lesser<int64_t>(-uintptr_t(out.data) % kCacheLine / out.bytes, out.width);
    const int64_t body = (out.width - head) / kCacheLine * kCacheLine, tail = head + body;
    if (head > 0) kernel(out.data, in.at(0), head);
    if (body > 0) kernel.streaming(out.data + head * out.bytes, in.at(0, head), body, kernel.state);
    if (tail < out.width) kernel(out.data + tail * out.bytes, in.at(0, tail), out.width - tail);
  });
  finish_streaming();
}

}  // namespace

void run_elementwise(const Plan& plan, const RowKernel& kernel, const Threads& threads) {
  const bool is_past_cache = outgrows_cache(plan, /*writes=*/true);
  if (!is_past_cache && is_one_row(plan)) return run_one_row(plan, kernel, threads);
  const int leader = is_past_cache && reads_in_order(plan) ? 1 : 0;
  Tiling tiling(plan, is_past_cache, leader, is_past_cache || is_buffered(plan, kernel));
  // Past the cache, rows are short sooner unless they follow each other in the output.
  const bool is_joined = kernel.function && has_plain_rows(plan) && tiling.has_dense_tiles(0);
  tiling.pack_rows_under(greater(short_row_for(plan, kernel),
                                 is_past_cache && !is_joined ? tiling.short_streamed_row() : 0));
  // In place, the line is in the cache already.
  const bool streaming = is_past_cache && !is_in_place(plan) && has_lines_to_stream(plan, kernel);
  // A plain copy that is not streamed gathers straight into its output.
  const bool is_long =
      (streaming || kernel.function) && tiling.suits_streams(1, plan.operand_count);
  if (!is_long) tiling.group_repeats(threads.size());
  const bool is_slow = kernel.streaming || kernel.cost >= kComputeBoundCost;
  parallel_for(threads, tiling.count(), tiling.grain(kernel.cost), [&](int64_t begin, int64_t end) {
    if (is_long)
      return (is_slow ? run_whole_rows : run_in_streams)(plan, kernel, tiling, begin, end,
                                                         streaming);
    TileRunner runner(plan, kernel, streaming, piece_length(tiling, kernel));
    tiling.walk(begin, end, [&](Tile& tile) { runner.run(tile); });
  });
}

}  // namespace strictops::cpu
