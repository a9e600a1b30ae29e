"""The binding: the one library that is tied to a version of torch."""

import hashlib
import platform
from pathlib import Path

import torch

from .kernels import HOST_FLAGS, cxx, user_flags
from .ninja import Library

SOURCE_FOLDERS = ("binding", "element", "layout", "transfer")
_LIBRARIES = ("-lc10", "-ltorch_cpu", "-ltorch_python", "-ldl")


def binding_name(source_digest: str) -> str:
    """A file name that changes with torch and with the source, so a stale one is never loaded."""
    build = (torch.version.git_version, torch.version.cuda, torch.compiled_with_cxx11_abi())
    digest = hashlib.sha256(repr((source_digest, platform.machine(), *build)).encode())
    return f"binding-{torch.__version__}-{digest.hexdigest()[:16]}.so"


def binding_library(source_root: Path, *, unity: bool) -> Library:
    home = Path(torch.__file__).parent
    return Library(
        "binding.so",
        [path for folder in SOURCE_FOLDERS for path in sorted(source_root.glob(f"{folder}/*.cpp"))],
        cxx(),
        [
            *("-std=c++20", "-O2", "-DNDEBUG", "-Wall", "-fopenmp", *HOST_FLAGS),
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *("-isystem", str(home / "include")),
            *("-isystem", str(home / "include/torch/csrc/api/include")),
            *user_flags("CXXFLAGS"),
        ],
        # Linked without -fopenmp, so that it uses the OpenMP runtime that torch has loaded.
        [f"-L{home / 'lib'}", *_LIBRARIES, *user_flags("LDFLAGS")],
        unity=unity,
    )
