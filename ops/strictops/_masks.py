"""What the functions that give a mask share."""

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._native import Op, call_directly, ops
from ._out import write_to


def call_mask_op(
    name: str,
    arguments: tuple[object, ...],
    y: object,
    dtype: torch.dtype,
    out: Tensor | None,
    **keywords: object,
) -> Tensor:
    """Picks the overload by `y`, which is one of `arguments`, and by `out`."""
    if not is_dynamo_compiling():
        mask = call_directly(name, *arguments, *keywords.values(), dtype, out=out)
        if mask is not None:
            return mask
    op: Op = getattr(ops, name)
    if out is None:
        overload = op.Tensor if isinstance(y, Tensor) else op.Scalar
        return overload(*arguments, dtype=dtype, **keywords)
    if dtype not in (torch.bool, out.dtype):
        raise TypeError(
            f"strictops.{name}: dtype is {dtype} but out is {out.dtype}; expected only one of them"
        )
    overload = op.Tensor_out if isinstance(y, Tensor) else op.Scalar_out
    return write_to(out, overload, *arguments, **keywords)
