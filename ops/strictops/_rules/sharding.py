"""DTensor's rules. Each rank works on its own shard, and only counts and verdicts are exchanged.

A rule first runs the op on meta tensors of the whole shapes. That gives the result's shape, and
makes every rank refuse bad arguments before any of them waits for another.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch._compile import _disable_dynamo
from torch._ops import OpOverload
from torch.distributed import _functional_collectives as collectives
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard
from torch.distributed.tensor._utils import compute_local_shape_and_global_offset
from torch.utils._python_dispatch import _disable_current_modes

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
from .placements import Distribution, moved_to, sharded_dim


def _meta(value: object) -> object:
    if isinstance(value, Tensor):
        return torch.empty_strided(value.shape, value.stride(), dtype=value.dtype, device="meta")
    return [_meta(item) for item in value] if isinstance(value, list) else value


def _on_meta(op: OpOverload, arguments: Arguments) -> Any:
    # A compiler that is tracing must not record this.
    with _disable_current_modes() if torch._C._len_torch_dispatch_stack() else nullcontext():
        return op(**{name: _meta(value) for name, value in arguments.items() if name != "device"})


def _run(op: OpOverload, arguments: Arguments, where: Distribution, model: Tensor) -> Tensor:
    """The op on this rank's shards."""
    if not where.is_here:
        shape = (0,) if model.dim() else ()
        return torch.zeros(shape, dtype=model.dtype, device=where.mesh.device_type)
    shards = {name: where.local(tensor) for name, tensor in tensors_of(arguments).items()}
    result: Tensor = op(**arguments | shards)
    return result


def _elementwise(op: OpOverload, arguments: Arguments) -> Tensor:
    model, tensors = _on_meta(op, arguments), tensors_of(arguments)
    name = written_name(op)
    if name is None:
        where = Distribution.following(op, tensors)
        return where.wrap(_run(op, arguments, where, model), model)
    if tensors[name].shape != model.shape:
        raise RuntimeError(
            f"strictops.{name_of(op)}: {name} is empty, and a DTensor cannot be resized; "
            f"expected the result's shape {list(model.shape)}"
        )
    _run(op, arguments, Distribution.of_written(op, name, tensors), model)
    return tensors[name]


def _copy(op: OpOverload, arguments: Arguments, *, flat: bool = False) -> Tensor:
    model, tensors = _on_meta(op, arguments), tensors_of(arguments)
    dst, src = tensors["dst"], tensors["src"]
    if written_name(op):
        where = Distribution.of_written(op, "dst", tensors)
    else:
        where = Distribution.following(op, tensors, ["dst"])
    if flat and src.shape != dst.shape and where.is_here:
        # The shards of two shapes don't line up, so each rank takes its part of the whole source.
        whole = replace(where, shape=src.shape, placements=(Replicate(),) * where.mesh.ndim)
        arguments["src"] = whole.local(src).reshape(dst.shape)
    local = _run(op, arguments, where, model)
    return dst if written_name(op) else where.wrap(local, model)


def _copy_many(op: OpOverload, arguments: Arguments) -> None:
    _on_meta(op, arguments)
    dsts, srcs = [], []
    for dst, src in zip(arguments.pop("dsts"), arguments.pop("srcs"), strict=True):
        if isinstance(dst, DTensor) or isinstance(src, DTensor):
            where = Distribution.of_written(op, "dst", {"dst": dst, "src": src})
            if not where.is_here:
                continue
            dst, src = where.local(dst), where.local(src)
        dsts.append(dst)
        srcs.append(src)
    op(dsts, srcs, **arguments)


def _convert_many(op: OpOverload, arguments: Arguments) -> list[Tensor]:
    models = _on_meta(op, arguments)
    xs = arguments.pop("xs")
    places = [Distribution.following(op, {"x": x}) if isinstance(x, DTensor) else None for x in xs]
    shards = [where.local(x) if where else x for x, where in zip(xs, places, strict=True)]
    return [
        where.wrap(result, model) if where else result
        for result, model, where in zip(op(shards, **arguments), models, places, strict=True)
    ]


def _combined(op: OpOverload, local: Tensor, where: Distribution, dims: Sequence[int]) -> Tensor:
    """A count or a verdict, combined over the ranks that share `dims` among them."""
    how = {"count_if": "sum", "any_of": "max"}.get(name_of(op), "min")
    for index, placement in enumerate(where.placements):
        if sharded_dim(placement) in dims and where.is_here:
            number = local.to(torch.uint8) if local.dtype == torch.bool else local
            total = collectives.all_reduce(number, how, (where.mesh, index))
            local = _arrived(total).to(local.dtype)
    return local


def _arrived(tensor: Tensor) -> Tensor:
    return tensor.wait() if isinstance(tensor, collectives.AsyncCollectiveTensor) else tensor


def _reduction(op: OpOverload, arguments: Arguments) -> Tensor:
    model = _on_meta(op, arguments)
    where = Distribution.following(op, tensors_of(arguments))
    dims = reduced_dims(op, arguments, len(where.shape))

    def after(placement: Placement) -> Placement:
        dim = sharded_dim(placement)
        if dim is None or dim in dims:
            return Replicate()
        dropped = 0 if arguments.get("keepdim") else sum(other < dim for other in dims)
        return moved_to(placement, dim - dropped)

    local = _combined(op, _run(op, arguments, where, model), where, dims)
    return where.wrap(local, model, [after(placement) for placement in where.placements])


