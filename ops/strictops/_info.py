"""What this build of strictops has."""

from dataclasses import dataclass

import torch

from . import _native

__all__ = ["Info", "__version__", "best_device", "info"]

__version__ = "0.1.0"


@dataclass(frozen=True)
class Info:
    version: str
    torch_version: str
    """The torch that the binding was built for, which is the one in use."""
    backends: tuple[str, ...]
    """Always "cpu", and "cuda" if the CUDA kernels were built."""
    instruction_set: str
    """The CPU kernels in use."""
    instruction_sets: tuple[str, ...]
    """The CPU kernels that were built and that this processor can run."""
    binding: str
    """The path of the library that registers the ops."""

    def __str__(self) -> str:
        return (
            f"strictops {self.version}\n"
            f"torch:           {self.torch_version}\n"
            f"back ends:       {', '.join(self.backends)}\n"
            f"instruction set: {self.instruction_set} (of {', '.join(self.instruction_sets)})\n"
            f"binding:         {self.binding}"
        )


def info() -> Info:
    """The back ends, instruction set and torch of this build."""
    return Info(
        version=__version__,
        torch_version=str(torch.__version__),
        backends=("cpu", "cuda") if _native.HAS_CUDA else ("cpu",),
        instruction_set=_native.INSTRUCTION_SET,
        instruction_sets=_native.INSTRUCTION_SETS,
        binding=str(_native.BINDING),
    )


def best_device() -> torch.device:
    """The current GPU if torch sees one and this build has CUDA kernels, else the CPU."""
    if _native.HAS_CUDA and torch.cuda.is_available():
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device("cpu")
