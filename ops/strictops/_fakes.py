"""Fake kernels of the ops that span devices. The others run their own C++ on meta tensors."""

from functools import partial

import torch
from torch import Tensor

from . import _native  # noqa: F401 (defines the ops)


def _check_has_data(op: str, argument: str, source: Tensor, destination: torch.device) -> None:
    if source.device.type == "meta" and destination.type != "meta":
        raise RuntimeError(
            f"strictops.{op}: {argument} is a meta tensor, with no data to copy to {destination}"
        )


def _convert(
    x: Tensor,
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | None = None,
    memory_format: torch.memory_format | None = None,
    **_options: object,
) -> Tensor:
    _check_has_data("convert", "x", x, device or x.device)
    memory_format = memory_format or torch.preserve_format
    return torch.empty_like(x, dtype=dtype, device=device, memory_format=memory_format)


def _convert_many(
    xs: list[Tensor],
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | None = None,
    memory_format: torch.memory_format | None = None,
    **_options: object,
) -> list[Tensor]:
    for index, x in enumerate(xs):
        _check_has_data("convert_many", f"xs[{index}]", x, device or x.device)
    return [_convert(x, dtype, device=device, memory_format=memory_format) for x in xs]


def _check_pair(
    op: str, dst_name: str, dst: Tensor, src_name: str, src: Tensor, *, flat: bool
) -> None:
    _check_has_data(op, src_name, src, dst.device)

    def check(fits: bool, expected: str) -> None:
        torch._check(
            fits,
            lambda: (
                f"strictops.{op}: {src_name} has shape {list(src.shape)} and {dst_name} has shape "
                f"{list(dst.shape)}; expected {expected}"
            ),
        )

    if flat:
        check(src.numel() == dst.numel(), "the same number of elements")
    else:
        check(src.dim() <= dst.dim(), "src to broadcast to dst")
        for have, need in zip(reversed(src.shape), reversed(dst.shape), strict=False):
            check((have == 1) | (have == need), "src to broadcast to dst")


def _copy(dst: Tensor, src: Tensor, *, flat: bool, in_place: bool, **_options: object) -> Tensor:
    _check_pair("copy_flat_" if flat else "copy_", "dst", dst, "src", src, flat=flat)
    return dst if in_place else torch.empty_like(dst)


def _new_beside(x: Tensor, y: object, shape: tuple[int, ...], dtype: torch.dtype) -> Tensor:
    """A result on the device where `x` and `y` are compared."""
    host = y if isinstance(y, Tensor) and x.device.type == "cpu" else x
    return host.new_empty(shape, dtype=dtype)


def _equal(x: Tensor, y: object, **_options: object) -> Tensor:
    return _new_beside(x, y, (), torch.bool)


def _check_closeness(op: str, x: Tensor, y: object, options: tuple[object, ...]) -> None:
    """The checks of isclose, which takes the same arguments on one device."""
    y = x.new_empty(y.shape, dtype=y.dtype) if isinstance(y, Tensor) else y
    try:
        torch.ops.strictops.isclose(x, y, *options)
    except (TypeError, ValueError, RuntimeError) as error:
        error.args = (str(error).replace("strictops.isclose", f"strictops.{op}"),)
        raise


def _allclose(x: Tensor, y: object, *options: object) -> Tensor:
    _check_closeness("allclose", x, y, options)
    return _equal(x, y)


def _mismatch(x: Tensor, y: Tensor, *options: object) -> tuple[Tensor, ...]:
    _check_closeness("mismatch", x, y, options)
    results = ((2, torch.int64), (3, torch.int64), (3, torch.float64), (64, torch.int64))
    return tuple(_new_beside(x, y, (length,), dtype) for length, dtype in results)


torch.library.register_fake("strictops::allclose", _allclose)
torch.library.register_fake("strictops::allclose.Scalar", _allclose)
torch.library.register_fake("strictops::equal", _equal)
torch.library.register_fake("strictops::mismatch", _mismatch)


def _copy_many(dsts: list[Tensor], srcs: list[Tensor], **_options: object) -> None:
    if len(dsts) != len(srcs):
        raise ValueError(
            f"strictops.copy_many_: dsts has {len(dsts)} tensors and srcs has {len(srcs)}; "
            "expected a source for each"
        )
    for index, (dst, src) in enumerate(zip(dsts, srcs, strict=True)):
        _check_pair("copy_many_", f"dsts[{index}]", dst, f"srcs[{index}]", src, flat=False)


torch.library.register_fake("strictops::convert", _convert)
torch.library.register_fake("strictops::convert_many", _convert_many)
torch.library.register_fake("strictops::copy_many_", _copy_many)
for _name, _flat in (("copy", False), ("copy_flat", True)):
    torch.library.register_fake(f"strictops::{_name}_", partial(_copy, flat=_flat, in_place=True))
    torch.library.register_fake(f"strictops::_{_name}", partial(_copy, flat=_flat, in_place=False))
