// x t, where t = tanh(softplus x) is rational in u = eˣ: t = u(u + 2) / Q, with Q = u² + 2u + 2.
#pragma once

#include "element/math/core/logistic.h"
#include "element/math/fitted/mish.h"

namespace strictops::math {

struct Mish : Function {
  static constexpr int kFastBits = 38;

  // In E = 1 / u, t = (½ + E) / (½ + E + E²).
  STRICTOPS_FORMULA static auto value(V x) {
    x = max(x, -kExpLimit<P>);
    auto e = capped_exp<P>(max(-x, -kSaturates));
    return STRICTOPS_LATER {
      auto top = e.value() + 0.5;
      return e.finish(x * (top / mul_add<P>(e.value(), e.value(), top)));
    };
  }

  // u((u + 2) Q + 4x(u + 1)) / Q². `Share` is how much of the root's radius the wanted accuracy
  // needs.
  template <Precision P, int Share, class V>
  STRICTOPS_INLINE static auto slope(V x) {
    x = clamp(x, -kExpLimit<P>, kSaturates);
    auto u = decay<P>(x);
    auto next = u.value + 1.0;
    auto q = add_ordered<P>(next * next, 1.0);
    auto top = mul_add<P>(add_ordered<P>(next, 1.0), q, next * (4.0 * x));
    return mend_root<MishSlopeRoot, P>(x, u.lower(u.lifted * top / (q * q)),
                                       MishSlopeRoot::kRadius / Share);
  }

  STRICTOPS_FORMULA static auto first(V x) { return slope<P, P == kFast ? 256 : 4>(x); }

  // 2t′ + x t″
  STRICTOPS_FORMULA static auto second(V x) {
    Tails<P, V> t(x);
    auto sum = scale((t.u + t.v) * t.q, 2.0) + t.x * t.bend();
    constexpr double kShare = P == kFast ? 1.0 / 256 : 1.0;
    auto y = t.finish(sum / (t.q * t.q * t.q));
    return mend_root<MishRightCurvatureRoot, P>(
        x, mend_root<MishLeftCurvatureRoot, P>(x, y, kShare * MishLeftCurvatureRoot::kRadius),
        kShare * MishRightCurvatureRoot::kRadius);
  }

  // 3t″ + x t‴, where t‴ = 4uv²(4u⁵ + 5u⁴v − 24u³v² − 32u²v³ + 4v⁵) / Q⁴.
  STRICTOPS_FORMULA static auto third(V x) {
    Tails<P, V> t(x);
    V u = collapse(t.u), v = collapse(t.v), q = collapse(t.q), v2 = v * v;
    V twist =
        u * u * (u * u * (4.0 * u + 5.0 * v) - v2 * (24.0 * u + 32.0 * v)) + 4.0 * v2 * v2 * v;
    return t.finish((3.0 * collapse(t.bend()) * q + t.x * twist) / (q * q * q * q));
  }

 private:
  // t is 1 to 90 bits here.
  static constexpr double kSaturates = kNegligible / 2;

  // The higher derivatives vanish on both sides, so eˣ is written u / v, the larger of them 1.
  template <Precision P, class V>
  struct Tails {
    V x;
    Decay<P, V> e;
    Real<P, V> u, v, q;

    STRICTOPS_INLINE explicit Tails(const V& input)
        : x(clamp(input, -kExpLimit<P>, kExpLimit<P> / 2)),
          e(decay<P>(-abs(x))),
          u(select(x < 0.0, e.value, 1.0)),
          v(select(x < 0.0, 1.0, e.value)),
          q((u + v) * (u + v) + v * v) {}

    // t″ is 4uv² / Q³ times this: −2u³ − 3u²v + 2uv² + 2v³.
    STRICTOPS_INLINE Real<P, V> bend() const {
      auto twice_sum = scale(u + v, 2.0);
      return v * v * twice_sum - u * u * (twice_sum + v);
    }

    // 4uv² y
    template <class Y>
    STRICTOPS_INLINE auto finish(const Y& y) const {
      return e.lower(scale(e.lifted, 4.0) * v * y);
    }
  };
};

// A correctly rounded slope needs the root's whole radius, where a gradient needs little of it.
struct MishDerivative : DerivativeOf<Mish, 36> {
  STRICTOPS_FORMULA static auto value(V x) { return Mish::slope<P, P == kDouble ? 4 : 1>(x); }
};

}  // namespace strictops::math
