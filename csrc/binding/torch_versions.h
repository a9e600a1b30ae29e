// What differs between the versions of torch that strictops supports.
#pragma once

#include <torch/csrc/autograd/function.h>
#include <torch/version.h>

#include <memory>
#include <utility>

namespace strictops::binding {

template <class Node, class... Args>
auto make_node(Args&&... args) {
#if TORCH_VERSION_MINOR >= 13
  return c10::make_intrusive<Node>(std::forward<Args>(args)...);
#else
  return std::shared_ptr<Node>(new Node(std::forward<Args>(args)...), torch::autograd::deleteNode);
#endif
}

}  // namespace strictops::binding
