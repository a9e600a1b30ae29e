#include "cpu/choices.h"

#include <numeric>

#include "cpu/one_pass.h"

namespace strictops::cpu {
namespace {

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

// A walk in the first input's order may write to just a few places, as when attention heads are
// split. In the output's order, each pass would drag the others' rows through the cache.
bool writes_few_streams(const Plan& plan, bool is_past_cache) {
  const Operand& input = plan.operand[1];
  int64_t streams = 1;
  for (int d = 2; d < plan.ndim; ++d) {
    if (input.stride[d] < input.stride[1]) streams *= plan.size[d];
  }
  const int64_t others = bytes_per_element(plan) - input.bytes;
  if (others > input.bytes && !is_past_cache) return false;  // There, the writes cost more.
  return !is_broadcast(plan, 1) && streams > 1 && streams < input_streams(plan) &&
         streams * others <= kMostOutputStreams * input.bytes;
}

// Whether each input has dense rows, which makes packing them all extra work. But a repeated one is
// packed only once, and that costs nothing more if no other has gaps.
bool has_plain_rows(const Plan& plan) {
  bool repeats = false, has_gaps = false;
  for (int i = 1; i < plan.operand_count; ++i) {
    const Operand& input = plan.operand[i];
    if (input.stride[0] != input.bytes) return false;
    if (is_broadcast(plan, i))
      repeats = true;
    else
      has_gaps |= plan.ndim > 1 && input.stride[1] != plan.size[0] * input.bytes;
  }
  return !repeats || has_gaps;
}

int64_t short_cached_row(const Plan& plan, const RowKernel& kernel) {
  if (kernel.cost > 1) return plan.size[0] % kCacheLine != 0 ? kShortRaggedRow : kShortRow;
  if (!has_plain_rows(plan)) return kShortRow;
  const int block_bytes = kByteBlock * bytes_per_element(plan);
  return lesser(ceil_div(kShortRowBytes, block_bytes) * kByteBlock, kShortRow);
}

// An operand's two innermost dimensions, which tell how its tiles will be moved.
Patch corner_of(const Plan& plan, int i) {
  const Operand& operand = plan.operand[i];
  Patch corner = {operand.data, operand.bytes, plan.size[0], 1, {operand.stride[0]}, {0}};
  if (plan.ndim > 1) corner.height = plan.size[1], corner.down.stride = operand.stride[1];
  return corner;
}

}  // namespace

bool is_one_row(const Plan& plan) {
  for (int i = 0; i < plan.operand_count; ++i) {
    const Operand& operand = plan.operand[i];
    if (operand.stride[0] != operand.bytes || uintptr_t(operand.data) & (operand.bytes - 1))
      return false;
  }
  return plan.ndim == 1;
}

int leader_of(const Plan& plan, bool is_past_cache) {
  return (is_past_cache && reads_in_order(plan)) || writes_few_streams(plan, is_past_cache) ? 1 : 0;
}

bool is_buffered(const Plan& plan, const RowKernel& kernel) {
  if (plan.operand_count == 2) {
    const Patch out = corner_of(plan, 0), input = corner_of(plan, 1);
    // A large tile must not reach past the repeats of a row.
    const bool repeats_enough =
        input.across.stride == 0 || out.width * out.height * out.bytes >= kTransposedTileBytes;
    if (kernel.function && repeats_enough && suits_fill(input, out)) return false;
    if (suits_rows(kernel.rows, input, out)) return false;
    const bool can_pass = !kernel.function || kernel.stepped;
    if (can_pass && suits_one_pass(input, out, kernel.function)) return false;
  }
  if (plan.size[0] < (kernel.function ? short_cached_row(plan, kernel) : kLeastRun)) return true;
  for (int i = 0; i < plan.operand_count; ++i) {
    const int64_t stride = plan.operand[i].stride[0];
    if (stride != plan.operand[i].bytes && (stride != 0 || kernel.function)) return true;
  }
  return false;
}

int64_t short_row_of(const Plan& plan, const RowKernel& kernel, const Tiling& tiling,
                     bool is_past_cache) {
  if (!is_past_cache) return short_cached_row(plan, kernel);
  const bool is_joined = kernel.function && has_plain_rows(plan) && tiling.has_dense_tiles(0);
  // Packing would read a whole tile before any of it is written.
  if (is_joined) return kernel.cost == 1 ? kByteBlock : short_cached_row(plan, kernel);
  return greater(short_cached_row(plan, kernel), tiling.short_streamed_row());
}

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

bool resumes_rows_soon(const Plan& plan) {
  const int64_t row = plan.size[0] * plan.operand[1].bytes;
  return plan.ndim > 1 && plan.operand[1].stride[next_in_memory(plan, 1, 1)] == row &&
         input_streams(plan) * row <= kTransposedTileBytes;
}

}  // namespace strictops::cpu
