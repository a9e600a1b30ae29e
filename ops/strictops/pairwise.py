"""libnd4j's pairwise bool ops: tolerances, logic and conditions."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._masks import call_mask_op
from ._native import call_directly
from ._numbers import Number, bounds_within, is_huge, plain, stand_in
from .comparisons import eq, ge, gt, le, lt, ne

__all__ = [
    "CONDITIONS",
    "eps_equal",
    "logical_and",
    "logical_or",
    "logical_xor",
    "match_condition",
    "pairwise_bool",
]

CONDITIONS = (
    *("eps_eq", "eps_ne", "lt", "gt", "le", "ge", "abs_lt", "abs_gt"),
    *("is_inf", "is_nan", "eq", "ne", "abs_ge", "abs_le", "is_finite", "not_finite"),
)
"""The conditions, by libnd4j's mode number."""


def condition_name(op: str, condition: str | int) -> str:
    if isinstance(condition, str):
        return condition
    if type(condition) is not int or not 0 <= condition < len(CONDITIONS):
        raise ValueError(
            f"strictops.{op}: condition is {condition!r}; expected a name, or a mode from 0 to 15"
        )
    return CONDITIONS[condition]


def eps_equal(
    x: Tensor,
    y: Tensor | Number,
    eps: float = 1e-5,
    *,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """x == y or |x − y| <= eps, where the true difference is rounded once, to float64."""
    y = y if isinstance(y, Tensor) else plain("eps_equal", "y", y)
    if is_huge(y):
        return match_condition(x, "eps_eq", y, eps=eps, dtype=dtype, out=out)
    return call_mask_op("eps_equal", (x, y, eps), y, dtype, out)


def match_condition(
    x: Tensor,
    condition: str | int,
    y: Tensor | Number | None = None,
    *,
    eps: float = 1e-5,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """Where `x` meets one of `CONDITIONS`, given by name or by number.

    "abs_lt" is |x| < y, and so on. "eps_eq" is `eps_equal`, and "eps_ne" its opposite. "is_inf",
    "is_nan", "is_finite" and "not_finite" take no `y`.
    """
    name = "match_condition"
    condition = condition_name(name, condition)
    y = y if y is None or isinstance(y, Tensor) else plain(name, "y", y)
    if is_huge(y) and condition in ("eps_eq", "eps_ne") and eps >= 0:
        within = logical_and(*(match_condition(x, *bound) for bound in bounds_within(x, y, eps)))
        return logical_xor(within, condition == "eps_ne", dtype=dtype, out=out)
    if is_huge(y):
        y = stand_in(x, condition, y)
    return call_mask_op(name, (x, condition, y), y, dtype, out, eps=eps)


def _logical(
    name: str,
    x: Tensor,
    y: Tensor | Number,
    false_value: Number,
    dtype: torch.dtype,
    out: Tensor | None,
) -> Tensor:
    if not is_dynamo_compiling():
        mask = call_directly(name, x, y, false_value, dtype, out=out)
        if mask is not None:
            return mask
    y = y if isinstance(y, Tensor) else plain(name, "y", y)
    false_value = plain(name, "false_value", false_value)
    if is_huge(y) or is_huge(false_value):
        y = ne(y, false_value) if isinstance(y, Tensor) else y != false_value
        x, false_value = ne(x, false_value), 0
    return call_mask_op(name, (x, y), y, dtype, out, false_value=false_value)


def logical_and(
    x: Tensor,
    y: Tensor | Number,
    *,
    false_value: Number = 0,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """Where both `x` and `y` differ from `false_value`."""
    return _logical("logical_and", x, y, false_value, dtype, out)


def logical_or(
    x: Tensor,
    y: Tensor | Number,
    *,
    false_value: Number = 0,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """Where `x` or `y` differs from `false_value`."""
    return _logical("logical_or", x, y, false_value, dtype, out)


def logical_xor(
    x: Tensor,
    y: Tensor | Number,
    *,
    false_value: Number = 0,
    dtype: torch.dtype = torch.bool,
    out: Tensor | None = None,
) -> Tensor:
    """Where exactly one of `x` and `y` differs from `false_value`."""
    return _logical("logical_xor", x, y, false_value, dtype, out)


def _match(x: Tensor, y: Tensor | Number | None, *, condition: str | int, **params: Any) -> Tensor:
    return match_condition(x, condition, y, **params)


_BY_NUMBER: tuple[Callable[..., Tensor], ...] = (
    *(eq, gt, lt, eps_equal, ge, _match),
    *(ne, logical_and, logical_or, logical_xor, ne, le),
)


def pairwise_bool(op_num: int, x: Tensor, y: Tensor | Number | None, **params: Any) -> Tensor:
    """The op that has this number in libnd4j, with `params` as its keyword arguments.

    0 eq, 1 gt, 2 lt, 3 eps_equal, 4 ge, 5 match_condition (which needs `condition=`), 6 ne,
    7 logical_and, 8 logical_or, 9 logical_xor, 10 ne, 11 le.
    """
    if type(op_num) is not int or not 0 <= op_num < len(_BY_NUMBER):
        raise ValueError(f"strictops.pairwise_bool: op_num is {op_num!r}; expected 0 to 11")
    if _BY_NUMBER[op_num] is _match and "condition" not in params:
        raise TypeError("strictops.pairwise_bool: op 5 is match_condition; expected condition=")
    return _BY_NUMBER[op_num](x, y, **params)
