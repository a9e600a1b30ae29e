#pragma once

#include "element/portable.h"

namespace strictops {

// Eight answers, a byte each and the first lowest, as eight bits. The multiplication moves each to
// its place in the top byte.
STRICTOPS_INLINE uint8_t as_bits(uint64_t answers) { return answers * 0x0102040810204080 >> 56; }

}  // namespace strictops
