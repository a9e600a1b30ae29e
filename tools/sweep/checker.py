"""The fast float64 reference: checker.cpp, compiled on first use."""

import ctypes
import functools
import os
import platform
import shlex
import subprocess
import tempfile
from pathlib import Path

import numpy as np
from numpy.ctypeslib import ndpointer
from numpy.typing import NDArray

_LANES = 4


def _has_libmvec() -> bool:
    """Whether glibc has all the vector functions that we call, and this processor runs them."""
    library, version = platform.libc_ver()
    if library != "glibc" or tuple(map(int, version.split(".")[:2])) < (2, 35):
        return False
    return {"avx2", "fma"} <= set(Path("/proc/cpuinfo").read_text().split())


@functools.cache
def _library() -> ctypes.CDLL:
    compiler = shlex.split(os.environ.get("CXX", "c++"))
    flags = ["-std=c++20", "-O3", "-fPIC", "-Wno-psabi"]
    flags += ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
    libraries = []
    if _has_libmvec():
        flags += ["-march=x86-64-v3", "-DUSE_LIBMVEC"]
        libraries = ["-lmvec"]
    with tempfile.TemporaryDirectory() as folder:
        # Two steps, so that a compiler cache can serve the slow one.
        source, compiled, linked = Path(__file__).with_suffix(".cpp"), f"{folder}/o", f"{folder}/so"
        subprocess.run([*compiler, *flags, "-c", source, "-o", compiled], check=True)
        subprocess.run([*compiler, "-shared", compiled, *libraries, "-o", linked], check=True)
        library = ctypes.CDLL(linked)
    words, places = ndpointer(np.uint32, flags="C"), ndpointer(np.int64, flags="C")
    library.find_doubts.argtypes = [ctypes.c_void_p, words, words, ctypes.c_int64, places]
    library.find_doubts.restype = ctypes.c_int64
    library.digest.argtypes = [words, words, ctypes.c_int64]
    library.digest.restype = ctypes.c_uint64
    return library


def _count(x: NDArray[np.uint32], results: NDArray[np.uint32]) -> int:
    if x.shape != results.shape or x.size % _LANES:
        raise ValueError(f"need equal sizes, multiples of {_LANES}; got {x.size}, {results.size}")
    return x.size


def enclose(name: str, x: NDArray[np.float32]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Two arrays, in either order, with the true values between them. See enclosures.h."""
    padded = np.pad(x.astype(np.float32, casting="no"), (0, -x.size % _LANES))
    one, other = np.empty((2, padded.size))
    count = ctypes.c_int64(padded.size)
    _library()[f"enclose_{name}"](padded.ctypes, count, one.ctypes, other.ctypes)
    return one[: x.size], other[: x.size]


def find_doubts(name: str, x: NDArray[np.uint32], results: NDArray[np.uint32]) -> list[int]:
    """The places where a float32 result is wrong, or too near a tie for float64 to say."""
    places = np.empty(x.size, np.int64)
    enclosure = getattr(_library(), f"enclose_{name}")
    found = _library().find_doubts(enclosure, x, results, _count(x, results), places)
    return list(places[:found].tolist())


def digest(x: NDArray[np.uint32], results: NDArray[np.uint32]) -> int:
    """A digest of float32 inputs and results. Those of parts add up, modulo 2^64."""
    return int(_library().digest(x, results, _count(x, results)))
