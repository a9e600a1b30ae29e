"""With AVX-512, some bfloat16 kernels estimate in float32. The others look every element up."""

import json
import math
import os
import subprocess
import sys
import zlib

import pytest
import torch

import strictops

GRADIENTS = "exp expm1 log log1p asin acos atan asinh acosh atanh softsign rational_tanh"
VALUES = """asinh_derivative acosh_derivative softsign_derivative sigmoid_output_derivative
    rational_tanh rational_tanh_derivative"""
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
    # Ordinary blocks, with any value in one place.
    for low, high in ((0.1, 0.9), (1.1, 5.0)):
        mixed = torch.empty(len(x)).uniform_(low, high, generator=generator).to(dtype)
        mixed[:: BLOCK + 1] = every.roll(int(1000 * high))[: len(mixed[:: BLOCK + 1])]
        yield mixed[: -BLOCK - 5], gradient[BLOCK + 5 :]


def checksums():
    sums = {}
    for index, (x, gradient) in enumerate(cases(torch.bfloat16)):
        results = {name: getattr(strictops, name + "_")(x.clone()) for name in VALUES.split()}
        leaf = x.clone().requires_grad_()
        for name in GRADIENTS.split():
            y = getattr(strictops, name)(leaf)
            (results[name + " gradient"],) = torch.autograd.grad(y, leaf, gradient)
        for name, result in results.items():
            sums[f"{name}, {index}"] = zlib.crc32(result.view(torch.uint8).numpy())
    return sums


def test_they_give_the_bits_of_the_tables():
    least = strictops.info().instruction_sets[0]
    if least == strictops.info().instruction_set:
        pytest.skip("needs two instruction sets")
    environment = os.environ | {"STRICTOPS_CPU": least}
    looked_up = json.loads(subprocess.check_output([sys.executable, __file__], env=environment))
    assert checksums() == looked_up


if __name__ == "__main__":
    print(json.dumps(checksums()))
