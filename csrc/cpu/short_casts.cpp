#include "cpu/short_casts.h"

#include "cpu/kernels.h"
#include "cpu/lane_group.h"

namespace strictops::cpu {

#ifdef __AVX2__

namespace {

// Each kind of step converts kCount elements, or returns false.

template <class To, class From>
struct PlainStep {
  static constexpr int kCount = kVectorBytes / lesser(sizeof(To), sizeof(From));

  static STRICTOPS_INLINE bool move(To* __restrict to, const From* __restrict from) {
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int k = 0; k < kCount; ++k) to[k] = convert<To>(from[k]);
    return true;
  }
};

template <class To, class From>
struct BlockStep {
  static constexpr int kCount = simd::kBlock;

  static STRICTOPS_INLINE bool move(To* to, const From* from) {
    return simd::convert_block<Mode::kDefault>(to, from);
  }
};

template <class To, class From>
struct LaneStep {
  static constexpr int kCount = simd::kLanes;

  static STRICTOPS_INLINE bool move(To* to, const From* from) {
    DenseCursor source(from, sizeof(From)), target(to, sizeof(To));
    simd::LaneGroup<To, From>::move(source, target);
    return true;
  }
};

// The last step of a row redoes some elements. The hardware cannot see the later rows coming.
template <class To, class From, class Step>
void cast_rows(const Patch* in, const Patch& out, const void*) {
  const Patch from = in[0], to = out;
  const RowKernel::Function general = converter({kDTypeOf<To>, kDTypeOf<From>});
  const int64_t lead =
      lesser(ceil_div<int64_t>(kKernelAheadBytes, to.width * sizeof(From)), to.height);
  for (int64_t j = 0; j < to.height; ++j) {
    const From* const source = reinterpret_cast<const From*>(from.row(j));
    To* const target = reinterpret_cast<To*>(to.row(j));
    const int64_t ahead = from.row_or_next(j + lead) - from.row(j);
    for (int64_t done = 0; done < to.width; done += Step::kCount) {
      const int64_t i = lesser(done, to.width - Step::kCount);
      prefetch_stream<Step::kCount>(source + i, ahead);
      if (Step::move(target + i, source + i)) [[likely]]
        continue;
      const void* const rest = source + done;
      general(target + done, &rest, to.width - done, nullptr);
      break;
    }
  }
}

template <class To, class From, template <class, class> class Step>
constexpr RowKernel::Rows kRows = {cast_rows<To, From, Step<To, From>>, Step<To, From>::kCount,
                                   /*is_safe_in_place=*/false};

template <class To, class From>
RowKernel::Rows rows_for(int64_t width) {
  if constexpr (std::is_same_v<To, From>) {
    return {};
  } else if constexpr (!simd::kHasShortcut<To, From>) {
    return kRows<To, From, PlainStep>;
  } else {
    // Rows shorter than a block are better packed, but for these.
    if constexpr (simd::kHasLaneGroup<To, From> && kIsFloating<From> && sizeof(To) >= 4) {
      if (width < simd::kBlock) return kRows<To, From, LaneStep>;
    }
    return kRows<To, From, BlockStep>;
  }
}

}  // namespace

RowKernel::Rows short_row_converter(const Conversion& conversion, int64_t width) {
  if (conversion.mode != Mode::kDefault) return {};
  return visit_dtype(conversion.to, [&]<class To>(Tag<To>) {
    return visit_dtype(conversion.from,
                       [&]<class From>(Tag<From>) { return rows_for<To, From>(width); });
  });
}

#else

RowKernel::Rows short_row_converter(const Conversion&, int64_t) { return {}; }

#endif

}  // namespace strictops::cpu
