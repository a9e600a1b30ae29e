#include "cuda/elementwise.cuh"
#include "cuda/transform_kernels.cuh"
#include "element/math/core/tabulated.h"
#include "element/math/functions.h"
#include "element/math/rows.h"

#define STRICTOPS_ROW_CASE(name, Struct, ...)                                   \
  if constexpr (math::kIsInShard<Shard, math::Row::name>) {                     \
    if (row == int(math::Row::name)) return Action<math::Struct>::run(args...); \
  }

namespace strictops::cuda {
namespace {

// Both call Action<F>::run(args...) with the function of `row`.
template <int Shard, template <class> class Action, class... Args>
auto on_host(int row, const Args&... args) {
  STRICTOPS_TRANSFORMS(STRICTOPS_ROW_CASE)
  __builtin_unreachable();
}

template <int Shard, template <class> class Action, class... Args>
__device__ __noinline__ auto on_device(int row, Args... args) {
  STRICTOPS_TRANSFORMS(STRICTOPS_ROW_CASE)
  __builtin_unreachable();
}

// Orders 0 and 1. A 16-bit result is the float32 one rounded again, as on the CPU.
template <class F, class T>
struct Formula {
  using Wide = std::conditional_t<sizeof(T) == 8, double, float>;
  static constexpr int kPacks = sizeof(T) == 2 ? 1 : kFormulaPacks;
  math::Parameters parameters;

  __device__ __forceinline__ T operator()(T x) const {
    return convert<T>(math::rounded_value<Wide>(math::make_function<F>(parameters), arithmetic(x)));
  }

  __device__ __forceinline__ T operator()(T x, T gradient) const {
    return convert<T>(math::rounded_gradient<Wide>(math::make_function<F>(parameters),
                                                   arithmetic(x), arithmetic(gradient)));
  }
};

template <class F>
struct LaunchFormula {
  template <class T>
  static void run(Tag<T>, const Plan& plan, const TransformCall& call, const Stream& stream) {
    if constexpr (sizeof(T) > 2 || math::kHasParameters<F>) {
      const Formula<F, T> op{{call.a, call.b}};
      const Direct<T> direct;
      if (call.order == 0) return launch_elementwise(plan, stream, op, direct, direct);
      launch_elementwise(plan, stream, op, direct, direct, direct);
    }
  }
};

template <class F>
struct SecondDerivative {
  __device__ __forceinline__ static double run(math::Parameters parameters, double x) {
    return math::evaluate<2, math::kDouble>(math::make_function<F>(parameters), x);
  }
};

// Order 2 is rare, so a shard's functions share its kernels.
template <int Shard, class T>
struct SecondOrder {
  static constexpr int kPacks = 1;
  int row;
  math::Parameters parameters;

  __device__ __forceinline__ T operator()(T x, T a, T b) const {
    const double wide = arithmetic(x);
    const double second = on_device<Shard, SecondDerivative>(row, parameters, wide);
    return math::finish<T>(wide, math::second_order_product(arithmetic(a), arithmetic(b), second));
  }
};

template <class F>
struct HasTables {
  static bool run() { return !math::kHasParameters<F>; }
};

template <class F>
struct TableEntry {
  __device__ __forceinline__ static uint32_t run(DType dtype, int order, uint16_t index) {
    if constexpr (math::kHasParameters<F>)
      return 0;
    else
      return math::table_entry<F>(dtype, order, index);
  }
};

template <int Shard>
__global__ void fill_kernel(const TransformCall call, void* table) {
  const uint16_t index = uint16_t(blockIdx.x * kBlockThreads + threadIdx.x);
  const uint32_t entry = on_device<Shard, TableEntry>(call.function, call.dtype, call.order, index);
  if (call.order == 0) {
    static_cast<uint16_t*>(table)[index] = uint16_t(entry);
  } else {
    static_cast<uint32_t*>(table)[index] = entry;
  }
}

}  // namespace

template <int Shard>
bool has_tables(int row) {
  return on_host<Shard, HasTables>(row);
}

template <int Shard>
void fill_table(const TransformCall& call, void* table, const Stream& stream) {
  static_assert(math::kTableLength % kBlockThreads == 0);
  launch(fill_kernel<Shard>, math::kTableLength / kBlockThreads, stream, call, table);
}

template <int Shard>
void compute_transform(const Plan& plan, const TransformCall& call, const Stream& stream) {
  visit_dtype(call.dtype, [&]<class T>(Tag<T> tag) {
    if constexpr (kIsFloating<T> && sizeof(T) > 1) {
      if (call.order < 2)
        return on_host<Shard, LaunchFormula>(call.function, tag, plan, call, stream);
      const Direct<T> direct;
      launch_elementwise(plan, stream, SecondOrder<Shard, T>{call.function, {call.a, call.b}},
                         direct, direct, direct, direct);
    }
  });
}

template bool has_tables<STRICTOPS_SHARD>(int);
template void fill_table<STRICTOPS_SHARD>(const TransformCall&, void*, const Stream&);
template void compute_transform<STRICTOPS_SHARD>(const Plan&, const TransformCall&, const Stream&);

}  // namespace strictops::cuda
