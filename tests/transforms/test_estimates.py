"""With AVX-512, some 16-bit kernels estimate in float32. The others look every element up."""

import json
import math
import os
import re
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
import torch

import strictops

# The rows of STRICTOPS_ESTIMATES, so that a new estimate is tested at once.
FORMULAS = Path(__file__).parents[2] / "csrc/cpu/estimate_formulas.h"
ESTIMATES = re.findall(r"X\((\w+), ([01]), \w+\)", FORMULAS.read_text())
BLOCK = 64


def cases(dtype):
    """Each input fills a block, since one with many doubts is not estimated at all."""
    generator = torch.Generator().manual_seed(0)
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(dtype)
    x = every.repeat_interleave(BLOCK)
    gradient = (torch.rand(len(x), generator=generator) * 8 - 4).to(dtype)
    gradient[::BLOCK] = every[torch.randperm(2**16, generator=generator)]
    gradient[1::BLOCK] = torch.tensor([0.0, -0.0, math.inf, -math.nan]).to(dtype).repeat(2**14)
    yield x, gradient
    # Each input among ordinary ones, and then each gradient, so that none is in a skipped stretch.
    sparse = torch.full_like(x, 0.75)
    sparse[:: BLOCK - 1][: 2**16] = every
    yield sparse, gradient
    yield torch.full_like(x, 0.75), sparse
    # Ordinary blocks, with any value in one place.
    for low, high in ((0.1, 0.9), (1.1, 5.0)):
        mixed = torch.empty(len(x)).uniform_(low, high, generator=generator).to(dtype)
        mixed[:: BLOCK + 1] = every.roll(int(1000 * high))[: len(mixed[:: BLOCK + 1])]
        yield mixed[: -BLOCK - 5], gradient[BLOCK + 5 :]


def result_of(name, order, x, gradient):
    if order == "0":
        return getattr(strictops, name + "_")(x.clone())
    leaf = x.clone().requires_grad_()
    return torch.autograd.grad(getattr(strictops, name)(leaf), leaf, gradient)[0]


def checksums():
    return {
        f"{name}, order {order}, {dtype}, case {index}": zlib.crc32(
            result_of(name, order, *case).view(torch.uint8).numpy()
        )
        for dtype in (torch.float16, torch.bfloat16)
        for index, case in enumerate(cases(dtype))
        for name, order in ESTIMATES
    }


def test_they_give_the_bits_of_the_tables():
    least = strictops.info().instruction_sets[0]
    if least == strictops.info().instruction_set:
        pytest.skip("needs two instruction sets")
    assert ("tanh", "1") in ESTIMATES
    environment = os.environ | {"STRICTOPS_CPU": least}
    looked_up = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    assert checksums() == looked_up


if __name__ == "__main__":
    print(json.dumps(checksums()))
