// A predicate as a row kernel that writes a byte, 1 or 0, for each element.
#pragma once

#include <optional>

#include "cpu/elementwise.h"

namespace strictops::cpu {

// It picks its loop once, so that a call on a short piece of a row costs little.
class Matcher {
 public:
  using Prefix = int64_t (*)(const Tolerance&, const void* const* in, int64_t n);

  struct State {
    alignas(8) char op[64];
    uint64_t one;
  };
  struct Loops {
    RowKernel::Function to_bytes;
    RowKernel::Whole from_steps = nullptr;
    RowKernel (*in_lanes)(const void* state) = nullptr;
  };

  explicit Matcher(const Predicate& predicate);
  Matcher(const Matcher&) = delete;

  // It refers to this Matcher.
  const RowKernel& kernel() const { return kernel_; }
  // One that writes `one` or 0 in a single pass, for a simple predicate whose inputs have `bytes`
  // too.
  std::optional<RowKernel> in_lanes(int bytes, uint64_t one);
  void operator()(uint8_t* out, const void* const* in, int64_t n) const { kernel_(out, in, n); }

 private:
  static void widen_and_match(void* out, const void* const* in, int64_t n, const void* matcher);
  static void match_mostly_close(void* out, const void* const* in, int64_t n, const void* matcher);

  RowKernel kernel_;
  Loops loops_;
  RowKernel::Function widen_[2] = {};
  Prefix close_prefix_ = nullptr;
  Tolerance tolerance_;
  int bytes_[2];
  State state_;
};

}  // namespace strictops::cpu
