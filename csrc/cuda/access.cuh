// How a kernel reads and writes an operand, several packs of consecutive elements at a time.
#pragma once

#include <cuda_runtime.h>

#include "cuda/tuning.h"
#include "element/predicate.h"
#include "layout/plan.h"

namespace strictops::cuda {

template <class T, int N>
struct alignas(sizeof(T) * N < kPackBytes ? sizeof(T) * N : kPackBytes) Pack {
  T element[N];
};

// A pack moves as machine words. Left to itself, the compiler may split it into its elements.
template <int Bytes>
using Word = std::conditional_t<(Bytes >= 16), uint4, UnsignedOfSize<Bytes>>;

template <class P>
using WordsOf = Pack<Word<sizeof(P)>, sizeof(P) / sizeof(Word<sizeof(P)>)>;

template <class P>
__device__ __forceinline__ P load_pack(const char* from) {
  return bit_cast<P>(*reinterpret_cast<const WordsOf<P>*>(from));
}

template <class P>
__device__ __forceinline__ void store_pack(char* to, const P& pack) {
  *reinterpret_cast<WordsOf<P>*>(to) = bit_cast<WordsOf<P>>(pack);
}

// Whether packs of `length` elements along dimension 0 are aligned and never straddle two rows.
inline bool can_pack(const Plan& plan, int length) {
  if (plan.ndim > 1 && plan.size[0] % length != 0) return false;
  for (int i = 0; i < plan.operand_count; ++i) {
    const Operand& operand = plan.operand[i];
    if (operand.stride[0] == 0) continue;
    uint64_t low_bits = uintptr_t(operand.data);
    for (int d = 1; d < plan.ndim; ++d) low_bits |= operand.stride[d];
    const int alignment = lesser(length * operand.bytes, kPackBytes);
    if (operand.stride[0] != operand.bytes || low_bits % alignment != 0) return false;
  }
  return true;
}

// An operand whose elements are T.
template <class T>
struct Direct {
  using Value = T;
  static constexpr int kLongestPack = kPackBytes / sizeof(T);

  // With `repeats`, the operand is broadcast along the pack.
  template <int N, int Packs>
  __device__ __forceinline__ void load(const char* data, const uint32_t (&offset)[Packs],
                                       bool repeats, Pack<T, N> (&packs)[Packs]) const {
    if (N > 1 && repeats) {
      STRICTOPS_UNROLL
      for (int p = 0; p < Packs; ++p) {
        const T value = *reinterpret_cast<const T*>(data + offset[p]);
        STRICTOPS_UNROLL
        for (int k = 0; k < N; ++k) packs[p].element[k] = value;
      }
    } else {
      STRICTOPS_UNROLL
      for (int p = 0; p < Packs; ++p) packs[p] = load_pack<Pack<T, N>>(data + offset[p]);
    }
  }

  template <int N>
  __device__ __forceinline__ void store(char* to, const Pack<T, N>& pack) const {
    store_pack(to, pack);
  }
};

template <class T, class From>
constexpr bool kHolds = holds<T, From>();

// An input of any dtype that T holds exactly. The branch is the same for the whole grid.
template <class T>
struct Widened {
  using Value = T;
  static constexpr int kLongestPack = kWidenedPack;
  DType dtype;

  template <int N, int Packs>
  __device__ __forceinline__ void load(const char* data, const uint32_t (&offset)[Packs],
                                       bool repeats, Pack<T, N> (&packs)[Packs]) const {
    switch (dtype) {
#define X(id, From, ...) \
  case DType::id:        \
    return load_as<From>(data, offset, repeats, packs);
      STRICTOPS_DTYPES(X)
#undef X
    }
  }

 private:
  template <class From, int N, int Packs>
  __device__ __forceinline__ void load_as(const char* data, const uint32_t (&offset)[Packs],
                                          bool repeats, Pack<T, N> (&packs)[Packs]) const {
    if constexpr (kHolds<T, From>) {
      Pack<From, N> narrow[Packs];
      Direct<From>{}.load(data, offset, repeats, narrow);
      STRICTOPS_UNROLL
      for (int p = 0; p < Packs; ++p) {
        STRICTOPS_UNROLL
        for (int k = 0; k < N; ++k) packs[p].element[k] = T(arithmetic(narrow[p].element[k]));
      }
    } else {
      __builtin_unreachable();
    }
  }
};

// An output that holds 1 or 0, in any dtype.
struct MaskSink {
  using Value = uint8_t;
  static constexpr int kLongestPack = kPackBytes;
  int bytes;
  uint64_t one;

  template <int N>
  __device__ __forceinline__ void store(char* to, const Pack<uint8_t, N>& answers) const {
    if (bytes == 1 && one == 1) return store_pack(to, answers);
    if (bytes == 1) return store_as<uint8_t>(to, answers);
    if (bytes == 2) return store_as<uint16_t>(to, answers);
    if (bytes == 4) return store_as<uint32_t>(to, answers);
    store_as<uint64_t>(to, answers);
  }

 private:
  template <class U, int N>
  __device__ __forceinline__ void store_as(char* to, const Pack<uint8_t, N>& answers) const {
    Pack<U, N> numbers;
    STRICTOPS_UNROLL
    for (int k = 0; k < N; ++k) numbers.element[k] = answers.element[k] ? U(one) : U(0);
    store_pack(to, numbers);
  }
};

// Calls f(op, sources...) with the element op of a predicate, and a reader for each input.
template <class F>
void visit_predicate_sources(const Predicate& predicate, F&& f) {
  visit_predicate(predicate, [&]<class Op, bool Widens>(const Op& op, std::bool_constant<Widens>) {
    if constexpr (Widens) {
      f(op, Widened<typename Op::X>{predicate.x}, Widened<typename Op::Y>{predicate.y});
    } else if constexpr (HasTwoInputs<Op>) {
      f(op, Direct<typename Op::X>{}, Direct<typename Op::Y>{});
    } else {
      f(op, Direct<typename Op::X>{});
    }
  });
}

}  // namespace strictops::cuda
