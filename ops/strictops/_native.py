"""Loads the native code, first building the binding if there is none for this torch."""

import ctypes
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Protocol

import torch

from ._build import binding, cache, kernels, ninja, sources

LIBRARIES = Path(__file__).resolve().parent / "lib"


def _find_binding() -> Path:
    if not (LIBRARIES / sources.DIGEST).exists():
        raise ImportError("strictops is not built: run `make build`, or `pip install .`")
    name = binding.binding_name((LIBRARIES / sources.DIGEST).read_text())
    if (LIBRARIES / name).exists():
        return LIBRARIES / name
    try:
        return cache.find_or_build(
            name,
            LIBRARIES / sources.FOLDER,
            partial(binding.binding_library, unity=True),
            f"strictops: building its binding to torch {torch.__version__}, once (about a minute)",
        )
    except ninja.BuildError as error:
        raise ImportError(
            f"strictops has no binding to torch {torch.__version__}, and cannot build one. {error}"
        ) from None


def _built(backend: str) -> Path | None:
    path = LIBRARIES / kernels.library_name(backend)
    return path if path.exists() else None


def _choose_instruction_set(usable: tuple[str, ...]) -> str:
    known = list(kernels.INSTRUCTION_SETS)
    cap = os.environ.get("STRICTOPS_CPU") or known[-1]
    if cap not in known:
        raise ImportError(f"STRICTOPS_CPU is {cap!r}; expected one of {', '.join(known)}")
    allowed = [name for name in usable if known.index(name) <= known.index(cap)]
    if not allowed:
        raise ImportError(
            f"strictops has no kernels that this processor can run with STRICTOPS_CPU={cap}; "
            "rebuild it with baseline in STRICTOPS_BACKENDS"
        )
    return allowed[-1]


BINDING = _find_binding()
_binding = ctypes.CDLL(str(BINDING))
_runnable = list(kernels.INSTRUCTION_SETS)[: _binding.strictops_cpu_level() + 1]
INSTRUCTION_SETS = tuple(name for name in _runnable if _built(name))
INSTRUCTION_SET = _choose_instruction_set(INSTRUCTION_SETS)
HAS_CUDA = _built("cuda") is not None

_binding.strictops_use_kernels.restype = ctypes.c_char_p
if _failure := _binding.strictops_use_kernels(
    os.fsencode(_built(INSTRUCTION_SET) or ""), os.fsencode(_built("cuda") or "")
):
    raise ImportError(f"strictops cannot load its kernels: {os.fsdecode(_failure)}")


class Op(Protocol):
    """An op whose overloads return a tensor."""

    def __getattr__(self, overload: str) -> Callable[..., torch.Tensor]: ...


class _Namespace(Protocol):
    def __getattr__(self, name: str) -> Op: ...


ops: _Namespace = torch.ops.strictops

call_directly: Callable[..., torch.Tensor | None] = ctypes.PYFUNCTYPE(ctypes.py_object)(
    ("strictops_direct_call", _binding)
)()
"""Calls an op at a fraction of the cost of `ops`, or gives None if the arguments need `ops`.

It takes the op's name, every argument of its schema in order, and optionally `out=`. An op with no
result gives True. Dynamo cannot trace it.
"""
