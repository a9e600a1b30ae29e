"""The six comparisons. Values are compared as the numbers they are, whatever their dtypes."""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._masks import call_mask_op
from ._native import Op, call_directly, ops
from ._numbers import Number, is_huge, plain, stand_in

__all__ = ["eq", "eq_", "ge", "ge_", "gt", "gt_", "le", "le_", "lt", "lt_", "ne", "ne_"]


def _operand(name: str, x: Tensor, y: Tensor | Number) -> Tensor | Number:
    if isinstance(y, Tensor):
        return y
    y = plain(name, "y", y)
    return stand_in(x, name, y) if is_huge(y) else y


def _compare(
    name: str, x: Tensor, y: Tensor | Number, dtype: torch.dtype, out: Tensor | None
) -> Tensor:
    if not is_dynamo_compiling():
        mask = call_directly(name, x, y, dtype, out=out)
        if mask is not None:
            return mask
    y = _operand(name, x, y)
    return call_mask_op(name, (x, y), y, dtype, out)


def _compare_in_place(name: str, op: Op, x: Tensor, y: Tensor | Number) -> Tensor:
    y = _operand(name, x, y)
    return op.Tensor(x, y) if isinstance(y, Tensor) else op.Scalar(x, y)


def lt(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x < y for each pair of elements, as 1 or 0 in `dtype`, or in the dtype of `out`.

    Neither side is rounded or wrapped. A Python int is exact. A Python float is read as a literal
    of x's dtype if that is float16, bfloat16 or float32, unless it would underflow or overflow.
    """
    return _compare("lt", x, y, dtype, out)


def le(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x <= y. See `lt`."""
    return _compare("le", x, y, dtype, out)


def gt(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x > y. See `lt`."""
    return _compare("gt", x, y, dtype, out)


def ge(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x >= y. See `lt`."""
    return _compare("ge", x, y, dtype, out)


def eq(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x == y, where −0 equals +0 and NaN equals nothing. See `lt`."""
    return _compare("eq", x, y, dtype, out)


def ne(
    x: Tensor, y: Tensor | Number, *, dtype: torch.dtype = torch.bool, out: Tensor | None = None
) -> Tensor:
    """x != y, which is true for NaN. See `lt`."""
    return _compare("ne", x, y, dtype, out)


def lt_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`lt` in place: x becomes 1 or 0."""
    return _compare_in_place("lt", ops.lt_, x, y)


def le_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`le` in place: x becomes 1 or 0."""
    return _compare_in_place("le", ops.le_, x, y)


def gt_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`gt` in place: x becomes 1 or 0."""
    return _compare_in_place("gt", ops.gt_, x, y)


def ge_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`ge` in place: x becomes 1 or 0."""
    return _compare_in_place("ge", ops.ge_, x, y)


def eq_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`eq` in place: x becomes 1 or 0."""
    return _compare_in_place("eq", ops.eq_, x, y)


def ne_(x: Tensor, y: Tensor | Number) -> Tensor:
    """`ne` in place: x becomes 1 or 0."""
    return _compare_in_place("ne", ops.ne_, x, y)
