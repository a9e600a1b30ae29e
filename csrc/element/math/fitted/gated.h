// Written by `python -m tools.fit gated`. Edit tools/fit/specs/gated.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto gelu_sigmoid_linear() {
  return constant<P>(0x1.b3b645a1cac08p+0, 0x1.89374bc6a7efap-55);
}

template <Precision P>
STRICTOPS_INLINE auto gelu_tanh_linear() {
  return constant<P>(0x1.9884533d43651p+0, -0x1.cbc0d30ebfd15p-54);
}

template <Precision P>
STRICTOPS_INLINE auto gelu_tanh_cubic() {
  return constant<P>(0x1.2444f2a4d8b4bp-4, -0x1.6c843a29d1c70p-61);
}

template <Precision P>
STRICTOPS_INLINE auto gelu_tanh_cubic_times_3() {
  return constant<P>(0x1.b6676bf7450f0p-3, 0x1.bba7351828aabp-57);
}

// The zero at -1.278464543.
struct SiluSlopeRoot {
  static constexpr double kHigh = -0x1.474973c84120bp+0;
  static constexpr double kMiddle = -0x1.f8d74bc9ac154p-54;
  static constexpr double kLow = -0x1.44a50180ba780p-108;
  static constexpr double kRadius = 0.125;

  // For x in [-0.125, 0.125].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 7, error 2^-43.4 before rounding
      return horner(x, 0x1.be1410460552fp-3, 0x1.2c563458cc36ap-3, 0x1.353eb5690b551p-6,
          -0x1.f2d0e33ce820fp-7, -0x1.b0f7f690f57dap-8, 0x1.0993a2242d96cp-13, 0x1.a1fbf663bb4efp-11,
          0x1.837b84f768990p-13);
    }
    if constexpr (P == kDouble) {  // degree 9, error 2^-55.2 before rounding
      return horner(x, Leading{0x1.be1410460527fp-3,-0x1.53ab9a8c853f1p-57}, 0x1.2c563458cc0afp-3,
          0x1.353eb573cb745p-6, -0x1.f2d0e32bcce69p-7, -0x1.b0f82c530ea18p-8, 0x1.098e9591ea04fp-13,
          0x1.a2a800464f814p-11, 0x1.857383fa02d81p-13, -0x1.58184c50d93a0p-15,
          -0x1.f0bfdb64ad598p-16);
    }
    if constexpr (P == kPrecise) {  // degree 12, error 2^-73.7 before rounding
      return horner(x, Leading{0x1.be1410460527fp-3,-0x1.2541187f82a07p-58},
          Leading{0x1.2c563458cc0adp-3,-0x1.ae330474fcb34p-57},
          Leading{0x1.353eb573ca457p-6,0x1.4d29133c3ba75p-60},
          Leading{-0x1.f2d0e32bc2995p-7,-0x1.bd3c18baadb93p-62},
          Leading{-0x1.b0f82c498fd47p-8,-0x1.28412e1e3b46dp-63}, 0x1.098e92b8fc63cp-13,
          0x1.a2a7caf0ff5cep-11, 0x1.8574d12c9af16p-13, -0x1.57238e818597ep-15,
          -0x1.f2d8755b4bc53p-16, -0x1.8af00abf1b185p-19, 0x1.3aaac2d02d708p-19,
          0x1.cae16793956d9p-21);
    }
  }
};

// The zero at 2.399357281.
struct SiluCurvatureRoot {
  static constexpr double kHigh = 0x1.331e23ad9de11p+1;
  static constexpr double kMiddle = 0x1.a9c55ef03c74ap-53;
  static constexpr double kLow = 0x1.672af2735d856p-110;
  static constexpr double kRadius = 0.125;

