// Written by `python -m tools.fit trigonometric`. Edit tools/fit/specs/trigonometric.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto pi() {
  return constant<P>(0x1.921fb54442d18p+1, 0x1.1a62633145c07p-53);
}

template <Precision P>
STRICTOPS_INLINE auto pi_rest() {
  return constant<P>(0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109);
}

template <Precision P>
STRICTOPS_INLINE auto inverse_pi() {
  return constant<P>(0x1.45f306dc9c883p-2, -0x1.6b01ec5417056p-56);
}

STRICTOPS_INLINE uint64_t inverse_two_pi_digit(int i) {
  static constexpr uint64_t kDigits[] = {0x0, 0x28be60db9391054a, 0x7f09d5f47d4d3770,
      0x36d8a5664f10e410, 0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x1924bba82746487,
      0x3f877ac72c4a69cf, 0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d,
      0x272117e2ef7e4a0e, 0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d,
      0xd3d18fd9a797fa8b, 0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742,
      0x1580cc11bf1edaea};
  return kDigits[i];
}

// For x in [0, 2.46765].
template <Precision P, class X>
STRICTOPS_INLINE auto sin_ratio(const X& x) {
  if constexpr (P == kFast) {  // degree 6, error 2^-43.7 before rounding
    return horner(x, 0x1.0000000000000p+0, -0x1.55555555470e1p-3, 0x1.1111110a53a64p-7,
        -0x1.a019fd58742d4p-13, 0x1.71dcf81f7d182p-19, -0x1.ae03f005ddcc6p-26,
        0x1.52db596fe5511p-33);
  }
  if constexpr (P == kDouble) {  // degree 8, error 2^-61.6 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{-0x1.5555555555555p-3,0x1.00d16e7533e0dp-59}, 0x1.11111111110c1p-7,
        -0x1.a01a01a0148a4p-13, 0x1.71de3a528728fp-19, -0x1.ae6454cb112ebp-26,
        0x1.6123cb17c811cp-33, -0x1.ae43192d7e064p-41, 0x1.88292d02a1bfbp-49);
  }
  if constexpr (P == kPrecise) {  // degree 10, error 2^-80.8 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{-0x1.5555555555555p-3,-0x1.55550e26c7750p-57},
        Leading{0x1.1111111111111p-7,0x1.0fbd51866b996p-63},
        Leading{-0x1.a01a01a01a01ap-13,0x1.0d200a67f2d1ep-68},
        Leading{0x1.71de3a556c716p-19,0x1.ce97ada903bcdp-73},
        Leading{-0x1.ae64567f52932p-26,-0x1.6e5e902dbc57ap-85}, 0x1.612461398174fp-33,
        -0x1.ae7f3dadbad32p-41, 0x1.952c173b12d16p-49, -0x1.2f2cdb5e0d8bfp-57,
        0x1.67e24df18fa90p-66);
  }
}

// For x in [0, 0.616912].
template <Precision P, class X>
STRICTOPS_INLINE auto x_cot_x(const X& x) {
  if constexpr (P == kFast) {  // degree 7, error 2^-45.3 before rounding
    return horner(x, 0x1.0000000000000p+0, -0x1.555555556236bp-2, -0x1.6c16c14bc0296p-6,
        -0x1.1566b98573577p-9, -0x1.bbd1e8e1aae3dp-13, -0x1.6742758d04a83p-16,
        -0x1.197b0a53db862p-19, -0x1.3021565b36d64p-22);
  }
  if constexpr (P == kDouble) {  // degree 9, error 2^-57.2 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{-0x1.555555555556bp-2,0x1.6c06f167a5d18p-56}, -0x1.6c16c16c11796p-6,
        -0x1.1566abc3ae907p-9, -0x1.bbd776c5ca728p-13, -0x1.66a968d03a211p-16,
        -0x1.2272d842dcbc1p-19, -0x1.d8c1319c9f298p-23, -0x1.694e5b6ebc01ap-26,
        -0x1.aa4340d1890a2p-29);
  }
  if constexpr (P == kPrecise) {  // degree 13, error 2^-81.1 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{-0x1.5555555555555p-2,-0x1.555611c535252p-56},
        Leading{-0x1.6c16c16c16c17p-6,0x1.0018841539fc2p-60},
        Leading{-0x1.1566abc011569p-9,0x1.5b5d9518c711dp-63},
        Leading{-0x1.bbd779334ec48p-13,0x1.600f3478ee874p-68},
        Leading{-0x1.66a8f2bf8302bp-16,0x1.a3f761b33f2b4p-72},
        Leading{-0x1.22805d5f7fe61p-19,0x1.b534997a985c5p-74}, -0x1.d6db2dfef6be8p-23,
        -0x1.7da4ac9ae03ddp-26, -0x1.355d0ebc1c0bdp-29, -0x1.f4ef1f4915e76p-33,
        -0x1.9c5805d87e1a8p-36, -0x1.21e7f861dfaafp-39, -0x1.a2881ce7cf38ep-42);
  }
}

