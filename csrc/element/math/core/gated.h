// x σ(z(x)) for an odd z: SiLU and the two approximations of GELU.
//
// With E = e⁻ᶻ and D = 1 + E, the value is x / D and the slope is (D + x z′ E) / D². The second
// derivative is even and the third odd. A Gate has:
//
//   z<P>(x), z1<P>(x), z2<P>(x), z3<P>(x)   z and its derivatives
//   kReach<P>                               an x at which z is nearly kExpLimit<P>
//   kSaturates                              an x at which z is at least kNegligible
//   SlopeRoot, CurvatureRoot                the zero of f′, and the positive one of f″
#pragma once

#include "element/math/core/logistic.h"

namespace strictops::math {

template <class Gate>
struct Gated : Function {
  static constexpr int kFastBits = 38;

  STRICTOPS_FORMULA static auto value(V x) {
    x = max(x, -Gate::template kReach<P>);
    auto e = capped_exp<P>(Gate::template z<P>(-min(x, Gate::kSaturates)));
    return e.finish(x / e.plus_one());
  }

  // `Share` is how much of the root's radius the wanted accuracy needs.
  template <Precision P, int Share, class V>
  STRICTOPS_INLINE static auto slope(V x) {
    x = clamp(x, -Gate::template kReach<P>, Gate::kSaturates);
    auto e = capped_exp<P>(Gate::template z<P>(-x));
    auto d = e.plus_one();
    auto top = mul_add<P>(mul<P>(x, Gate::template z1<P>(x)), e.value(), d);
    using Root = typename Gate::SlopeRoot;
    return e.finish_ordinary(mend_root<Root, P>(x, top / (d * d), Root::kRadius / Share));
  }

  STRICTOPS_FORMULA static auto first(V x) { return slope<P, P == kFast ? 256 : 4>(x); }

  // σ′(z) (2z′ + x z″ − x z′² tanh(z / 2))
  STRICTOPS_FORMULA static auto second(V x) {
    V a = min(abs(x), Gate::template kReach<P>);
    auto e = capped_exp<P>(Gate::template z<P>(a));
    auto d = e.plus_one();
    auto z1 = Gate::template z1<P>(a);
    auto rise = mul_add<P>(a, Gate::template z2<P>(a), scale(z1, 2.0));
    auto fall = mul<P>(a, z1) * z1;
    auto y = e.value() * (rise * d - fall * (e.value() - 1.0)) / (d * d * d);
    using Root = typename Gate::CurvatureRoot;
    return e.finish(mend_root<Root, P>(a, y, Root::kRadius / (P == kFast ? 256 : 1)));
  }

  // σ′(z) (3z″ + x z‴ − 3z′(z′ + x z″) tanh(z / 2) + x z′³ (1 − 6σ′(z)))
  STRICTOPS_FORMULA static auto third(V x) {
    V a = min(abs(x), Gate::template kReach<P>);
    auto e = capped_exp<P>(Gate::template z<P>(a));
    V z1 = hi(Gate::template z1<P>(a)), z2 = hi(Gate::template z2<P>(a));
    V d = collapse(e.plus_one());
    V bell = collapse(e.value()) / (d * d), tanh = collapse(e.minus_one()) / d;
    V sum = 3.0 * z2 + a * Gate::template z3<kFast>(a) - 3.0 * z1 * (z1 + a * z2) * tanh +
            a * z1 * z1 * z1 * (1.0 - 6.0 * bell);
    return flip_sign(e.finish(bell * sum), x);
  }
};

// A correctly rounded slope needs the root's whole radius, where a gradient needs little of it.
template <class Gate>
struct GatedDerivative : DerivativeOf<Gated<Gate>, 36> {
  STRICTOPS_FORMULA static auto value(V x) {
    return Gated<Gate>::template slope<P, P == kDouble ? 4 : 1>(x);
  }
};

}  // namespace strictops::math
