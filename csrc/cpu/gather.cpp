#include "cpu/gather.h"

#include "cpu/transpose_block.h"
#include "cpu/unaligned.h"
#include "element/dtype.h"

namespace strictops::cpu {
namespace {

// A complex128.
struct Bytes16 {
  uint64_t half[2];
};

template <class F>
void visit_element(int bytes, F&& f) {
  if (bytes == 16) return f(Tag<Bytes16>{});
  visit_size(bytes, f);
}

// Fewer than 2 * Size bytes, as two moves that may overlap.
template <int Size>
STRICTOPS_INLINE void copy_short(char* to, const char* from, int64_t bytes) {
  if constexpr (Size > 1) {
    if (bytes < Size) return copy_short<Size / 2>(to, from, bytes);
  }
  std::memcpy(to, from, Size);
  std::memcpy(to + bytes - Size, from + bytes - Size, Size);
}

// Inline, because a call to memcpy costs as much as a short row.
STRICTOPS_INLINE void copy_row(char* to, const char* from, int64_t bytes) {
  constexpr int kChunk = 32;
  if (bytes > 32 * kChunk) return void(std::memcpy(to, from, bytes));
  if (bytes < kChunk) return copy_short<kChunk / 2>(to, from, bytes);
  for (int64_t done = 0; done + kChunk < bytes; done += kChunk) {
    std::memcpy(to + done, from + done, kChunk);
    asm("");  // Keeps the loop from being turned back into that call.
  }
  std::memcpy(to + bytes - kChunk, from + bytes - kChunk, kChunk);
}

// A step known at compile time lets the compiler use whole-vector loads and shuffles.
template <class T, int Step>
void gather_stepped(const Patch from, T* __restrict out) {
  for (int64_t j = 0; j < from.height; ++j, out += from.width) {
    const char* row = from.row(j);
    if constexpr (Step == 0) {
      const T value = load<T>(row);
      for (int64_t i = 0; i < from.width; ++i) out[i] = value;
    } else {
      // In stretches, so that the prefetches are spread among the loads.
      constexpr int64_t kStretch =
          ceil_div<int64_t>(kStreamedPieceBytes, Step * sizeof(T) * 32) * 32;
      for (int64_t first = 0; first < from.width; first += kStretch) {
        const int64_t end = lesser(first + kStretch, from.width);
        // Interleaved rows share their lines.
        if (j == 0 || !from.down.steps_by(sizeof(T)))
          prefetch_ahead(from, row + first * Step * sizeof(T), (end - first) * Step * sizeof(T));
        for (int64_t i = first; i < end; ++i) out[i] = load<T>(row + i * Step * sizeof(T));
      }
    }
  }
}

// A few dense columns, as from planar images to interleaved ones.
template <class T, int Width>
void gather_interleaving(const Patch from, T* __restrict out) {
  const char* column[Width];
  for (int i = 0; i < Width; ++i) column[i] = from.data + from.across[i];
  for (int64_t j = 0; j < from.height; ++j) {
    STRICTOPS_UNROLL
    for (int i = 0; i < Width; ++i) out[j * Width + i] = load<T>(column[i] + j * sizeof(T));
  }
}

template <class Block, class T>
void gather_transposing(const Patch from, T* out) {
  const int64_t pitch = from.width * sizeof(T);
  // The last block of each side steps back and redoes some elements, so there is no edge case.
  for (int64_t next_i = 0; next_i < from.width; next_i += Block::kWidth) {
    const int64_t i = lesser(next_i, from.width - Block::kWidth);
    const char* column[Block::kWidth];
    for (int k = 0; k < Block::kWidth; ++k) column[k] = from.data + from.across[i + k];
    // The columns are too many and too short for the hardware to see them coming.
    for (int k = 0; k < Block::kWidth && !from.across.offsets; ++k) {
      prefetch(column[k] + greater(Block::kWidth, kColumnsAhead) * from.across.stride,
               from.height * sizeof(T));
    }
    for (int64_t next_j = 0; next_j < from.height; next_j += Block::kHeight) {
      const int64_t j = lesser(next_j, from.height - Block::kHeight);
      Block::move(column, j * sizeof(T), reinterpret_cast<char*>(out + j * from.width + i), pitch);
    }
  }
}

template <class T>
void gather_one_by_one(const Patch from, T* __restrict out) {
  // Rows this short would be mostly loop overhead.
  if (from.width <= 4 && !from.down.offsets) {
    for (int64_t i = 0; i < from.width; ++i) {
      const char* column = from.data + from.across[i];
#pragma GCC unroll 4
      for (int64_t j = 0; j < from.height; ++j)
        out[j * from.width + i] = load<T>(column + j * from.down.stride);
    }
    return;
  }
  for (int64_t j = 0; j < from.height; ++j, out += from.width) {
    const char* row = from.row(j);
    if (const int64_t* offsets = from.across.offsets) {
#pragma GCC unroll 4
      for (int64_t i = 0; i < from.width; ++i) out[i] = load<T>(row + offsets[i]);
    } else {
#pragma GCC unroll 4
      for (int64_t i = 0; i < from.width; ++i) out[i] = load<T>(row + i * from.across.stride);
    }
  }
}

template <class T>
void gather_elements(const Patch& from, T* out) {
  if (from.across.steps_by(0)) return gather_stepped<T, 0>(from, out);
  if constexpr (sizeof(T) <= 8) {
    if (from.down.steps_by(sizeof(T))) {
      using Wide = TransposeBlock<T, kSquaresPerVector>;
      using Square = TransposeBlock<T, 1>;
      if (from.height >= Square::kHeight) {
        if (from.width >= Wide::kWidth) return gather_transposing<Wide>(from, out);
        if (from.width >= greater(Square::kWidth, 5)) return gather_transposing<Square>(from, out);
      }
      if (from.width == 2) return gather_interleaving<T, 2>(from, out);
      if (from.width == 3) return gather_interleaving<T, 3>(from, out);
      if (from.width == 4) return gather_interleaving<T, 4>(from, out);
    }
    if (from.across.steps_by(2 * sizeof(T))) return gather_stepped<T, 2>(from, out);
    if (from.across.steps_by(3 * sizeof(T))) return gather_stepped<T, 3>(from, out);
    if (from.across.steps_by(4 * sizeof(T))) return gather_stepped<T, 4>(from, out);
  }
  gather_one_by_one(from, out);
}

template <class T>
void scatter_one_by_one(const Patch from, const Patch to) {
  for (int64_t j = 0; j < to.height; ++j) {
    const char* source = from.row(j);
    char* row = to.row(j);
#pragma GCC unroll 4
    for (int64_t i = 0; i < to.width; ++i) {
      std::memcpy(row + to.across[i], source + i * sizeof(T), sizeof(T));
    }
  }
}

}  // namespace

void gather(const Patch& from, char* buffer) {
  if (from.has_dense_rows()) {
    const int64_t bytes = from.width * from.bytes;
    for (int64_t j = 0; j < from.height; ++j) {
      prefetch_ahead(from, from.row(j), bytes);
      copy_row(buffer + j * bytes, from.row(j), bytes);
    }
    return;
  }
  visit_element(from.bytes,
                [&]<class T>(Tag<T>) { gather_elements(from, reinterpret_cast<T*>(buffer)); });
}

void scatter(const Patch& from_rows, const Patch& to) {
  const int64_t bytes = to.width * to.bytes;
  if (to.is_dense() && from_rows.is_dense()) {
    std::memcpy(to.data, from_rows.data, bytes * to.height);
  } else if (to.has_dense_rows()) {
    for (int64_t j = 0; j < to.height; ++j) copy_row(to.row(j), from_rows.row(j), bytes);
  } else {
    visit_element(to.bytes, [&]<class T>(Tag<T>) { scatter_one_by_one<T>(from_rows, to); });
  }
}

}  // namespace strictops::cpu
