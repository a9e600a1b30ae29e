// Counts and verdicts, through a mask that never leaves the cache.
#include <algorithm>
#include <atomic>
#include <bit>
#include <mutex>

#include "cpu/choices.h"
#include "cpu/gather.h"
#include "cpu/kept_shares.h"
#include "cpu/kernels.h"
#include "cpu/matcher.h"
#include "cpu/parallel.h"
#include "cpu/scans.h"
#include "cpu/streams.h"

namespace strictops::cpu {
namespace {

// Each answer is 0 or 1, so words of them add up without a carry between bytes.
int64_t sum_of(const uint8_t* answers, int64_t n) {
  constexpr int64_t kMostWords = 248;
  int64_t sum = 0;
  while (n >= 8) {
    const int64_t words = lesser(n / 8, kMostWords);
    uint64_t lanes = 0;
#pragma GCC unroll 4
    for (int64_t i = 0; i < words; ++i) {
      uint64_t word;
      std::memcpy(&word, answers + 8 * i, 8);
      lanes += word;
    }
    sum += sum_of_bytes(lanes);
    answers += 8 * words;
    n -= 8 * words;
  }
  for (int i = 0; i < (n & 7); ++i) sum += answers[i];
  return sum;
}

template <Tally Kind>
struct Totals {
  using Total = std::conditional_t<Kind == Tally::kCount, int64_t, uint8_t>;
  static constexpr Total kEmpty = Kind == Tally::kAll;

  template <class Count>
  STRICTOPS_INLINE static void update(Total& total, Count matches, Count seen) {
    if constexpr (Kind == Tally::kCount) total += matches;
    if constexpr (Kind == Tally::kAny) total |= matches != 0;
    if constexpr (Kind == Tally::kAll) total &= matches == seen;
  }

  static Total& at(char* place) { return *reinterpret_cast<Total*>(place); }

  static void update_across(const Patch out, char* row, const uint8_t* __restrict matches,
                            uint8_t seen) {
    if (out.across.steps_by(sizeof(Total))) {
      for (int64_t i = 0; i < out.width; ++i) update((&at(row))[i], matches[i], seen);
    } else {
      for (int64_t i = 0; i < out.width; ++i) update(at(row + out.across[i]), matches[i], seen);
    }
  }

  static void update_each(const Patch out, const uint8_t* answers, uint8_t seen) {
    for (int64_t j = 0; j < out.height; ++j)
      update_across(out, out.row(j), answers + j * out.width, seen);
  }

  // Folds rows onto the first ones by halving, so that even short rows are added as long vectors.
  static void update_columns(const Patch out, uint8_t* answers) {
    for (int64_t left = out.height; left > 0;) {
      const int64_t folded = left < 128 ? int64_t(std::bit_floor(uint64_t(left))) : left & -128;
      int64_t rows = folded, seen = 1;
      for (; rows % 2 == 0 && seen < 128; seen *= 2) {
        rows /= 2;
        const uint8_t* __restrict half = answers + rows * out.width;
        for (int64_t i = 0; i < rows * out.width; ++i) answers[i] += half[i];
      }
      for (int64_t j = 0; j < rows; ++j)
        update_across(out, out.data, answers + j * out.width, seen);
      answers += folded * out.width;
      left -= folded;
    }
  }

  template <int Width>
  static void update_short_rows(const Patch out, const uint8_t* __restrict answers) {
    for (int64_t j = 0; j < out.height; ++j) {
      uint8_t matches = 0;
      for (int i = 0; i < Width; ++i) matches += answers[j * Width + i];
      update((&at(out.data))[j], matches, uint8_t(Width));
    }
  }

