"""Vector loads may pass over the gaps of a tensor, but never over its ends."""

import ctypes
import itertools
import mmap
import os
import subprocess
import sys

import pytest
import torch

import strictops

PAGES = 256


def fenced_bytes():
    """Random bytes between two pages that fault when touched."""
    memory = mmap.mmap(-1, (PAGES + 2) * mmap.PAGESIZE)
    everything = torch.frombuffer(memory, dtype=torch.uint8)
    for page in (0, PAGES + 1):
        address = ctypes.c_void_p(everything.data_ptr() + page * mmap.PAGESIZE)
        assert ctypes.CDLL(None).mprotect(address, mmap.PAGESIZE, 0) == 0
    return everything[mmap.PAGESIZE : -mmap.PAGESIZE].random_(100)


def layouts():
    """Short columns that are transposed in registers, tiny rows, and long rows with a step."""
    for rows, step, columns, blocks in itertools.product(
        (2, 3, 5, 8, 16, 37), (1, 2, 3, 5), (5, 8, 16, 33, 70, 300), (1, 2)
    ):
        pitch = rows * step + 1
        yield (blocks, rows, columns), (columns * pitch + 3, step, pitch)
    for width, step, pitch in itertools.product((2, 3, 5, 8), (0, 1, 2), (1, 3, 4, 9, 17)):
        yield (2, 403, width), (7001, pitch, step)
    for length, step in itertools.product((63, 64, 65, 1000), (1, 2, 3, 4)):
        yield (length,), (step,)


def copy_at_the_fences():
    torch.manual_seed(0)
    memory, fenced_out = fenced_bytes(), fenced_bytes()
    for dtype, (shape, strides) in itertools.product(
        (torch.uint8, torch.int16, torch.int32, torch.int64), layouts()
    ):
        values = memory.view(dtype)
        span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
        for start in (0, len(values) - span):
            x = values.as_strided(shape, strides, values.storage_offset() + start)
            expected = x.contiguous()
            fenced = fenced_out.view(dtype)[-x.numel() :].view(shape)
            assert torch.equal(strictops.copy_(fenced, x), expected), strides
            other = expected.flip(-1)
            assert torch.equal(strictops.lt(other, x), other < expected), strides


@pytest.mark.parametrize("instruction_set", strictops.info().instruction_sets)
def test_no_access_leaves_the_tensor(instruction_set):
    done = subprocess.run(
        [sys.executable, __file__],
        env=os.environ | {"STRICTOPS_CPU": instruction_set},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    copy_at_the_fences()
