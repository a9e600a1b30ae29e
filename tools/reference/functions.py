"""Each transform as a chain: its formula, then those of its derivatives.

The formulas run at the current MPFR precision. They cancel only next to a zero of their own, where
a float64 input costs them about 60 bits.
"""

from collections.abc import Callable
from typing import TypeAlias

import gmpy2 as mp

from tools.reference.formats import Real

Formula: TypeAlias = Callable[[Real], Real]
Chain: TypeAlias = tuple[Formula, ...]

_SELU_SCALE = mp.mpq("1.0507009873554804934193349852946")
_SELU_ALPHA = mp.mpq("1.6732632423543772848170429916717")
_SIGMOID_SLOPE = mp.mpq("1.702")
_TANH_CUBIC = mp.mpq("0.044715")
_RATIONAL_SCALE = mp.mpq("1.7159")
_RATIONAL_QUARTIC = mp.mpq("1.41645")
_STABILIZE_BOUND = mp.mpq("3.79297773665")
_TWO_THIRDS = mp.mpq(2, 3)


def _clamp(x: Real, low: Real, high: Real) -> Real:
    return mp.mpfr(low) if x < low else mp.mpfr(high) if x > high else x


def _tamed(function: Formula, bound: int = 100_000) -> Formula:
    """Stop a tail short of MPFR's own overflow and underflow, which would lose its sign.

    At the bound it is so far outside float64 that no factor in a formula brings it back.
    """
    return lambda x: function(_clamp(x, -bound, bound))


def _constant(value: Real) -> Formula:
    return lambda x: mp.mpfr(value)


_ZERO, _ONE, _NAN = _constant(0), _constant(1), _constant("nan")
_FLAT = (_ZERO,) * 3
_IDENTITY: Chain = (lambda x: x, _ONE, _ZERO, _ZERO)


def _where(condition: Callable[[Real], bool], inside: Chain, outside: Chain) -> Chain:
    def choose(first: Formula, second: Formula) -> Formula:
        return lambda x: first(x) if condition(x) else second(x)

    return tuple(map(choose, inside, outside))


def _domain(condition: Callable[[Real], bool], *chain: Formula) -> Chain:
    return _where(condition, chain, (_NAN,) * 4)


def _clamped(line: Chain, low: Real, high: Real, bottom: Real, top: Real) -> Chain:
    """`line` on [low, high], and flat on either side."""
    sides = _where(lambda x: x < low, (_constant(bottom), *_FLAT), (_constant(top), *_FLAT))
    return _where(lambda x: low <= x <= high, line, sides)


def _scaled(factor: Real, chain: Chain) -> Chain:
    def scale(formula: Formula) -> Formula:
        return lambda x: formula(x) * factor

    return tuple(map(scale, chain))


def _compose(f: Chain, g: Chain) -> Chain:
    return (
        lambda x: f[0](g[0](x)),
        lambda x: f[1](g[0](x)) * g[1](x),
        lambda x: f[2](u := g[0](x)) * g[1](x) ** 2 + f[1](u) * g[2](x),
        lambda x: (
            f[3](u := g[0](x)) * g[1](x) ** 3 + 3 * f[2](u) * g[1](x) * g[2](x) + f[1](u) * g[3](x)
        ),
    )


def _times_x(gate: Chain) -> Chain:
    def derivative(order: int) -> Formula:
        return lambda x: x * gate[order](x) + order * gate[order - 1](x)

    return (lambda x: x * gate[0](x), *map(derivative, (1, 2, 3)))


def _linear(slope: Real) -> Chain:
    return _scaled(slope, _IDENTITY)


_exp, _expm1, _sinh, _cosh = map(_tamed, (mp.exp, mp.expm1, mp.sinh, mp.cosh))


def _sigmoid(x: Real) -> Real:
    return 1 / (1 + _exp(-x))


def _sigmoid_slope(x: Real) -> Real:
    e = _exp(x)
    return e / (1 + e) ** 2


def _softplus(x: Real) -> Real:
    return x + mp.log1p(_exp(-x)) if x > 0 else mp.log1p(_exp(x))


def _sech_squared(x: Real) -> Real:
    return 4 * _sigmoid_slope(2 * x)


def _gauss(x: Real) -> Real:
    return 2 * _exp(-x * x) / mp.sqrt(mp.const_pi())


_density = _tamed(lambda x: mp.exp(-x * x / 2) / mp.sqrt(2 * mp.const_pi()), 400)
_distribution = _tamed(lambda x: mp.erfc(-x / mp.sqrt(2)) / 2, 400)


