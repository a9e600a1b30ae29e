// Masks of one bit an element.
#include "element/bits.h"

#include <algorithm>
#include <numeric>
#include <span>

#include "cpu/kernels.h"
#include "cpu/matcher.h"
#include "cpu/parallel.h"
#include "cpu/tiling.h"
#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu {
namespace {

constexpr Threads kThisThread = {
    [](int64_t count, int64_t, Threads::Body body, void* context) { body(context, 0, count); }};

// The bits of as many answers as one instruction takes.
#if defined(__AVX2__)
STRICTOPS_INLINE uint32_t packed(const uint8_t* answers) {
  return _mm256_movemask_epi8(_mm256_slli_epi16(load<__m256i>(answers), 7));
}
#elif defined(__x86_64__)
STRICTOPS_INLINE uint16_t packed(const uint8_t* answers) {
  return _mm_movemask_epi8(_mm_slli_epi16(load<__m128i>(answers), 7));
}
#else
STRICTOPS_INLINE uint8_t packed(const uint8_t* answers) { return as_bits(load<uint64_t>(answers)); }
#endif

using Word = decltype(packed(nullptr));
constexpr int kWordBits = 8 * sizeof(Word);

// Rows of `width` answers, to rows of bytes that are `pitch` apart. Reads a word past the last.
void pack_rows(const uint8_t* answers, int64_t width, int64_t rows, uint8_t* out, int64_t pitch) {
  if (width == 8 * pitch) width *= rows, rows = 1;
  const int64_t words = (width - 1) / kWordBits, rest = width - words * kWordBits;
  const int64_t rest_bytes = ceil_div<int64_t>(rest, 8);
  const Word kept = Word((uint64_t(1) << rest) - 1);
  // A row's last word may spill into rows that are written after it.
  const bool is_dense = pitch == ceil_div<int64_t>(width, 8);
  const int64_t spilling =
      is_dense ? rows - ceil_div<int64_t>(sizeof(Word) - rest_bytes, pitch) : 0;
  int64_t j = 0;
  if (words == 0) {
#pragma GCC unroll 4
    for (; j < spilling; ++j) store(out + j * pitch, Word(packed(answers + j * width) & kept));
  }
  for (; j < rows; ++j) {
    const uint8_t* from = answers + j * width;
    uint8_t* to = out + j * pitch;
    for (int64_t i = 0; i < words; ++i, from += kWordBits, to += sizeof(Word))
      store(to, packed(from));
    const Word last = packed(from) & kept;
    if (j < spilling) {
      store(to, last);
    } else {
      for (int i = 0; i < int(sizeof(Word)) && i < rest_bytes; ++i) to[i] = uint8_t(last >> 8 * i);
    }
  }
}

// Cuts a plan into boxes that start at whole bytes of the output, so that no two threads share one.
class BoxPacker {
 public:
  BoxPacker(const Plan& plan, const Predicate& predicate)
      : plan_(plan),
        match_(predicate),
        inputs_(plan.operand_count - 1),
        bits_(plan.operand[inputs_]),
        // Rows of one element have lost their dimension.
        first_outer_(bits_.stride[0] == 1) {
    std::fill_n(extent_, plan.ndim, 1);
    int64_t room = kBoxElements;
    const auto grow = [&](int d, int64_t limit) {
      room *= extent_[d];
      extent_[d] = std::min({plan.size[d], limit, room > 8 ? room & -8 : room});
      room /= extent_[d];
    };
    if (const int transposed = transposed_operand(plan); transposed >= 0) {
      grow(0, kTransposedBoxWidth);
      // Then the box follows the input's memory, to use its lines up.
      int order[kMaxDims];
      const int64_t* stride = plan.operand[transposed].stride;
      std::iota(order, order + plan.ndim, 0);
      std::sort(order, order + plan.ndim, [&](int a, int b) { return stride[a] < stride[b]; });
      for (const int d : std::span(order, plan.ndim)) {
        if (d == 0 || stride[d] >= kBoxColumnBytes) break;
        if (stride[d] != 0) grow(d, ceil_div<int64_t>(kBoxColumnBytes, stride[d]));
      }
    }
    for (int d = 0; d < plan.ndim; ++d) {
      if (room > 1) grow(d, kBoxElements);
      count_ *= ceil_div(plan.size[d], extent_[d]);
    }
  }

  int64_t count() const { return count_; }

  void run(int64_t index, uint8_t* answers) const {
    Plan box;
    box.ndim = plan_.ndim;
    box.operand_count = inputs_ + 1;
    box.operand[0].data = reinterpret_cast<char*>(answers);
    box.operand[0].bytes = 1;
    std::copy_n(plan_.operand, inputs_, box.operand + 1);
    int64_t size[kMaxDims], area = 1, bit = 0;
    for (int d = 0; d < plan_.ndim; ++d) {
      const int64_t boxes = ceil_div(plan_.size[d], extent_[d]), start = index % boxes * extent_[d];
      index /= boxes;
      size[d] = lesser(extent_[d], plan_.size[d] - start);
      box.operand[0].stride[d] = 0;
      box.narrow(d, start, size[d]);
      box.operand[0].stride[d] = area;
      area *= size[d];
      bit += start * bits_.stride[d];
    }
    merge_dims(box);
    run_elementwise(box, match_.kernel(), kThisThread);
    std::memset(answers + area, 0, kWordBits);
    const int64_t width = first_outer_ ? size[0] : 1;
    const Plan rows = rows_of(size);
    pack_box(rows, rows.ndim - 1, width, answers, reinterpret_cast<uint8_t*>(bits_.data) + bit / 8);
  }

