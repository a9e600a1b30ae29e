"""Inputs that seek out a transform's errors."""

import functools
import itertools
import math
import re
import sys
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import TypeAlias

import gmpy2
import numpy as np
import torch
from numpy.typing import NDArray

from tools import reference

Doubles: TypeAlias = NDArray[np.float64]
Params: TypeAlias = tuple[float, ...]

SPECIAL = (0.0, -0.0, math.inf, -math.inf, math.nan)

# The first of each is ordinary. The others cancel, overflow on the way, or fit in no narrow dtype.
PARAMETERS: dict[str, list[Params]] = {
    "scaled_tanh": [(1.7159, 2 / 3), (-1e300, 1e-305), (1e-3, -1e300), (1e30, 0.3)],
    "affine": [(-3.0, 0.1), (0.1, -0.1), (1e300, -1e308), (1e-310, 5e-324)],
    "stabilize": [(1.0,), (-0.3,), (0.0,), (1e300,), (1e-310,)],
    "set_range": [(0.0, 1.0), (-0.1, 1e300), (-math.inf, -1e-300), (0.7, 0.7)],
}

_KERNEL_SOURCES = Path(__file__).parents[2] / "csrc/element/math"
_PERIODIC = ("sin", "cos", "tan", "tan_derivative")


def parameter_sets(name: str) -> list[Params]:
    return PARAMETERS.get(name, [()])


def every_value(dtype: torch.dtype) -> torch.Tensor:
    """All 65,536 values of a 16-bit dtype."""
    return torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)


def _bisect(kind: Callable[[float], object], inner: float, outer: float) -> float:
    """Where `kind` stops being that of `inner`. Halving the bits takes 64 steps at most."""
    first = kind(inner)
    low, high = np.array([inner, outer]).view(np.int64).tolist()
    while high - low > 1:
        middle = (low + high) // 2
        same = kind(float(np.int64(middle).view(np.float64))) == first
        low, high = (middle, high) if same else (low, middle)
    return float(np.int64(high).view(np.float64))


def _edges(name: str, params: Params, order: int, dtype: str) -> Iterator[float]:
    """Where a derivative changes sign, turns subnormal, underflows, overflows or saturates."""
    form = reference.FORMATS[dtype]

    def value(x: float) -> float:
        return reference.round_to(reference.exact(name, x, params, order=order), dtype)

    def kind(x: float, limit: float) -> object:
        y = value(x)
        normal = abs(y) >= 2.0 ** (form.lowest + form.digits - 1)
        return y > 0, y < 0, normal, math.isinf(y), y == limit

    grid = [5e-324, *(2.0**e for e in (-1000, -100, -20, *range(-2, 11), 100, 520, 1000))]
    for sign in (1, -1):
        kind_here = functools.partial(kind, limit=value(sign * math.inf))
        for inner, outer in itertools.pairwise(sign * x for x in [*grid, sys.float_info.max]):
            while kind_here(inner) != kind_here(outer):
                inner = _bisect(kind_here, inner, outer)
                yield inner


@functools.cache
def _near_right_angles(dtype: str) -> list[float]:
    """In each binade, a value very near a multiple of π/2, by continued fractions."""
    form = reference.FORMATS[dtype]
    half_pi = Fraction(*map(int, gmpy2.const_pi(1400).as_integer_ratio())) / 2
    found = []
    for exponent in range(1 - form.digits, form.highest - form.digits + 1):
        turns = Fraction(2) ** exponent / half_pi
        found.append(math.ldexp(turns.limit_denominator(2**form.digits - 1).denominator, exponent))
    return found


@functools.cache
def _thresholds() -> list[float]:
    """The numbers that the kernels' source compares with or clamps to: their branch points."""
    lines = "\n".join(path.read_text() for path in _KERNEL_SOURCES.rglob("*.h")).splitlines()
    deciding = re.compile(r" [<>]=? |clamp|min\w*\(|max\w*\(|constexpr double \w+ =")
    literal = re.compile(r"\b(0x[\da-f.]+p[-+]?\d+)|\b(\d+\.?\d*(?:e[-+]?\d+)?)")
    code = " ".join(filter(deciding.search, (line.split("//")[0] for line in lines)))
    found = {float.fromhex(hexa) if hexa else float(plain) for hexa, plain in literal.findall(code)}
    return sorted(found - {0.0})


@functools.cache
def landmarks(name: str, params: Params, order: int, dtype: str) -> Doubles:
    """The places particular to one derivative of one transform."""
    if name in _PERIODIC:
        return np.array([*_near_right_angles(dtype), *(k * math.pi / 4 for k in range(-64, 65))])
    return np.array([-1.0, 1.0, *_edges(name, params, order, dtype)])


def _around(centres: Doubles, count: int, digits: int, random: np.random.Generator) -> Doubles:
    """At every distance from the centres, from none to a quarter of their size."""
    offsets = random.choice([-1, 1], count) * 2 ** random.uniform(-digits - 8, -2, count)
    return np.asarray(np.resize(random.permutation(centres), count) * (1 + offsets))


def sample(
    name: str, params: Params, dtype: torch.dtype, count: int, *, order: int = 0
) -> torch.Tensor:
    """At least `count` inputs, always the same: the special values, the landmarks, and a mix."""
    dtype_name = str(dtype).removeprefix("torch.")
    form, info = reference.FORMATS[dtype_name], torch.finfo(dtype)
    random = np.random.default_rng(list(name.encode()))
    marks = landmarks(name, params, order, dtype_name)
    share = -(-count // 10)

    def signed(values: Doubles) -> Doubles:
        return np.where(random.random(values.size) < 0.5, values, -values)

    def binades(low: int, high: int, size: int) -> Doubles:
        exponents = np.resize(random.permutation(np.arange(low, high)), size)
        return signed(np.ldexp(random.uniform(1, 2, size), exponents))

    extremes = np.array([2.0**form.lowest, info.tiny, info.max])
    # Range reductions and tables change entry at multiples of these.
    seams = np.array([k * step for step in (1 / 16, math.log(2) / 2) for k in range(1, 129)])
    with np.errstate(over="ignore"):
        parts = [
            np.concatenate([SPECIAL, extremes, -extremes, marks]),
            binades(form.lowest, form.highest, 2 * share),
            binades(-form.digits - 8, 11, 2 * share),
            random.normal(0, 2, share),
            random.uniform(-1, 1, share) * random.choice([1, 1, 40, 760], share),
            _around(marks, 2 * share, form.digits, random),
            signed(_around(np.array(_thresholds()), share, form.digits, random)),
            signed(_around(seams, share, form.digits, random)),
        ]
    return torch.from_numpy(np.concatenate(parts)).to(dtype)
