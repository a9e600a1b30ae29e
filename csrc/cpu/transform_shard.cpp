#include "cpu/transform_kernels.h"
#include "element/math/core/tabulated.h"
#include "element/math/functions.h"
#include "element/math/rows.h"

namespace strictops::cpu {
namespace {

template <class F>
constexpr TransformKernels kKernels = [] {
  TransformKernels kernels = {{float_loop<F, 0>, float_loop<F, 1>},
                              {double_loop<F, 0>, double_loop<F, 1>, double_loop<F, 2>},
                              F::kFastBits == math::kNoTieTest,
                              nullptr};
  if constexpr (!math::kHasParameters<F>) kernels.table_entry = math::table_entry<F>;
  if constexpr (math::kHasParameters<F> && F::kFastBits != math::kNoTieTest)
    kernels.unrounded_gradients = double_loop<F, 1, math::kFast>;
  if constexpr (requires(F f) { f.window(); })
    kernels.window = [](math::Parameters p) { return math::make_function<F>(p).window(); };
  return kernels;
}();

}  // namespace

template <int Shard>
const TransformKernels& shard_kernels(int row) {
#define X(name, F, ...)                                        \
  if constexpr (math::kIsInShard<Shard, math::Row::name>) {    \
    if (row == int(math::Row::name)) return kKernels<math::F>; \
  }
  STRICTOPS_TRANSFORMS(X)
#undef X
  __builtin_unreachable();
}

template const TransformKernels& shard_kernels<STRICTOPS_SHARD>(int);

}  // namespace strictops::cpu
