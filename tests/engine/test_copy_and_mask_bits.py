"""Copies and masks do not change with the device, instruction set, threads or FPU mode."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

import exact
import strictops
from samples import conversion_inputs


def inputs(device):
    # Long enough for several threads.
    tensors = [exact.from_bits(conversion_inputs(dtype), dtype) for dtype in exact.DTYPES]
    return [x.repeat(2**17 // len(x) + 1)[: 2**17].to(device) for x in tensors]


def digest(tensors):
    """Of results that the other tests hold to exact values, on the default settings."""
    digest = hashlib.sha256()
    for x in tensors:
        results = [
            strictops.gt(x, 5e-324),
            strictops.eq(x, 1e-40),
            strictops.eps_equal(x, 0, 1e-310),
        ]
        for y in tensors:
            results += [
                strictops.convert(x, y.dtype),
                strictops.le(x, y),
                strictops.eps_equal(x, y, 0),
            ]
        results.append(strictops.convert(x, torch.int64, overflow="wrap", rounding="nearest"))
        results.append(
            strictops.convert(x.view(256, 512).t(), memory_format=torch.contiguous_format)
        )
        for result in results:
            digest.update(result.cpu().view(torch.uint8).numpy())
    return digest.hexdigest()


@pytest.fixture(scope="module")
def usual():
    return digest(inputs("cpu"))


def in_new_process(setup="", **environment):
    program = f"from test_copy_and_mask_bits import *\nx = inputs('cpu')\n{setup}\nprint(digest(x))"
    folder = Path(__file__).parent
    path = os.pathsep.join([str(folder), str(folder.parent), os.environ.get("PYTHONPATH", "")])
    environment = {**os.environ, "PYTHONPATH": path, **environment}
    return subprocess.check_output(
        [sys.executable, "-c", program], env=environment, text=True
    ).strip()


def test_on_a_gpu(gpu, usual):
    assert digest(inputs(gpu)) == usual


@pytest.mark.parametrize("name", strictops.info().instruction_sets)
def test_each_instruction_set(name, usual):
    setup = f"assert strictops.info().instruction_set == {name!r}; torch.set_num_threads(1)"
    assert in_new_process(setup, STRICTOPS_CPU=name) == usual


def test_flushing_denormals_in_every_thread(usual):
    # Threads inherit the mode that is set when they start.
    setup = "assert torch.set_flush_denormal(True); torch.set_num_threads(3)"
    assert in_new_process(setup, OMP_NUM_THREADS="1") == usual


def test_the_callers_mode_is_restored():
    tiny = torch.tensor([1e-40])
    assert torch.set_flush_denormal(True)
    try:
        assert strictops.gt(tiny, 0)
        assert not torch.gt(tiny, 0)
    finally:
        torch.set_flush_denormal(False)
