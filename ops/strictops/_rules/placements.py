"""Where a DTensor op's result lies, and how each input is brought there.

All of this runs below autograd, where torch too moves local tensors by their specs.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch._ops import OpOverload
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor import DTensor, Placement, Replicate, Shard
from torch.distributed.tensor._dtensor_spec import DTensorSpec, TensorMeta
from torch.distributed.tensor._redistribute import redistribute_local_tensor
from torch.distributed.tensor.placement_types import _StridedShard

from .families import name_of


def sharded_dim(placement: Placement) -> int | None:
    return placement.dim if isinstance(placement, (Shard, _StridedShard)) else None


def moved_to(placement: Placement, dim: int) -> Placement:
    if isinstance(placement, _StridedShard):
        return _StridedShard(dim, split_factor=placement.split_factor)
    return Shard(dim)


def _spec(
    mesh: DeviceMesh, placements: tuple[Placement, ...], model: Tensor, like: DTensorSpec | None
) -> DTensorSpec:
    meta = TensorMeta(model.shape, model.stride(), model.dtype)
    if like and like.placements == placements:
        return replace(like, tensor_meta=meta)
    # A strided shard that a view made is redistributed in another way than one of FSDP's.
    as_order = None if like is None or like.use_strided_shard_as_shard_order else False
    return DTensorSpec(mesh, placements, meta, use_strided_shard_as_shard_order=as_order)


def _realigned(placement: Placement, old: Sequence[int], new: Sequence[int]) -> Placement:
    """The placement that cuts shape `new` as this one cuts `old`, where one broadcasts."""
    dim = sharded_dim(placement)
    if dim is None or (own := dim + len(new) - len(old)) < 0 or new[own] != old[dim]:
        return Replicate()
    return moved_to(placement, own)


def _mesh_of(op: OpOverload, tensors: dict[str, Tensor]) -> DeviceMesh:
    first, mesh = next((n, t.device_mesh) for n, t in tensors.items() if isinstance(t, DTensor))
    for name, tensor in tensors.items():
        if isinstance(tensor, DTensor):
            if tensor.device_mesh != mesh:
                raise RuntimeError(
                    f"strictops.{name_of(op)}: {name} is on {tensor.device_mesh} but {first} is "
                    f"on {mesh}; expected one mesh"
                )
        elif tensor.dim() > 0 and not DTensor._op_dispatcher._allow_implicit_replication:
            raise TypeError(
                f"strictops.{name_of(op)}: {first} is a DTensor but {name} is a plain tensor; "
                "expected a DTensor, as from distribute_tensor, or a 0-dim tensor"
            )
    return mesh


@dataclass(frozen=True)
class Distribution:
    """A shape cut over a mesh. None of its placements is partial."""

    mesh: DeviceMesh
    shape: Sequence[int]
    placements: tuple[Placement, ...]
    leader: DTensorSpec | None = None
    """That of the tensor that the others follow."""

    @staticmethod
    def following(
        op: OpOverload, tensors: dict[str, Tensor], only: Sequence[str] = ()
    ) -> "Distribution":
        """For the shape that `tensors` broadcast to. Those that have it all lead the others."""
        mesh = _mesh_of(op, tensors)
        tensors = {name: tensors[name] for name in only or tensors}
        shapes = [tensor.shape for tensor in tensors.values()]
        shape = (
            shapes[0]
            if all(each == shapes[0] for each in shapes[1:])
            else torch.broadcast_shapes(*shapes)
        )
        placements: list[Placement] = [Replicate()] * mesh.ndim
        distributed = [tensor for tensor in tensors.values() if isinstance(tensor, DTensor)]
        distributed.sort(key=lambda tensor: tensor.shape != shape)
        for tensor in distributed:
            # Cutting a dimension again would move what is already in place.
            taken = {None, *map(sharded_dim, placements)}
            for index, placement in enumerate(tensor.placements):
                placement = _realigned(placement, tensor.shape, shape)
                if placements[index].is_replicate() and sharded_dim(placement) not in taken:
                    placements[index] = placement
        cut = (
            each._spec
            for each in distributed
            if not all(sharded_dim(p) is None for p in each.placements)
        )
        return Distribution(mesh, shape, tuple(placements), next(cut, None))

    @staticmethod
    def of_written(op: OpOverload, name: str, tensors: dict[str, Tensor]) -> "Distribution":
        """That of tensors[name], which stays where it is."""
        mesh, written = _mesh_of(op, tensors), tensors[name]
        if not isinstance(written, DTensor):
            return Distribution(mesh, written.shape, (Replicate(),) * mesh.ndim)
        if any(placement.is_partial() for placement in written.placements):
            raise RuntimeError(
                f"strictops.{name_of(op)}: {name} has placements {written.placements}; expected "
                "no partial one in a tensor that is written, so redistribute it first"
            )
        return Distribution(mesh, written.shape, written.placements, written._spec)

    @property
    def is_here(self) -> bool:
        """False on a rank outside the mesh, whose local tensors are only placeholders."""
        return self.mesh.get_coordinate() is not None

    def whole_along(self, dim: int) -> "Distribution":
        placements = (Replicate() if sharded_dim(p) == dim else p for p in self.placements)
        return replace(self, placements=tuple(placements))

    def local(self, tensor: Tensor) -> Tensor:
        """This rank's part of a tensor that broadcasts to the shape. A partial one is reduced."""
        if isinstance(tensor, DTensor):
            local, current = tensor._local_tensor, tensor._spec
        else:
            local, current = tensor, _spec(self.mesh, (Replicate(),) * self.mesh.ndim, tensor, None)
        placements = tuple(_realigned(each, self.shape, tensor.shape) for each in self.placements)
        if placements == current.placements:
            return local
        wanted = _spec(self.mesh, placements, tensor, self.leader)
        return redistribute_local_tensor(local, current, wanted)

    def wrap(self, local: Tensor, model: Tensor, placements: Sequence[Placement] = ()) -> DTensor:
        """A DTensor with the shape and strides of `model`."""
        spec = _spec(self.mesh, tuple(placements) or self.placements, model, self.leader)
        return DTensor(local, spec, requires_grad=False)
