// The 15 dtypes: their C++ types and their formats.
#pragma once

#include "element/portable.h"

namespace strictops {

// Types that C++ lacks are their bits. So is bool: a view can put any byte in a bool tensor.
enum class Bool : uint8_t {};
enum class Float8E4M3 : uint8_t {};
enum class Float8E5M2 : uint8_t {};
enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

// X(enumerator, C++ type, c10::ScalarType, name)
#define STRICTOPS_DTYPES(X)                                  \
  X(kBool, Bool, Bool, "bool")                               \
  X(kUInt8, uint8_t, Byte, "uint8")                          \
  X(kInt8, int8_t, Char, "int8")                             \
  X(kUInt16, uint16_t, UInt16, "uint16")                     \
  X(kInt16, int16_t, Short, "int16")                         \
  X(kUInt32, uint32_t, UInt32, "uint32")                     \
  X(kInt32, int32_t, Int, "int32")                           \
  X(kUInt64, uint64_t, UInt64, "uint64")                     \
  X(kInt64, int64_t, Long, "int64")                          \
  X(kFloat8E4M3, Float8E4M3, Float8_e4m3fn, "float8_e4m3fn") \
  X(kFloat8E5M2, Float8E5M2, Float8_e5m2, "float8_e5m2")     \
  X(kFloat16, Float16, Half, "float16")                      \
  X(kBFloat16, BFloat16, BFloat16, "bfloat16")               \
  X(kFloat32, float, Float, "float32")                       \
  X(kFloat64, double, Double, "float64")

enum class DType : uint8_t {
#define X(id, ...) id,
  STRICTOPS_DTYPES(X)
#undef X
};

#define X(...) +1
constexpr int kDTypeCount = STRICTOPS_DTYPES(X);
#undef X

template <class T>
struct Tag {
  using type = T;
};

// Calls f(Tag<T>{}) with the C++ type of `dtype`.
template <class F>
constexpr decltype(auto) visit_dtype(DType dtype, F&& f) {
  switch (dtype) {
#define X(id, T, ...) \
  case DType::id:     \
    return f(Tag<T>{});
    STRICTOPS_DTYPES(X)
#undef X
  }
  __builtin_unreachable();
}

// Calls f(Tag<U>{}) with the unsigned type of 1, 2, 4 or 8 bytes.
template <class F>
constexpr decltype(auto) visit_size(int bytes, F&& f) {
  if (bytes == 1) return f(Tag<uint8_t>{});
  if (bytes == 2) return f(Tag<uint16_t>{});
  if (bytes == 4) return f(Tag<uint32_t>{});
  return f(Tag<uint64_t>{});
}

template <class T>
struct DTypeOf;
#define X(id, T, ...)                         \
  template <>                                 \
  struct DTypeOf<T> {                         \
    static constexpr DType value = DType::id; \
  };
STRICTOPS_DTYPES(X)
#undef X

template <class T>
constexpr DType kDTypeOf = DTypeOf<T>::value;

// A binary floating format. One without infinities has a single NaN magnitude, all ones.
template <class BitsType, int FractionBits, bool HasInfinity = true>
struct BinaryFormat {
  using Bits = BitsType;
  static constexpr bool kHasInfinity = HasInfinity;
  static constexpr int kFractionBits = FractionBits;
  static constexpr int kExponentBits = 8 * sizeof(Bits) - 1 - FractionBits;
  static constexpr int kBias = (1 << (kExponentBits - 1)) - 1;
  static constexpr Bits kSign = Bits(Bits(1) << (8 * sizeof(Bits) - 1));
  static constexpr Bits kMagnitude = Bits(kSign - 1);
  static constexpr Bits kMinNormal = Bits(Bits(1) << FractionBits);
  static constexpr Bits kOne = Bits(Bits(kBias) << FractionBits);
  // The largest magnitude that is not a NaN: infinity, where there is one.
  static constexpr Bits kTop = Bits(HasInfinity ? kSign - kMinNormal : kMagnitude - 1);
  static constexpr Bits kMaxFinite = Bits(kTop - HasInfinity);
  // Every computed NaN has these bits.
  static constexpr Bits kNaN = Bits(HasInfinity ? kTop + kMinNormal / 2 : kMagnitude);
};

template <class T>
struct Format;
template <>
struct Format<Float8E4M3> : BinaryFormat<uint8_t, 3, false> {};
template <>
struct Format<Float8E5M2> : BinaryFormat<uint8_t, 2> {};
template <>
struct Format<Float16> : BinaryFormat<uint16_t, 10> {};
template <>
struct Format<BFloat16> : BinaryFormat<uint16_t, 7> {};
template <>
struct Format<float> : BinaryFormat<uint32_t, 23> {};
template <>
struct Format<double> : BinaryFormat<uint64_t, 52> {};

template <class T>
constexpr bool kIsBool = std::is_same_v<T, Bool>;
template <class T>
constexpr bool kIsInteger = std::is_integral_v<T>;
template <class T>
constexpr bool kIsFloating = !kIsBool<T> && !kIsInteger<T>;

template <class T>
struct IntegerRange {
  static constexpr int kDigits = 8 * sizeof(T) - std::is_signed_v<T>;
  static constexpr T kMax = T(~uint64_t(0) >> (64 - kDigits));
  static constexpr T kMin = T(~kMax);
};

constexpr int size_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(Tag<T>) { return int(sizeof(T)); });
}

constexpr bool is_floating(DType dtype) {
  return visit_dtype(dtype, []<class T>(Tag<T>) { return kIsFloating<T>; });
}

constexpr const char* name_of(DType dtype) {
#define X(id, T, scalar_type, name) name,
  constexpr const char* kNames[] = {STRICTOPS_DTYPES(X)};
#undef X
  return kNames[int(dtype)];
}

}  // namespace strictops
