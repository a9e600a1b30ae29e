// One thread's work on tile after tile of an elementwise op, for any layout.
#pragma once

#include "cpu/choices.h"
#include "cpu/elementwise.h"
#include "cpu/gather.h"
#include "cpu/one_pass.h"
#include "cpu/runs.h"
#include "cpu/scatter.h"
#include "cpu/span_prefetcher.h"
#include "cpu/streamer.h"

namespace strictops::cpu {

class TileRunner {
 public:
  TileRunner(const Plan& plan, const RowKernel& kernel, bool streaming, int64_t piece_length)
      : kernel_(kernel),
        streaming_(streaming),
        skips_buffer_(!streaming && !is_broadcast(plan, 1)),
        inputs_(plan.operand_count - 1),
        piece_length_(piece_length),
        in_(1, plan.operand_count) {}

  void run(Tile& tile) {
    const Patch& out = tile.patch[0];
    Patch& input = tile.patch[1];
    if (kernel_.function ? cast_directly(input, out) : copy_directly(input, out)) return;
    if (kernel_.function && inputs_ == 1 && suits_fill(input, out)) return fill(tile);
    if (const RowKernel::Whole whole = loop_for_whole(tile))
      return whole(&input, out, kernel_.state);
    // Or the memory would be read during the gather and written after it, never both at once.
    if (streaming_ && inputs_ == 1 && out.has_dense_rows() && input.across.stride > input.bytes &&
        input.width > kFewColumns)
      input.lines_for_later = out.width * out.height * out.bytes / kCacheLine;
    in_.load(tile);
    // A gathered input still saves the buffer for its results.
    if (kernel_.stepped && !out.has_dense_rows() && in_.patch[0].data != input.data &&
        move_in_one_pass(in_.patch[0], out, kernel_.stepped))
      return;
    const bool dense = in_.as_one_row ? out.is_dense() : out.has_dense_rows();
    const bool is_in_buffer = !kernel_.function && in_.patch[0].data != input.data;
    if (streaming_ && kernel_.function && joins_rows(tile)) {
      compute_and_stream_joined(out);
    } else if (streaming_ && dense && !is_in_buffer) {
      compute_and_stream(tile);
    } else if (kernel_.function && dense && out.is_aligned()) {
      compute(out);
    } else {
      store(kernel_.function ? compute(result_.blank(out)) : in_.patch[0], tile);
    }
  }

 private:
  RowKernel::Whole loop_for_whole(const Tile& tile) const {
    const Patch &out = tile.patch[0], *in = tile.patch + 1;
    if (streaming_ || !out.has_dense_rows()) return nullptr;
    if (suits_rows(kernel_.rows, in[0], out)) return kernel_.rows.loop;
    return kernel_.reads_steps && has_steps_to_read(in, inputs_) ? kernel_.reads_steps : nullptr;
  }

  // These two return whether the tile could do without its buffers.

  bool copy_directly(const Patch& input, const Patch& out) const {
    if (!streaming_ && move_runs(input, out)) return true;
    if (!out.has_dense_rows()) return move_in_one_pass(input, out, nullptr);
    if (!skips_buffer_ || !suits_gather(out)) return false;
    gather(input, out);
    return true;
  }

  bool cast_directly(const Patch& input, const Patch& out) const {
    return kernel_.stepped && (skips_buffer_ || !out.has_dense_rows()) &&
           move_in_one_pass(input, out, kernel_.stepped);
  }

  // One piece of the output, or a few long rows.
  static bool suits_gather(const Patch& out) {
    static_assert(kLeastDirectLength >= kGatherSpill);
    if (!out.is_aligned() || !out.has_dense_rows()) return false;
    if (out.is_dense()) return out.width * out.bytes >= kGatherSpill;
    return !out.down.offsets && out.height <= kMostDirectRows && out.width >= kLeastDirectLength;
  }

  // Computes each result once.
  void fill(const Tile& tile) {
    const Patch& out = tile.patch[0];
    Patch distinct = tile.patch[1];
    const bool is_column = distinct.across.steps_by(0);
    (is_column ? distinct.width : distinct.height) = 1;
    in_.load({{distinct, distinct}, /*short_row=*/INT64_MAX});
    alignas(kCacheLine) char results[kMostFillBytes];
    kernel_(results, in_.at(0), in_.length);
    Patch repeated = {results, out.bytes, out.width, out.height, {0}, {0}};
    (is_column ? repeated.down : repeated.across).stride = out.bytes;
    if (!streaming_ && move_runs(repeated, out)) return;
    gather(repeated, result_.blank(out));
    store(result_.blank(out), tile);
  }

