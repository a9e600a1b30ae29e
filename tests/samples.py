"""Inputs at the places where a dtype's conversions and comparisons can go wrong."""

import functools
import math
import random
from fractions import Fraction

import exact

_INTEGER_EDGES = [2**k for k in (7, 8, 15, 16, 24, 31, 32, 53, 63, 64)]


def _ties(form):
    """Midpoints between neighbours, even and odd, at the ends and in the middle of a format."""
    top = math.frexp(form.largest)[1] - 1
    exponents = {
        form.least_exponent,
        form.least_exponent + 1,
        -1,
        0,
        8,
        11,
        24,
        25,
        30,
        31,
        53,
        54,
        62,
        63,
        top,
    }
    one = 1 << form.fraction_bits
    for exponent in exponents:
        if form.least_exponent <= exponent <= top:
            step = Fraction(2) ** (exponent - form.fraction_bits)
            for steps in (0, 1, 2, one - 1, one, one + 1, 2 * one - 3, 2 * one - 2, 2 * one - 1):
                yield (steps + Fraction(1, 2)) * step


@functools.cache
def conversion_inputs(dtype):
    """Every pattern of a narrow dtype; else those at each rounding boundary, and random ones."""
    width = 8 * dtype.itemsize
    if width <= 16:
        return list(range(1 << width))
    ties = [tie for target, form in exact.FORMATS.items() for tie in _ties(form)]
    targets = [int(t) if t.denominator == 1 else float(t) for t in ties if t < 2**1023]
    targets += [
        edge + offset for edge in (1, 2, 3, *_INTEGER_EDGES) for offset in (0, -0.5, -1, -1.5)
    ]
    generator = random.Random(width)
    drawn = [
        generator.getrandbits(width) >> generator.choice([0, generator.randrange(width)])
        for _ in range(1000)
    ]
    targets += [generator.uniform(1, 2) * 2.0 ** generator.randint(-30, 70) for _ in range(300)]
    return exact.bits_near([*targets, math.inf, math.nan], dtype, reach=2) + drawn


@functools.cache
def comparison_inputs(dtype):
    """A few dozen patterns, equal or next to those of the other dtypes."""
    if dtype.itemsize == 1 and not dtype.is_floating_point:
        return [0, 1, 2, 100, 126, 127, 128, 129, 200, 254, 255]
    targets = [0, 1, 256, 2**24, 2**31, 2**53, 2**63, 2**64, math.inf]
    return exact.bits_near(targets, dtype) + exact.bits_near([0.1, 200, math.nan], dtype, reach=0)


NUMBERS = [
    *(False, True, 0, 1, -1, 127, 200, 255, 256, 300, -128, -129, 2**24 + 1, 2**31, -(2**31)),
    *(2**53 + 1, 2**63 - 1, 2**63, -(2**63), 2**64 - 1),
    *(2**64, 2**64 + 1, -(2**63) - 1, 2**100 + 1, 10**400, -(10**400)),
    *(0.0, -0.0, 0.1, -0.1, 0.5, 1.0, 255.5, 1e-8, 5e-324, 1e-50, 65519.0, 65520.0, 1e39),
    *(2.0**63, 2.0**64, -(2.0**63), 1.7976931348623157e308, math.inf, -math.inf, math.nan),
]
