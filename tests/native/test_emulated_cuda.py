"""Runs the CUDA kernels as host code, under sanitizers, against the CPU kernels."""

import os
import re
import subprocess
from pathlib import Path

import pytest

import strictops
from strictops import _native
from strictops._build import kernels, ninja

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
SANITIZERS = ["-fsanitize=address,alignment,bounds", "-fno-sanitize-recover=all"]
TESTS = [
    name
    for source in sorted(HERE.glob("*_test.cpp"))
    for name in re.findall(r"^NATIVE_TEST\((\w+)\)", source.read_text(), re.MULTILINE)
]


@pytest.fixture(scope="module")
def program():
    sources = [
        *ROOT.glob("csrc/cuda/*.cu"),
        *ROOT.glob("csrc/layout/*.cpp"),
        *ROOT.glob("csrc/element/*.cpp"),
        *HERE.glob("emulator/*.cpp"),
        *HERE.glob("*_test.cpp"),
        HERE / "harness.cpp",
    ]
    flags = [
        *("-xc++", "-std=c++20", "-fPIC", "-ffp-contract=off", "-Wno-psabi", *SANITIZERS),
        *(f"-I{ROOT / 'csrc'}", f"-I{HERE / 'emulator'}"),
        # Nothing is inlined, which keeps the build short. Fibers confuse checks of the stack.
        *("-O0", "-Dalways_inline=unused", "--param=asan-stack=0"),
    ]
    directory = ROOT / "build/emulated"
    library = ninja.Library("emulated.so", sorted(sources), kernels.cxx(), flags, SANITIZERS)
    ninja.build([library], ROOT, directory, show="nothing")
    path = directory / "kernel_tests"
    subprocess.run(
        [*kernels.cxx(), *SANITIZERS, directory / library.file_name, "-o", path], check=True
    )
    return path


@pytest.mark.parametrize("name", TESTS)
def test_emulated(program, name):
    cpu_library = _native.LIBRARIES / kernels.library_name(strictops.info().instruction_set)
    done = subprocess.run(
        [program, cpu_library, name],
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
