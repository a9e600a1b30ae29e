"""The four floating formats: rounding to them, and errors in their units."""

import math
from typing import Any, NamedTuple, TypeAlias

import gmpy2

Real: TypeAlias = Any  # gmpy2.mpfr

# Wide enough that scaling any value of the reference by a power of two is exact.
_WIDE = gmpy2.context(precision=4096)


class Format(NamedTuple):
    digits: int  # significand bits, the hidden one included
    lowest: int  # the smallest subnormal is 2**lowest
    highest: int  # every finite value is below 2**highest

    def step_exponent(self, value: Real) -> int:
        """The ULP at a finite `value` is 2 to this power."""
        return max(int(gmpy2.get_exp(value)) - self.digits, self.lowest) if value else self.lowest

    def in_steps(self, value: Real) -> Real:
        """`value` over the ULP at `value`, exactly."""
        return _scale(value, -self.step_exponent(value))


FORMATS = {
    "float16": Format(11, -24, 16),
    "bfloat16": Format(8, -133, 128),
    "float32": Format(24, -149, 128),
    "float64": Format(53, -1074, 1024),
}


def _scale(value: Real, exponent: int) -> Real:
    return _WIDE.mul_2exp(value, exponent) if exponent >= 0 else _WIDE.div_2exp(value, -exponent)


def round_to(value: Real, dtype: str) -> float:
    """The nearest value of `dtype`, ties to even."""
    if not gmpy2.is_regular(value):
        return float(value)
    form = FORMATS[dtype]
    steps = int(_WIDE.rint(form.in_steps(value)))
    exponent = form.step_exponent(value)
    overflows = steps.bit_length() + exponent > form.highest
    magnitude = math.inf if overflows else math.ldexp(abs(steps), exponent)
    return -magnitude if value < 0 else magnitude


def ulp_error(result: float, truth: Real, dtype: str) -> float:
    """|result − truth| in ULPs at `truth`. The sign of a zero does not count.

    Infinity stands one step past the largest finite value. A misplaced NaN is infinitely wrong.
    """
    if math.isnan(result) or gmpy2.is_nan(truth):
        return 0.0 if math.isnan(result) and gmpy2.is_nan(truth) else math.inf
    form = FORMATS[dtype]
    value: Real = result
    exponent = form.step_exponent(truth)
    top = form.highest - form.digits
    if math.isinf(result):
        value = _scale(gmpy2.mpfr(math.copysign(1, result)), form.highest)
    if exponent > top or gmpy2.is_infinite(truth):
        truth, exponent = _scale(gmpy2.mpfr(gmpy2.sign(truth)), form.highest), top
    return abs(float(_scale(gmpy2.sub(value, truth), -exponent)))
