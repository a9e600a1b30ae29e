// The default conversions for one_by_one(). Elements go into the lanes of one register and come out
// of them singly, so that clamping, rounding and the test for NaN are paid for once.
#pragma once

#ifdef __AVX2__

#include "cpu/clamping_blocks.h"
#include "cpu/lane_reader.h"

namespace strictops::cpu::simd {

// Not where a scalar takes one instruction or a few.
template <class To, class From>
constexpr bool kHasLaneGroup = [] {
  if (std::is_same_v<To, From>) return false;
  if (kIsBool<To>) return true;
  if (kIsInteger<To> && kIsFloating<From>) return sizeof(To) <= 4 || kIsPacked<From>;
  if (kIsInteger<To>)
    return (kIsBool<From> || !holds<To, From>()) && sizeof(To) + sizeof(From) < 16;
  if (sizeof(To) == 1) return false;
  return kIsFloating<From> || sizeof(From) <= 2 || sizeof(To) == 2 ||
         std::is_same_v<From, uint64_t> || (sizeof(From) == 4 && sizeof(To) == 4);
}();

template <class To, class From>
struct LaneGroup {
  static constexpr int kCount = kLanes;
  static constexpr bool kHasVectors = true;

  template <class Source, class Target>
  static STRICTOPS_INLINE void move(Source& source, Target& target) {
    From room[kLanes];
    const From* const from = LaneReader<From>::read(source, room);
    if constexpr (kIsBool<To>) {
      write(target, (significant_bits(from) != 0) & 1);
    } else if constexpr (kIsInteger<To> && sizeof(To) == 8) {
      const auto [first, second] = longs(from);
      write<kLanes / 2>(target, first), write<kLanes / 2>(target, second);
    } else if constexpr (kIsInteger<To>) {
      write(target, clamped(from));
    } else if constexpr (std::is_same_v<To, BFloat16>) {
      write(target, narrow<To>(floats(from)));
    } else if constexpr (std::is_same_v<To, Float16>) {
      write(target, STRICTOPS_WHOLE(cvtps_ph)(floats(from), _MM_FROUND_TO_NEAREST_INT));
    } else if constexpr (std::is_same_v<To, float>) {
      write(target, floats(from));
    } else {
      const auto [first, second] = doubles(from);
      write<kLanes / 2>(target, first), write<kLanes / 2>(target, second);
    }
  }

 private:
  using Packed = std::conditional_t<kIsInteger<To>, To, BitsOf<To>>;

  // Zero only for a zero, of either sign.
  static STRICTOPS_INLINE Ints significant_bits(const From* from) {
    constexpr int kKept =
        kIsFloating<From> ? INT32_MAX >> (32 - 8 * lesser<int>(sizeof(From), 4)) : -1;
    if constexpr (sizeof(From) < 4) {
      return widen(from) & kKept;
    } else if constexpr (sizeof(From) == 4) {
      return load<Ints>(from) & kKept;
    } else {
      const auto [low, high] = load_words(from);
      return order_pairs(Whole(low | (high & kKept)));
    }
  }

  // Clamped to int32, but for a float or 64 bits on their way to uint32.
  static STRICTOPS_INLINE Ints integers(const From* from) {
    if constexpr (kIsFloating<From>) {
      return load_truncated<To>(from);
    } else if constexpr (sizeof(From) == 8 && std::is_same_v<To, uint32_t>) {
      const auto [low, high] = load_words(from);
      const Ints is_negative = std::is_signed_v<From> ? high >> 31 : Ints{};
      return order_pairs(Whole((low | (high != 0)) & ~is_negative));
    } else {
      return load_clamped(from);
    }
  }

  static STRICTOPS_INLINE Ints clamped(const From* from) {
    using Range = IntegerRange<To>;
    const Ints x = integers(from);
    if constexpr (sizeof(To) < 4)
      return lesser(greater(x, Ints{} + int(Range::kMin)), Ints{} + int(Range::kMax));
    const bool may_be_negative = kIsInteger<From> && sizeof(From) < 8 && std::is_signed_v<From>;
    return std::is_unsigned_v<To> && may_be_negative ? greater(x, Ints{}) : x;
  }

  static STRICTOPS_INLINE Floats floats(const From* from) {
    if constexpr (!kIsFloating<From>) {
      if constexpr (sizeof(From) == 8 && std::is_same_v<To, BFloat16>) {
        Ints lost = {};
        const Ints small = load_integers(from, lost);
        if (!any_bits(lost | Ints(Words(small) + (1 << 24)), -(1 << 25)))
          return __builtin_convertvector(small, Floats);
      }
      return load_standing_for<To>(from);
    } else if constexpr (std::is_same_v<From, double> && std::is_same_v<To, float>) {
      return with_one_nan(to_floats(load<Doubles>(from), load<Doubles>(from + kLanes / 2)));
    } else {
      return with_one_nan(load_floats(from));
    }
  }

  static STRICTOPS_INLINE Halves<Longs> longs(const From* from) {
    Ints x;
    if constexpr (kIsFloating<From>) {
      Ints lost = {};
      x = load_whole(from, lost);
      if (any_sign(lost)) [[unlikely]]
        return load_truncated_wide<To>(from);
      if constexpr (std::is_unsigned_v<To>) x = greater(x, Ints{});
    } else {
      x = clamped(from);
    }
    return {Longs(STRICTOPS_WHOLE(cvtepi32_epi64)(low_half(x))),
            Longs(STRICTOPS_WHOLE(cvtepi32_epi64)(high_half(x)))};
  }

  static STRICTOPS_INLINE Halves<Doubles> doubles(const From* from) {
    if constexpr (sizeof(From) == 8) {
      return load_as_doubles<To>(from);
    } else {
      const Floats x = floats(from);
      return {low_doubles(x), high_doubles(x)};
    }
  }

  template <int Count = kLanes, class Results>
  static STRICTOPS_INLINE void write(DenseCursor& target, Results results) {
    if constexpr (sizeof(Results) == Count * sizeof(To)) {
      store(target.at(0), results);
    } else {
      const Ints x = results;
      To packed[kBlock];
      store_integers(reinterpret_cast<Packed*>(packed), {x, x, x, x});
      std::memcpy(target.at(0), packed, Count * sizeof(To));
    }
    target.skip(Count);
  }

  // The low bytes of each lane. A store can pick them from the first 16 bytes of a register only.
  template <int Count = kLanes, class Results>
  static STRICTOPS_INLINE void write(EvenCursor& target, Results results) {
    using Bits = BitsOf<To>;
    typedef Bits Part __attribute__((vector_size(16)));
    constexpr int kLaneBytes = sizeof(Results) / Count, kPerPart = 16 / kLaneBytes;
    STRICTOPS_UNROLL
    for (int first = 0; first < Count; first += kPerPart) {
      Part part = load<Part>(reinterpret_cast<char*>(&results) + first * kLaneBytes);
      asm("" : "+x"(part));
      STRICTOPS_UNROLL
      for (int k = 0; k < kPerPart; ++k)
        store(target.at(first + k), Bits(part[k * kLaneBytes / sizeof(To)]));
    }
  }
};

}  // namespace strictops::cpu::simd

#endif
