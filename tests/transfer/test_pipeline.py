"""Runs the real pipeline, under sanitizers, on a link of host memory that delays and fails."""

import re
import subprocess
from pathlib import Path

import pytest

import strictops
from strictops import _native
from strictops._build import kernels, ninja

SOURCE = Path(__file__).resolve().with_name("pipeline_test.cpp")
ROOT = SOURCE.parents[2]
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


@pytest.fixture(scope="module")
def program():
    sources = [*sorted(ROOT.glob("csrc/transfer/*.cpp")), ROOT / "csrc/layout/plan.cpp", SOURCE]
    flags = ["-std=c++20", "-O0", "-fPIC", f"-I{ROOT / 'csrc'}", *SANITIZERS]
    library = ninja.Library("pipeline.so", sources, kernels.cxx(), flags, [*SANITIZERS, "-ldl"])
    directory = ROOT / "build/pipeline"
    ninja.build([library], ROOT, directory, show="nothing")
    path = directory / "pipeline_test"
    subprocess.run(
        [*kernels.cxx(), *SANITIZERS, directory / library.file_name, "-o", path], check=True
    )
    return path


@pytest.mark.parametrize("name", re.findall(r"^ +TEST\((\w+)\)", SOURCE.read_text(), re.MULTILINE))
def test_pipeline(program, name):
    cpu_library = _native.LIBRARIES / kernels.library_name(strictops.info().instruction_set)
    done = subprocess.run(
        [program, cpu_library, name],
        env={"ASAN_OPTIONS": "detect_leaks=0"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
