// Written by `python -m tools.fit normal`. Edit tools/fit/specs/normal.py instead.
// clang-format off
#pragma once

#include "element/math/core/polynomial.h"

namespace strictops::math {

template <Precision P>
STRICTOPS_INLINE auto sqrt2() {
  return constant<P>(0x1.6a09e667f3bcdp+0, -0x1.bdd3413b26456p-54);
}

template <Precision P>
STRICTOPS_INLINE auto normal_peak() {
  return constant<P>(0x1.9884533d43651p-2, -0x1.cbc0d30ebfd15p-56);
}

template <Precision P>
STRICTOPS_INLINE auto gelu_root_high() {
  return constant<P>(0x1.80ead197f00b4p-1, 0.0);
}

template <Precision P>
STRICTOPS_INLINE auto gelu_root_rest() {
  return constant<P>(-0x1.13e74c58cada8p-56, -0x1.65d4b5b9cdd03p-111);
}

// For x in [0, 0.2501]. Degrees (1, 1), error 2^-30.8 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> exp2_odd_part_rough(const V& x) {
  return {horner(x, 0x1.62e42fec77a10p-2, 0x1.6b48cc12add7cp-9), horner(x, 0x1.0000000000000p+0,
      0x1.8980a4895c2edp-5)};
}

// For x in [0, 0.2501]. Degrees (1, 2), error 2^-43.8 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> exp2_odd_part_fast(const V& x) {
  return {horner(x, 0x1.62e42fefa3863p-2, 0x1.03bf93e427f22p-8), horner(x, 0x1.0000000000000p+0,
      0x1.a5ac75bf5173ep-5, 0x1.1fe0d08d18610p-13)};
}

// For x in [0, 15]. Degrees (6, 7), error 2^-39.6 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> mills_fast(const V& x) {
  return {horner(x, 0x1.000000000152ap-1, 0x1.25089fa38fd46p-1, 0x1.498bf62dd6ab7p-2,
      0x1.be213905a6a94p-4, 0x1.7b800e7d6c712p-6, 0x1.818d43eb9b303p-9, 0x1.73e5e86fd8b74p-13),
      horner(x, 0x1.0000000000000p+0, 0x1.f14ac942d3df2p+0, 0x1.b18e198ca05d4p+0,
      0x1.ba4434762a756p-1, 0x1.1f1fea6dbd982p-2, 0x1.df45e46d50868p-5, 0x1.e337c4ed01df8p-8,
      0x1.d21ae52b5777fp-12)};
}

// For x in [-0.406977, 0.5].
template <Precision P, class X>
STRICTOPS_INLINE auto mills_folded(const X& x) {
  if constexpr (P == kDouble) {  // degree 23, error 2^-59.3 before rounding
    return horner(x, Wide{0x1.82b4bb8c94dcep-3,-0x1.ab0e7c1b2678dp-58},
        Wide{0x1.373e3a893c28ap-2,0x1.dc7464ce694a3p-58},
        Leading{0x1.8c6dbf2cfc2b5p-2,-0x1.df5827caca225p-56},
        Leading{0x1.7dff2bff68399p-2,0x1.1d2e9db93c6cap-56}, 0x1.eec4cc3e4d20cp-3,
        0x1.ee2761047f241p-5, -0x1.c81719d53f820p-5, -0x1.ab825fc0f75b9p-5, 0x1.17a4ae2aab29cp-7,
        0x1.e4a4256d5ebf7p-6, -0x1.001e4977d858fp-11, -0x1.26d0996554c9fp-6, 0x1.80b177ac4504ep-11,
        0x1.8d4b1daed37b2p-7, -0x1.51e43d368b38fp-9, -0x1.1236afa62c4a8p-7, 0x1.233c4bd4bf6f8p-8,
        0x1.4cebd0fbdf0fcp-8, -0x1.6c236c76c9852p-8, -0x1.ce3fc30c66dc0p-10, 0x1.4a5cd2fff6b90p-8,
        -0x1.e33d1bcea9318p-11, -0x1.4c27801feacc6p-9, 0x1.70f21e6942b72p-10);
  }
  if constexpr (P == kPrecise) {  // degree 30, error 2^-73.1 before rounding
    return horner(x, Wide{0x1.82b4bb8c94dcep-3,-0x1.990e6d3cf737ap-58},
        Wide{0x1.373e3a893c28ap-2,0x1.cab7fe4e154cap-57},
        Leading{0x1.8c6dbf2cfc2aep-2,-0x1.c48e2aaf1c012p-59},
        Leading{0x1.7dff2bff6835ep-2,-0x1.0c3735ab03e92p-56},
        Leading{0x1.eec4cc3e4deeap-3,0x1.1ef2e1e02e3b8p-57},
        Wide{0x1.ee27610491241p-5,0x1.bc86bcf751fc6p-61},
        Leading{-0x1.c81719d67e6cfp-5,0x1.effd606e4b069p-63},
        Leading{-0x1.ab825fc5c424fp-5,0x1.064956dad2d49p-60},
        Wide{0x1.17a4af2dd0f57p-7,0x1.660ab4713a8c8p-61},
        Leading{0x1.e4a426c8815ecp-6,0x1.3bff943e6a919p-61},
        Wide{-0x1.002042b06ebf3p-11,0x1.37ecc9c62d850p-65},
        Leading{-0x1.26d0b575ea81ap-6,-0x1.71b15835438aep-60},
        Wide{0x1.80d9225e50018p-11,0x1.9722662fb7948p-67},
        Leading{0x1.8d4db30030615p-7,-0x1.c42f15cc1ac8dp-61}, -0x1.526973d8d1bf2p-9,
        -0x1.1244ceb85ea35p-7, 0x1.25991b9768737p-8, 0x1.4cab8934f861ep-8, -0x1.7a746336e84e4p-8,
        -0x1.ad24bc84651dap-10, 0x1.81a1e43dbe63fp-8, -0x1.d746345d90940p-10, -0x1.1ecedcdf38c80p-8,
        0x1.20939e7496184p-8, 0x1.82298ee79e3aep-10, -0x1.4a8c708f6b022p-8, 0x1.72b6c8797a885p-10,
        0x1.b959900d5e0bdp-9, -0x1.29c5565dc20ddp-9, -0x1.fdd234afd3412p-11, 0x1.002ba1825ba15p-10);
  }
}

