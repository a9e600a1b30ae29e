"""Copies that change dtype, layout and device in one call."""

from typing import Literal

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from ._native import call_directly, ops

__all__ = ["convert", "copy_", "copy_flat_"]

Overflow = Literal["saturate", "wrap", "error"] | None
Rounding = Literal["nearest"] | None


def convert(
    x: Tensor,
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    non_blocking: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> Tensor:
    """A new tensor with the values of `x`, in another dtype, layout or device.

    A floating destination gets the exact value rounded once, ties to even. An integer one gets it
    cut toward zero and clamped, with 0 for NaN.

    Args:
        non_blocking: Return before a copy between devices is over. The result is complete once the
            current stream is synchronised.
        overflow: "saturate" gives the largest finite value in place of an infinity. "wrap" takes
            an integer modulo 2**bits. "error" raises ValueError for a value that does not fit.
        rounding: "nearest" rounds to an integer with ties to even, instead of cutting.
    """
    if not is_dynamo_compiling():
        result = call_directly(
            "convert", x, dtype, device, memory_format, non_blocking, overflow, rounding
        )
        if result is not None:
            return result
    return ops.convert.default(
        x,
        dtype,
        device=None if device is None else torch.device(device),
        memory_format=memory_format,
        non_blocking=non_blocking,
        overflow=overflow,
        rounding=rounding,
    )


def copy_(
    dst: Tensor,
    src: Tensor,
    *,
    non_blocking: bool = False,
    ignore_overlaps: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> Tensor:
    """Writes `src`, broadcast and converted as by `convert`, into `dst`, and returns `dst`.

    The two may overlap: the result is as if all of `src` were read first. With `ignore_overlaps`,
    `dst` may also overlap itself, and each shared place gets one of the values sent to it.
    """
    if not is_dynamo_compiling():
        result = call_directly("copy_", dst, src, non_blocking, ignore_overlaps, overflow, rounding)
        if result is not None:
            return result
    return ops.copy_.default(
        dst,
        src,
        non_blocking=non_blocking,
        ignore_overlaps=ignore_overlaps,
        overflow=overflow,
        rounding=rounding,
    )


def copy_flat_(
    dst: Tensor,
    src: Tensor,
    *,
    non_blocking: bool = False,
    ignore_overlaps: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> Tensor:
    """`copy_` between any two shapes with as many elements, paired in row-major order."""
    return ops.copy_flat_.default(
        dst,
        src,
        non_blocking=non_blocking,
        ignore_overlaps=ignore_overlaps,
        overflow=overflow,
        rounding=rounding,
    )
