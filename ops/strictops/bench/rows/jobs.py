"""Three whole jobs, each with the allocations that it would make in a program."""

import tempfile
from collections.abc import Iterator
from itertools import cycle

import torch
from torch import Tensor

import strictops

from ..data import normal
from ..row import Row, Run, Setup, Work, bytes_of

_HOST = torch.device("cpu")
# The tensors of one block of a transformer with 768 channels.
_BLOCK = [(768, 2304), (2304,), (768, 768), (768,), (768, 3072), (3072,), (3072, 768), (768,)]


def _weights(setup: Setup, device: torch.device) -> dict[str, Tensor]:
    weights: dict[str, Tensor] = {}
    shapes = cycle(_BLOCK)
    while bytes_of(*weights.values()) < setup.working_bytes:
        weights[f"weight{len(weights)}"] = normal(next(shapes), torch.float32, device)
    return weights


def _peers(setup: Setup, eager: Run) -> dict[str, Run]:
    return {"torch": eager} if "torch" in setup.peers else {}


def _load_checkpoint(setup: Setup) -> Work:
    """From a memory-mapped file in the page cache."""
    weights = _weights(setup, _HOST)
    file = tempfile.NamedTemporaryFile()  # noqa: SIM115 (lives as long as the row)
    torch.save(weights, file.name)

    def mapped() -> dict[str, Tensor]:
        return dict(torch.load(file.name, mmap=True, weights_only=True))

    def ours() -> dict[str, Tensor]:
        return dict(strictops.convert_many(mapped(), torch.bfloat16, device=setup.device))

    def eager() -> dict[str, Tensor]:
        return {name: x.to(setup.device, torch.bfloat16) for name, x in mapped().items()}

    return Work(
        ours=ours,
        peers=_peers(setup, eager),
        check=lambda: all(map(torch.equal, ours().values(), eager().values())),
        moved_bytes=bytes_of(*weights.values()) * (3 if setup.device == _HOST else 1) // 2,
        over_link=setup.device != _HOST,
    )


def _image_batch(setup: Setup) -> Work:
    planar = torch.randint(256, (256, 224, 224, 3), dtype=torch.uint8).permute(0, 3, 1, 2)
    dense = torch.contiguous_format

    def ours() -> Tensor:
        return strictops.convert(planar, torch.bfloat16, device=setup.device, memory_format=dense)

    def eager() -> Tensor:
        return planar.to(setup.device).to(torch.bfloat16, memory_format=dense)

    return Work(
        ours=ours,
        peers=_peers(setup, eager),
        check=lambda: torch.equal(ours(), eager()),
        moved_bytes=planar.numel() * (3 if setup.device == _HOST else 1),
        over_link=setup.device != _HOST,
    )


def _check_checkpoints(setup: Setup) -> Work:
    pairs = [(x.bfloat16(), x) for x in _weights(setup, setup.device).values()]

    def ours(rtol: float = 2**-8) -> bool:
        return all(strictops.allclose(narrow, wide, rtol) for narrow, wide in pairs)

    def eager() -> bool:
        return all(torch.allclose(narrow.float(), wide, 2**-8) for narrow, wide in pairs)

    return Work(
        ours=ours,
        peers=_peers(setup, eager),
        check=lambda: ours() and eager() and not ours(2**-10),
        moved_bytes=sum(bytes_of(*pair) for pair in pairs),
    )


def rows() -> Iterator[Row]:
    yield Row("whole job", "load a checkpoint as bfloat16", _load_checkpoint, True)
    yield Row("whole job", "256 images from the host to bfloat16 NCHW", _image_batch, True)
    yield Row("whole job", "check a checkpoint against its bfloat16 copy", _check_checkpoints, True)
