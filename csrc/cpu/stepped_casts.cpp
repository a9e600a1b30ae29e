#include "cpu/stepped_casts.h"

#include "cpu/lane_group.h"
#include "cpu/one_by_one.h"

namespace strictops::cpu {
namespace {

// The default conversion for a scalar loop. There, the clamps of a float would become branches that
// depend on the data, and an int64 needs none of the steps that let it vectorise.
template <class To, class From>
struct ConvertOne {
  STRICTOPS_INLINE To operator()(From from) const {
    if constexpr (kIsInteger<To> && kIsFloating<From>) {
      const auto x = arithmetic(from);
      if (std::abs(x) < 0x1p63f) [[likely]]
        return convert<To>(int64_t(x));
    } else if constexpr (std::is_floating_point_v<To> && std::is_same_v<From, int64_t>) {
      return To(from);
    }
    return convert<To>(from);
  }
};

}  // namespace

RowKernel::Stepped stepped_converter(const Conversion& conversion) {
  if (conversion.mode != Mode::kDefault) return nullptr;
  return visit_dtype(conversion.to, [&]<class To>(Tag<To>) {
    return visit_dtype(conversion.from, [&]<class From>(Tag<From>) -> RowKernel::Stepped {
      constexpr bool kRounds =
          kIsFloating<To> && (sizeof(To) < 4 || std::is_same_v<From, uint64_t>);
      constexpr bool kUnpacks = kIsPacked<From> && !kIsBool<To>;
      constexpr bool kClamps =
          kIsInteger<To> && kIsFloating<From> && sizeof(To) + sizeof(From) <= 8;
#ifdef __AVX2__
      if constexpr (simd::kHasLaneGroup<To, From>)
        return one_by_one<From, ConvertOne<To, From>, simd::LaneGroup<To, From>>;
#endif
      if constexpr (!std::is_same_v<To, From> && !kRounds && !kUnpacks && !kClamps)
        return one_by_one<From, ConvertOne<To, From>>;
      return nullptr;
    });
  });
}

}  // namespace strictops::cpu
