"""Closeness and the mismatch report, slowly and exactly, from their definitions."""

import bisect
import itertools
import math
from fractions import Fraction

import torch

import exact
import strictops

BOUNDS = [0, *(Fraction(2) ** k for k in range(-1, 61))]


def rounded(fraction):
    try:
        return float(fraction)
    except OverflowError:
        return math.inf


def is_finite(value):
    return isinstance(value, int) or math.isfinite(value)


def is_close(x, y, rtol, atol, equal_nan):
    if x == y or (equal_nan and x != x and y != y):
        return True
    if not (is_finite(x) and is_finite(y)):
        return False
    if math.isinf(rtol) or math.isinf(atol):
        return not (math.isinf(rtol) and y == 0)
    size = abs(y) if rounded(abs(y)) == math.inf else float(abs(y))
    return exact.distance(x, y) <= rounded(Fraction(rtol) * Fraction(size) + Fraction(atol))


def step_at(y, dtypes):
    forms = [exact.FORMATS[dtype] for dtype in dtypes if dtype in exact.FORMATS]
    if not forms:
        return 1
    form = min(forms, key=lambda form: form.fraction_bits)
    exponent = abs(y).bit_length() - 1 if isinstance(y, int) else math.frexp(y)[1] - 1
    exponent = max(exponent, form.least_exponent) if y else form.least_exponent
    return Fraction(2) ** (exponent - form.fraction_bits)


def report(x, y, rtol=0.0, atol=0.0, equal_nan=True):
    x, y = torch.broadcast_tensors(x.cpu(), y.cpu())
    indices = itertools.product(*map(range, x.shape))
    far, nonfinite, max_ulp, histogram = [], 0, 0.0, [0] * 64
    absolute = relative = (0.0, None)
    for index, a, b in zip(indices, exact.values_of(x), exact.values_of(y), strict=True):
        finite = is_finite(a) and is_finite(b)
        if not is_close(a, b, rtol, atol, equal_nan):
            far.append(index)
            nonfinite += not finite
        if not finite:
            continue
        gap = exact.distance(a, b)
        ratio = 0.0 if gap == 0 else math.inf if b == 0 else gap / float(abs(b))
        ulps = (
            gap if gap in (0, math.inf) else rounded(Fraction(gap) / step_at(b, (x.dtype, y.dtype)))
        )
        absolute = (gap, index) if gap > absolute[0] else absolute
        relative = (ratio, index) if ratio > relative[0] else relative
        max_ulp = max(max_ulp, ulps)
        histogram[bisect.bisect_left(BOUNDS, ulps)] += 1
    return strictops.Mismatch(
        len(far),
        x.numel(),
        far[0] if far else None,
        *absolute,
        *relative,
        max_ulp,
        nonfinite,
        tuple(histogram),
    )
