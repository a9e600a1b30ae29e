// Vector passes over a piece of values that lies in L1.
#pragma once

#include "cpu/tuning.h"
#include "cpu/unaligned.h"

namespace strictops::cpu {

template <class Vector>
STRICTOPS_INLINE auto greatest_lane(Vector lanes) {
  auto most = lanes[0];
  for (size_t k = 1; k < sizeof lanes / sizeof most; ++k) most = greater(most, lanes[k]);
  return most;
}

// The values are never NaN. Not knowing that, a compiler would not vectorise a plain loop.
inline double greatest(const double* values, int64_t n) {
  typedef double Lanes __attribute__((vector_size(kVectorBytes)));
  constexpr int kLanes = kVectorBytes / sizeof(double), kChains = 4;
  Lanes chains[kChains] = {};
  int64_t i = 0;
  while (i + kChains * kLanes <= n) {
    STRICTOPS_UNROLL
    for (int k = 0; k < kChains; ++k, i += kLanes)
      chains[k] = greater(chains[k], load<Lanes>(values + i));
  }
  double most =
      greatest_lane(greater(greater(chains[0], chains[1]), greater(chains[2], chains[3])));
  for (; i < n; ++i) most = greater(most, values[i]);
  return most;
}

STRICTOPS_INLINE uint64_t sum_of_bytes(uint64_t word) {
  constexpr uint64_t kEvenBytes = 0x00ff00ff00ff00ff;
  return ((word & kEvenBytes) + (word >> 8 & kEvenBytes)) * 0x0001000100010001 >> 48;
}

inline int count_of(uint8_t wanted, const uint8_t (&bytes)[kStageLength]) {
  typedef int8_t Lanes __attribute__((vector_size(kVectorBytes)));
  Lanes counts = {};
  STRICTOPS_UNROLL
  for (int i = 0; i < kStageLength; i += kVectorBytes)
    counts -= load<Lanes>(bytes + i) == int8_t(wanted);
  static_assert(kStageLength / 8 <= UINT8_MAX, "the bytes of `sums` must not carry");
  uint64_t sums = 0;
  STRICTOPS_UNROLL
  for (int i = 0; i < kVectorBytes; i += 8)
    sums += load<uint64_t>(reinterpret_cast<const char*>(&counts) + i);
  return sum_of_bytes(sums);
}

// There must be one. The others wrap around.
inline int greatest_under(uint8_t limit, const uint8_t (&bytes)[kStageLength]) {
  uint8_t step = UINT8_MAX;
  for (const uint8_t byte : bytes) step = lesser(step, uint8_t(limit - 1 - byte));
  return limit - 1 - step;
}

}  // namespace strictops::cpu
