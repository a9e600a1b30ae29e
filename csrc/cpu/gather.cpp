#include "cpu/gather.h"

#include "cpu/gather_blocks.h"
#include "cpu/gather_steps.h"
#include "cpu/runs.h"
#include "cpu/span_prefetcher.h"
#include "cpu/steps.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {
namespace {

template <class T, int Step>
STRICTOPS_INLINE void gather_run(const char* from, int64_t stride, int64_t n, T* __restrict out,
                                 int64_t ahead) {
  if constexpr (Step != 0) {
    gather_steps<T, Step>(from, n, out, ahead);
  } else {
    // In stretches, so that the prefetches are spread among the loads.
    const int64_t stretch = ahead ? ceil_div<int64_t>(kLongPieceBytes, stride * 32) * 32 : n;
    for (int64_t first = 0; first < n; first += stretch) {
      const int64_t end = lesser(first + stretch, n);
      if (ahead != 0) prefetch(from + ahead + first * stride, (end - first) * stride);
#pragma GCC unroll 8
      for (int64_t i = first; i < end; ++i) out[i] = load<T>(from + i * stride);
    }
  }
}

// Row by row, for columns that are close.
template <class T, int Step>
void gather_stepped(const Patch from, T* __restrict out, int64_t pitch) {
  const int64_t stride = from.across.stride;
  // Interleaved rows share their lines.
  const int64_t sharing = from.down.stride < stride ? from.down.even_for(from.height) : 1;
  for (int64_t j = 0, next_new = 0; j < from.height; ++j, out += pitch) {
    gather_run<T, Step>(from.row(j), stride, from.width, out, j == next_new ? from.ahead : 0);
    if (j == next_new) next_new += sharing;
  }
}

// The same for each run of columns with an even step.
template <class T>
void gather_runs(const Patch& from, T* out, int64_t pitch) {
  Patch run = from;
  run.width = from.across.even_for(from.width), run.across = {from.across.stride};
  for (int64_t i = 0; i < from.width; i += run.width) {
    run.data = from.data + from.across[i];
    visit_step<T>(run.across.stride,
                  [&](auto step) { gather_stepped<T, step>(run, out + i, pitch); });
  }
}

// A few dense columns, as from planar images to interleaved ones.
template <class T, int Width>
void gather_interleaving(const Patch from, T* __restrict out) {
  const int64_t run = from.down.even_for(from.height);
  for (int64_t first = 0; first < from.height; first += run, out += run * Width) {
    const char* column[Width];
    for (int i = 0; i < Width; ++i) column[i] = from.row(first) + from.across[i];
    for (int64_t j = 0; j < run; ++j) {
      STRICTOPS_UNROLL
      for (int i = 0; i < Width; ++i) out[j * Width + i] = load<T>(column[i] + j * sizeof(T));
    }
  }
}

constexpr int kRowsPerStep = kPrefetchStep / kColumnGroup;

// The columns from `first` on, `Group` at a time while there are that many.
template <class T, int Group>
void gather_columns(const Patch from, int64_t first, T* __restrict out, int64_t pitch,
                    SpanPrefetcher next_tile) {
  for (; first + Group <= from.width; first += Group) {
    const char* column[Group];
    for (int k = 0; k < Group; ++k) column[k] = from.data + from.across[first + k];
    T* row = out + first;
    const auto move_row = [&](int64_t offset) {
      STRICTOPS_UNROLL
      for (int k = 0; k < Group; ++k) row[k] = load<T>(column[k] + offset);
      row += pitch;
    };
    for (int64_t j = 0; j < from.height;) {
      next_tile.step();
      const int64_t end = lesser(j + kRowsPerStep, from.height);
      if (from.down.offsets) {
#pragma GCC unroll 1
        for (; j < end; ++j) move_row(from.down.offsets[j]);
      } else {
#pragma GCC unroll 1
        for (; j < end; ++j) move_row(j * from.down.stride);
      }
    }
  }
  if constexpr (Group > 1) {
    if (first < from.width) gather_columns<T, Group - 1>(from, first, out, pitch, next_tile);
  }
}

template <class T>
void gather_columns(const Patch& from, T* out, int64_t pitch) {
  const bool is_noticed = from.spans && from.spans->count > 1 && from.down.stride < kCacheLine &&
                          from.down.even_for(from.height) * from.down.stride >= kNoticedRunBytes;
  const int64_t steps =
      ceil_div<int64_t>(from.width, kColumnGroup) * ceil_div<int64_t>(from.height, kRowsPerStep);
  gather_columns<T, kColumnGroup>(from, 0, out, pitch,
                                  SpanPrefetcher(from, is_noticed ? 0 : steps));
}

template <class T>
void gather_rows(const Patch from, T* __restrict out, int64_t pitch) {
  SpanPrefetcher next_tile(from, from.height * ceil_div<int64_t>(from.width, kPrefetchStep));
  for (int64_t j = 0; j < from.height; ++j, out += pitch) {
    const char* row = from.row(j);
    for (int64_t first = 0; first < from.width; first += kPrefetchStep) {
      const int64_t end = lesser(first + kPrefetchStep, from.width);
      next_tile.step();
#pragma GCC unroll 8
      for (int64_t i = first; i < end; ++i) out[i] = load<T>(row + from.across[i]);
    }
  }
}

template <class T>
void gather_elements(const Patch& from, T* out, int64_t pitch) {
  if constexpr (sizeof(T) <= 8) {
    using Wide = TransposeBlock<T, lesser(kSquaresPerVector<T>, 2)>;
    if constexpr (sizeof(T) == kShallowElement) {
      if (from.down.steps_by(sizeof(T)) && from.width >= Wide::kWidth &&
          from.height >= Wide::kHeight && from.height <= 2 * Wide::kHeight)
        return gather_shallow<Wide, true>(from, out, pitch);
    }
    if (from.down.stride == sizeof(T) &&
        from.down.even_for(from.height) >= greater(Wide::kHeight, kLeastStripArea / Wide::kWidth)) {
      if (from.width >= lesser(Wide::kWidth, 5)) return gather_in_blocks<true>(from, out, pitch);
      if (from.width == 2) return gather_interleaving<T, 2>(from, out);
      if (from.width == 3) return gather_interleaving<T, 3>(from, out);
      if (from.width == 4) return gather_interleaving<T, 4>(from, out);
    }
  }
  const bool has_small_step = from.across.stride > 0 && from.across.stride <= 4 * from.bytes;
  if (has_small_step && from.across.run >= kLeastSteppedRun) return gather_runs(from, out, pitch);
  const bool is_close = !from.across.offsets && from.across.stride < kCloseColumnBytes;
  const bool is_stepped = is_close && from.across.stride > 0 && from.width > kColumnGroup;
  const bool is_long = from.width * sizeof(T) >= kCacheLine;
  if constexpr (sizeof(T) <= kLargestSparseElement) {
    const bool has_vector_step = is_stepped && is_long && has_small_step;
    if (!has_vector_step && suits_sparse_blocks<T>(from, is_stepped ? kLeastSteppedRows : 0))
      return gather_in_blocks<false>(from, out, pitch);
  }
  if (is_stepped && !is_long) return gather_stepped<T, 0>(from, out, pitch);
  if (is_stepped) return gather_runs(from, out, pitch);
  if (from.height < 4) return gather_rows(from, out, pitch);
  gather_columns(from, out, pitch);
}

}  // namespace

void gather(const Patch& from, const Patch& to) {
  if (move_runs(from, to)) return;
  visit_element(from.bytes, [&]<class T>(Tag<T>) {
    gather_elements(from, reinterpret_cast<T*>(to.data), to.down.stride / int(sizeof(T)));
  });
}

void gather_row(const char* from, int64_t stride, int bytes, int64_t n, char* to) {
  visit_element(bytes, [&]<class T>(Tag<T>) {
    visit_step<T>(stride, [&](auto step) {
      gather_run<T, step>(from, stride, n, reinterpret_cast<T*>(to), 0);
    });
  });
}

}  // namespace strictops::cpu
