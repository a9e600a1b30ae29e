// Gives a CPU-only torch two pretend GPUs on the host link, so that the binding's use of streams,
// allocators and pinned memory can run. It is preloaded, and also stands in for the CUDA kernels.
#include <ATen/Context.h>
#include <ATen/EmptyTensor.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/view_native.h>
#include <dlfcn.h>
#include <torch/library.h>

#include <set>

#include "host_link.h"

namespace strictops::transfer {
namespace {

using at::Tensor;

const CpuBackend& kernels() {
  static const auto entry = reinterpret_cast<decltype(&strictops_backend)>(
      dlsym(dlopen(getenv("PRETEND_GPU_KERNELS"), RTLD_NOW), "strictops_backend"));
  return *static_cast<const CpuBackend*>(entry());
}

HostLink& host_link() {
  static auto* link = new HostLink(kernels(), /*seed=*/0, /*eagerness=*/0);
  return *link;
}

Stream stream_of(int device) {
  static const Stream streams[] = {host_link().new_stream(0), host_link().new_stream(1)};
  return streams[device];
}

void synchronize_all() {
  for (const int device : {0, 1}) host_link().synchronize(stream_of(device));
}

thread_local c10::DeviceIndex current_device = 0;

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override { return at::kCUDA; }
  c10::DeviceIndex deviceCount() const noexcept override { return 2; }
  c10::Device getDevice() const override { return {at::kCUDA, current_device}; }
  void setDevice(c10::Device device) const override { current_device = device.index(); }
  void uncheckedSetDevice(c10::Device device) const noexcept override { setDevice(device); }
  c10::Device exchangeDevice(c10::Device device) const override {
    return {at::kCUDA, std::exchange(current_device, device.index())};
  }
  c10::Stream getStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, device.has_index() ? device : getDevice());
  }
  c10::Stream exchangeStream(c10::Stream stream) const override { return stream; }
  void* getStreamNativeHandle(const c10::Stream stream) const override {
    return stream_of(stream.device_index()).handle;
  }
  void synchronizeStream(const c10::Stream& stream) const override {
    host_link().synchronize(stream_of(stream.device_index()));
  }
};

C10_REGISTER_GUARD_IMPL(CUDA, Guard);

// As in torch, a freed block lasts until the streams that it is known to be used on get there.
struct Block {
  std::shared_ptr<char> memory;
  size_t bytes;
  std::set<int> devices;

  ~Block() {
    for (const int device : devices) host_link().call([kept = memory] {}, stream_of(device));
  }
};

struct DeviceAllocator final : c10::Allocator {
  c10::DataPtr allocate(size_t bytes) override {
    auto* block = new Block{Memory::allocate(current_device, bytes + 1), bytes, {current_device}};
    return {block->memory.get(), block, [](void* block) { delete static_cast<Block*>(block); },
            Guard().getDevice()};
  }
  void copy_data(void*, const void*, size_t) const override { EXPECT(false); }
} device_allocator;

auto& pinned_blocks = *new std::map<const void*, Block*>;

struct PinnedAllocator final : at::HostAllocator {
  c10::DataPtr allocate(size_t bytes) override {
    auto* block = new Block{Memory::allocate(kHost, bytes + 1), bytes, {}};
    pinned_blocks[block->memory.get()] = block;
    const auto free = [](void* block) {
      pinned_blocks.erase(static_cast<Block*>(block)->memory.get());
      delete static_cast<Block*>(block);
    };
    return {block->memory.get(), block, free, at::kCPU};
  }
  bool record_event(void* data, void*, c10::Stream stream) override {
    if (!pinned_blocks.contains(data)) return false;
    pinned_blocks[data]->devices.insert(stream.device_index());
    return true;
  }
  void copy_data(void*, const void*, size_t) const override { EXPECT(false); }
  void empty_cache() override {}
  at::HostStats get_stats() override { return {}; }
  void reset_accumulated_stats() override {}
  void reset_peak_stats() override {}
} pinned_allocator;

struct Hooks final : at::CUDAHooksInterface {
  explicit Hooks(at::CUDAHooksArgs) {}
  void init() const override { at::setHostAllocator(at::kCUDA, &pinned_allocator); }
  bool hasCUDA() const override { return true; }
  bool isBuilt() const override { return true; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  at::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator; }
  bool isPinnedPtr(const void* data) const override {
    const auto after = pinned_blocks.upper_bound(data);
    if (after == pinned_blocks.begin()) return false;
    const Block& block = *std::prev(after)->second;
    return data < block.memory.get() + block.bytes;
  }
};

// The few ops of torch's own that the copies use on a GPU.

constexpr c10::DispatchKeySet kKeys(c10::DispatchKey::CUDA);
template <class T>
using Maybe = std::optional<T>;

Tensor empty(at::IntArrayRef sizes, Maybe<at::ScalarType> type, Maybe<at::Layout>,
             Maybe<at::Device> device, Maybe<bool>, Maybe<at::MemoryFormat> format) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_generic(sizes, &device_allocator, kKeys, type.value(), format);
}

Tensor empty_strided(at::IntArrayRef sizes, at::IntArrayRef strides, Maybe<at::ScalarType> type,
                     Maybe<at::Layout>, Maybe<at::Device> device, Maybe<bool>) {
  at::globalContext().lazyInitDevice(at::kCUDA);
  const c10::OptionalDeviceGuard guard(device);
  return at::detail::empty_strided_generic(sizes, strides, &device_allocator, kKeys, type.value());
}

Tensor& copy_one(Tensor& dst, const Tensor& src, bool) {
  EXPECT(dst.numel() == 1 && dst.dtype() == src.dtype());
  synchronize_all();
  memcpy(dst.mutable_data_ptr(), src.const_data_ptr(), dst.nbytes());
  return dst;
}

Tensor& zero_new(Tensor& tensor) {
  memset(tensor.mutable_data_ptr(), 0, tensor.nbytes());
  return tensor;
}

at::Scalar read_count(const Tensor& count) {
  synchronize_all();
  return *count.const_data_ptr<int64_t>();
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
  library.impl("empty.memory_format", empty);
  library.impl("empty_strided", empty_strided);
  library.impl("as_strided", at::native::as_strided_tensorimpl);
  library.impl("view", at::native::view);
  library.impl("copy_", copy_one);
  library.impl("zero_", zero_new);
  library.impl("_local_scalar_dense", read_count);
}

}  // namespace
}  // namespace strictops::transfer

namespace at {
C10_REGISTER_CLASS(CUDAHooksRegistry, CUDAHooks, strictops::transfer::Hooks);
}

using namespace strictops;
using namespace strictops::transfer;

extern "C" C10_EXPORT void pretend_synchronize(int device) {
  host_link().synchronize(stream_of(device));
}
extern "C" C10_EXPORT int pretend_take_sent_bytes() {
  return int(std::exchange(host_link().counts.sent_bytes, 0));
}
extern "C" C10_EXPORT int pretend_host_waits() { return int(host_link().counts.host_waits); }

const void* strictops_link() { return static_cast<Link*>(&host_link()); }

const void* strictops_backend() {
  static constexpr CudaBackend kBackend = {
      .copy =
          [](const Plan& plan, const Conversion& conversion, const Stream& stream) {
            const Copy copy = Copy::of(plan, conversion);
            host_link().copy({&copy, 1}, stream);
          },
      .tally =
          [](const Plan& plan, const Predicate& predicate, Tally tally, const Stream& stream) {
            host_link().call([=] { kernels().tally(plan, predicate, tally, kOneThread); }, stream);
          }};
  return &kBackend;
}
