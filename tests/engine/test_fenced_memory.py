"""Vector loads may pass over the gaps of a tensor, but never over its ends. Stores pass neither."""

import ctypes
import itertools
import mmap
import os
import subprocess
import sys

import numpy as np
import pytest
import torch

import strictops

PAGES = 256
DTYPES = (torch.uint8, torch.int16, torch.int32, torch.int64)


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
    for length, step in itertools.product((*range(2, 132), 1000), (1, 2, 3, 4)):
        yield (length,), (step,)


def outputs_with_gaps():
    """One run, rows that do and do not go on with the same step, and runs within a row."""
    for step in (2, 3, 4, 5, 19):
        for length in (*range(2, 70), 3000):
            yield (length,), (step,)
        for width, gap in itertools.product((3, 8, 21, 33, 200), (0, 1)):
            pitch = width * step + gap
            yield (9, width), (pitch, step)
            yield (3, 5, width), (5 * pitch + 1, pitch, step)


def at_both_fences(values, shape, strides):
    span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    for start in (0, len(values) - span):
        yield values.as_strided(shape, strides, values.storage_offset() + start)


def write_at_the_fences():
    memory = fenced_bytes()
    for dtype, (shape, strides) in itertools.product(DTYPES, outputs_with_gaps()):
        values = memory.view(dtype)
        transposed = torch.randint(100, shape[::-1], dtype=dtype).permute(*range(len(shape))[::-1])
        stepped = torch.randint(100, (*shape, 3), dtype=dtype)[..., 1]
        outs = at_both_fences(values, shape, strides)
        for out, x in itertools.product(outs, (transposed, stepped)):
            expected = values.clone()
            start = out.storage_offset() - values.storage_offset()
            expected.as_strided(shape, strides, start).copy_(x)
            strictops.copy_(out, x)
            assert torch.equal(values, expected), (shape, strides)


def pack_at_the_fences():
    memory = fenced_bytes()
    for rows, width in itertools.product((1, 2, 3, 5, 2000), range(1, 73)):
        for x in at_both_fences(memory, (2, rows, width), (rows * width + 1, width, 1)):
            expected = np.packbits(x.numpy() > 50, axis=-1, bitorder="little")
            assert np.array_equal(strictops.pack_if(x, "gt", 50), expected), x.shape


def read_at_the_fences():
    memory, fenced_out = fenced_bytes(), fenced_bytes()
    for dtype, (shape, strides) in itertools.product(DTYPES, layouts()):
        for x in at_both_fences(memory.view(dtype), shape, strides):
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
    torch.manual_seed(0)
    read_at_the_fences()
    write_at_the_fences()
    pack_at_the_fences()
