"""Evaluating a transform or one of its derivatives, at a precision that settles the question."""

import math
from collections.abc import Iterable, Sequence

import gmpy2

from tools.reference.formats import FORMATS, Real, round_to
from tools.reference.functions import PARAMETERISED, PLAIN, TAKES_INFINITY

# The last is enough for x + O(x³) at the smallest float64, and makes every polynomial exact.
_PRECISIONS = (192, 512, 3072)
# Bits that a formula may lose: next to its zeros, and in the argument of an exponential.
_LOST_BITS = 96
_HUGE = gmpy2.mpfr(2) ** 5000


def exact_many(
    name: str,
    xs: Iterable[float],
    params: Sequence[float] = (),
    *,
    order: int = 0,
    precision: int = _PRECISIONS[0],
) -> list[Real]:
    """The derivative of this `order` (0, 1 or 2) at each input, good to `precision` − 96 bits.

    What lies far outside float64 keeps its sign, but not its size.
    """
    formula = (PLAIN[name] if name in PLAIN else PARAMETERISED[name](*params))[order]
    takes_infinity = order in TAKES_INFINITY.get(name, ())

    def evaluate(x: float) -> Real:
        if math.isfinite(x) or takes_infinity:
            return formula(gmpy2.mpfr(x))
        return gmpy2.nan() if math.isnan(x) else formula(_HUGE if x > 0 else -_HUGE)

    with gmpy2.context(precision=precision):
        return [evaluate(x) for x in xs]


def exact(name: str, x: float, params: Sequence[float] = (), *, order: int = 0) -> Real:
    """`exact_many` for one input."""
    return exact_many(name, [x], params, order=order)[0]


def _settle(
    name: str, x: float, dtype: str, params: Sequence[float], order: int
) -> tuple[Real, Real]:
    """The value and its distance from a tie in ULPs, with more bits until that is certain."""
    form = FORMATS[dtype]
    for precision in _PRECISIONS:
        (value,) = exact_many(name, [x], params, order=order, precision=precision)
        if not gmpy2.is_regular(value):
            return value, gmpy2.mpfr(0.5)
        with gmpy2.context(precision=precision):
            distance = abs(abs(gmpy2.frac(form.in_steps(value))) - 0.5)
        if distance and gmpy2.get_exp(distance) > form.digits + _LOST_BITS - precision:
            break
    return value, distance


def rounded(
    name: str, x: float, dtype: str, params: Sequence[float] = (), *, order: int = 0
) -> float:
    """The correctly rounded result in `dtype`, with the right sign if it is zero."""
    return round_to(_settle(name, x, dtype, params, order)[0], dtype)


def tie_distance(name: str, x: float, dtype: str) -> float:
    """How far the true value is from halfway between two values of `dtype`, in ULPs."""
    return float(_settle(name, x, dtype, (), 0)[1])