def _root_two_over_pi() -> Real:
    return mp.sqrt(2 / mp.const_pi())


def _rational_tanh(order: int) -> Formula:
    """With the numerators multiplied out, as their leading terms cancel at 0."""
    c = _RATIONAL_QUARTIC

    def formula(x: Real) -> Real:
        u = abs(x) * _TWO_THIRDS
        rest = u + u * u + c * u**4
        q, q1 = 1 + rest, 1 + 2 * u + 4 * c * u**3
        if order == 0:
            value = rest / q
        elif order == 1:
            value = q1 / q**2
        else:
            # Q″Q − 2Q′², and its derivative.
            n = -6 * u + (12 * c - 6) * u**2 - 4 * c * u**3 - 18 * c * u**4 - 20 * c * c * u**6
            n1 = -6 + (24 * c - 12) * u - 12 * c * u**2 - 72 * c * u**3 - 120 * c * c * u**5
            value = n / q**3 if order == 2 else (n1 * q - 3 * n * q1) / q**4
        value *= _RATIONAL_SCALE * _TWO_THIRDS**order
        return -value if order % 2 == 0 and mp.is_signed(x) else value

    return formula


def _circle(x: Real) -> Real:
    return (1 - x) * (1 + x)


_SIGMOID: Chain = (
    _sigmoid,
    _sigmoid_slope,
    lambda x: -_sigmoid_slope(x) * mp.tanh(x / 2),
    lambda x: (s := _sigmoid_slope(x)) * (1 - 6 * s),
)
_TANH: Chain = (
    mp.tanh,
    _sech_squared,
    lambda x: -2 * mp.tanh(x) * _sech_squared(x),
    lambda x: (s := _sech_squared(x)) * (4 - 6 * s),
)
_SOFTPLUS: Chain = (_softplus, *_SIGMOID[:3])
_ASIN: Chain = (
    mp.asin,
    lambda x: mp.rec_sqrt(_circle(x)),
    lambda x: x * mp.rec_sqrt(_circle(x)) ** 3,
)
_ERF: Chain = (mp.erf, _gauss, lambda x: -2 * x * _gauss(x))
_NORMAL: Chain = (
    _distribution,
    _density,
    lambda x: -x * _density(x),
    lambda x: (x * x - 1) * _density(x),
)
# ½(1 + tanh t) is σ(2t), so this is twice the argument of the tanh.
_GELU_CUBIC: Chain = (
    lambda x: 2 * _root_two_over_pi() * (x + _TANH_CUBIC * x**3),
    lambda x: 2 * _root_two_over_pi() * (1 + 3 * _TANH_CUBIC * x * x),
    lambda x: 12 * _root_two_over_pi() * _TANH_CUBIC * x,
    lambda x: 12 * _root_two_over_pi() * _TANH_CUBIC,
)

# Each of these is two transforms: NAME and NAME_derivative.
_WITH_DERIVATIVE: dict[str, Chain] = {
    "tan": (
        mp.tan,
        lambda x: 1 + mp.tan(x) ** 2,
        lambda x: 2 * (t := mp.tan(x)) * (1 + t * t),
        lambda x: 2 * (1 + (s := mp.tan(x) ** 2)) * (1 + 3 * s),
    ),
    "sinh": (_sinh, _cosh, _sinh, _cosh),
    "tanh": _TANH,
    "asinh": (
        mp.asinh,
        lambda x: mp.rec_sqrt(1 + x * x),
        lambda x: -x * mp.rec_sqrt(1 + x * x) ** 3,
        lambda x: (2 * x * x - 1) * mp.rec_sqrt(1 + x * x) ** 5,
    ),
    "acosh": _domain(
        lambda x: x >= 1,
        mp.acosh,
        lambda x: mp.rec_sqrt(x * x - 1),
        lambda x: -x * mp.rec_sqrt(x * x - 1) ** 3,
        lambda x: (2 * x * x + 1) * mp.rec_sqrt(x * x - 1) ** 5,
    ),
    "sigmoid": _SIGMOID,
    "logsigmoid": _scaled(-1, _compose(_SOFTPLUS, _linear(-1))),
    "softsign": (
        lambda x: x / (1 + abs(x)),
        lambda x: 1 / (1 + abs(x)) ** 2,
        lambda x: -2 * mp.sign(x) / (1 + abs(x)) ** 3,
        lambda x: 6 / (1 + abs(x)) ** 4,
    ),
    "silu": _times_x(_SIGMOID),
    "mish": _times_x(_compose(_TANH, _SOFTPLUS)),
    "gelu": _times_x(_NORMAL),
    "gelu_sigmoid": _times_x(_compose(_SIGMOID, _linear(_SIGMOID_SLOPE))),
    "gelu_tanh": _times_x(_compose(_SIGMOID, _GELU_CUBIC)),
    "selu": _where(
        lambda x: x > 0,
        _linear(_SELU_SCALE),
        _scaled(_SELU_SCALE * _SELU_ALPHA, (_expm1, _exp, _exp, _exp)),
    ),
    "hardtanh": _clamped(_IDENTITY, -1, 1, -1, 1),
    # One division, last, so that an exact tie comes out exactly.
    "hardsigmoid_steep": _clamped(
        (lambda x: (x + 2.5) / 5, _constant("0.2"), _ZERO, _ZERO), -2.5, 2.5, 0, 1
    ),
    "rational_tanh": tuple(map(_rational_tanh, range(4))),
    "rectified_tanh": _where(lambda x: x > 0, _TANH, (_ZERO, *_FLAT)),
}

