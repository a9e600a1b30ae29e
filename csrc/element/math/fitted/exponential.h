// Written by `python -m tools.fit exponential`. Edit tools/fit/specs/exponential.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto ln2() {
  return constant<P>(0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56);
}

template <Precision P>
STRICTOPS_INLINE auto log2_e() {
  return constant<P>(0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56);
}

// For x in [-0.346608, 0.346608].
template <Precision P, class X>
STRICTOPS_INLINE auto expm1_over_x(const X& x) {
  if constexpr (P == kFast) {  // degree 7, error 2^-37.5 before rounding
    return horner(x, 0x1.0000000000000p+0, 0x1.0000000017220p-1, 0x1.5555557355d58p-3,
        0x1.555554f33f494p-5, 0x1.1110b21957d20p-7, 0x1.6c17673718ca9p-10, 0x1.a16f6fe2c6e9dp-13,
        0x1.a0031a738eddcp-16);
  }
  if constexpr (P == kDouble) {  // degree 11, error 2^-61.7 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{0x1.0000000000000p-1,0x1.f59a4c79db249p-61}, 0x1.5555555555559p-3,
        0x1.555555555553fp-5, 0x1.111111110f6d6p-7, 0x1.6c16c16c1f0b1p-10, 0x1.a01a01afd5238p-13,
        0x1.a01a017bb5e19p-16, 0x1.71ddf87bda427p-19, 0x1.27e5364e1e8a4p-22, 0x1.af5e79a460792p-26,
        0x1.1ee8552340e73p-29);
  }
  if constexpr (P == kPrecise) {  // degree 14, error 2^-81.1 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{0x1.0000000000000p-1,0x1.1fd6c7068a80bp-76},
        Leading{0x1.5555555555555p-3,0x1.55550bce8d766p-57},
        Leading{0x1.5555555555555p-5,0x1.54a1c546adfe1p-59},
        Leading{0x1.1111111111111p-7,0x1.1c08aae654135p-63},
        Leading{0x1.6c16c16c16c19p-10,-0x1.fe1284f2e7e2ap-65},
        Leading{0x1.a01a01a01a011p-13,0x1.36d83be799b30p-67},
        Leading{0x1.a01a01a018c2ep-16,0x1.184eecc6cf919p-71}, 0x1.71de3a556f8f9p-19,
        0x1.27e4fb7de789ep-22, 0x1.ae64566e5262fp-26, 0x1.1eed6c30c7c6cp-29, 0x1.612486fac6e9ap-33,
        0x1.9458f468831f8p-37, 0x1.ae8c442110eddp-41);
  }
}

}  // namespace strictops::math
