#include "binding/chunks.h"

#include <ATen/ops/empty_like.h>

#include <bit>

#include "binding/copy.h"
#include "binding/elementwise_op.h"
#include "binding/question.h"

namespace strictops::binding {
namespace {

// About a millisecond of the link, which hides the cost of a launch.
constexpr int64_t kChunkBytes = 32 << 20;

// Each value once: broadcast dimensions are cut to size 1.
Tensor distinct_values(Tensor tensor) {
  for (int64_t d = 0; d < tensor.dim(); ++d) {
    if (tensor.stride(d) == 0) tensor = tensor.narrow(d, 0, 1);
  }
  return tensor;
}

// Both tensors have the chunk's shape. The allocator hands each chunk the memory of the one before,
// in the order of the stream.
bool stream_chunks(const Chunk& chunk, Tensor Chunk::* mover, at::Device device,
                   const std::function<bool(const Chunk&)>& visit) {
  const Tensor source = distinct_values(chunk.*mover);
  if (int64_t(source.nbytes()) <= kChunkBytes) {
    Chunk arrived = chunk;
    arrived.*mover = at::empty_like(source, source.options().device(device));
    copy(arrived.*mover, source, {}, /*non_blocking=*/!source.is_pinned());
    return visit(arrived);
  }
  // Cutting the outermost dimension in memory leaves the longest runs.
  int64_t cut = -1;
  for (int64_t d = 0; d < source.dim(); ++d) {
    if (source.size(d) > 1 && (cut < 0 || source.stride(d) > source.stride(cut))) cut = d;
  }
  const int64_t size = chunk.shape[cut], half = std::bit_floor(uint64_t(size - 1));
  const auto visit_part = [&](int64_t start, int64_t length) {
    Chunk part{chunk.x.narrow(cut, start, length), chunk.y.narrow(cut, start, length), chunk.shape,
               chunk.corner};
    part.shape[cut] = length;
    part.corner[cut] += start;
    return stream_chunks(part, mover, device, visit);
  };
  return visit_part(0, half) && visit_part(half, size - half);
}

}  // namespace

at::Device meeting_device(const Tensor& x, const Tensor& y) {
  return x.is_cpu() ? y.device() : x.device();
}

void for_each_chunk(const Tensor& x, const Tensor& y, at::IntArrayRef shape,
                    const std::function<bool(const Chunk&)>& visit) {
  if (std::ranges::count(shape, 0) > 0) return;
  Chunk whole{x, y, at::DimVector(shape), at::DimVector(shape.size(), 0)};
  if (x.device() == y.device()) return void(visit(whole));
  const at::Device device = meeting_device(x, y);
  Tensor Chunk::* const mover = x.device() == device ? &Chunk::y : &Chunk::x;
  if (is_host_scalar(whole.*mover)) {
    whole.*mover = scalar_on(device, whole.*mover);
    return void(visit(whole));
  }
  whole.x = x.expand(shape);
  whole.y = y.expand(shape);
  stream_chunks(whole, mover, device, visit);
}

}  // namespace strictops::binding
