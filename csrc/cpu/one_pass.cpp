#include "cpu/one_pass.h"

#include <functional>

#include "cpu/one_by_one.h"
#include "cpu/scatter.h"
#include "cpu/span_prefetcher.h"
#include "cpu/steps.h"

namespace strictops::cpu {
namespace {

bool has_even_rows(const Patch& patch) {
  return !patch.across.offsets && patch.across.stride > 0 && patch.width >= kColumnGroup &&
         (patch.height == 1 || patch.down.stride > patch.across.stride);
}

// Whether a gather, a kernel and a scatter beat one pass by moving several elements at once.
bool suits_vectors(const Patch& from, const Patch& to, bool is_cast) {
  const bool has_far_step = from.across.stride > 4 * from.bytes;
  if (to.has_dense_rows()) {
    if (from.has_dense_rows()) return true;
    const bool is_wide = from.bytes == 8 || (from.bytes == 4 && to.bytes == 8);
    return !has_far_step && (!is_wide || kIsAvx512);
  }
  // A plain scatter has constant steps, and with AVX-512 masked stores. Short rows are best packed.
  const bool is_short = to.width < kLeastSteppedRun && to.bytes < 8;
  if (from.has_dense_rows()) return kIsAvx512 || !is_cast || is_short;
  const auto is_close = [](const Patch& p) {
    return p.bytes < 8 && p.across.stride <= 4 * p.bytes;
  };
  return kIsAvx512 && is_close(from) && is_close(to);
}

// Whether a gather would take the elements of a transposed input singly too.
bool has_no_blocks(const Patch& from) {
  return from.across.stride < kCacheLine || from.down.even_for(from.height) < kLeastGatheredColumn;
}

void take_rows(Patch& patch, int64_t count) {
  if (patch.down.offsets)
    patch.down.offsets += count;
  else
    patch.data += count * patch.down.stride;
}

// A few rows at a time, with a share of the prefetches for the next tile between them.
void move_scattered(Patch from, Patch to, RowKernel::Stepped move) {
  const int64_t height = to.height, rows = ceil_div<int64_t>(2 * kPrefetchStep, to.width);
  SpanPrefetcher next_tile(from, ceil_div(height, rows));
  from.ahead = 0;
  for (int64_t j = 0; j < height; j += rows, take_rows(from, rows), take_rows(to, rows)) {
    next_tile.step();
    from.height = to.height = lesser(rows, height - j);
    move(from, to);
  }
}

}  // namespace

bool suits_one_pass(const Patch& from, const Patch& to, bool is_cast) {
  if (!has_even_rows(to)) return false;
  if (has_even_rows(from)) return !suits_vectors(from, to, is_cast);
  if (!is_cast && from.across.stride == from.bytes) return false;  // Its runs are gathered whole.
  return !to.has_dense_rows() && to.across.stride >= kLeastOnePassStride && has_no_blocks(from);
}

bool move_in_one_pass(Patch from, Patch to, RowKernel::Stepped cast) {
  join_rows(from, to);
  if (!suits_one_pass(from, to, cast)) return false;
  if (!cast) visit_element(to.bytes, [&]<class T>(Tag<T>) { cast = one_by_one<T, std::identity>; });
  if (to.ahead != 0) to.ahead = ahead_in_run(to, to.width);
  if (has_even_rows(from)) {
    if (from.ahead != 0) from.ahead = ahead_in_run(from, from.width);
    cast(from, to);
  } else {
    move_scattered(from, to, cast);
  }
  return true;
}

}  // namespace strictops::cpu
