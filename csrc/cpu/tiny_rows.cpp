#include "cpu/tiny_rows.h"

#include "cpu/prefetch.h"
#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu {

#ifdef __AVX2__

namespace {

// A shuffle across a whole register, of the smallest units that the instruction set allows.
struct Narrow {
  using Unit = uint8_t;
  using Vector = __m128i;
  static Vector shuffle(Vector x, Vector order) { return _mm_shuffle_epi8(x, order); }
};

struct Wide {
#ifdef __AVX512F__
  using Unit = uint16_t;
  using Vector = __m512i;
  static Vector shuffle(Vector x, Vector order) { return _mm512_permutexvar_epi16(order, x); }
#else
  using Unit = uint32_t;
  using Vector = __m256i;
  static Vector shuffle(Vector x, Vector order) { return _mm256_permutevar8x32_epi32(x, order); }
#endif
};

// How many rows of a run are left to move one by one: a vector there would reach past the run.
template <class S>
int64_t last_rows(const Patch& from) {
  const int64_t least_step = lesser(from.down.stride, from.width * from.bytes);
  return ceil_div<int64_t>(sizeof(typename S::Vector), least_step);
}

// 0 if the shuffle does not suit.
template <class S>
int64_t rows_per_shuffle(const Patch& from) {
  constexpr int kBytes = sizeof(typename S::Vector);
  const int64_t reach = from.across[from.width - 1] + from.bytes;
  if (from.bytes < int(sizeof(typename S::Unit)) || reach > kBytes ||
      from.down.even_for(from.height) < kLeastShuffledRows + kShuffledPerLast * last_rows<S>(from))
    return 0;
  return lesser((kBytes - reach) / from.down.stride + 1, kBytes / (from.width * from.bytes));
}

template <class S>
void shuffle_rows(const Patch from, int64_t rows, char* out) {
  using Unit = typename S::Unit;
  using Vector = typename S::Vector;
  constexpr int kUnit = sizeof(Unit);
  const int64_t stride = from.down.stride, row_bytes = from.width * from.bytes;
  Unit order[sizeof(Vector) / kUnit] = {}, *next = order;
  for (int64_t j = 0; j < rows; ++j) {
    for (int64_t i = 0; i < from.width; ++i) {
      for (int k = 0; k < from.bytes; k += kUnit)
        *next++ = (j * stride + from.across[i] + k) / kUnit;
    }
  }
  const Vector whole_order = load<Vector>(order);
  const int64_t run = from.down.even_for(from.height), shuffled = run - last_rows<S>(from);
  for (int64_t first = 0; first < from.height; first += run) {
    const char* in = from.row(first);
    int64_t j = 0;
    for (; j < shuffled; j += rows, in += rows * stride, out += rows * row_bytes) {
      if (from.ahead != 0) prefetch_line(in + from.ahead);
      store(out, S::shuffle(load<Vector>(in), whole_order));
    }
    for (; j < run; ++j, in += stride) {
      for (int k = 0; k < row_bytes / kUnit; ++k, out += kUnit)
        store(out, load<Unit>(in + order[k] * kUnit));
    }
  }
}

}  // namespace

bool shuffle_tiny_rows(const Patch& from, const Patch& to) {
  if (from.width * from.bytes > int(sizeof(Wide::Vector)) || from.down.stride == 0 ||
      !to.is_dense())
    return false;
  if (from.has_dense_rows() && from.joined_rows() > 1) return false;  // These are one long run.
  const int64_t narrow = rows_per_shuffle<Narrow>(from), wide = rows_per_shuffle<Wide>(from);
  // One row at a time is quicker as a plain move or a fill, which touches fewer lines.
  if (wide > narrow && (wide > 1 || from.across.stride > from.bytes)) {
    shuffle_rows<Wide>(from, wide, to.data);
  } else if (narrow > 0) {
    shuffle_rows<Narrow>(from, narrow, to.data);
  } else {
    return false;
  }
  return true;
}

#else

bool shuffle_tiny_rows(const Patch&, const Patch&) { return false; }

#endif

}  // namespace strictops::cpu
