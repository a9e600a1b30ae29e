// Converts a thread's elements between any two dtypes of given sizes. The pair is picked by a
// branch that is the same for the whole grid and is taken once for all the elements, so 16 kernels
// do the work of several hundred.
#pragma once

#include "cuda/access.cuh"

namespace strictops::cuda {

// Out and In are unsigned types.
template <class Out, class In>
struct PackConverter {
  static constexpr bool kTakesPacks = true;
  Conversion conversion;

  template <int N>
  __device__ __forceinline__ Pack<Out, N> operator()(const Pack<In, N>& in) const {
    if constexpr (std::is_same_v<Out, In>) {
      if (conversion.to == conversion.from && conversion.mode == Mode::kDefault) return in;
    }
#define X(id, To, ...)                     \
  if constexpr (sizeof(To) == sizeof(Out)) \
    if (conversion.to == DType::id) return convert_to<To>(in);
    STRICTOPS_DTYPES(X)
#undef X
    __builtin_unreachable();
  }

 private:
  template <int N>
  struct Each {
    const Pack<In, N>& in;

    template <class To, class From, Mode M>
    __device__ __forceinline__ Pack<Out, N> operator()(Convert<To, From, M> op) const {
      Pack<Out, N> out;
      STRICTOPS_UNROLL
      for (int k = 0; k < N; ++k) out.element[k] = bit_cast<Out>(op(bit_cast<From>(in.element[k])));
      return out;
    }
  };

  template <class To, int N>
  __device__ __forceinline__ Pack<Out, N> convert_to(const Pack<In, N>& in) const {
#define X(id, From, ...)                    \
  if constexpr (sizeof(From) == sizeof(In)) \
    if (conversion.from == DType::id) return visit_mode<To, From>(conversion.mode, Each<N>{in});
    STRICTOPS_DTYPES(X)
#undef X
    __builtin_unreachable();
  }
};

}  // namespace strictops::cuda
