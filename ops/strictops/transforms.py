"""The table of strict transforms, and the functions that are more than one of its rows."""

from dataclasses import dataclass
from typing import Literal

from torch import Tensor

from . import _transform_functions

__all__ = ["TRANSFORMS", "Transform", "gelu", "gelu_", "transform_strict"]


@dataclass(frozen=True)
class Transform:
    name: str
    number: int | None
    """In libnd4j."""
    parameters: tuple[str, ...]
    formula: str


TRANSFORMS = {row[0]: Transform(*row) for row in _transform_functions.ROWS}

_BY_NUMBER = {
    row.number: (row, function, len(row.parameters) - len(function.__defaults__ or ()))
    for row in TRANSFORMS.values()
    if row.number is not None and (function := getattr(_transform_functions, row.name))
}


def _is_tanh(op: str, approximate: str) -> bool:
    if approximate not in ("none", "tanh"):
        raise ValueError(
            f"strictops.{op}: approximate is {approximate!r}; expected 'none' or 'tanh'"
        )
    return approximate == "tanh"


def gelu(
    x: Tensor, approximate: Literal["none", "tanh"] = "none", *, out: Tensor | None = None
) -> Tensor:
    """x Φ(x) for each element, or `gelu_tanh` with approximate="tanh".

    `x` is float16, bfloat16, float32 or float64, and the result has its dtype.
    It is correctly rounded, or within 2 ULP in float64.
    """
    if _is_tanh("gelu", approximate):
        return _transform_functions.gelu_tanh(x, out=out)
    return _transform_functions.gelu(x, out=out)


def gelu_(x: Tensor, approximate: Literal["none", "tanh"] = "none") -> Tensor:
    """`gelu` in place."""
    if _is_tanh("gelu_", approximate):
        return _transform_functions.gelu_tanh_(x)
    return _transform_functions.gelu_(x)


def transform_strict(
    op_num: int, x: Tensor, *extra_params: float, out: Tensor | None = None
) -> Tensor:
    """The transform that has this number in libnd4j, with its parameters in order."""
    if type(op_num) is not int or op_num not in _BY_NUMBER:
        raise ValueError(
            f"strictops.transform_strict: op_num is {op_num!r}; "
            f"expected {min(_BY_NUMBER)} to {max(_BY_NUMBER)}, but not 35"
        )
    row, function, required = _BY_NUMBER[op_num]
    if not required <= len(extra_params) <= len(row.parameters):
        raise TypeError(
            f"strictops.transform_strict: op {op_num} is {row.name}, and got {len(extra_params)} "
            f"extra parameters; expected {', '.join(row.parameters) or 'none'}"
        )
    result: Tensor = function(x, *extra_params, out=out)
    return result
