"""vmap's rules. Each puts the batch in front, and makes one call for all of it.

torch.library.register_vmap would refuse the forms with out=, so these are kernels for vmap's key.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch
from torch._compile import _disable_dynamo
from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from .families import (
    Arguments,
    Family,
    bind,
    find_op,
    name_of,
    reduced_dims,
    registered_ops,
    tensors_of,
    written_name,
)

_KEY = torch._C.DispatchKeySet(torch._C.DispatchKey.FuncTorchBatched)
_INTEGER_OF_SIZE = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
# Not in torch 2.11, which matters inside another vmap.
VMAP_VIEWS_DTYPES = torch._C._dispatch_has_kernel_for_dispatch_key(
    "aten::view.dtype", "FuncTorchBatched"
)
_library = torch.library.Library("strictops", "IMPL")


@dataclass(frozen=True)
class _Batch:
    """One level of vmap. A rule's arguments have the shapes of one sample."""

    level: int
    size: int

    def has(self, tensor: Tensor) -> bool:
        return _functorch._unwrap_batched(tensor, self.level)[1] is not None

    def stacked(self, tensor: Tensor, rank: int = 0) -> Tensor:
        """A view of every sample along dimension 0, each with at least `rank` dimensions."""
        whole, dim = _functorch._unwrap_batched(tensor, self.level)
        if dim is None:
            whole = whole.expand(self.size, *whole.shape)
        elif dim != 0:
            whole = whole.movedim(dim, 0)
        for _ in range(rank - tensor.dim()):
            whole = whole.unsqueeze(1)
        return whole

    def samples(self, whole: Tensor) -> Tensor:
        return _functorch._add_batch_dim(whole, 0, self.level)

    def check_written(self, op: OpOverload, name: str, written: Tensor, rank: int) -> None:
        if not self.has(written):
            raise RuntimeError(
                f"strictops.{name_of(op)}: an input is batched by vmap but {name} is not; "
                f"expected a {name} for each sample"
            )
        if written.dim() < rank:
            raise RuntimeError(
                f"strictops.{name_of(op)}: {name} has shape {list(written.shape)}; "
                f"expected the result's shape, which has {rank} dimensions"
            )


def _rank(arguments: Arguments) -> int:
    return max(tensor.dim() for name, tensor in tensors_of(arguments).items() if name != "out")


def _broadcast(batch: _Batch, arguments: Arguments, rank: int) -> Arguments:
    tensors = tensors_of(arguments)
    stacked = {name: batch.stacked(tensor, rank) for name, tensor in tensors.items()}
    # A 0-dim CPU tensor may meet one on a GPU, but a stack of them may not.
    for name, other in (("x", "y"), ("y", "x")):
        if "y" in tensors and tensors[name].dim() == 0 and tensors[name].is_cpu:
            stacked[name] = stacked[name].to(tensors[other].device)
    return arguments | stacked


def _elementwise(batch: _Batch, op: OpOverload, arguments: Arguments) -> Tensor:
    rank, name = _rank(arguments), written_name(op)
    if name is None:
        return batch.samples(op(**_broadcast(batch, arguments, rank)))
    written: Tensor = arguments[name]
    batch.check_written(op, name, written, rank)
    inputs = _broadcast(batch, arguments, rank) | {name: batch.stacked(written)}
    if written.numel() == 0 and all(
        x.numel() for key, x in tensors_of(inputs).items() if key != name
    ):
        raise RuntimeError(
            f"strictops.{name_of(op)}: {name} is empty, and vmap cannot resize it; "
            "expected the result's shape"
        )
    op(**inputs)
    return written


def _stacked_pair(
    batch: _Batch, op: OpOverload, dst: Tensor, src: Tensor, *, flat: bool = False
) -> tuple[Tensor, Tensor]:
    if name := written_name(op):
        batch.check_written(op, name, dst, 0)
    return batch.stacked(dst), batch.stacked(src, 0 if flat else dst.dim())


def _copy(batch: _Batch, op: OpOverload, arguments: Arguments, *, flat: bool = False) -> Tensor:
    written: Tensor = arguments.pop("dst")
    result = op(*_stacked_pair(batch, op, written, arguments.pop("src"), flat=flat), **arguments)
    return written if written_name(op) else batch.samples(result)


def _copy_many(batch: _Batch, op: OpOverload, arguments: Arguments) -> None:
    dsts, srcs = list(arguments.pop("dsts")), list(arguments.pop("srcs"))
    for index, pair in enumerate(zip(dsts, srcs, strict=False)):
        if any(map(batch.has, pair)):
            dsts[index], srcs[index] = _stacked_pair(batch, op, *pair)
    op(dsts, srcs, **arguments)


