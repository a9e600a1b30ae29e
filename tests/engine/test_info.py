import os
import subprocess
import sys

import torch

import strictops


def run_python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env={**os.environ, **environment}, capture_output=True, text=True
    )


def test_the_command_describes_the_build():
    output = run_python("-m", "strictops").stdout
    assert torch.__version__ in output
    assert f"instruction set: {strictops.info().instruction_set}" in output
    assert "back ends:       cpu" in output


def test_an_unknown_instruction_set():
    done = run_python("-c", "import strictops", STRICTOPS_CPU="sse2")
    assert "STRICTOPS_CPU is 'sse2'; expected one of baseline, avx2, avx512" in done.stderr


def test_a_build_without_cuda_says_how_to_get_it():
    program = """
import torch, strictops
from strictops import _native
cpu = _native.LIBRARIES / f"kernels_{_native.INSTRUCTION_SET}.so"
_native._binding.strictops_use_kernels(bytes(cpu), b"")
torch.cuda._lazy_init = lambda: None
strictops.convert(torch.ones(1), device="cuda:0")
"""
    assert (
        "built without its CUDA kernels. Install the CUDA toolkit"
        in run_python("-c", program).stderr
    )
