"""The registered ops, sorted by how a result's dimensions follow from those of the inputs."""

from collections.abc import Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch._ops import OpOverload

from .. import _native  # noqa: F401 (defines the ops)

# By their names in the schema. Those left at their defaults may be missing.
Arguments = dict[str, Any]


class Family(Enum):
    ELEMENTWISE = auto()
    CONVERT = auto()
    COPY = auto()
    FLAT_COPY = auto()
    CONVERT_MANY = auto()
    COPY_MANY = auto()
    REDUCTION = auto()
    BITS = auto()
    VERDICT = auto()
    MISMATCH = auto()


# Every other op is elementwise. The names are without underscores at either end.
_NAMES = {
    Family.CONVERT: ("convert",),
    Family.COPY: ("copy",),
    Family.FLAT_COPY: ("copy_flat",),
    Family.CONVERT_MANY: ("convert_many",),
    Family.COPY_MANY: ("copy_many",),
    Family.REDUCTION: ("count_if", "any_of", "all_of"),
    Family.BITS: ("pack_if", "packbits", "unpackbits"),
    Family.VERDICT: ("allclose", "equal"),
    Family.MISMATCH: ("mismatch",),
}
_FAMILIES = {name: family for family, names in _NAMES.items() for name in names}

# The steps of copy_async, which works on plain tensors from a thread of its own.
_WITHOUT_RULES = ("check_copy_async", "run_copy_async", "release_staging")


def registered_ops() -> Iterator[tuple[str, Family]]:
    """Each overload, named as "exp" or "lt.Scalar", and its family."""
    for qualified in torch._C._dispatch_get_all_op_names():
        namespace, _, name = qualified.partition("::")
        if namespace == "strictops":
            bare = name.partition(".")[0].strip("_")
            if bare not in _WITHOUT_RULES:
                yield name, _FAMILIES.get(bare, Family.ELEMENTWISE)


@cache
def find_op(name: str) -> OpOverload:
    packet, _, overload = name.partition(".")
    op: OpOverload = getattr(getattr(torch.ops.strictops, packet), overload or "default")
    return op


def name_of(op: OpOverload) -> str:
    return op._schema.name.removeprefix("strictops::")


@cache
def _argument_names(op: OpOverload) -> list[str]:
    return [argument.name for argument in op._schema.arguments]


def bind(op: OpOverload, args: Sequence[object], kwargs: Mapping[str, object]) -> Arguments:
    return dict(zip(_argument_names(op), args, strict=False), **kwargs)


@cache
def written_name(op: OpOverload) -> str | None:
    """The argument that the op writes."""
    return next((argument.name for argument in op._schema.arguments if argument.is_write), None)


def tensors_of(arguments: Arguments) -> dict[str, Tensor]:
    return {name: value for name, value in arguments.items() if isinstance(value, Tensor)}


def reduced_dims(op: OpOverload, arguments: Arguments, rank: int) -> list[int]:
    """What `dim` stands for among `rank` dimensions."""
    dims = arguments.get("dim")
    if dims is None:
        return list(range(rank))
    bound = max(rank, 1)
    if any(not -bound <= dim < bound for dim in dims):
        raise IndexError(
            f"strictops.{name_of(op)}: dim is {dims}; expected from {-bound} to {bound - 1}"
        )
    return [dim % rank for dim in dims] if rank else []