 private:
  // The rows of a box in the output, in as few dimensions as they allow.
  Plan rows_of(const int64_t* size) const {
    Plan rows;
    rows.ndim = plan_.ndim - first_outer_;
    rows.operand_count = 1;
    rows.operand[0].bytes = 1;
    for (int d = 0; d < rows.ndim; ++d) {
      rows.size[d] = size[first_outer_ + d];
      rows.operand[0].stride[d] = bits_.stride[first_outer_ + d] / 8;
    }
    merge_dims(rows);
    return rows;
  }

  // Returns the answers after those used.
  static const uint8_t* pack_box(const Plan& rows, int dim, int64_t width, const uint8_t* answers,
                                 uint8_t* out) {
    const int64_t count = rows.size[dim], pitch = rows.operand[0].stride[dim];
    if (dim == 0) {
      pack_rows(answers, width, count, out, pitch);
      return answers + count * width;
    }
    for (int64_t j = 0; j < count; ++j)
      answers = pack_box(rows, dim - 1, width, answers, out + j * pitch);
    return answers;
  }

  const Plan& plan_;
  const Matcher match_;
  const int inputs_;
  const Operand& bits_;
  const int first_outer_;
  int64_t extent_[kMaxDims];
  int64_t count_ = 1;
};

// Elements of one byte: shifts spread eight bits over a word, in a loop that vectorises.
void unpack_to_bytes(const uint8_t* from, int64_t n, uint8_t one, char* __restrict to) {
  const uint64_t ones = one * uint64_t(0x0101010101010101);
  for (int64_t i = 0; i < n; ++i) {
    uint64_t word = from[i];
    word = (word | word << 28) & 0x0000000f0000000f;
    word = (word | word << 14) & 0x0003000300030003;
    word = (word | word << 7) & 0x0101010101010101;
    word = ((word << 8) - word) & ones;
    std::memcpy(to + 8 * i, &word, sizeof word);
  }
}

// Each value of four bits, as four elements. Unlike a table of bytes, it is quick to fill.
template <class U>
struct Nibbles {
  U elements[16][4];

  explicit Nibbles(U one) {
    for (int nibble = 0; nibble < 16; ++nibble) {
      for (int k = 0; k < 4; ++k) elements[nibble][k] = nibble >> k & 1 ? one : 0;
    }
  }

  void unpack(const Patch out, const Patch in, int bits) const {
    constexpr int kHalf = sizeof elements[0];
    for (int64_t j = 0; j < in.height; ++j) {
      const uint8_t* from = reinterpret_cast<const uint8_t*>(in.row(j));
      char* to = out.row(j);
      const bool dense = bits == 8 && in.has_dense_rows() && out.across.steps_by(2 * kHalf);
      if (dense && sizeof(U) == 1) {
        unpack_to_bytes(from, in.width, uint8_t(elements[1][0]), to);
      } else if (dense) {
        for (int64_t i = 0; i < in.width; ++i, to += 2 * kHalf) {
          const uint8_t byte = from[i];
          std::memcpy(to, elements[byte & 15], kHalf);
          std::memcpy(to + kHalf, elements[byte >> 4], kHalf);
        }
      } else {
        for (int64_t i = 0; i < in.width; ++i) {
          const uint8_t byte = from[in.across[i]];
          U* first = reinterpret_cast<U*>(to + out.across[i]);
          for (int k = 0; k < bits; ++k) first[k] = elements[byte >> k & 1][0];
        }
      }
    }
  }
};

}  // namespace

void pack(const Plan& plan, const Predicate& predicate, const Threads& threads) {
  const BoxPacker packer(plan, predicate);
  const int64_t grain = greater<int64_t>(kBytesPerTask / (kBoxElements * plan.operand[0].bytes), 1);
  parallel_for(threads, packer.count(), grain, [&](int64_t begin, int64_t end) {
    alignas(kCacheLine) uint8_t answers[kBoxElements + kWordBits];
    for (int64_t index = begin; index < end; ++index) packer.run(index, answers);
  });
}

void unpack(const Plan& plan, int bits, DType dtype, const Threads& threads) {
  const Tiling tiling(plan);
  visit_size(size_of(dtype), [&]<class U>(Tag<U>) {
    const Nibbles<U> nibbles(U(bits_of_one(dtype)));
    parallel_for(threads, tiling.count(), tiling.grain(bits), [&](int64_t begin, int64_t end) {
      tiling.walk(begin, end,
                  [&](const Tile& tile) { nibbles.unpack(tile.patch[0], tile.patch[1], bits); });
    });
  });
}

}  // namespace strictops::cpu
