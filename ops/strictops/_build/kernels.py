"""The kernel libraries: one for each instruction set, and one for CUDA. None contains torch."""

import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from .ninja import BuildError, Library, find_program

# From the least demanding up. These are the x86-64 levels 1, 3 and 4.
INSTRUCTION_SETS = {
    "baseline": [],
    "avx2": ["-march=x86-64-v3"],
    "avx512": ["-march=x86-64-v4", "-mprefer-vector-width=512"],
}

# Equal bits everywhere need each operation rounded by itself: no contraction and no fast-math.
HOST_FLAGS = ["-fPIC", "-fvisibility=hidden", "-ffp-contract=off", "-fno-math-errno"]

# The names that torch takes in TORCH_CUDA_ARCH_LIST.
NAMED_ARCHITECTURES = {
    "Kepler": "3.5+PTX",
    "Kepler+Tesla": "3.7",
    "Maxwell": "5.0 5.2+PTX",
    "Maxwell+Tegra": "5.3",
    "Pascal": "6.0 6.1+PTX",
    "Volta": "7.0+PTX",
    "Volta+Tegra": "7.2",
    "Turing": "7.5+PTX",
    "Ampere": "8.0 8.6+PTX",
    "Ampere+Tegra": "8.7",
    "Ada": "8.9+PTX",
    "Hopper": "9.0+PTX",
    "Blackwell": "10.0 10.3 12.0 12.1+PTX",
    "Blackwell+Tegra": "11.0",
}


def library_name(backend: str) -> str:
    return f"kernels_{backend}.so"


def cxx() -> list[str]:
    return find_program(
        "CXX", "c++", "Install g++ 11 or newer (`apt install g++`), or set CXX to its path."
    )


def user_flags(variable: str) -> list[str]:
    return shlex.split(os.environ.get(variable, ""))


def _default_nvcc() -> str:
    if home := os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return f"{home}/bin/nvcc"
    # Last, the one that `pip install cuda-toolkit[nvcc]` leaves among the Python packages.
    places = ["/usr/local/cuda/bin", *(f"{folder}/nvidia/cu13/bin" for folder in sys.path)]
    found = shutil.which("nvcc") or shutil.which("nvcc", path=os.pathsep.join(places))
    return found or "/usr/local/cuda/bin/nvcc"


def chosen_backends() -> list[str]:
    """STRICTOPS_BACKENDS, or else all that this machine can compile."""
    known = [*INSTRUCTION_SETS, "cuda"]
    if asked := os.environ.get("STRICTOPS_BACKENDS"):
        backends = asked.replace(",", " ").split()
        if not set(backends) <= set(known) or set(backends) <= {"cuda"}:
            raise BuildError(
                f"STRICTOPS_BACKENDS is {asked!r}; expected some of {','.join(known)}, "
                "with at least one for the CPU"
            )
        return backends
    backends = list(INSTRUCTION_SETS) if platform.machine() == "x86_64" else ["baseline"]
    if os.environ.get("NVCC") or Path(_default_nvcc()).exists():
        backends.append("cuda")
    return backends


def architecture_flags(architectures: str) -> list[str]:
    """nvcc's flags for a list such as "8.0;9.0+PTX" or "Ada", as TORCH_CUDA_ARCH_LIST holds."""
    if architectures == "native":
        return ["-arch=native"]
    words = architectures.replace(";", " ").split()
    flags = []
    for entry in " ".join(NAMED_ARCHITECTURES.get(word, word) for word in words).split():
        match = re.fullmatch(r"(\d+)\.(\d[af]?)(\+PTX)?", entry)
        if match is None:
            raise BuildError(
                f"TORCH_CUDA_ARCH_LIST has {entry!r}; expected entries such as 9.0, 8.6+PTX or Ada"
            )
        number = match[1] + match[2]
        flags.append(f"-gencode=arch=compute_{number},code=sm_{number}")
        if match[3]:
            flags.append(f"-gencode=arch=compute_{number},code=compute_{number}")
    return list(dict.fromkeys(flags))


def _architectures() -> list[str]:
    if listed := os.environ.get("TORCH_CUDA_ARCH_LIST", "").strip():
        return architecture_flags(listed)
    if Path("/dev/nvidiactl").exists():
        return architecture_flags("native")
    # With no GPU to ask: code for Hopper, and PTX that the driver compiles for any from Turing on.
    return [*architecture_flags("9.0"), "-gencode=arch=compute_75,code=compute_75"]


def _scheduling_flags() -> list[str]:
    """On x86, GCC leaves a long formula in source order, and spills. Clang lacks these flags."""
    version = subprocess.run([*cxx(), "--version"], capture_output=True, check=False).stdout
    return ["-fschedule-insns", "-fsched-pressure"] if b"Free Software" in version else []


def kernel_library(backend: str, source_root: Path) -> Library:
    planner = source_root / "layout/plan.cpp"
    if backend == "cuda":
        nvcc = find_program("NVCC", _default_nvcc(), "Install the CUDA toolkit, or set CUDA_HOME.")
        flags = ["-std=c++20", "-O3", "--fmad=false", "--expt-relaxed-constexpr"]
        # pip's nvcc looks for the runtime in lib64, and has it in lib.
        runtime = Path(nvcc[-1]).parent.parent / "lib"
        search = [f"-L{runtime}"] if (runtime / "libcudart_static.a").exists() else []
        return Library(
            library_name(backend),
            [*sorted(source_root.glob("cuda/*.cu")), planner],
            [*nvcc, *_architectures()],
            [*flags, f"-Xcompiler={','.join(HOST_FLAGS)}"],
            [*search, "--cudart=static", "-Xlinker=--exclude-libs=ALL,-Bsymbolic"],
        )
    flags = ["-std=c++20", "-O3", "-Wall", "-Wno-psabi", "-fno-trapping-math", *HOST_FLAGS]
    # A short loop that straddles two cache lines of code runs at as little as two thirds the speed.
    flags.append("-falign-loops=64")
    return Library(
        library_name(backend),
        [*sorted(source_root.glob("cpu/*.cpp")), planner],
        cxx(),
        [*flags, *INSTRUCTION_SETS[backend], *user_flags("CXXFLAGS")],
        ["-Wl,-Bsymbolic,--no-undefined", *user_flags("LDFLAGS")],
        shard_flags=_scheduling_flags(),
    )
