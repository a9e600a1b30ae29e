// The 16-bit transforms and gradients that a float32 estimate settles for nearly every element.
#pragma once

#include <optional>

#include "cpu/elementwise.h"

namespace strictops::cpu {

// The bits of the inputs that may be estimated: from `least` to `last_positive`, and from −0 to
// `last`. With no negative ones, `last` is `last_positive`.
struct alignas(8) Reach {
  uint16_t least, last_positive, last, is_known;
};

struct Estimate {
  // Empty if the call has none. `lookup` is its kernel from lookup.h, whose state is the table.
  static std::optional<Estimate> of(const TransformCall& call, const RowKernel& lookup);

  // Its state is this object.
  RowKernel kernel() const;

  // Goes on until a step has too many doubts, and returns how many elements it wrote.
  using Steps = int64_t (*)(uint16_t* out, const uint16_t* in, const uint16_t* gradient, int64_t n,
                            const Estimate&, bool streams);

  Steps steps;
  Reach reach;
  RowKernel lookup;
  int order;
};

}  // namespace strictops::cpu
