// Runs a kernel for contiguous rows over any layout, on all threads.
#pragma once

#include "backend.h"

namespace strictops::cpu {

struct Patch;

struct RowKernel {
  // `out` may be exactly one of the inputs. Pointers are aligned to their elements only.
  using Function = void (*)(void* out, const void* const* in, int64_t n, const void* state);

  Function function;  // Null copies the bits of input 0.
  const void* state = nullptr;
  int cost = 1;  // Roughly how many times slower than a copy; threads start that much sooner.
  // Whether it asks for its inputs itself, between its steps. A burst before it would stall it.
  bool prefetches = false;
  // The same with stream(), for a multiple of kCacheLine elements that starts a line of `out`. A
  // kernel that is slower than the memory then loses no time passing its results through a buffer.
  Function streaming = nullptr;
  // The same in one pass over patches with a step, for a kernel of a few instructions.
  using Stepped = void (*)(Patch from, Patch to);
  Stepped stepped = nullptr;
  // Whether its state may be a row to prefetch as it goes. It would otherwise ask for what follows
  // its own, which is wasted if the rows are short and far apart.
  bool takes_next = false;
  // The same for a whole tile. choices.h says which tiles suit these.
  using Whole = void (*)(const Patch* in, const Patch& out, const void* state);
  struct Rows {
    Whole loop = nullptr;  // For one input, with dense rows.
    int least_width = 0;
    bool is_safe_in_place = true;
  } rows = {};
  Whole reads_steps = nullptr;

  void operator()(void* out, const void* const* in, int64_t n) const {
    function(out, in, n, state);
  }
  void operator()(void* out, const void* const* in, int64_t n, const void* next) const {
    function(out, in, n, takes_next ? next : state);
  }
};

void run_elementwise(const Plan& plan, const RowKernel& kernel, const Threads& threads);

}  // namespace strictops::cpu
