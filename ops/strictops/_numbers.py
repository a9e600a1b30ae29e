"""Python ints of any size, restated as numbers that an op's schema can carry."""

import math
import sys
from fractions import Fraction
from typing import TypeGuard

import torch
from torch import Tensor

Number = bool | int | float


def plain(op: str, argument: str, number: object) -> Number:
    """A Python number as it is, and a NumPy one as the Python number that it holds."""
    if isinstance(number, (int, float, torch.SymInt, torch.SymFloat, torch.SymBool)):
        return number  # type: ignore[return-value]
    item = getattr(number, "item", None)
    if item and getattr(number, "ndim", None) == 0 and isinstance(held := item(), (int, float)):
        return held
    raise TypeError(
        f"strictops.{op}: {argument} is a {type(number).__name__}; "
        "expected a tensor, a bool, an int or a float"
    )


def is_huge(number: object) -> TypeGuard[int]:
    return isinstance(number, int) and not -(2**63) <= number < 2**64


def stand_in(x: Tensor, condition: str, y: int | Fraction) -> Tensor | int:
    """A value against which every element of `x` meets an ordering `condition` as against `y`."""
    upward = condition.endswith(("lt", "ge"))
    if not x.is_floating_point():
        y = math.ceil(y) if upward else math.floor(y)
        if not is_huge(y):
            return y
    near = float(max(-sys.float_info.max, min(y, sys.float_info.max)))
    if near != y and condition in ("eq", "ne"):
        near = math.nan
    elif near < y if upward else near > y:
        near = math.nextafter(near, math.inf if upward else -math.inf)
    # As a tensor, since a Python float would be rounded to the dtype of x.
    return torch.tensor(near, dtype=torch.float64, device="cpu")


def bounds_within(x: Tensor, y: int, eps: float) -> list[tuple[str, Tensor | int]]:
    """Two conditions that `x` meets both of exactly where |x − y|, rounded, is at most `eps`."""
    if math.isinf(eps):
        return [("ge", torch.tensor(-eps)), ("le", torch.tensor(eps))]
    step = Fraction(math.ulp(eps))
    reach = Fraction(eps) + step / 2
    tie_rounds_to_eps = Fraction(eps) / step % 2 == 0
    above, below = ("ge", "le") if tie_rounds_to_eps else ("gt", "lt")
    return [(above, stand_in(x, above, y - reach)), (below, stand_in(x, below, y + reach))]
