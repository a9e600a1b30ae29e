#include "binding/transfer.h"

#include <ATen/Parallel.h>
#include <ATen/core/CachingHostAllocator.h>
#include <ATen/ops/empty.h>

#include <atomic>
#include <cstdlib>

#include "binding/backends.h"
#include "binding/planning.h"
#include "transfer/pipeline.h"

namespace strictops::binding {
namespace {

using transfer::kHost;

std::shared_ptr<char> allocate(int device, int64_t bytes) {
  const at::TensorOptions options(at::kByte);
  const auto tensor = std::make_shared<Tensor>(
      at::empty({bytes}, device == kHost ? options.device(at::kCPU).pinned_memory(true)
                                         : options.device(at::kCUDA, c10::DeviceIndex(device))));
  return {tensor, static_cast<char*>(tensor->mutable_data_ptr())};
}

std::atomic<bool> pipeline_exists = false;

transfer::Pipeline& pipeline() {
  // Never destroyed: at exit, CUDA and torch's allocators may be gone first.
  static auto* const shared =
      new transfer::Pipeline(cuda_link(), allocate, cpu_backend(), torch_threads());
  pipeline_exists = true;
  return *shared;
}

Stream stream_of(at::Device device) {
  return device.is_cpu() ? Stream{kHost, nullptr} : native_stream(current_stream(device));
}

bool host_outruns_link() {
  const char* asked = std::getenv("STRICTOPS_WIRE");
  if (!asked || !*asked) return at::get_num_threads() >= transfer::kThreadsToOutrunLink;
  TORCH_CHECK_VALUE(Name(asked) == "narrow" || Name(asked) == "wide", "STRICTOPS_WIRE is '", asked,
                    "'; expected 'narrow' or 'wide', or nothing");
  return Name(asked) == "narrow";
}

// torch enables peer access, for its allocator too, in its first copy between two GPUs. Without
// it the bytes would go through the host.
void enable_peer_access(at::Device to, at::Device from) {
  static std::atomic<bool> enabled[INT8_MAX + 1][INT8_MAX + 1];
  if (enabled[to.index()][from.index()].exchange(true)) return;
  const at::TensorOptions options(at::kByte);
  at::empty({1}, options.device(to)).copy_(at::empty({1}, options.device(from)));
}

// Pairs that one request can carry.
struct Group {
  at::Device to, from;
  bool pinned, dst_overlaps_itself;
  std::vector<transfer::Copy> copies;
  std::vector<const Tensor*> pinned_tensors;
};

// Keeps freed pinned memory from being lent again until the stream is done with it. Returns the
// storages that torch's allocator does not know, which must be kept alive instead.
std::shared_ptr<void> guard_pinned(const Group& group, const c10::Stream& stream) {
  std::vector<at::Storage> foreign;
  for (const Tensor* tensor : group.pinned_tensors) {
    const at::DataPtr& data = tensor->storage().data_ptr();
    if (!at::getHostAllocator(at::kCUDA)->record_event(data.get(), data.get_context(), stream))
      foreign.push_back(tensor->storage());
  }
  if (foreign.empty()) return nullptr;
  return std::make_shared<std::vector<at::Storage>>(std::move(foreign));
}

void run_group(const Group& group, Completion completion) {
  if (group.to.is_cpu() && group.from.is_cpu()) {
    return transfer::copy_on_host(
        group.copies, cpu_backend(),
        group.dst_overlaps_itself ? transfer::kOneThread : torch_threads());
  }
  const at::Device gpu = group.to.is_cuda() ? group.to : group.from;
  const c10::DeviceGuard guard(gpu);
  if (group.to == group.from) return cuda_link().copy(group.copies, stream_of(gpu));
  if (group.to.is_cuda() && group.from.is_cuda()) enable_peer_access(group.to, group.from);

  const bool blocking =
      completion == Completion::kOnReturn ||
      (completion == Completion::kWithStream && group.to.is_cpu() && !group.pinned);
  pipeline().run(group.copies,
                 {.to = stream_of(group.to),
                  .from = stream_of(group.from),
                  .pinned = group.pinned,
                  .host_outruns_link = !group.pinned || host_outruns_link(),
                  .blocking = blocking,
                  .dst_overlaps_itself = group.dst_overlaps_itself,
                  .host_owner = blocking ? nullptr : guard_pinned(group, current_stream(gpu))});
}

}  // namespace

void copy_pairs(c10::ArrayRef<Pair> pairs, Completion completion) {
  // First, since writing moves a copy-on-write storage that a source may share.
  for (const Pair& pair : pairs) pair.dst.mutable_data_ptr();
  std::vector<Group> groups;
  for (const auto& [dst, src, conversion] : pairs) {
    const at::Device to = dst.device(), from = src.device();
    const Tensor& host = to.is_cpu() ? dst : src;
    const bool pinned = to.type() != from.type() && host.is_pinned();
    const bool overlaps =
        !dst.is_contiguous() && overlap_within(footprint_of(dst)) != Overlap::kNone;
    auto group = std::ranges::find(
        groups, std::tie(to, from, pinned, overlaps),
        [](const Group& g) { return std::tie(g.to, g.from, g.pinned, g.dst_overlaps_itself); });
    if (group == groups.end()) group = groups.insert(group, {to, from, pinned, overlaps, {}, {}});
    Plan plan = plan_writing(dst, src);
    simplify(plan);
    group->copies.push_back(transfer::Copy::of(plan, conversion));
    if (pinned) group->pinned_tensors.push_back(&host);
  }
  for (const Group& group : groups) run_group(group, completion);
}

void await_source(const Tensor& src, at::Device device) {
  if (!src.is_cpu() || !device.is_cuda() || src.numel() == 0) return;
  if (src.is_pinned()) return current_stream(device).synchronize();
  const char* begin = static_cast<const char*>(src.const_data_ptr());
  pipeline().await_writes(begin, begin + footprint_of(src).span());
}

void release_staging() {
  if (pipeline_exists) pipeline().release();
}

}  // namespace strictops::binding
