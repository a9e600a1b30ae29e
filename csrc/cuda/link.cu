// The link on CUDA: each method is one call of the runtime.
#include "cuda/batch.h"
#include "cuda/launch.cuh"
#include "transfer/link.h"

namespace strictops::cuda {
namespace {

using transfer::Address;
using transfer::Event;
using transfer::kHost;

cudaEvent_t native(const Event& event) { return static_cast<cudaEvent_t>(event.get()); }

// While one thread captures a graph, CUDA fails that capture if any thread asks about other work,
// unless the asking thread is in the relaxed mode.
template <class Ask>
cudaError_t beside_captures(const Ask& ask) {
  cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  const cudaError_t status = ask();
  check(cudaThreadExchangeStreamCaptureMode(&mode));
  return status;
}

void CUDART_CB run_and_delete(void* work) noexcept {
  (*std::unique_ptr<std::function<void()>>(static_cast<std::function<void()>*>(work)))();
}

class CudaLink final : public transfer::Link {
 public:
  Stream new_stream(int device) override {
    check(cudaSetDevice(device));
    cudaStream_t stream;
    check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return {device, stream};
  }

  bool is_capturing(const Stream& stream) override {
    cudaStreamCaptureStatus status;
    check(cudaStreamIsCapturing(enter(stream), &status));
    return status != cudaStreamCaptureStatusNone;
  }

  void send(Address to, Address from, int64_t bytes, const Stream& stream) override {
    if (to.device != kHost && from.device != kHost) {
      // Unlike cudaMemcpyAsync, it works for every allocator's memory, with peer access or without.
      return check(
          cudaMemcpyPeerAsync(to.data, to.device, from.data, from.device, bytes, enter(stream)));
    }
    const auto kind = to.device == kHost ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice;
    check(cudaMemcpyAsync(to.data, from.data, bytes, kind, enter(stream)));
  }

  void copy(std::span<const transfer::Copy> copies, const Stream& stream) override {
    copy_batch(copies, stream);
  }

  void call(std::function<void()> work, const Stream& stream) override {
    auto held = std::make_unique<std::function<void()>>(std::move(work));
    check(cudaLaunchHostFunc(enter(stream), run_and_delete, held.get()));
    held.release();
  }

  Event record(const Stream& stream) override {
    const cudaStream_t handle = enter(stream);
    cudaEvent_t created;
    check(cudaEventCreateWithFlags(&created, cudaEventDisableTiming));
    // CUDA keeps an event that is destroyed early until its stream has reached it.
    Event event(created, [](cudaEvent_t event) { cudaEventDestroy(event); });
    check(cudaEventRecord(created, handle));
    return event;
  }

  void wait(const Event& event, const Stream& stream) override {
    check(cudaStreamWaitEvent(enter(stream), native(event), 0));
  }

  bool is_done(const Event& event) override {
    const cudaError_t status = beside_captures([&] { return cudaEventQuery(native(event)); });
    if (status != cudaErrorNotReady) check(status);
    return status == cudaSuccess;
  }

  void synchronize(const Event& event) override {
    check(beside_captures([&] { return cudaEventSynchronize(native(event)); }));
  }

  void synchronize(const Stream& stream) override {
    const cudaStream_t handle = enter(stream);
    check(beside_captures([&] { return cudaStreamSynchronize(handle); }));
  }
};

}  // namespace
}  // namespace strictops::cuda

const void* strictops_link() {
  static strictops::cuda::CudaLink link;
  return static_cast<strictops::transfer::Link*>(&link);
}
