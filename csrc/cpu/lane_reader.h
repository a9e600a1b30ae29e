// Reads the next kLanes elements at a cursor, singly, into the lanes of registers.
#pragma once

#ifdef __AVX2__

#include <utility>

#include "cpu/cursors.h"
#include "cpu/simd.h"

namespace strictops::cpu::simd {

template <class From>
struct LaneReader {
  static STRICTOPS_INLINE const From* read(DenseCursor& source, From*) {
    const char* const first = source.at(0);
    source.skip(kLanes);
    return reinterpret_cast<const From*>(first);
  }

  // In vectors, since loading one would have to wait for the stores of its elements.
  template <class Source>
  static STRICTOPS_INLINE const From* read(Source& source, From* room) {
    STRICTOPS_UNROLL
    for (int first = 0; first < kLanes; first += sizeof(From) < 4 ? 8 : kPerRead) {
      if constexpr (sizeof(From) < 4) {
        read_eight(source, room + first);
      } else {
        read_vector(source, room + first, std::make_integer_sequence<int, kPerRead>());
      }
    }
    return room;
  }

 private:
  static constexpr int kPerRead = sizeof(From) == 8 ? kLanes / 2 : kLanes;
  // GCC loads a float straight into its lane, and an integer by way of another register.
  using Lane = std::conditional_t<sizeof(From) == 8, double,
                                  std::conditional_t<sizeof(From) == 4, float, BitsOf<From>>>;
  typedef Lane Lanes __attribute__((vector_size(kPerRead * sizeof(From))));
  typedef Lane SmallLanes __attribute__((vector_size(16)));

  template <class Source, int... K>
  static STRICTOPS_INLINE void read_vector(Source& source, From* room,
                                           std::integer_sequence<int, K...>) {
    store(room, Lanes{load<Lane>(source.at(K))...});
  }

  template <class Source>
  static STRICTOPS_INLINE void read_eight(Source& source, From* room) {
    SmallLanes lanes = {};
    STRICTOPS_UNROLL
    for (int k = 0; k < 8; ++k) {
      asm("" : "+x"(lanes));  // Keeps to one insertion each, where GCC would build and merge pairs.
      lanes[k] = load<Lane>(source.at(k));
    }
    std::memcpy(room, &lanes, 8 * sizeof(From));
  }
};

}  // namespace strictops::cpu::simd

#endif