PLAIN: dict[str, Chain] = {
    "exp": (_exp, _exp, _exp),
    "expm1": (_expm1, _exp, _exp),
    "log": _domain(lambda x: x >= 0, mp.log, lambda x: 1 / abs(x), lambda x: -1 / x**2),
    "log1p": _domain(
        lambda x: x >= -1, mp.log1p, lambda x: 1 / (1 + x), lambda x: -1 / (1 + x) ** 2
    ),
    "sin": (mp.sin, mp.cos, lambda x: -mp.sin(x)),
    "cos": (mp.cos, lambda x: -mp.sin(x), lambda x: -mp.cos(x)),
    "asin": _ASIN,
    "acos": (mp.acos, *_scaled(-1, _ASIN[1:])),
    "atan": (mp.atan, lambda x: 1 / (1 + x * x), lambda x: -2 * x / (1 + x * x) ** 2),
    "cosh": (_cosh, _sinh, _cosh),
    "atanh": _domain(
        lambda x: abs(x) <= 1, mp.atanh, lambda x: 1 / _circle(x), lambda x: 2 * x / _circle(x) ** 2
    ),
    "erf": _ERF,
    "erfc": (_tamed(mp.erfc, 300), *_scaled(-1, _ERF[1:])),
    "rint": (mp.rint, *_FLAT),
    "softplus": _SOFTPLUS,
    "sigmoid_output_derivative": (lambda x: x * (1 - x), lambda x: 1 - 2 * x, _constant(-2)),
    "stabilize_fp16": _where(lambda x: x > 0, _IDENTITY, (_constant(2.0**-14), *_FLAT)),
    "cube_derivative": (lambda x: 3 * x * x, lambda x: 6 * x, _constant(6)),
    **_WITH_DERIVATIVE,
    **{f"{name}_derivative": chain[1:] for name, chain in _WITH_DERIVATIVE.items()},
}


def _scaled_tanh(a: float, b: float) -> Chain:
    return _scaled(a, _compose(_TANH, _linear(b)))


def _affine(a: float, b: float) -> Chain:
    return (lambda x: x * a + b, _constant(a), _ZERO)


def _set_range(low: float = 0.0, high: float = 1.0) -> Chain:
    return _clamped(_IDENTITY, low, high, low, high)


def _stabilize(k: float = 1.0) -> Chain:
    if k == 0:
        return _IDENTITY
    bound = _STABILIZE_BOUND / mp.mpq(abs(k))
    return _clamped(_IDENTITY, -bound, bound, -bound, bound)


PARAMETERISED: dict[str, Callable[..., Chain]] = {
    "scaled_tanh": _scaled_tanh,
    "affine": _affine,
    "stabilize": _stabilize,
    "set_range": _set_range,
}

NAMES = (*PLAIN, *PARAMETERISED)

# A limit at infinity is read off at a huge finite input, but for these, which MPFR is given
# infinity itself: they have no limit, or grow too slowly. Values are the orders concerned.
TAKES_INFINITY = {
    **dict.fromkeys(("sin", "cos", "tan", "tan_derivative"), (0, 1, 2)),
    **dict.fromkeys(("log", "log1p", "asinh", "acosh"), (0,)),
}