def _convert_each(
    batch: _Batch,
    op: OpOverload,
    xs: list[Tensor],
    options: Arguments,
    run: Callable[[list[Tensor], Arguments], list[Tensor]],
) -> list[Tensor]:
    wholes = [batch.stacked(x) if batch.has(x) else x for x in xs]
    memory_format = options.get("memory_format")
    rank = {torch.channels_last: 4, torch.channels_last_3d: 5}.get(memory_format)  # type: ignore[arg-type]
    if rank is None:
        results = run(wholes, options)
    elif all(x.dim() == rank for x in xs):
        # Channels-last is contiguous once the channels are moved last, whatever stands in front.
        moved = [whole.movedim(1 - rank, -1) for whole in wholes]
        results = run(moved, options | {"memory_format": torch.contiguous_format})
        results = [result.movedim(-1, 1 - rank) for result in results]
    else:
        raise ValueError(
            f"strictops.{name_of(op)}: memory_format is {memory_format} but the samples have "
            f"{', '.join(str(x.dim()) for x in xs)} dimensions; expected {rank}"
        )
    return [batch.samples(y) if batch.has(x) else y for x, y in zip(xs, results, strict=True)]


def _convert(batch: _Batch, op: OpOverload, arguments: Arguments) -> Tensor:
    x = arguments.pop("x")
    return _convert_each(batch, op, [x], arguments, lambda xs, options: [op(*xs, **options)])[0]


def _convert_many(batch: _Batch, op: OpOverload, arguments: Arguments) -> list[Tensor]:
    xs = arguments.pop("xs")
    return _convert_each(batch, op, xs, arguments, lambda xs, options: op(xs, **options))


def _reduction(batch: _Batch, op: OpOverload, arguments: Arguments) -> Tensor:
    rank = _rank(arguments)
    dims = [dim + 1 for dim in reduced_dims(op, arguments, rank)]
    return batch.samples(op(**_broadcast(batch, arguments, rank) | {"dim": dims}))


def _bits(batch: _Batch, op: OpOverload, arguments: Arguments) -> Tensor:
    rank = _rank(arguments)
    if rank == 0 and "bits" in arguments:
        raise ValueError("strictops.unpackbits: bits has no dimensions; expected rows of bytes")
    return batch.samples(op(**_broadcast(batch, arguments, max(rank, 1))))


def _one_by_one(batch: _Batch, op: OpOverload, arguments: Arguments) -> Any:
    """For work that no op does along a dimension."""
    stacked = {name: batch.stacked(tensor) for name, tensor in tensors_of(arguments).items()}
    if batch.size == 0:
        raise RuntimeError(f"strictops.{name_of(op)}: vmap's batch is empty; expected a sample")
    results = [
        op(**arguments | {name: whole[index] for name, whole in stacked.items()})
        for index in range(batch.size)
    ]
    if isinstance(results[0], Tensor):
        return batch.samples(torch.stack(results))
    return tuple(batch.samples(torch.stack(each)) for each in zip(*results, strict=True))


def _verdict(batch: _Batch, op: OpOverload, arguments: Arguments) -> Any:
    x, y = arguments["x"], arguments["y"]
    cannot_view = arguments.get("bitwise") and batch.level > 1 and not VMAP_VIEWS_DTYPES
    if cannot_view or (isinstance(y, Tensor) and x.device != y.device):
        return _one_by_one(batch, op, arguments)
    if name_of(op) == "allclose":
        rank = _rank(arguments)
        isclose = find_op("isclose.Tensor" if isinstance(y, Tensor) else "isclose.Scalar")
        x, y = isclose(**_broadcast(batch, arguments, rank)), torch.ones((), device="cpu")
    elif x.shape != y.shape or (arguments.get("bitwise") and x.dtype != y.dtype):
        # The answer, or the error, is the same for any values.
        x, y = (batch.stacked(each).new_empty(()).expand(each.shape) for each in (x, y))
        return op(**arguments | {"x": x, "y": y})
    else:
        x, y = batch.stacked(x), batch.stacked(y)
        if arguments.get("bitwise"):
            x, y = (each.resolve_neg().view(_INTEGER_OF_SIZE[each.itemsize]) for each in (x, y))
    return batch.samples(find_op("all_of.Tensor")(x, "eq", y, dim=list(range(1, x.dim()))))


_RULES: dict[Family, Callable[[_Batch, OpOverload, Arguments], object]] = {
    Family.ELEMENTWISE: _elementwise,
    Family.CONVERT: _convert,
    Family.COPY: _copy,
    Family.FLAT_COPY: partial(_copy, flat=True),
    Family.CONVERT_MANY: _convert_many,
    Family.COPY_MANY: _copy_many,
    Family.REDUCTION: _reduction,
    Family.BITS: _bits,
    Family.VERDICT: _verdict,
    Family.MISMATCH: _one_by_one,
}


# Dynamo would otherwise compile a rule that it meets after a graph break.
@_disable_dynamo
def _kernel(name: str, family: Family, /, *args: object, **kwargs: object) -> object:
    op, level = find_op(name), _functorch.maybe_current_level()
    if level is None:
        raise RuntimeError(f"strictops.{name_of(op)}: a tensor has escaped from inside vmap")
    with torch._C._ExcludeDispatchKeyGuard(_KEY):
        for leaf in tree_leaves((args, kwargs)):
            if isinstance(leaf, Tensor):
                whole, dim = _functorch._unwrap_batched(leaf, level)
                if dim is not None:
                    return _RULES[family](
                        _Batch(level, whole.shape[dim]), op, bind(op, args, kwargs)
                    )
        return op(*args, **kwargs)


def register() -> None:
    for name, family in registered_ops():
        _library.impl(name, partial(_kernel, name, family), "FuncTorchBatched")
