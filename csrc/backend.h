// The boundary between the binding and a kernel library. Nothing here depends on torch.
#pragma once

#include "element/predicate.h"
#include "layout/plan.h"

namespace strictops {

// Where CPU work runs.
struct Threads {
  using Body = void (*)(void* context, int64_t begin, int64_t end);
  // Covers 0..count with calls of `body`, in parallel where there is more than `grain` to do.
  void (*run)(int64_t count, int64_t grain, Body body, void* context);
  // How many threads that is at most.
  int (*size)() = [] { return 1; };
};

// Where CUDA work runs.
struct Stream {
  int device;
  void* handle;
};

// Order 0: out = f(in0). Order 1: out = in1 f'(in0). Order 2: out = in1 in2 f''(in0).
struct TransformCall {
  int function;  // A row of STRICTOPS_TRANSFORMS.
  DType dtype;
  int order;
  double a, b;
};

// What a match does to its total: add 1 to an int64, or set a bool. With kAll, a miss clears one.
enum class Tally : uint8_t { kCount, kAny, kAll };

struct MismatchCall;

// An output overlaps neither itself nor an input, except by being exactly that input.
// CUDA calls only enqueue work. Failures are thrown as std::runtime_error.
template <class Place>
struct Backend {
  void (*copy)(const Plan&, const Conversion&, const Place&);
  // Writes 1 or 0, in the dtype given.
  void (*mask)(const Plan&, const Predicate&, DType, const Place&);
  // Updates the last operand, a dense tensor of totals, broadcast along the reduced dimensions.
  void (*tally)(const Plan&, const Predicate&, Tally, const Place&);
  // Writes a bit for each element. The dimensions are merged but still in row-major order, and the
  // last operand, the output, has strides that count bits.
  void (*pack)(const Plan&, const Predicate&, const Place&);
  // Writes the `bits` lowest bits of each input byte as that many adjacent elements, 1 or 0.
  void (*unpack)(const Plan&, int bits, DType, const Place&);
  // Adds to a report; see element/difference.h.
  void (*mismatch)(const Plan&, const MismatchCall&, const Place&);
  void (*transform)(const Plan&, const TransformCall&, const Place&);
};

using CpuBackend = Backend<Threads>;
using CudaBackend = Backend<Stream>;

}  // namespace strictops

// The one symbol that a kernel library exports. It returns its CpuBackend or CudaBackend.
extern "C" __attribute__((visibility("default"))) const void* strictops_backend();