// For x in [0, 0.25].
template <Precision P, class X>
STRICTOPS_INLINE auto asin_ratio(const X& x) {
  if constexpr (P == kFast) {  // degree 8, error 2^-39.9 before rounding
    return horner(x, 0x1.0000000000000p+0, 0x1.55555547de7d8p-3, 0x1.33334086a7dd3p-4,
        0x1.6db25d2dd9daep-5, 0x1.f28193a32be08p-6, 0x1.66444a4036901p-6, 0x1.522c67bf0bc3dp-6,
        0x1.057499045ef2dp-9, 0x1.0d79da3608923p-5);
  }
  if constexpr (P == kDouble) {  // degree 13, error 2^-59.9 before rounding
    return horner(x, Exact{0x1.0000000000000p+0}, 0x1.5555555555577p-3, 0x1.333333332e107p-4,
        0x1.6db6db7213bfap-5, 0x1.f1c71a9495f32p-6, 0x1.6e8bdee7d3ac9p-6, 0x1.1c49eff6cbe17p-6,
        0x1.ca1f949ffdc4dp-7, 0x1.75855dc60d8d4p-7, 0x1.613d40612bb8dp-7, 0x1.e5ee0f458ff19p-9,
        0x1.639dee5cfb504p-6, -0x1.57fea7c9f518bp-6, 0x1.0b46dc2c81768p-5);
  }
  if constexpr (P == kPrecise) {  // degree 18, error 2^-79.5 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{0x1.5555555555555p-3,0x1.554196def40f8p-57},
        Leading{0x1.3333333333333p-4,0x1.25c919a6fd67fp-58},
        Leading{0x1.6db6db6db6d94p-5,-0x1.bf24bb2b0aa45p-59},
        Leading{0x1.f1c71c71c8e50p-6,0x1.16d9648d56cbbp-66},
        Leading{0x1.6e8ba2e84b6ecp-6,-0x1.f42153a812ad6p-62},
        Leading{0x1.1c4ec4fdfbd81p-6,-0x1.cbf45fe0fa4dbp-60},
        Leading{0x1.c99995aa93587p-7,0x1.4bbb3073972c6p-63},
        Leading{0x1.7a87d8b3aba9dp-7,0x1.f9da0d20e1fd7p-62}, 0x1.3fd973e76608dp-7,
        0x1.132798d6ce9b8p-7, 0x1.db5797504d35ep-8, 0x1.c0d2353fa4524p-8, 0x1.e1d9cecafeabbp-9,
        0x1.ae2f73a61059cp-7, -0x1.2583367d62192p-6, 0x1.90feb7b7647eep-5, -0x1.b05421233ceedp-5,
        0x1.4c23cb659cb0dp-5);
  }
}

// For x in [0, 0.17159].
template <Precision P, class X>
STRICTOPS_INLINE auto atan_ratio(const X& x) {
  if constexpr (P == kFast) {  // degree 7, error 2^-40.2 before rounding
    return horner(x, 0x1.0000000000000p+0, -0x1.5555554edbc51p-2, 0x1.999991f92a3a2p-3,
        -0x1.2490c297acc42p-3, 0x1.c6d1dcb0f614cp-4, -0x1.70823346842f4p-4, 0x1.1e5a066800f76p-4,
        -0x1.36a585615dcd4p-5);
  }
  if constexpr (P == kDouble) {  // degree 11, error 2^-59.4 before rounding
    return horner(x, Exact{0x1.0000000000000p+0}, -0x1.555555555553dp-2, 0x1.99999999957a8p-3,
        -0x1.24924922a96d4p-3, 0x1.c71c70e4b8ebap-4, -0x1.745cf8ba0e6fbp-4, 0x1.3b1116f06b6e1p-4,
        -0x1.10eba18cb8770p-4, 0x1.df0e17d0eca13p-5, -0x1.9ccdabf205d5dp-5, 0x1.37c983dc4be3cp-5,
        -0x1.2551313deb09cp-6);
  }
  if constexpr (P == kPrecise) {  // degree 15, error 2^-78.5 before rounding
    return horner(x, Exact{0x1.0000000000000p+0},
        Leading{-0x1.5555555555555p-2,-0x1.55402f33748ecp-56},
        Leading{0x1.999999999999ap-3,-0x1.fdbca1246440ep-57},
        Leading{-0x1.249249249247dp-3,-0x1.e1598f30a552fp-57},
        Leading{0x1.c71c71c71b58cp-4,-0x1.e25cd70976166p-60},
        Leading{-0x1.745d17458ac45p-4,0x1.adbf006088140p-58},
        Leading{0x1.3b13b12f7bc88p-4,-0x1.351fe3b6456acp-58},
        Leading{-0x1.11110fc1b75a1p-4,0x1.aeeaf333c18bdp-58}, 0x1.e1e1abd0cd96bp-5,
        -0x1.af253e75bb7d0p-5, 0x1.85f52561e8cd8p-5, -0x1.630bb92b79d95p-5, 0x1.40e3d69e30627p-5,
        -0x1.11e26d24df44fp-5, 0x1.80b295ec0669dp-6, -0x1.3b15437df7ea8p-7);
  }
}

}  // namespace strictops::math
