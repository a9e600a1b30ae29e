#include "cpu/scatter.h"

#include <array>

#include "cpu/prefetch.h"
#include "cpu/runs.h"
#include "cpu/steps.h"
#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu {
namespace {

template <int Bytes, int Step>
constexpr int kPerLine = kCacheLine / (Bytes * greater(Step, 1));

#ifdef __AVX512F__

// One masked store of as many elements as a register holds at this step.
template <int Bytes, int Step>
struct Spread {
  static constexpr int kStride = Bytes * Step, kCount = kPerLine<Bytes, Step>;

  // The bytes of the first `count` elements, `stride` apart.
  static constexpr uint64_t mask(int count, int stride) {
    uint64_t bits = 0;
    for (int i = 0; i < count; ++i) bits |= ((uint64_t(1) << Bytes) - 1) << i * stride;
    return bits;
  }

  // Without VBMI, a shuffle moves two bytes at least. So an element of one is doubled first.
  alignas(kCacheLine) static constexpr auto kSources = [] {
    std::array<uint16_t, 32> sources = {};
    constexpr int kWords = greater(Bytes / 2, 1);
    for (int i = 0; i < kCount * kWords; ++i) sources[i / kWords * kStride / 2 + i % kWords] = i;
    return sources;
  }();

  static STRICTOPS_INLINE void move(const char* from, char* to, int64_t count) {
    constexpr uint64_t kWritten = mask(kCount, kStride);
    const __m256i dense = _mm256_maskz_loadu_epi8((uint64_t(1) << count * Bytes) - 1, from);
    __m512i words = _mm512_zextsi256_si512(dense);
    if constexpr (Bytes == 1) words = _mm512_cvtepu8_epi16(dense);
    if constexpr (Bytes == 1 && Step % 2 == 1) words |= _mm512_slli_epi16(words, 8);
    _mm512_mask_storeu_epi8(to, _bzhi_u64(kWritten, count * kStride),
                            _mm512_permutexvar_epi16(load<__m512i>(kSources.data()), words));
  }
};

#endif

// A line must be read before it is written in part, so it asks for the one that is `ahead`.
template <class T, int Step>
STRICTOPS_INLINE void scatter_run(const char* from, int64_t n, char* to, int64_t stride,
                                  int64_t ahead) {
  const auto move = [&](const char* source, char* target, int64_t count) {
#ifdef __AVX512F__
    if constexpr (Step != 0) return Spread<sizeof(T), Step>::move(source, target, count);
#endif
#pragma GCC unroll 8
    for (int64_t i = 0; i < count; ++i) {
      store(target + i * stride, load<T>(source + i * sizeof(T)));
      asm("");  // A vectorised loop would only take its vectors apart again.
    }
  };
  if (ahead == 0 && (Step == 0 || !kIsAvx512)) return move(from, to, n);
  constexpr int kGroup = Step ? kPerLine<sizeof(T), Step> : kColumnGroup;
  for (; n >= kGroup; n -= kGroup, from += kGroup * sizeof(T), to += kGroup * stride) {
    if (ahead != 0 && Step != 0) {
      prefetch_line(to + ahead);
      prefetch_line(from + kKernelAheadBytes);
    } else if (ahead != 0) {
      for (int64_t at = 0; at < kGroup * stride; at += greater<int64_t>(stride, kCacheLine))
        prefetch_line(to + ahead + at);
    }
    move(from, to, kGroup);
  }
  if (n == 0) return;
  if (ahead != 0) prefetch_line(to + ahead);
  move(from, to, n);
}

// For each run of columns with an even step.
template <class T, int Step>
STRICTOPS_NOINLINE void scatter_runs(const Patch from, const Patch to) {
  const int64_t run = to.across.even_for(to.width);
  const int64_t stride = Step ? Step * sizeof(T) : to.across.stride;
  const int64_t ahead = ahead_in_run(to, run);
  for (int64_t j = 0; j < to.height; ++j) {
    for (int64_t i = 0; i < to.width; i += run) {
      scatter_run<T, Step>(from.row(j) + i * sizeof(T), run, to.row(j) + to.across[i], stride,
                           ahead);
    }
  }
}

template <class T>
STRICTOPS_NOINLINE void scatter_one_by_one(const Patch from, const Patch to) {
  for (int64_t j = 0; j < to.height; ++j) {
    const char* source = from.row(j);
    char* row = to.row(j);
#pragma GCC unroll 4
    for (int64_t i = 0; i < to.width; ++i)
      store(row + to.across[i], load<T>(source + i * sizeof(T)));
  }
}

// Short rows that go on with the same step for a run of the table become one, which gains up to a
// half. The new table is made in `starts`.
void join_runs_of_rows(Patch& from, Patch& to, int64_t* starts) {
  const int64_t run = to.down.run;
  const bool goes_on = !to.across.offsets && to.down.stride == to.width * to.across.stride;
  if (!to.down.offsets || !goes_on || !from.is_dense() || to.width >= kLeastSteppedRun ||
      to.width * run < kLeastScatteredRun)
    return;
  from.width = to.width *= run;
  from.height = to.height /= run;
  from.down.stride *= run;
  for (int64_t j = 0; j < to.height; ++j) starts[j] = to.down.offsets[j * run];
  to.down = {0, starts, 1};
}

}  // namespace

void scatter(const Patch& from_rows, const Patch& to) {
  if (move_runs(from_rows, to)) return;
  Patch from = from_rows, into = to;
  join_rows(from, into);
  int64_t starts[kMaxTableLength];
  join_runs_of_rows(from, into, starts);
  visit_element(to.bytes, [&]<class T>(Tag<T>) {
    if (into.across.even_for(into.width) < kLeastScatteredRun)
      return scatter_one_by_one<T>(from, into);
    visit_step<T>(to.across.stride, [&](auto step) { scatter_runs<T, step>(from, into); });
  });
}

}  // namespace strictops::cpu
