"""Whether two tensors agree, and where and by how much they do not."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar

import torch
from torch import Tensor

from ._masks import call_mask_op
from ._native import ops
from ._numbers import Number, is_huge, plain
from .pairwise import match_condition
from .reductions import all_of

__all__ = ["Mismatch", "allclose", "equal", "isclose", "mismatch"]

Index = tuple[int, ...]


def allowed_gap(op: str, y: int | float, rtol: float, atol: float) -> float:
    """fma(rtol, |y|, atol) in float64, for a finite `y` of any size."""
    for argument, tolerance in (("rtol", rtol), ("atol", atol)):
        if not tolerance >= 0:
            raise ValueError(
                f"strictops.{op}: {argument} is {tolerance}; "
                "expected a number that is neither negative nor NaN"
            )
    largest = sys.float_info.max
    if math.isinf(rtol) and y == 0:
        return 0.0
    if math.isinf(rtol) or math.isinf(atol):
        return math.inf
    size = float(abs(y)) if abs(y) <= largest else abs(y)
    gap = Fraction(rtol) * Fraction(size) + Fraction(atol)
    return float(gap) if gap <= largest else math.inf


def _as_condition(op: str, y: int, rtol: float, atol: float) -> tuple[str, int | None, float]:
    """Closeness to an int that no schema carries, as a condition with its `y` and `eps`."""
    gap = allowed_gap(op, y, rtol, atol)
    return ("is_finite", None, 0.0) if math.isinf(gap) else ("eps_eq", y, gap)


def isclose(
    x: Tensor,
    y: Tensor | Number,
    rtol: float = 1e-5,
    atol: float = 1e-8,
    equal_nan: bool = False,
    *,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """Where x == y, or both are finite and |x − y| <= fma(rtol, |y|, atol) in float64."""
    y = y if isinstance(y, Tensor) else plain("isclose", "y", y)
    if is_huge(y):
        condition, centre, eps = _as_condition("isclose", y, rtol, atol)
        return match_condition(x, condition, centre, eps=eps, dtype=dtype, out=out)
    return call_mask_op("isclose", (x, y, rtol, atol, equal_nan), y, dtype, out)


def allclose(
    x: Tensor, y: Tensor | Number, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds everywhere. Dtypes and devices may differ."""
    if isinstance(y, Tensor):
        return bool(ops.allclose.default(x, y, rtol, atol, equal_nan))
    y = plain("allclose", "y", y)
    if is_huge(y):
        condition, centre, eps = _as_condition("allclose", y, rtol, atol)
        return bool(all_of(x, condition, centre, eps=eps))
    return bool(ops.allclose.Scalar(x, y, rtol, atol, equal_nan))


def equal(x: Tensor, y: Tensor, *, bitwise: bool = False) -> bool:
    """Whether two tensors have one shape and hold the same numbers. Dtypes and devices may differ.

    `bitwise=True` needs one dtype. It tells −0 from +0, and matches a NaN with the same bits.
    """
    return bool(ops.equal.default(x, y, bitwise=bitwise))


@dataclass(frozen=True)
class Mismatch:
    """How `x` differs from `y`. The maxima and the histogram cover every pair of finite values.

    An index is None where there is no difference, and a tie goes to the first in row-major order.
    """

    ULP_BOUNDS: ClassVar[tuple[float, ...]] = (0.0, *(2.0**k for k in range(-1, 61)), math.inf)
    """`ulp_histogram[k]` counts the errors over `ULP_BOUNDS[k - 1]`, up to `ULP_BOUNDS[k]`."""

    count: int
    """Pairs that are not close."""
    total: int
    first_index: Index | None
    """The first pair that is not close."""
    max_abs: float
    max_abs_index: Index | None
    max_rel: float
    """The greatest |x − y| / |y|."""
    max_rel_index: Index | None
    max_ulp: float
    """In steps at `y` of the floating dtype with fewer significand bits, or of 1 for integers."""
    nonfinite: int
    """Pairs among `count` in which a NaN or an infinity disagrees."""
    ulp_histogram: tuple[int, ...]

    def __str__(self) -> str:
        lines = [f"{self.count:,} of {self.total:,} elements differ"]
        if self.count:
            lines[0] += f" ({100 * self.count / self.total:.3g}%), the first at {self.first_index}"
        if self.nonfinite:
            lines.append(f"  NaN or inf  {self.nonfinite:,} disagree")
        if self.max_abs:
            filled = [
                f"{ulp_label(bucket)}: {count:,}"
                for bucket, count in enumerate(self.ulp_histogram)
                if count
            ]
            lines += [
                f"  max abs     {self.max_abs:.6g} at {self.max_abs_index}",
                f"  max rel     {self.max_rel:.6g} at {self.max_rel_index}",
                f"  max ULP     {self.max_ulp:.6g}",
            ]
            for start in range(0, len(filled), 5):
                heading = "" if start else "by ULP"
                lines.append(f"  {heading:<12}{'   '.join(filled[start : start + 5])}")
        return "\n".join(lines)


def ulp_label(bucket: int) -> str:
    bound = Mismatch.ULP_BOUNDS[bucket]
    if math.isinf(bound):
        return f">2^{bucket - 3}"
    return "0" if bound == 0 else f"<={bound:g}" if bound <= 1024 else f"<=2^{bucket - 2}"


def _unravel(flat: int, shape: Sequence[int]) -> Index | None:
    if flat < 0:
        return None
    index = []
    for size in reversed(shape):
        flat, position = divmod(flat, size)
        index.append(position)
    return tuple(reversed(index))


def mismatch(
    x: Tensor, y: Tensor, rtol: float = 0.0, atol: float = 0.0, equal_nan: bool = True
) -> Mismatch:
    """Where and by how much `x` differs from `y`, in one pass. Dtypes and devices may differ."""
    results = torch.ops.strictops.mismatch.default(x, y, rtol, atol, equal_nan)
    (count, nonfinite), flat, (max_abs, max_rel, max_ulp), histogram = (
        result.tolist() for result in results
    )
    shape = x.shape if x.shape == y.shape else torch.broadcast_shapes(x.shape, y.shape)
    first, at_max_abs, at_max_rel = (_unravel(index, shape) for index in flat)
    return Mismatch(
        count=count,
        total=math.prod(shape),
        first_index=first,
        max_abs=max_abs,
        max_abs_index=at_max_abs,
        max_rel=max_rel,
        max_rel_index=at_max_rel,
        max_ulp=max_ulp,
        nonfinite=nonfinite,
        ulp_histogram=tuple(histogram),
    )
