#include "cpu/elementwise.h"

#include "cpu/choices.h"
#include "cpu/gather.h"
#include "cpu/parallel.h"
#include "cpu/streamer.h"
#include "cpu/streams.h"
#include "cpu/tile_runner.h"

namespace strictops::cpu {
namespace {

bool is_in_place(const Plan& plan) {
  for (int i = 1; i < plan.operand_count; ++i) {
    if (plan.operand[i].data == plan.operand[0].data) return true;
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
  Tiling tiling(plan, is_past_cache, leader_of(plan, is_past_cache),
                is_past_cache || is_buffered(plan, kernel));
  tiling.pack_rows_under(short_row_of(plan, kernel, tiling, is_past_cache));
  // In place, the line is in the cache already.
  const bool streaming = is_past_cache && !is_in_place(plan) && has_lines_to_stream(plan, kernel);
  // A plain copy that is not streamed gathers straight into its output.
  const bool is_long =
      (streaming || kernel.function) && tiling.suits_streams(1, plan.operand_count);
  if (!is_long) tiling.group_repeats(threads.size());
  const bool is_slow = kernel.streaming || kernel.cost >= kComputeBoundCost;
  RowKernel tile_kernel = kernel;
  tile_kernel.takes_next &= !resumes_rows_soon(plan);
  parallel_for(threads, tiling.count(), tiling.grain(kernel.cost), [&](int64_t begin, int64_t end) {
    if (is_long)
      return (is_slow ? run_whole_rows : run_in_streams)(plan, kernel, tiling, begin, end,
                                                         streaming);
    TileRunner runner(plan, tile_kernel, streaming, piece_length(tiling, kernel));
    tiling.walk(begin, end, [&](Tile& tile) { runner.run(tile); });
  });
}

}  // namespace strictops::cpu
