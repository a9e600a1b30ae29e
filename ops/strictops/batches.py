"""Many copies in one call, which share launches and transfers."""

import copy
import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, TypeVar, overload

import torch
from torch import Tensor
from torch.autograd import forward_ad
from torch.compiler import is_dynamo_compiling

from ._native import call_directly
from .copying import Overflow, Rounding

__all__ = ["convert_many", "copy_many_"]

Key = TypeVar("Key")
Value = TypeVar("Value")


def _as_list(op: str, argument: str, tensors: Iterable[Tensor]) -> list[Tensor]:
    # Both can be iterated, with a meaning that nobody wants here.
    if isinstance(tensors, (Tensor, Mapping)):
        raise TypeError(
            f"strictops.{op}: {argument} is a {type(tensors).__name__}; expected a list of tensors"
        )
    return list(tensors)


def copy_many_(
    dsts: Iterable[Tensor],
    srcs: Iterable[Tensor],
    *,
    non_blocking: bool = False,
    ignore_overlaps: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> None:
    """`copy_` for each pair. Dtypes, shapes and devices may differ from pair to pair.

    Every pair is checked before any is written, and all sources count as read first, so it can swap
    two tensors. Destinations that overlap each other are refused, unless the pairs are identical.
    It records no gradient, and refuses tensors that need one.
    """
    dsts, srcs = _as_list("copy_many_", "dsts", dsts), _as_list("copy_many_", "srcs", srcs)
    if not dsts and not srcs:
        return
    options = non_blocking, ignore_overlaps, overflow, rounding
    if is_dynamo_compiling() or not call_directly("copy_many_", dsts, srcs, *options):
        torch.ops.strictops.copy_many_.default(
            dsts,
            srcs,
            non_blocking=non_blocking,
            ignore_overlaps=ignore_overlaps,
            overflow=overflow,
            rounding=rounding,
        )


def _identity(x: Tensor) -> Hashable:
    """Equal for tied weights, which a state dict holds as separate objects over one memory."""
    if (
        type(x) not in (Tensor, torch.nn.Parameter)
        or x.layout != torch.strided
        or x.is_nested
        or torch._C._functorch.is_functorch_wrapped_tensor(x)
        # Each of these has a derivative of its own, whatever memory it shares.
        or (x.requires_grad and torch.is_grad_enabled())
        or forward_ad.unpack_dual(x).tangent is not None
    ):
        return id(x)
    view = (x.storage_offset(), x.shape, x.stride(), x.dtype, x.is_conj(), x.is_neg())
    return (x.untyped_storage()._cdata, view)


def _convert_list(xs: list[Tensor], dtype: torch.dtype | None, **options: Any) -> list[Tensor]:
    return torch.ops.strictops.convert_many.default(xs, dtype, **options) if xs else []


def _convert_entries(
    entries: dict[Key, Tensor], dtype: torch.dtype | None, **options: Any
) -> dict[Key, Tensor]:
    identity = id if torch.compiler.is_compiling() else _identity
    first_keys: dict[Hashable, Key] = {}
    stands_for = {key: first_keys.setdefault(identity(x), key) for key, x in entries.items()}
    keys = list(first_keys.values())
    try:
        results = _convert_list([entries[key] for key in keys], dtype, **options)
    except ValueError as error:
        message = re.sub(r"xs\[(\d+)\]", lambda item: f"xs[{keys[int(item[1])]!r}]", str(error))
        raise ValueError(message) from None
    by_key = dict(zip(keys, results, strict=True))
    return {key: by_key[first] for key, first in stands_for.items()}


@overload
def convert_many(  # type: ignore[overload-overlap]
    xs: Mapping[Key, Value],
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    non_blocking: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> dict[Key, Value]: ...


@overload
def convert_many(
    xs: Iterable[Tensor],
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    non_blocking: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> list[Tensor]: ...


def convert_many(
    xs: Mapping[Any, Any] | Iterable[Tensor],
    dtype: torch.dtype | None = None,
    *,
    device: torch.device | str | int | None = None,
    memory_format: torch.memory_format | None = None,
    non_blocking: bool = False,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> dict[Any, Any] | list[Tensor]:
    """`convert` for each tensor of a list, or of a mapping such as a state dict.

    In a mapping, tied weights stay tied and entries that are not tensors pass through. As in
    `Module.to`, a floating `dtype` applies only to the floating tensors, and a channels-last format
    only to those of its rank.
    """
    moving = {
        "device": None if device is None else torch.device(device),
        "non_blocking": non_blocking,
    }
    casting = {"overflow": overflow, "rounding": rounding}
    if not isinstance(xs, Mapping):
        tensors = _as_list("convert_many", "xs", xs)
        return _convert_list(tensors, dtype, memory_format=memory_format, **moving, **casting)

    rank = {torch.channels_last: 4, torch.channels_last_3d: 5}.get(
        memory_format or torch.preserve_format
    )
    only_floating = dtype is not None and dtype.is_floating_point
    groups: dict[tuple[bool, bool], dict[Any, Tensor]] = {}
    for key, x in xs.items():
        if isinstance(x, Tensor):
            kind = (x.is_floating_point() or not only_floating, rank in (None, x.dim()))
            groups.setdefault(kind, {})[key] = x
    # A copy keeps the `_metadata` that load_state_dict reads.
    result = copy.copy(xs) if hasattr(xs, "_metadata") and isinstance(xs, dict) else dict(xs)
    for (is_cast, is_formatted), entries in groups.items():
        result.update(
            _convert_entries(
                entries,
                dtype if is_cast else None,
                memory_format=memory_format if is_formatted else None,
                **moving,
                **(casting if is_cast else {}),
            )
        )
    return result
