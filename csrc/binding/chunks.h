// Brings two tensors to one device, a bounded chunk at a time.
#pragma once

#include <functional>

#include "binding/checks.h"

namespace strictops::binding {

// Where two tensors are compared: on a GPU if either is on one, and that of x if both are.
at::Device meeting_device(const Tensor& x, const Tensor& y);

// Parts of x and y on one device, which broadcast to `shape`. It starts at `corner` of the whole.
struct Chunk {
  Tensor x, y;
  at::DimVector shape, corner;
};

// Covers `shape`, to which x and y broadcast, until visit() returns false. Tensors on one device
// are one chunk. Nothing waits for a GPU, unless the tensor that moves is pinned: the GPU reads
// that in place, and its owner may change it as soon as the op returns.
void for_each_chunk(const Tensor& x, const Tensor& y, at::IntArrayRef shape,
                    const std::function<bool(const Chunk&)>& visit);

}  // namespace strictops::binding