  Patch compute(const Patch& out) {
    const int64_t rest = in_.length % kByteBlock, last = in_.length - kByteBlock;
    const auto is_output = [&](const Patch& input) { return input.data == out.data; };
    const bool is_in_place = std::any_of(in_.patch, in_.patch + inputs_, is_output);
    const bool redoes = out.bytes == 1 && rest >= kLeastRedoneRest && last > 0 && !is_in_place;
    const int64_t length = redoes ? in_.length - rest : in_.length;
    // Prefetching gains up to two thirds in place, and nothing otherwise.
    const bool prefetches = is_in_place && out.ahead != 0;
    if (!redoes && !prefetches && inputs_ <= 2) {
      in_.call_on_rows(kernel_, out);
      return out;
    }
    for (int64_t j = 0; j < in_.rows; ++j) {
      kernel_(out.row(j), prefetches ? prefetched_inputs(j, 0, length) : in_.at(j), length);
      if (redoes) kernel_(out.row(j) + last, in_.at(j, last), kByteBlock);
    }
    return out;
  }

  void store(const Patch& result, const Tile& tile) {
    const Patch& out = tile.patch[0];
    const int64_t joined = lesser(result.joined_rows(), out.joined_rows());
    if (!streaming_ || !out.has_dense_rows() || joined * out.width * out.bytes < kCacheLine)
      return scatter(result, out);
    stream_rows(tile, joined,
                [&](int64_t j, int64_t i, int64_t) { return result.row(j) + i * out.bytes; });
  }

  // Rows that the kernel takes one by one, and that follow each other in the output.
  bool joins_rows(const Tile& tile) const {
    const Patch& out = tile.patch[0];
    return in_.rows > 1 && out.is_dense() && tile.patch[1].lines_for_later == 0 &&
           out.width * greater(out.bytes, tile.patch[1].bytes) < kLongJoinedRowBytes;
  }

  // Writes the lines that each row completes.
  void compute_and_stream_joined(const Patch out) {
    const Patch result = result_.blank(out);
    int64_t written = 0;
    for (int64_t j = 0; j < out.height; ++j) {
      const void* const* from = prefetched_inputs(j, 0, out.width);
      kernel_(result.row(j), from, out.width, /*next=*/from[0]);  // Nothing more to ask for.
      int64_t ready = (j + 1) * result.down.stride;
      if (j + 1 < out.height) ready -= uintptr_t(out.data + ready) % kCacheLine;
      if (ready <= written) continue;
      streamer_.write(out.data + written, result.data + written, ready - written);
      written = ready;
    }
  }

  STRICTOPS_INLINE const void* const* prefetched_inputs(int64_t row, int64_t column, int64_t n) {
    const void* const* from = in_.at(row, column);
    for (int k = 0; k < inputs_; ++k)
      prefetch_ahead(in_.patch[k], static_cast<const char*>(from[k]), n * in_.patch[k].bytes);
    return from;
  }

  void compute_and_stream(const Tile& tile) {
    const Patch& out = tile.patch[0];
    stream_rows(tile, in_.as_one_row ? out.height : 1, [&](int64_t j, int64_t i, int64_t n) {
      const void* const* from = prefetched_inputs(j, i, n);
      char* piece = result_.blank(out).data;
      if (kernel_.function) kernel_(piece, from, n, /*next=*/from[0]);
      return kernel_.function ? piece : static_cast<const char*>(from[0]);
    });
  }

  // Writes `joined` rows at a time from source(row, column, length). In pieces, so that prefetches,
  // arithmetic and stores are in flight together.
  template <class Source>
  STRICTOPS_INLINE void stream_rows(const Tile& tile, int64_t joined, Source source) {
    const Patch out = tile.patch[0];
    const int64_t length = joined * out.width, piece = piece_length_;
    const int shift = __builtin_ctz(out.bytes);
    const bool has_gaps = !out.is_dense();
    auto next_tile = SpanPrefetcher::for_later(
        tile.patch[1], ceil_div(out.height, joined) * ceil_div(length, piece));
    for (int64_t j = 0; j < out.height; j += joined) {
      if (has_gaps) prefetch_ragged_ends(out, j + kRaggedRowsAhead * joined, length << shift);
      char* const row = out.row(j);
      // The first piece ends at a cache line, and so does each after it.
      static_assert(kStreamedPieceBytes / sizeof(double) >= kCacheLine);
      const int64_t skew = length > piece ? uintptr_t(row) % kCacheLine >> shift : 0;
      for (int64_t i = 0, n; i < length; i += n) {
        n = i == 0 ? piece - skew : piece;
        // A kernel is slow on less than a block, so that joins its neighbour.
        if (n < kByteBlock) n += piece;
        if (length - i < n + kByteBlock) n = length - i;
        next_tile.step();
        streamer_.write(row + (i << shift), source(j, i, n), n << shift);
      }
    }
  }

  // A line that is written in part must be read first, and every store after it waits for that.
  static void prefetch_ragged_ends(const Patch& out, int64_t j, int64_t bytes) {
    if (j >= 2 * out.height) return;
    const char* row = out.row_or_next(j);
    for (const char* end : {row, row + bytes}) {
      if (uintptr_t(end) % kCacheLine != 0) prefetch_line(end);
    }
  }

  const RowKernel& kernel_;
  const bool streaming_;
  const bool skips_buffer_;  // False where the input's tile is to be streamed, or used again.
  const int inputs_;
  const int64_t piece_length_;
  InputRows in_;
  TileBuffer result_;
  Streamer streamer_;
};

}  // namespace strictops::cpu
