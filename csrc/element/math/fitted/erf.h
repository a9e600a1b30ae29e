// Written by `python -m tools.fit erf`. Edit tools/fit/specs/erf.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto erf_peak_slope() {
  return constant<P>(0x1.20dd750429b6dp+0, 0x1.1ae3a914fed80p-56);
}

// For x in [0, 16]. Degrees (7, 8), error 2^-40.7 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> erf_ratio(const V& x) {
  return {horner(x, 0x1.20dd75042a6dep+0, 0x1.9a92126383e4ep-3, 0x1.e7761c029b60ap-5,
      0x1.5485afba2c2f1p-8, 0x1.30af86df1f8e5p-11, 0x1.c1de16cf6fbc0p-16, 0x1.5999ac4ae78d7p-20,
      0x1.bd8e244fd00ecp-27), horner(x, 0x1.0000000000000p+0, 0x1.05a19fd831071p-1,
      0x1.f81593546bd59p-4, 0x1.2c6eac5256d2bp-6, 0x1.e6f4f7b96db56p-10, 0x1.1355c1545de80p-13,
      0x1.a430481999991p-18, 0x1.744c789f4ce95p-23, 0x1.c28abbebd8b58p-32)};
}

// For x in [0, 6].
template <Precision P, class X>
STRICTOPS_INLINE auto erf_exponent(const X& x) {
  if constexpr (P == kDouble) {  // degree 24, error 2^-56.9 before rounding
    return horner(x, Wide{-0x1.20dd750429b6dp+0,-0x1.ff06e5fd9ab03p-58},
        Leading{-0x1.45f306dc9c8a1p-1,0x1.e453365f552e4p-57}, -0x1.a4f4e2a1b0c79p-4,
        0x1.39668593576e3p-6, 0x1.b6b68f4f27476p-13, -0x1.bca67f460a852p-10, 0x1.3565752a53215p-11,
        -0x1.b23db13a64820p-16, -0x1.0e73125ffb2fcp-14, 0x1.f2461672b8b9dp-16,
        -0x1.c3f3162442e02p-19, -0x1.83593cb12a74fp-19, 0x1.e13b8883a4dd7p-20,
        -0x1.9557f034b5b6ap-22, -0x1.db464ba10abfbp-24, 0x1.12ed54256357fp-23,
        -0x1.01cc64ab15397p-24, 0x1.4794db11efb30p-26, -0x1.353fa6d3652ccp-28,
        0x1.bb4dfde5a59bdp-31, -0x1.df2cab083b3c1p-34, 0x1.7b9c35e6208c9p-37,
        -0x1.a0966866c4208p-41, 0x1.1b091633975adp-45, -0x1.66a6e167d0f22p-51);
  }
  if constexpr (P == kPrecise) {  // degree 34, error 2^-72.9 before rounding
    return horner(x, Wide{-0x1.20dd750429b6dp+0,-0x1.1ae3079d024bep-56},
        Leading{-0x1.45f306dc9c883p-1,0x1.6a30b79feb90bp-55},
        Wide{-0x1.a4f4e2a1b4b0ap-4,0x1.fda6b6f90f765p-64},
        Leading{0x1.39668594eedb9p-6,-0x1.5bfc76675e698p-60},
        Wide{0x1.b6b684702fac0p-13,0x1.4234d59c16330p-67},
        Wide{-0x1.bca674043089cp-10,0x1.f81d188ebf964p-64},
        Wide{0x1.3564f9de6ff4cp-11,0x1.bf732432b2d69p-66},
        Wide{-0x1.b202b5fa101e8p-16,-0x1.bc54e68dafdaep-71},
        Wide{-0x1.0e9bfa29d5168p-14,0x1.b2241ad35fb6cp-69},
        Wide{0x1.f396aae91e73cp-16,0x1.9a7434796cef9p-70},
        Leading{-0x1.d42540a03932ep-19,-0x1.f2a1dd4669d76p-74},
        Wide{-0x1.70d8cb4a5ec13p-19,0x1.aae24746e4559p-73},
        Wide{0x1.c3659a973d9f0p-20,0x1.6e27445642dd8p-76},
        Leading{-0x1.5ec419d14ea9cp-22,0x1.1b7dbc1d8060fp-76},
        Wide{-0x1.af1d11e0d3c38p-24,0x1.0d2a6adad2781p-80},
        Wide{0x1.6681d303ad6fbp-24,0x1.bd99284f0cc62p-79},
        Leading{-0x1.9fc9321c523fdp-27,-0x1.d8b0210bc449ep-81},
        Wide{-0x1.02df6e368be33p-26,0x1.b08fc306fccdfp-80},
        Wide{0x1.dadd673596f23p-27,0x1.336b3454dcb47p-81},
        Wide{-0x1.da1757fd55164p-28,0x1.a6b47348f6e6dp-82},
        Wide{0x1.5092c6a5345c4p-29,0x1.2c74c4a7a0f68p-83},
        Wide{-0x1.62f88a365aeeap-31,0x1.c8487f84a8b06p-85},
        Leading{0x1.06b34a6dee6e1p-33,-0x1.7621d2fb73edep-87},
        Leading{-0x1.70cf4309a7a6bp-37,-0x1.6f26ee804d237p-91},
        Wide{-0x1.3b01e6ade7871p-39,0x1.86c9b597d94bbp-94},
        Wide{0x1.6758aa4ec2809p-40,-0x1.1990a36404d32p-94},
        Wide{-0x1.7d7dd78a1372fp-42,0x1.a75716f59f227p-96},
        Wide{0x1.1cd9429c0d396p-44,0x1.57af2ca1285d3p-100},
        Leading{-0x1.433ea990ea48fp-47,-0x1.71250fefabddbp-101},
        Leading{0x1.1b662c2d0b10dp-50,0x1.e812070e20060p-105},
        Leading{-0x1.7c785c26f8e0cp-54,-0x1.405e36d3e4fe1p-108}, 0x1.7bc1fe6e72555p-58,
        -0x1.0a344c6b6d229p-62, 0x1.d47c618016096p-68, -0x1.85b129e5dc8afp-74);
  }
}

}  // namespace strictops::math
