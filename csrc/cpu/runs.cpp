#include "cpu/runs.h"

#include "cpu/prefetch.h"
#include "cpu/tiny_rows.h"
#include "cpu/unaligned.h"
#include "element/dtype.h"

namespace strictops::cpu {
namespace {

typedef char Bytes __attribute__((vector_size(kCopyVector)));

// How a run is covered: `Count` moves of `Size` bytes, or with a count of 0, a loop of them.
template <int Size, int Count>
struct Moves {
  static constexpr int kSize = Size, kCount = Count;
};

template <int Widest, int Size = Widest, class F>
STRICTOPS_INLINE void visit_moves(int64_t bytes, F f) {
  if constexpr (Size == Widest) {
    if (bytes > 4 * Size) return f(Moves<Size, 0>{});
    if (bytes > 3 * Size) return f(Moves<Size, 4>{});
    if (bytes > 2 * Size) return f(Moves<Size, 3>{});
  }
  if constexpr (Size > 1) {
    if (bytes < Size) return visit_moves<Widest, Size / 2>(bytes, f);
  }
  if (bytes == Size) return f(Moves<Size, 1>{});
  f(Moves<Size, 2>{});
}

// As a vector, 32 bytes move at once. memcpy would split them, and memmove would be a call.
template <int Size>
STRICTOPS_INLINE void copy_bytes(char* to, const char* from) {
  if constexpr (Size == kCopyVector) return store(to, load<Bytes>(from));
  std::memmove(to, from, Size);
}

// Calls move(offset) for moves that cover `bytes` at `target`. The first and the last overlap their
// neighbours, so that in a long run the others are aligned, to a multiple of `Unit`.
template <class M, int Unit, class Move>
STRICTOPS_INLINE void cover(const char* target, int64_t bytes, Move move) {
  constexpr int kSize = M::kSize;
  move(0);
  if constexpr (M::kCount >= 3) move(kSize);
  if constexpr (M::kCount == 4) move(2 * kSize);
  if constexpr (M::kCount == 0) {
    int64_t done = bytes < 6 * kSize ? kSize : kSize - (uintptr_t(target) % kSize & -Unit);
    for (; done + 2 * kSize < bytes; done += 2 * kSize) {
      move(done);
      move(done + kSize);
      asm("");  // Keeps the loop from being turned into a call to memcpy.
    }
    if (done + kSize < bytes) move(done);
  }
  if constexpr (M::kCount != 1) move(bytes - kSize);
}

// Calls visit(source, target) for every `step`-th of `count` places along one side of two patches.
template <class Visit>
STRICTOPS_INLINE void along(const char* source, const Axis from, char* target, const Axis to,
                            int64_t count, int64_t step, Visit visit) {
  if (to.offsets) {
    for (int64_t i = 0; i < count; i += step) visit(source + from[i], target + to.offsets[i]);
  } else if (from.offsets) {
    for (int64_t i = 0; i < count; i += step, target += step * to.stride)
      visit(source + from.offsets[i], target);
  } else {
#pragma GCC unroll 2
    for (int64_t left = count / step; left > 0; --left) {
      visit(source, target);
      source += step * from.stride, target += step * to.stride;
    }
  }
}

// Calls visit(source, target) for each run, which is `width` elements of `height` rows.
template <class Visit>
STRICTOPS_INLINE void for_each_run(const Patch from, const Patch to, int64_t width, int64_t height,
                                   Visit visit) {
  const bool is_whole_row = width == from.width;
  const Axis from_side = is_whole_row ? from.down : from.across;
  const Axis to_side = is_whole_row ? to.down : to.across;
  for (int64_t j = 0; j < (is_whole_row ? 1 : from.height); ++j) {
    along(from.row(j), from_side, to.row(j), to_side, is_whole_row ? from.height : from.width,
          is_whole_row ? height : width, visit);
  }
}

void copy_runs(const Patch& from, const Patch& to, int64_t width) {
  const int64_t height = width == from.width ? lesser(from.joined_rows(), to.joined_rows()) : 1;
  const int64_t bytes = width * height * from.bytes;
  const int64_t ahead = bytes < kLongRunBytes ? from.ahead : 0;
  // The hardware does not follow an output across its gaps.
  const int64_t to_ahead = bytes < kLeastRaggedRowBytes && !to.is_dense() ? to.ahead : 0;
  // From a row that stays in L1, a loop is a third faster.
  const bool is_repeated = from.height > 1 && from.down.stride == 0;
  if (ahead == 0 && bytes >= kLeastMemmoveBytes && !is_repeated) {
    return for_each_run(from, to, width, height, [=](const char* source, char* target) {
      std::memmove(target, source, bytes);
    });
  }
  visit_moves<kCopyVector>(bytes, [&]<class M>(M) {
    constexpr int size = M::kSize;
    for_each_run(from, to, width, height, [=](const char* source, char* target) {
      if (to_ahead != 0 && size == kCopyVector) prefetch(target + to_ahead, bytes);
      if (ahead != 0 && size < kCopyVector) prefetch_line(source + ahead);
      if (ahead != 0 && size == kCopyVector) prefetch(source + ahead, bytes);
      cover<M, 1>(target, bytes, [=](int64_t at) { copy_bytes<size>(target + at, source + at); });
    });
  });
}

template <class T>
void fill_runs(const Patch& from, const Patch& to, int64_t width) {
  typedef T Vector __attribute__((vector_size(kFillVector)));
  const int64_t bytes = width * sizeof(T), ahead = from.ahead;
  // Short runs take several stores a line, so few lines of the output are on their way at once.
  const bool asks = to.ahead != 0 && bytes < kShortFillBytes;
  const bool skips_lines = to.down.stride >= to.width * to.bytes + kCacheLine;
  const int64_t to_ahead = skips_lines ? to.ahead : kStreamAheadBytes;
  visit_moves<kFillVector>(bytes, [&]<class M>(M) {
    constexpr int size = M::kSize;
    for_each_run(from, to, width, 1, [=](const char* source, char* target) {
      if (ahead != 0) prefetch_line(source + ahead);
      if constexpr (size == kFillVector) {
        if (asks) prefetch(target + to_ahead, bytes);
      }
      const Vector values = Vector{} + load<T>(source);
      cover<M, sizeof(T)>(target, bytes, [&](int64_t at) {
        if constexpr (size == kFillVector) return store(target + at, values);
        std::memcpy(target + at, &values, size);
      });
    });
  });
}

}  // namespace

bool move_runs(const Patch& from, const Patch& to) {
  if (shuffle_tiny_rows(from, to)) return true;
  const int64_t width = lesser(from.across.even_for(from.width), to.across.even_for(to.width));
  if (to.across.stride != to.bytes || (width < from.width && width < kLeastRun)) return false;
  if (from.across.stride == from.bytes) {
    copy_runs(from, to, width);
  } else if (from.across.stride == 0 && from.bytes <= 8) {
    visit_size(from.bytes, [&]<class T>(Tag<T>) { fill_runs<T>(from, to, width); });
  } else {
    return false;
  }
  return true;
}

}  // namespace strictops::cpu
