#pragma once

#include "backend.h"
#include "cpu/fpu_mode.h"

namespace strictops::cpu {

// Covers 0..count with calls of body(begin, end), each under default IEEE 754 arithmetic.
template <class Body>
void parallel_for(const Threads& threads, int64_t count, int64_t grain, Body body) {
  const Threads::Body strictly = [](void* context, int64_t begin, int64_t end) {
    const StrictFpuMode strict;
    (*static_cast<Body*>(context))(begin, end);
  };
  if (count <= grain) return strictly(&body, 0, count);
  threads.run(count, grain, strictly, &body);
}

}  // namespace strictops::cpu
