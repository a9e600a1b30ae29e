#include "cpu/short_casts.h"

#include "cpu/convert_blocks.h"
#include "cpu/kernels.h"
#include "cpu/tiling.h"

namespace strictops::cpu {

#ifdef __AVX2__

namespace {

template <class To, class From>
constexpr int kStep =
    simd::kHasShortcut<To, From> ? simd::kBlock : kVectorBytes / lesser(sizeof(To), sizeof(From));

template <class To, class From>
STRICTOPS_INLINE bool convert_step(To* __restrict to, const From* __restrict from) {
  if constexpr (simd::kHasShortcut<To, From>) {
    return simd::convert_block<Mode::kDefault>(to, from);
  } else {
#pragma GCC ivdep
#pragma GCC unroll 1
    for (int k = 0; k < kStep<To, From>; ++k) to[k] = convert<To>(from[k]);
    return true;
  }
}

// The last step of a row redoes some elements. The hardware cannot see the later rows coming.
template <class To, class From>
void cast_rows(const Patch* in, const Patch& out, const void*) {
  const Patch from = in[0], to = out;
  const RowKernel::Function general = converter({kDTypeOf<To>, kDTypeOf<From>});
  const int64_t lead =
      lesser(ceil_div<int64_t>(kKernelAheadBytes, to.width * sizeof(From)), to.height);
  for (int64_t j = 0; j < to.height; ++j) {
    const From* const source = reinterpret_cast<const From*>(from.row(j));
    To* const target = reinterpret_cast<To*>(to.row(j));
    const int64_t ahead = from.row_or_next(j + lead) - from.row(j);
    int64_t done = 0;
    for (; done < to.width; done += kStep<To, From>) {
      const int64_t i = lesser(done, to.width - kStep<To, From>);
      prefetch_stream<kStep<To, From>>(source + i, ahead);
      if (!convert_step(target + i, source + i)) [[unlikely]]
        break;
    }
    const void* const rest = source + lesser(done, to.width);
    if (done < to.width) general(target + done, &rest, to.width - done, nullptr);
  }
}

}  // namespace

RowKernel::Rows short_row_converter(const Conversion& conversion) {
  if (conversion.mode != Mode::kDefault) return {};
  return visit_dtype(conversion.to, [&]<class To>(Tag<To>) {
    return visit_dtype(conversion.from, [&]<class From>(Tag<From>) -> RowKernel::Rows {
      if constexpr (std::is_same_v<To, From>)
        return {};
      else
        return {cast_rows<To, From>, kStep<To, From>, /*is_safe_in_place=*/false};
    });
  });
}

#else

RowKernel::Rows short_row_converter(const Conversion&) { return {}; }

#endif

}  // namespace strictops::cpu