  // For x in [-0.125, 0.125].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 5, error 2^-32.6 before rounding
      return horner(x, -0x1.76e8b4ea234afp-4, 0x1.38820379ea3a7p-4, -0x1.706e777296c6ep-6,
          -0x1.e17baef56e7adp-10, 0x1.faa845e3a7f8cp-9, -0x1.6533dc381ab86p-10);
    }
    if constexpr (P == kDouble) {  // degree 9, error 2^-55.2 before rounding
      return horner(x, Leading{-0x1.76e8b4eb0ea40p-4,-0x1.e655bb417c006p-58}, 0x1.388203715b23ep-4,
          -0x1.706e66bf3687bp-6, -0x1.e178d8d22f481p-10, 0x1.fa4e9f7c6de21p-9, -0x1.662f849edb631p-10,
          0x1.e2e3ede67a198p-14, 0x1.948104e22c243p-14, -0x1.8da27d7cff88bp-15,
          0x1.19595ff30f08ap-17);
    }
  }
};

// The zero at -0.7511542554.
struct GeluSigmoidSlopeRoot {
  static constexpr double kHigh = -0x1.80974a62be3dfp-1;
  static constexpr double kMiddle = 0x1.b12c858d26bf0p-55;
  static constexpr double kLow = -0x1.b187332104db7p-112;
  static constexpr double kRadius = 0.0625;

  // For x in [-0.0625, 0.0625].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 6, error 2^-38.8 before rounding
      return horner(x, 0x1.7b9cd99ff0bc6p-2, 0x1.b30221e290ccfp-2, 0x1.7d2c19ee3ac69p-4,
          -0x1.059ce7e788ad6p-3, -0x1.827c65958e676p-4, 0x1.9f23a65b5d5d3p-9, 0x1.0e0cbff2c4c02p-5);
    }
    if constexpr (P == kDouble) {  // degree 9, error 2^-57.5 before rounding
      return horner(x, Leading{0x1.7b9cd99ff06b7p-2,0x1.7ef23dd5e9c6ap-57}, 0x1.b30221e11c036p-2,
          0x1.7d2c1a0734734p-4, -0x1.059cd091da71bp-3, -0x1.827cb3ef66160p-4, 0x1.9374756801d2fp-9,
          0x1.0ea42d6a389e9p-5, 0x1.ac805beb49f53p-7, -0x1.41f05ab75a6afp-8, -0x1.8c4693014b7bfp-8);
    }
    if constexpr (P == kPrecise) {  // degree 12, error 2^-76.7 before rounding
      return horner(x, Leading{0x1.7b9cd99ff06b7p-2,0x1.c0cf0ee4b6d0ap-57},
          Leading{0x1.b30221e11c035p-2,0x1.8b8f337997b0bp-57},
          Leading{0x1.7d2c1a07340c0p-4,0x1.c3ea9ccfab105p-58},
          Leading{-0x1.059cd091d8f47p-3,0x1.51553ddcdd794p-59},
          Leading{-0x1.827cb3ec2a6dbp-4,-0x1.1c704235972fdp-59}, 0x1.937473c2b7476p-9,
          0x1.0ea41b454ae20p-5, 0x1.ac811c689fb91p-7, -0x1.414a015fce94ep-8, -0x1.8d7c6e77b776cp-8,
          -0x1.0bce966f6ab3cp-10, 0x1.6b39ff6b4e2d8p-10, 0x1.c371f5b914370p-11);
    }
  }
};

// The zero at 1.409728132.
struct GeluSigmoidCurvatureRoot {
  static constexpr double kHigh = 0x1.68e3f15ed0fc7p+0;
  static constexpr double kMiddle = 0x1.d16c4a424edcbp-54;
  static constexpr double kLow = -0x1.66f4e330d5c93p-109;
  static constexpr double kRadius = 0.0625;

  // For x in [-0.0625, 0.0625].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 5, error 2^-34.0 before rounding
      return horner(x, -0x1.0f826d4e21619p-2, 0x1.8131b0a263dc5p-2, -0x1.8275d4ab0aeb6p-3,
          -0x1.adc9b06c40763p-6, 0x1.80cdcce491ad2p-4, -0x1.ce2df3b91d199p-5);
    }
    if constexpr (P == kDouble) {  // degree 9, error 2^-57.5 before rounding
      return horner(x, Leading{-0x1.0f826d4e6293ep-2,0x1.ef6650e6a9621p-56}, 0x1.8131b09e5fd2ep-2,
          -0x1.8275cb70542e1p-3, -0x1.adc85c16d142ep-6, 0x1.809c5888cb96bp-4, -0x1.cf19acb3058d4p-5,
          0x1.09a7668097118p-7, 0x1.7abed43061bc9p-7, -0x1.3cee3efd594b2p-7, 0x1.7e2769240af80p-9);
    }
  }
};