def _verdict(op: OpOverload, arguments: Arguments) -> Tensor:
    model, tensors = _on_meta(op, arguments), tensors_of(arguments)
    if name_of(op) == "equal" and tensors["x"].shape != tensors["y"].shape:
        mesh = next(each.device_mesh for each in tensors.values() if isinstance(each, DTensor))
        no = torch.zeros((), dtype=torch.bool, device=mesh.device_type)
        return Distribution(mesh, (), (Replicate(),) * mesh.ndim).wrap(no, model)
    return _reduction(op, arguments)


def _bits(op: OpOverload, arguments: Arguments) -> Tensor:
    model = _on_meta(op, arguments)
    where = Distribution.following(op, tensors_of(arguments))
    last = len(where.shape) - 1
    cuts = {i: p for i, p in enumerate(where.placements) if sharded_dim(p) == last}
    ranks = math.prod(where.mesh.size(index) for index in cuts)
    pieces = ranks * math.prod(getattr(cut, "split_factor", 1) for cut in cuts.values())
    # A row stays cut only if every cut falls between two bytes.
    if cuts and arguments.get("count", where.shape[last]) % (8 * pieces) != 0:
        where = where.whole_along(last)
    elif "count" in arguments:
        arguments["count"] //= ranks
    return where.wrap(_run(op, arguments, where, model), model)


def _in_whole(indices: Tensor, where: Distribution) -> Tensor:
    """Row-major indices in this rank's shard as indices in the whole shape. -1 stays -1."""
    sizes, corner = compute_local_shape_and_global_offset(
        tuple(where.shape), where.mesh, where.placements
    )
    left, whole, step = indices, torch.zeros_like(indices), 1
    for size, start, whole_size in reversed(list(zip(sizes, corner, where.shape, strict=True))):
        whole = whole + (left % max(size, 1) + start) * step
        left, step = left // max(size, 1), step * whole_size
    return torch.where(indices < 0, indices, whole)


def _merged(counts: Tensor, indices: Tensor, maxima: Tensor, histograms: Tensor) -> list[Tensor]:
    """One report, from a row for each rank."""
    greatest = maxima.amax(0)
    # The indices are of the first mismatch, and of the first two maxima.
    counted = torch.cat(
        [torch.ones_like(counts[:, :1], dtype=torch.bool), (maxima == greatest)[:, :2]], 1
    )
    none = torch.iinfo(torch.int64).max
    first = torch.where(counted & (indices >= 0), indices, none).amin(0)
    return [counts.sum(0), torch.where(first == none, -1, first), greatest, histograms.sum(0)]


def _mismatch(op: OpOverload, arguments: Arguments) -> tuple[Tensor, ...]:
    """The report of the whole tensors, as plain tensors that are the same on every rank."""
    _on_meta(op, arguments)
    tensors = tensors_of(arguments)
    where = Distribution.following(op, tensors)
    if not where.is_here:
        raise RuntimeError("strictops.mismatch: this rank is outside the mesh; expected one in it")
    # Indices are worked out for shards that are boxes.
    boxes = (p if (dim := sharded_dim(p)) is None else Shard(dim) for p in where.placements)
    where = replace(where, placements=tuple(boxes))
    report = list(op(**arguments | {name: where.local(each) for name, each in tensors.items()}))
    report[1] = _in_whole(report[1], where)
    for index, placement in enumerate(where.placements):
        if not placement.is_replicate():
            gather = partial(collectives.all_gather_tensor, gather_dim=0, group=(where.mesh, index))
            report = _merged(*(_arrived(gather(part.unsqueeze(0))) for part in report))
    return tuple(report)


_RULES: dict[Family, Callable[[OpOverload, Arguments], object]] = {
    Family.ELEMENTWISE: _elementwise,
    Family.CONVERT: _elementwise,
    Family.COPY: _copy,
    Family.FLAT_COPY: partial(_copy, flat=True),
    Family.CONVERT_MANY: _convert_many,
    Family.COPY_MANY: _copy_many,
    Family.REDUCTION: _reduction,
    Family.BITS: _bits,
    Family.VERDICT: _verdict,
    Family.MISMATCH: _mismatch,
}


# Dynamo would otherwise compile a rule that it meets after a graph break.
@_disable_dynamo
def _handle(family: Family, op: OpOverload, args: Sequence[object], kwargs: Arguments) -> object:
    return _RULES[family](op, bind(op, args, kwargs))


def _refuse_copy_async(*_args: object, **_kwargs: object) -> None:
    raise TypeError(
        "strictops.copy_async: got a DTensor; expected a plain tensor, as from to_local()"
    )


def register() -> None:
    # Handlers, since a sharding strategy can neither combine counts nor move indices.
    handlers = DTensor._op_dispatcher._custom_op_handlers
    for name, family in registered_ops():
        handlers[find_op(name)] = partial(_handle, family)
    handlers[find_op("_check_copy_async")] = _refuse_copy_async