  // `answers` is dense, with the shape of `out`, and is used up. Each is a sum of `seen` answers.
  static void update_tile(const Patch out, uint8_t* answers, uint8_t seen) {
    if (seen > 1) return update_each(out, answers, seen);
    const bool along_rows = out.across.steps_by(0);
    const bool along_columns = out.height == 1 || out.down.steps_by(0);
    if (along_rows && along_columns) {
      const int64_t area = out.width * out.height;
      return update(at(out.data), sum_of(answers, area), area);
    }
    if (along_columns) return update_columns(out, answers);
    if (along_rows && out.down.steps_by(sizeof(Total))) {
      if (out.width == 2) return update_short_rows<2>(out, answers);
      if (out.width == 3) return update_short_rows<3>(out, answers);
      if (out.width == 4) return update_short_rows<4>(out, answers);
    }
    if (!along_rows) return update_each(out, answers, 1);
    for (int64_t j = 0; j < out.height; ++j, answers += out.width)
      update(at(out.row(j)), sum_of(answers, out.width), out.width);
  }
};

// One thread's work on tile after tile. The totals may be a copy of the plan's, at `totals`.
class TileCounter {
 public:
  using Update = void (*)(Patch out, uint8_t* answers, uint8_t seen);

  TileCounter(const Plan& plan, const Predicate& predicate, Update update, void* totals)
      : match_(predicate),
        update_(update),
        out_(plan.operand_count - 1),
        origin_(plan.operand[out_].data),
        totals_(static_cast<char*>(totals)),
        in_(0, out_) {}

  void run(const Tiling& tiling, int64_t begin, int64_t end) {
    if (tiling.suits_streams(0, out_)) return run_in_streams(tiling, begin, end);
    tiling.walk(begin, end, [&](const Tile& tile) {
      answer(tile, answers_);
      add_up(tile.patch[out_], answers_);
    });
  }

  // For a tiling that is grouped by its totals. Sums in bytes spare most of the updates, each of
  // which may be a cache miss.
  void run_groups(const Tiling& tiling) {
    alignas(kCacheLine) uint8_t sums[sizeof answers_];
    Patch out = {};
    uint8_t seen = 0;
    tiling.walk(0, tiling.count(), [&](const Tile& tile) {
      if (seen > 0 && seen < UINT8_MAX && tile.patch[out_].data == out.data) {
        answer(tile, answers_);
        for (int64_t i = 0, n = out.width * out.height; i < n; ++i) sums[i] += answers_[i];
        ++seen;
        return;
      }
      if (seen > 0) add_up(out, sums, seen);
      answer(tile, sums);
      out = tile.patch[out_], seen = 1;
    });
    add_up(out, sums, seen);
  }

 private:
  void answer(const Tile& tile, uint8_t* answers) {
    const RowKernel& kernel = match_.kernel();
    const int64_t width = tile.patch[0].width;
    const Patch out = {
        reinterpret_cast<char*>(answers), 1, width, tile.patch[0].height, {1}, {width}};
    if (kernel.reads_steps && has_steps_to_read(tile.patch, out_))
      return kernel.reads_steps(tile.patch, out, kernel.state);
    in_.load(tile);
    in_.call_on_rows(kernel, out);
  }

  void run_in_streams(const Tiling& tiling, int64_t begin, int64_t end) {
    static_assert(kStreams * kTileBytes <= sizeof answers_);
    walk_in_streams(tiling, begin, end, 0, out_, match_.kernel(),
                    [&](int stream, const Tile& tile, const void* const* in, int64_t i, int64_t n) {
                      uint8_t* answers = answers_ + stream * kTileBytes;
                      match_(answers + i, in, n);
                      if (i + n == tile.patch[0].width) add_up(tile.patch[out_], answers);
                    });
  }

  void add_up(Patch out, uint8_t* answers, uint8_t seen = 1) const {
    out.data = totals_ + (out.data - origin_);
    update_(out, answers, seen);
  }