// For x in [0, 20]. Degrees (5, 5), error 2^-32.4 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> gelu_slope_rough(const V& x) {
  return {horner(x, 0x1.54851a5dccfcbp-1, 0x1.bf1250d8dda81p-1, 0x1.0c20db1e33a91p-1,
      0x1.6482b4d132e7ep-3, 0x1.06dcddd6fb360p-5, 0x1.5d841cda348bdp-9), horner(x,
      0x1.0000000000000p+0, 0x1.941a002695f8ep+0, 0x1.0f5b99ab57d76p+0, 0x1.87bfa98380441p-2,
      0x1.34ddc7d0bc945p-4, 0x1.b60db44e12312p-8)};
}

// For x in [0, 15]. Degrees (6, 6), error 2^-39.5 before rounding.
template <class V>
STRICTOPS_INLINE Quotient<V> gelu_slope_fast(const V& x) {
  return {horner(x, 0x1.54851a5cbfff0p-1, 0x1.ec5b48c8e3d97p-1, 0x1.4bc03f0bb5b02p-1,
      0x1.03b00e22b281bp-2, 0x1.eff7b4597251bp-5, 0x1.1332ba96f3cfcp-7, 0x1.1924cbd76a486p-11),
      horner(x, 0x1.0000000000000p+0, 0x1.b6257ebc2b87ep+0, 0x1.483b48ffba996p+0,
      0x1.15518dd221cabp-1, 0x1.19243d250a88cp-3, 0x1.485a7a3850b04p-6, 0x1.605c84cefbe3cp-10)};
}

// For x in [-0.406977, 0.5].
template <Precision P, class X>
STRICTOPS_INLINE auto gelu_slope_folded(const X& x) {
  if constexpr (P == kDouble) {  // degree 20, error 2^-56.3 before rounding
    return horner(x, Leading{0x1.d94de78425463p-2,-0x1.1b540446e47a3p-58},
        Leading{0x1.a763001ac67d7p-3,-0x1.251b152f346c2p-57}, 0x1.ef4ff8013793fp-3,
        0x1.cc1e2623d9c04p-3, 0x1.37754d81701f4p-3, 0x1.d4c8222983679p-5, -0x1.443f63f5b8cb3p-7,
        -0x1.85999bb393cf5p-6, -0x1.25380caa4e4d1p-8, 0x1.2e936372d3aa2p-7, 0x1.dafb1c177e87cp-9,
        -0x1.29833eadbd539p-8, -0x1.08346c7f0a7b3p-9, 0x1.76cfafa6c50d7p-9, 0x1.c184e659ebaf2p-11,
        -0x1.0d2bc3ffd0891p-9, -0x1.9e173b7375089p-15, 0x1.6d2f665e6d0bap-10,
        -0x1.bc4326d4be5bap-12, -0x1.458ef495c2a05p-11, 0x1.9b2d12525bdbfp-12);
  }
  if constexpr (P == kPrecise) {  // degree 28, error 2^-73.7 before rounding
    return horner(x, Leading{0x1.d94de78425463p-2,-0x1.a1e407045dc81p-58},
        Leading{0x1.a763001ac67dep-3,-0x1.aff3660ca970ap-59},
        Leading{0x1.ef4ff80137990p-3,0x1.5558265075c13p-59},
        Leading{0x1.cc1e2623d90d8p-3,-0x1.cddf4c8bfa253p-57},
        Leading{0x1.37754d816c532p-3,0x1.7eeb6e60d8269p-57},
        Leading{0x1.d4c8222aceedfp-5,-0x1.d3d2c5281c231p-61},
        Wide{-0x1.443f63e4e7332p-7,0x1.af778e7cd59efp-61},
        Leading{-0x1.85999c42673e3p-6,0x1.38237e01d5108p-60},
        Wide{-0x1.25381111348e6p-8,0x1.12862bc7f0846p-63},
        Leading{0x1.2e9385b968274p-7,0x1.7853522dbbee7p-61},
        Wide{0x1.dafbb0998cb1dp-9,0x1.b3293b0dca170p-64},
        Leading{-0x1.2988409bf8c13p-8,-0x1.73ddbb8821f71p-62}, -0x1.083876c082cfap-9,
        0x1.77466b6c4ac5fp-9, 0x1.c13fe471e9f0bp-11, -0x1.10ad0ee4eeb2bp-9, -0x1.14e50bccc2021p-15,
        0x1.8dd9bda1d5221p-10, -0x1.2279fcfa9511bp-11, -0x1.ee8f4606c9084p-11,
        0x1.d5bbe7b49c2fep-11, 0x1.4ae7975ab1b9bp-12, -0x1.e49c18ccaae11p-11, 0x1.0bb218cabaf1fp-12,
        0x1.3e29e104f0fd4p-11, -0x1.1485d4c7c9d67p-11, -0x1.e690a66bd7a1cp-14,
        0x1.609449a2d907bp-12, -0x1.09c81862547edp-13);
  }
}

}  // namespace strictops::math
