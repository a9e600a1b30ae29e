// Written by `python -m tools.fit logarithm`. Edit tools/fit/specs/logarithm.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

// For x in [0, 0.117761].
template <Precision P, class X>
STRICTOPS_INLINE auto log_ratio(const X& x) {
  if constexpr (P == kFast) {  // degree 4, error 2^-37.6 before rounding
    return horner(x, 0x1.0000000000000p+0, 0x1.555554fdc9054p-4, 0x1.999a7a427225dp-7,
        0x1.2438e803d9828p-9, 0x1.e2f42aa931edbp-12);
  }
  if constexpr (P == kPrecise) {  // degree 10, error 2^-81.2 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{0x1.5555555555555p-4,0x1.554c356ce1ecap-58},
        Leading{0x1.999999999999ap-7,-0x1.2420007c527bap-61},
        Leading{0x1.2492492492451p-9,-0x1.4a4314a89fdaep-64},
        Leading{0x1.c71c71c725778p-12,-0x1.332946b9cac95p-66}, 0x1.745d17401afc8p-14,
        0x1.3b13b37728806p-16, 0x1.1110824415ab5p-18, 0x1.e20f68fa121f9p-21, 0x1.aaaf992497e3ep-23,
        0x1.c4a9160cbdac3p-25);
  }
}

// For x in [0, 0.117761].
template <Precision P, class X>
STRICTOPS_INLINE auto log_tail(const X& x) {
  if constexpr (P == kDouble) {  // degree 6, error 2^-59.5 before rounding
    return horner(x, 0x1.5555555555592p-4, 0x1.999999997fd3bp-7, 0x1.24924941f7b52p-9,
        0x1.c71c520420882p-12, 0x1.74663ffaa80a0p-14, 0x1.39a19ee8b2d7fp-16, 0x1.2f067ef0050a1p-18);
  }
}

}  // namespace strictops::math
