"""Runs the binding's copies between devices, with a CPU-only torch that is told it has GPUs."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import strictops
from strictops import _native
from strictops._build import binding, kernels, ninja

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


@pytest.mark.skipif(torch.backends.cuda.is_built(), reason="this torch has a CUDA of its own")
def test_on_pretend_gpus():
    recipe = binding.binding_library(ROOT / "csrc", unity=False)
    library = dataclasses.replace(
        recipe,
        file_name="pretend_gpu.so",
        sources=[HERE / "pretend_gpu.cpp", ROOT / "csrc/layout/plan.cpp"],
        flags=[*recipe.flags, "-O0", f"-I{ROOT / 'csrc'}"],
        link_flags=[*recipe.link_flags, f"-Wl,-rpath,{Path(torch.__file__).parent / 'lib'}"],
    )
    directory = ROOT / "build/pretend_gpu"
    ninja.build([library], ROOT, directory, show="nothing")
    cpu_library = _native.LIBRARIES / kernels.library_name(strictops.info().instruction_set)
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-s", HERE / "on_pretend_gpus.py"],
        env={
            **os.environ,
            "LD_PRELOAD": str(directory / library.file_name),
            "PRETEND_GPU_KERNELS": str(cpu_library),
        },
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
