"""Strided views for property tests, and NumPy's reading of them."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from hypothesis import strategies as st

# Both sides of a vector, a cache line, a block and a tile.
_SIZES = [
    1,
    1,
    2,
    2,
    3,
    3,
    4,
    5,
    7,
    8,
    15,
    16,
    17,
    33,
    64,
    127,
    128,
    129,
    300,
    600,
    4095,
    4096,
    4097,
    9000,
]


@dataclass(frozen=True)
class View:
    shape: tuple
    strides: tuple
    offset: int = 0

    @property
    def end(self):
        steps = zip(self.shape, self.strides, strict=True)
        return self.offset + 1 + sum(max(size - 1, 0) * stride for size, stride in steps)

    def of(self, storage):
        return storage.as_strided(self.shape, self.strides, self.offset)

    def places(self):
        """Each element's index in the storage."""
        places = np.full(self.shape, self.offset)
        for index, stride in zip(np.indices(self.shape, sparse=True), self.strides, strict=True):
            places += index * stride
        return places


@st.composite
def shapes(draw, most=40_000, dims=6):
    shape = []
    for _ in range(draw(st.integers(0, dims))):
        shape.append(draw(st.sampled_from([s for s in _SIZES if s * math.prod(shape) <= most])))
    return tuple(draw(st.permutations(shape)))


@st.composite
def views(draw, shape, expanded=False):
    """Permuted, padded, stepped and offset, with no two elements in one place unless `expanded`."""
    strides = [0] * len(shape)
    stride = draw(st.sampled_from([1, 1, 1, 1, 2, 3, 4, 5]))
    for dim in draw(st.permutations(range(len(shape))[::-1])):
        if not (expanded and draw(st.integers(0, 5)) == 5):
            strides[dim] = stride
            stride *= shape[dim] + draw(st.sampled_from([0, 0, 0, 1]))
    return View(shape, tuple(strides), draw(st.sampled_from([0, 0, 1, 3, 16])))


@st.composite
def broadcast_views(draw, shape):
    kept = shape[draw(st.sampled_from([0, 0, 0, 1, len(shape)])) :]
    return draw(views(tuple(draw(st.sampled_from([s, s, s, 1])) for s in kept), expanded=True))


@st.composite
def arbitrary_views(draw, shape):
    strides = tuple(draw(st.integers(0, 24)) for _ in shape)
    return View(shape, strides, draw(st.integers(0, 24)))


def small_numbers(count, dtype, device, seed=0):
    """A storage of whole numbers that every dtype holds, and the same as a NumPy array."""
    values = np.random.default_rng(seed).integers(0, 2 if dtype == torch.bool else 8, count)
    return torch.from_numpy(values).to(device, dtype, copy=True), values


def as_numpy(tensor):
    return tensor.cpu().to(torch.float64).numpy()


def significant_strides(tensor):
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]
