"""A condition's answers as a count, a verdict or bits, with no mask in between."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._native import Op, call_directly, ops
from ._numbers import Number, bounds_within, is_huge, plain, stand_in
from .pairwise import condition_name

__all__ = ["all_of", "any_of", "count_if", "pack_if", "packbits", "unpackbits"]

Dims = int | Sequence[int] | None


def _ask(
    name: str,
    x: Tensor,
    condition: str | int,
    y: Tensor | Number | None,
    eps: float,
    **options: object,
) -> Tensor:
    condition = condition_name(name, condition)
    y = y if y is None or isinstance(y, Tensor) else plain(name, "y", y)
    if is_huge(y) and condition in ("eps_eq", "eps_ne") and eps >= 0:
        return _ask_between(name, x, bounds_within(x, y, eps), condition == "eps_ne", options)
    if is_huge(y):
        y = stand_in(x, condition, y)
    if not is_dynamo_compiling():
        answer = call_directly(name, x, condition, y, eps, *options.values())
        if answer is not None:
            return answer
    op: Op = getattr(ops, name)
    overload = op.Tensor if isinstance(y, Tensor) else op.Scalar
    return overload(x, condition, y, eps=eps, **options)


def _ask_between(
    name: str,
    x: Tensor,
    bounds: list[tuple[str, Tensor | int]],
    outside: bool,
    options: dict[str, object],
) -> Tensor:
    """No schema carries an int past 64 bits, so nearness to one takes a pass for each bound."""
    (above, low), (below, high) = bounds
    if name == "pack_if":
        bits = pack_if(x, above, low).bitwise_and_(pack_if(x, below, high))
        every_bit = x.new_ones((), dtype=torch.bool).expand(x.shape[-1:])
        return bits.bitwise_xor_(packbits(every_bit)) if outside else bits
    count = _ask("count_if", x, below, high, 0.0, **options)
    count -= _ask("count_if", x, "lt" if above == "ge" else "le", low, 0.0, **options)
    each = x.numel() // max(count.numel(), 1)
    count = each - count if outside else count
    return count if name == "count_if" else count > 0 if name == "any_of" else count == each


def count_if(
    x: Tensor,
    condition: str | int,
    y: Tensor | Number | None = None,
    *,
    eps: float = 1e-5,
    dim: Dims = None,
    keepdim: bool = False,
) -> Tensor:
    """How many elements meet a condition of `match_condition`, in all or along `dim`, as int64."""
    return _ask("count_if", x, condition, y, eps, dim=dim, keepdim=keepdim)


def any_of(
    x: Tensor,
    condition: str | int,
    y: Tensor | Number | None = None,
    *,
    eps: float = 1e-5,
    dim: Dims = None,
    keepdim: bool = False,
) -> Tensor:
    """Whether some element meets a condition. With a single answer, it stops at the first."""
    return _ask("any_of", x, condition, y, eps, dim=dim, keepdim=keepdim)


def all_of(
    x: Tensor,
    condition: str | int,
    y: Tensor | Number | None = None,
    *,
    eps: float = 1e-5,
    dim: Dims = None,
    keepdim: bool = False,
) -> Tensor:
    """Whether every element meets a condition. With a single answer, it stops at the first miss."""
    return _ask("all_of", x, condition, y, eps, dim=dim, keepdim=keepdim)


def pack_if(
    x: Tensor, condition: str | int, y: Tensor | Number | None = None, *, eps: float = 1e-5
) -> Tensor:
    """`packbits(match_condition(...))`, without the mask."""
    return _ask("pack_if", x, condition, y, eps)


def packbits(mask: Tensor) -> Tensor:
    """A bit for each element, set where it is not 0.

    Bits run along the last dimension into uint8, lowest first, and zeros pad each row.
    """
    return ops.packbits.default(mask)


def unpackbits(bits: Tensor, count: int, *, dtype: torch.dtype = torch.bool) -> Tensor:
    """The mask that `packbits` packed, as 1 and 0 in `dtype`. `count` is the length of its rows."""
    return ops.unpackbits.default(bits, count, dtype=dtype)
