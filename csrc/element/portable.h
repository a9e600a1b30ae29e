// The little that differs between compiling an element op for a CPU and for a GPU.
#pragma once

#include <cstdint>
#include <cstring>
#include <type_traits>

#ifdef __CUDACC__
#define STRICTOPS_INLINE __host__ __device__ __forceinline__
#define STRICTOPS_NOINLINE inline __host__ __device__ __noinline__
#else
#define STRICTOPS_INLINE inline __attribute__((always_inline))
#define STRICTOPS_NOINLINE inline __attribute__((noinline))
#endif

#ifdef __CUDA_ARCH__
#define STRICTOPS_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define STRICTOPS_UNROLL
#else
#define STRICTOPS_UNROLL _Pragma("GCC unroll 32")
#endif

namespace strictops {

template <class To, class From>
STRICTOPS_INLINE To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
#ifdef __CUDACC__
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
#else
  return __builtin_bit_cast(To, from);
#endif
}

template <int Bytes>
using UnsignedOfSize = std::conditional_t<
    Bytes == 1, uint8_t,
    std::conditional_t<Bytes == 2, uint16_t, std::conditional_t<Bytes == 4, uint32_t, uint64_t>>>;

template <class T>
using BitsOf = UnsignedOfSize<sizeof(T)>;

// By value, unlike std::min and std::max, which keeps loops vectorisable. A NaN in `a` gives `b`.
template <class T>
STRICTOPS_INLINE constexpr T lesser(T a, T b) {
  return a < b ? a : b;
}

template <class T>
STRICTOPS_INLINE constexpr T greater(T a, T b) {
  return a > b ? a : b;
}

template <class T>
STRICTOPS_INLINE constexpr T ceil_div(T a, T b) {
  return (a + b - 1) / b;
}

}  // namespace strictops
