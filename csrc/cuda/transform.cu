// Sends a transform to its shard, or for float16 and bfloat16 to a table on the device.
#include <map>
#include <memory>
#include <mutex>
#include <tuple>

#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"
#include "cuda/transform_kernels.cuh"
#include "element/math/core/tabulated.h"
#include "element/math/rows.h"

namespace strictops::cuda {
namespace {

// The entries that a tensor uses are few, and stay in the L1 cache.
struct LookUp {
  const uint16_t* table;

  __device__ __forceinline__ uint16_t operator()(uint16_t x) const { return table[x]; }
};

template <class T>
struct TimesSlope {
  static constexpr int kPacks = kFormulaPacks;
  const uint32_t* table;

  __device__ __forceinline__ T operator()(T x, T gradient) const {
    return math::Slope{table[uint16_t(x)]}.times(gradient);
  }
};

// While a graph is being captured, CUDA refuses to allocate or wait unless a thread asks for this.
class RelaxedCapture {
 public:
  RelaxedCapture() { check(cudaThreadExchangeStreamCaptureMode(&mode_)); }
  ~RelaxedCapture() { cudaThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

 private:
  cudaStreamCaptureMode mode_ = cudaStreamCaptureModeRelaxed;
};

// Fills the table on a stream of its own and waits for that alone. So the table is ready for every
// stream, and its filling is part of no graph.
const void* make_table(const TransformCall& call, const Stream& stream) {
  enter(stream);
  const RelaxedCapture relaxed;
  void* memory;
  check(cudaMalloc(&memory,
                   math::kTableLength * (call.order == 0 ? sizeof(uint16_t) : sizeof(uint32_t))));
  std::unique_ptr<void, cudaError_t (*)(void*)> table(memory, cudaFree);
  cudaStream_t own;
  check(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking));
  const std::unique_ptr<std::remove_pointer_t<cudaStream_t>, cudaError_t (*)(cudaStream_t)> owner(
      own, cudaStreamDestroy);
  math::visit_shard(call.function, [&](auto shard) {
    fill_table<decltype(shard)::value>(call, memory, Stream{stream.device, own});
  });
  check(cudaStreamSynchronize(own));
  return table.release();
}

// Made on first use and never freed, since a captured graph may refer to it.
const void* table_for(const TransformCall& call, const Stream& stream) {
  static std::mutex mutex;
  static std::map<std::tuple<int, int, DType, int>, const void*> tables;
  const std::lock_guard lock(mutex);
  const void*& table = tables[{stream.device, call.function, call.dtype, call.order}];
  if (!table) table = make_table(call, stream);
  return table;
}

template <class T>
void launch_slopes(const Plan& plan, const void* table, const Stream& stream) {
  const Direct<T> direct;
  launch_elementwise(plan, stream, TimesSlope<T>{static_cast<const uint32_t*>(table)}, direct,
                     direct, direct);
}

void look_up(const Plan& plan, const TransformCall& call, const Stream& stream) {
  const void* table = table_for(call, stream);
  if (call.order == 0) {
    const Direct<uint16_t> direct;
    launch_elementwise(plan, stream, LookUp{static_cast<const uint16_t*>(table)}, direct, direct);
  } else if (call.dtype == DType::kFloat16) {
    launch_slopes<Float16>(plan, table, stream);
  } else {
    launch_slopes<BFloat16>(plan, table, stream);
  }
}

}  // namespace

void transform(const Plan& plan, const TransformCall& call, const Stream& stream) {
  math::visit_shard(call.function, [&](auto shard) {
    constexpr int kShard = decltype(shard)::value;
    if (size_of(call.dtype) == 2 && call.order < 2 && has_tables<kShard>(call.function)) {
      look_up(plan, call, stream);
    } else {
      compute_transform<kShard>(plan, call, stream);
    }
  });
}

}  // namespace strictops::cuda
