"""Loads the native code, first building the binding if there is none for this torch."""

import ctypes
import fcntl
import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import torch

from ._build import binding, kernels, ninja

LIBRARIES = Path(__file__).resolve().parent / "lib"
_SOURCE_ROOT = LIBRARIES / "csrc"


def _cache_directory() -> Path:
    if chosen := os.environ.get("STRICTOPS_CACHE"):
        return Path(chosen).resolve()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "strictops"


def _build_binding(target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    # The kernel releases this lock when its holder dies, however it dies.
    with target.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.exists():
            return
        print(
            f"strictops: building its binding to torch {torch.__version__}, once", file=sys.stderr
        )
        directory = target.with_suffix(".build")
        library = binding.binding_library(_SOURCE_ROOT)
        ninja.build([library], _SOURCE_ROOT, directory, quiet=True)
        (directory / library.file_name).replace(target)
        shutil.rmtree(directory)


def _find_binding() -> Path:
    if not _SOURCE_ROOT.is_dir():
        raise ImportError("strictops is not built: run `make build`, or `pip install .`")
    name = binding.binding_name(_SOURCE_ROOT)
    if (LIBRARIES / name).exists():
        return LIBRARIES / name
    cached = _cache_directory() / name
    if not cached.exists():
        _build_binding(cached)
    return cached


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