  const Matcher match_;
  const Update update_;
  const int out_;
  char *const origin_, *const totals_;
  InputRows in_;
  alignas(kCacheLine) uint8_t answers_[kTransposedTileBytes];
};

// Only the inputs pass through a tile's buffers, so the width of a total must not shrink the tile.
Plan for_tiling(Plan plan) {
  plan.operand[plan.operand_count - 1].bytes = plan.operand[0].bytes;
  return plan;
}

// Within the cache, inputs that are read where they lie gain up to a fifth from large tiles.
Tiling tiling_of(const Plan& box, bool is_past_cache) {
  const auto is_dense = [](const Operand& input) { return input.stride[0] == input.bytes; };
  const bool is_in_place = box.size[0] >= kShortRow &&
                           std::all_of(box.operand, box.operand + box.operand_count - 1, is_dense);
  return {for_tiling(box), is_past_cache, /*leader=*/0, is_past_cache || !is_in_place};
}

// With few totals, threads share out the tiles, and each has its own copy of the totals.
template <Tally Kind>
void tally_few(const Plan& plan, const Predicate& predicate, int64_t count,
               const Threads& threads) {
  using T = Totals<Kind>;
  auto* const totals = &T::at(plan.operand[plan.operand_count - 1].data);
  const bool is_verdict = Kind != Tally::kCount && count == 1;
  std::atomic<bool> known = is_verdict && totals[0] != T::kEmpty;
  std::mutex merging;
  const Tiling tiling = tiling_of(plan, outgrows_cache(for_tiling(plan), /*writes=*/false));
  const int64_t grain = tiling.grain(1);
  parallel_for(threads, tiling.count(), grain, [&](int64_t begin, int64_t end) {
    typename T::Total own[kPrivateTotals];
    std::fill_n(own, count, T::kEmpty);
    TileCounter counter(plan, predicate, T::update_tile, own);
    // Short stretches let a verdict stop early, and long ones keep the streams apart.
    for (int64_t stretch = grain; begin < end && !known.load(std::memory_order_relaxed);
         begin += stretch, stretch = lesser(2 * stretch, kLongestStretch * grain)) {
      counter.run(tiling, begin, lesser(begin + stretch, end));
      if (is_verdict && own[0] != T::kEmpty) known.store(true, std::memory_order_relaxed);
    }
    const std::lock_guard lock(merging);
    for (int64_t i = 0; i < count; ++i) T::update(totals[i], own[i], typename T::Total(1));
  });
}

// With many, threads share out the totals.
void tally_many(const Plan& plan, const Predicate& predicate, TileCounter::Update update,
                const Threads& threads) {
  const KeptShares shares(plan, threads.size());
  // One share may fit in the cache, and still has to come from memory.
  const bool is_past_cache = outgrows_cache(for_tiling(plan), /*writes=*/false);
  const int64_t grain = kBytesPerTask / plan.operand[0].bytes / (plan.numel() / shares.count());
  parallel_for(
      threads, shares.count(), greater<int64_t>(grain, 1), [&](int64_t begin, int64_t end) {
        shares.for_each_box(begin, end, [&](const Plan& box) {
          Tiling tiling = tiling_of(box, is_past_cache);
          TileCounter counter(box, predicate, update, box.operand[box.operand_count - 1].data);
          if (tiling.group_by_totals()) return counter.run_groups(tiling);
          counter.run(tiling, 0, tiling.count());
        });
      });
}

template <Tally Kind>
void tally_as(const Plan& plan, const Predicate& predicate, const Threads& threads) {
  const int64_t count = plan.span(plan.operand_count - 1) / sizeof(typename Totals<Kind>::Total);
  if (count <= kPrivateTotals) return tally_few<Kind>(plan, predicate, count, threads);
  tally_many(plan, predicate, Totals<Kind>::update_tile, threads);
}

}  // namespace

void tally(const Plan& plan, const Predicate& predicate, Tally kind, const Threads& threads) {
  if (kind == Tally::kCount) return tally_as<Tally::kCount>(plan, predicate, threads);
  if (kind == Tally::kAny) return tally_as<Tally::kAny>(plan, predicate, threads);
  tally_as<Tally::kAll>(plan, predicate, threads);
}

}  // namespace strictops::cpu
