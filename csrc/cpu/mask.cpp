// Masks of any dtype.
#include "cpu/kernels.h"
#include "cpu/matcher.h"
#include "cpu/tuning.h"

namespace strictops::cpu {
namespace {

struct NumericMask {
  const Predicate& predicate;
  const Matcher& match;
  uint64_t one;
};

template <class U>
void match_as_numbers(void* out, const void* const* in, int64_t n, const void* state) {
  const auto& [predicate, match, one_bits] = *static_cast<const NumericMask*>(state);
  const U one = U(one_bits);
  const int bytes[] = {size_of(predicate.x), size_of(predicate.y)};
  alignas(kCacheLine) uint8_t answers[kStageLength];
  for (int64_t first = 0; first < n; first += kStageLength) {
    const int64_t length = lesser<int64_t>(kStageLength, n - first);
    const void* pieces[2] = {};
    for (int k = 0; k < predicate.inputs(); ++k) {
      pieces[k] = static_cast<const char*>(in[k]) + first * bytes[k];
    }
    match(answers, pieces, length);
    U* to = static_cast<U*>(out) + first;
    for (int64_t i = 0; i < length; ++i) to[i] = U(-U(answers[i]) & one);
  }
}

}  // namespace

void mask(const Plan& plan, const Predicate& predicate, DType dtype, const Threads& threads) {
  Matcher match(predicate);
  const NumericMask numeric{predicate, match, bits_of_one(dtype)};
  if (size_of(dtype) == 1 && numeric.one == 1) {
    return run_elementwise(plan, match.kernel(), threads);
  }
  if (const auto kernel = match.in_lanes(size_of(dtype), numeric.one))
    return run_elementwise(plan, *kernel, threads);
  visit_size(size_of(dtype), [&]<class U>(Tag<U>) {
    run_elementwise(plan, {match_as_numbers<U>, &numeric}, threads);
  });
}

}  // namespace strictops::cpu
