// Judges results against the enclosures, and digests them. checker.py compiles and calls this.
#include <algorithm>
#include <cstring>

#include "enclosures.h"

// `count` is a multiple of kLanes. Zeros and infinities are left undecided, for MPFR.
template <Enclosure F(Doubles)>
void enclose_all(const float* x, int64_t count, double* one, double* other) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Doubles input{x[i], x[i + 1], x[i + 2], x[i + 3]};
    const Longs regular = (abs(input) > 0) & (abs(input) < INFINITY);
    const Enclosure special =
        where(input == input, {all(-INFINITY), all(INFINITY)}, {input, input});
    const Enclosure result = where(regular, F(regular ? input : all(0.75)), special);
    std::memcpy(one + i, &result.one, sizeof(Doubles));
    std::memcpy(other + i, &result.other, sizeof(Doubles));
  }
}

static uint32_t float32_bits(double value) {
  const float rounded = float(value);
  return rounded == rounded ? std::bit_cast<uint32_t>(rounded) : 0x7fc00000;
}

// Lists the places where the enclosure does not confirm the result, and returns their number.
extern "C" int64_t find_doubts(decltype(enclose_exp)* enclose, const float* x,
                               const uint32_t* results, int64_t count, int64_t* places) {
  constexpr int64_t kBlock = 512;
  double one[kBlock], other[kBlock];
  int64_t found = 0;
  for (int64_t start = 0; start < count; start += kBlock) {
    const int64_t size = std::min(kBlock, count - start);
    enclose(x + start, size, one, other);
    const auto doubt = [&](int64_t i) {
      const uint32_t result = results[start + i];
      return (float32_bits(one[i]) ^ result) | (float32_bits(other[i]) ^ result);
    };
    uint32_t any = 0;
    for (int64_t i = 0; i < size; ++i) any |= doubt(i);
    for (int64_t i = 0; any && i < size; ++i) {
      if (doubt(i)) places[found++] = start + i;
    }
  }
  return found;
}

// A sum over (input, result) pairs, so that the size and order of chunks do not matter. The
// multiplier is odd, so a change to any one result changes it.
extern "C" uint64_t digest(const uint32_t* x, const uint32_t* results, int64_t count) {
  uint64_t total = 0;
  for (int64_t i = 0; i < count; ++i) {
    uint32_t key = x[i] * 0x9e3779b1;
    key ^= key >> 15;
    total += uint64_t(results[i] ^ key) * (key * 0x85ebca6b | 1);
  }
  return total;
}
