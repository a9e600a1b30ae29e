"""What a row of the benchmark is made of."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

Run = Callable[[], object]


@dataclass(frozen=True)
class Work:
    """A row's tensors, made and ready to time."""

    ours: Run
    peers: Mapping[str, Run]
    check: Callable[[], bool]
    """Whether our result is right, by a reference that does not use strictops."""
    moved_bytes: int
    """What must be read and written, or for `over_link`, what must cross."""
    over_link: bool = False
    reports_memory: bool = False


@dataclass(frozen=True)
class Setup:
    device: torch.device
    working_bytes: int
    peers: Sequence[str]

    def count(self, *dtypes: torch.dtype) -> int:
        """How many elements of each dtype together fill the working set."""
        return -(-self.working_bytes // sum(dtype.itemsize for dtype in dtypes) // 4096) * 4096

    def spellings(
        self,
        eager: Callable[..., Tensor] | None,
        inputs: Sequence[Tensor],
        out: Tensor | None,
        *,
        traced: Callable[..., Tensor] | None = None,
        array: Callable[..., object] | None = None,
    ) -> dict[str, Run]:
        """The peers that were asked for. Each writes to `out`, or with None, to a new tensor.

        Args:
            eager: Called as eager(*inputs, out=out).
            traced: What torch.compile gets, called as traced(*inputs), if `eager` will not do.
            array: Called as array(numpy or cupy, *arrays, out=array).
        """
        runs: dict[str, Run] = {}
        if eager and "torch" in self.peers:
            runs["torch"] = lambda: eager(*inputs, out=out)
        if (function := traced or eager) and "compile" in self.peers:
            torch.compiler.reset()
            compiled = torch.compile(_writing(function), dynamic=False)
            runs["compile"] = lambda: compiled(out, *inputs)
        library = "cupy" if self.device.type == "cuda" else "numpy"
        tensors = [*inputs, *([] if out is None else [out])]
        if array and library in self.peers and all(map(_is_array_dtype, tensors)):
            module: Any = __import__(library)
            views = [t.numpy() if t.is_cpu else module.from_dlpack(t) for t in tensors]
            target = None if out is None else views.pop()
            runs[library] = lambda: array(module, *views, out=target)
        return runs


@dataclass(frozen=True)
class Row:
    group: str
    """Rows of one group share a target, and are summed up together."""
    name: str
    make: Callable[[Setup], Work] = field(repr=False)
    in_sample: bool = False
    needs_gpu: bool = False

    @property
    def on_fresh_pages(self) -> bool:
        return self.group in ("new output", "whole job")


def _is_array_dtype(tensor: Tensor) -> bool:
    return not tensor.is_floating_point() or (
        tensor.itemsize > 1 and tensor.dtype != torch.bfloat16
    )


def _writing(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def write(out: Tensor | None, *inputs: Tensor) -> Tensor:
        return function(*inputs) if out is None else out.copy_(function(*inputs))

    return write


def bytes_of(*tensors: Tensor) -> int:
    return sum(tensor.nbytes for tensor in tensors)