// The zero at -0.7524614221.
struct GeluTanhSlopeRoot {
  static constexpr double kHigh = -0x1.81429f9e97e4dp-1;
  static constexpr double kMiddle = 0x1.4f523ed77dbdcp-55;
  static constexpr double kLow = -0x1.a649fca8ac0e5p-109;
  static constexpr double kRadius = 0.0625;

  // For x in [-0.0625, 0.0625].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 6, error 2^-41.5 before rounding
      return horner(x, 0x1.b8bacd2c96b3fp-2, 0x1.8cd1a2b2ba8eap-2, -0x1.029615e9884ecp-6,
          -0x1.d2b76a9945917p-4, -0x1.104a8627be0cbp-6, 0x1.42342a6c02598p-6, 0x1.5888fd88b1b09p-8);
    }
    if constexpr (P == kDouble) {  // degree 8, error 2^-54.7 before rounding
      return horner(x, Leading{0x1.b8bacd2c96b91p-2,0x1.6ea461dd38ec6p-56}, 0x1.8cd1a2b2fff0cp-2,
          -0x1.029615edb04dep-6, -0x1.d2b77345c57c0p-4, -0x1.104a83edf8f08p-6, 0x1.42798f922d6c8p-6,
          0x1.58c9e7375e69bp-8, -0x1.3d3f9e7ed5eb1p-9, -0x1.e5cab3eedad34p-11);
    }
    if constexpr (P == kPrecise) {  // degree 11, error 2^-73.7 before rounding
      return horner(x, Leading{0x1.b8bacd2c96b91p-2,0x1.7625c35bcdb6ap-56},
          Leading{0x1.8cd1a2b2fff33p-2,-0x1.d8ade33600fc2p-56},
          Leading{-0x1.029615edb077ap-6,0x1.926cfe9246115p-61},
          Leading{-0x1.d2b77346470abp-4,0x1.1464fb3ffad70p-58}, -0x1.104a83edc0c27p-6,
          0x1.427996dc245fdp-6, 0x1.58c9ed6f613cbp-8, -0x1.3d8d64120e014p-9, -0x1.e63f0d16baf03p-11,
          0x1.14bf575a9527cp-12, 0x1.042f34d2ad3d0p-13, -0x1.24526c6b5d687p-15);
    }
  }
};

// The zero at 1.418504009.
struct GeluTanhCurvatureRoot {
  static constexpr double kHigh = 0x1.6b23142700629p+0;
  static constexpr double kMiddle = 0x1.750d2fad2c04bp-54;
  static constexpr double kLow = -0x1.2d7b375dbcb4ap-108;
  static constexpr double kRadius = 0.0625;

  // For x in [-0.0625, 0.0625].
  template <Precision P, class X>
  STRICTOPS_INLINE static auto quotient(const X& x) {
    if constexpr (P == kFast) {  // degree 5, error 2^-33.6 before rounding
      return horner(x, -0x1.a360c3e4240cap-2, 0x1.ba73788b62f99p-2, -0x1.0bacef0613e18p-7,
          -0x1.49ebff9e74165p-3, 0x1.d01959187ff0bp-5, 0x1.47cafc66054d5p-6);
    }
    if constexpr (P == kDouble) {  // degree 9, error 2^-59.6 before rounding
      return horner(x, Leading{-0x1.a360c3e39b758p-2,0x1.ad9be2db2e100p-57}, 0x1.ba73788e0f42ep-2,
          -0x1.0bae229791145p-7, -0x1.49ec14523a9cdp-3, 0x1.d0e682aeebe69p-5, 0x1.4842653e1cf53p-6,
          -0x1.11cd1b3b5bbe4p-6, 0x1.90226e8c5a5aap-11, 0x1.5a261603b2aa9p-9, -0x1.8929e846c8d95p-11);
    }
  }
};

}  // namespace strictops::math
