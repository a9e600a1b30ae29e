// Written by `python -m tools.fit mish`. Edit tools/fit/specs/mish.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

// The zero at -1.192431215.
struct MishSlopeRoot {
  static constexpr double kHigh = -0x1.31432c0d12d84p+0;
  static constexpr double kMiddle = -0x1.bf319154da210p-55;
  static constexpr double kLow = -0x1.3b82ea8c1efc4p-109;
  static constexpr double kRadius = 0.125;

  // For x in [-0.125, 0.125].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 7, error 2^-41.0 before rounding
      return horner(x, 0x1.115acb424f883p-2, 0x1.a34a251d91c0dp-3, 0x1.574f123b7e163p-5,
          -0x1.4c22305d4ac4cp-6, -0x1.0336efe4fc0fbp-6, -0x1.b87bc0dfc6801p-9, 0x1.20701c6759113p-10,
          0x1.02a5753caf237p-10);
    }
    if constexpr (P == kDouble) {  // degree 10, error 2^-56.9 before rounding
      return horner(x, Leading{0x1.115acb42500bbp-2,0x1.17243e0dd2821p-56}, 0x1.a34a251d8ad75p-3,
          0x1.574f121a86939p-5, -0x1.4c222fe63de08p-6, -0x1.03369d4ae1166p-6, -0x1.b87de06234fe6p-9,
          0x1.1e5e196123f8ap-10, 0x1.037a579fc97dbp-10, 0x1.0a77ff5fb6d9ap-12, -0x1.6633d3785d598p-15,
          -0x1.d30cf5d03a69dp-15);
    }
    if constexpr (P == kPrecise) {  // degree 13, error 2^-72.9 before rounding
      return horner(x, Leading{0x1.115acb42500bbp-2,0x1.1ad7517042e27p-56},
          Leading{0x1.a34a251d8ad7bp-3,0x1.1a1f506886eb6p-58},
          Leading{0x1.574f121a868dbp-5,0x1.5c23c534c3df1p-59},
          Leading{-0x1.4c222fe64d4fbp-6,-0x1.55e2654a5990dp-61},
          Leading{-0x1.03369d4ac90c4p-6,0x1.d4924ed77eb9dp-61}, -0x1.b87ddfb51b998p-9,
          0x1.1e5e1849bdfc6p-10, 0x1.03799182f0fd9p-10, 0x1.0a7955d2982fdp-12, -0x1.5fffa39c2b5cap-15,
          -0x1.d4565eb3eccf7p-15, -0x1.223a9360e2b3ap-16, 0x1.0cb8e7b4544e9p-20,
          0x1.85c47aa4b4900p-19);
    }
  }
};

// The zero at -2.256376396.
struct MishLeftCurvatureRoot {
  static constexpr double kHigh = -0x1.20d0f116eb001p+1;
  static constexpr double kMiddle = -0x1.ed98c925498a2p-54;
  static constexpr double kLow = -0x1.deda07b4fd530p-108;
  static constexpr double kRadius = 0.125;

  // For x in [-0.125, 0.125].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 5, error 2^-30.1 before rounding
      return horner(x, 0x1.bd7543cfc24c4p-4, 0x1.956e15c5a885dp-4, 0x1.3211cd3693ccfp-5,
          0x1.b79ca88fbf0acp-9, -0x1.fc6f09ab51e66p-9, -0x1.44c214e942cc0p-9);
    }
    if constexpr (P == kDouble) {  // degree 10, error 2^-58.6 before rounding
      return horner(x, Leading{0x1.bd7543d635e3fp-4,-0x1.d905c66756f3dp-58}, 0x1.956e15ad4977dp-4,
          0x1.321192f866af3p-5, 0x1.b79f54f62a148p-9, -0x1.fa00ae6547a7ap-9, -0x1.451146c1cc51ep-9,
          -0x1.9fa64bb57253fp-11, -0x1.ba04964eb0655p-14, 0x1.4dbbc3876122cp-15,
          0x1.0f396b888abb5p-15, 0x1.85ef5b18a16c9p-17);
    }
  }
};

// The zero at 1.490571179.
struct MishRightCurvatureRoot {
  static constexpr double kHigh = 0x1.7d9612a440040p+0;
  static constexpr double kMiddle = 0x1.48a1647177d43p-54;
  static constexpr double kLow = -0x1.91d439cb8c07ep-108;
  static constexpr double kRadius = 0.125;

  // For x in [-0.125, 0.125].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 6, error 2^-32.0 before rounding
      return horner(x, -0x1.d8765d35af584p-3, 0x1.2005f8cd28598p-2, -0x1.467b35e497332p-4,
          -0x1.1102f858359c7p-4, 0x1.eb6ac295f1297p-5, -0x1.1e7350d5caee5p-7, -0x1.781ce9d4f79cap-7);
    }
    if constexpr (P == kDouble) {  // degree 10, error 2^-55.2 before rounding
      return horner(x, Leading{-0x1.d8765d356c1afp-3,0x1.670eccdef5305p-57}, 0x1.2005f89b94e1ep-2,
          -0x1.467b383afa96dp-4, -0x1.11016a32c97aap-4, 0x1.eb6dcd5773187p-5, -0x1.24b11816cccc3p-7,
          -0x1.79fcb061e55f1p-7, 0x1.caee18d16c17dp-8, -0x1.1971e83cec3fep-12, -0x1.6ed0bf7e40c55p-10,
          0x1.3b836d4dc4f8ap-11);
    }
  }
};

}  // namespace strictops::math
