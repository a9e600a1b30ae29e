"""One block of memory that all of a case's tensors are views of, and its model in bytes."""

import math
from dataclasses import dataclass

import torch

import exact
from samples import comparison_inputs


def indices(shape, strides, offset=0):
    places = [offset]
    for size, stride in zip(shape, strides, strict=True):
        places = [place + i * stride for place in places for i in range(size)]
    return places


def broadcast_shape(*shapes):
    """None if they do not broadcast."""
    rank = max(map(len, shapes))
    sizes = [
        set(column) - {1}
        for column in zip(*((1,) * (rank - len(s)) + s for s in shapes), strict=True)
    ]
    return None if any(len(s) > 1 for s in sizes) else tuple(s.pop() if s else 1 for s in sizes)


@dataclass(frozen=True)
class View:
    dtype: torch.dtype
    shape: tuple
    strides: tuple
    offset: int

    def places(self, shape=None):
        """The first byte of each element, broadcast to `shape`, in row-major order."""
        shape = self.shape if shape is None else shape
        own = (
            0 if size == 1 else stride
            for size, stride in zip(self.shape, self.strides, strict=True)
        )
        strides = (*(0,) * (len(shape) - len(self.shape)), *own)
        return [i * self.dtype.itemsize for i in indices(shape, strides, self.offset)]

    def overlaps_itself(self):
        return len(set(self.places())) < math.prod(self.shape)


class Arena:
    def __init__(self, random, device):
        self.random, self.device = random, device
        self.crowded = random.random() < 0.3
        self.bytes = bytearray(16)
        self.memory = None

    def shape(self):
        random = self.random
        if random.random() < 0.06:
            return random.choice([(33,), (65,), (130,), (9, 17), (16, 8), (3, 40), (40, 3)])
        return tuple(random.choices([0, 1, 2, 3, 5], [1, 8, 10, 6, 2], k=random.randrange(4)))

    def near_shape(self, shape):
        """Mostly one that broadcasts to `shape`."""
        kind = self.random.random()
        if kind < 0.6:
            return shape
        if kind < 0.95:
            kept = shape[self.random.randint(0, len(shape)) :]
            return tuple(self.random.choice([size, size, 1]) for size in kept)
        return self.shape()

    def dtype(self):
        return self.random.choice(exact.DTYPES)

    def view(self, dtype, shape):
        random = self.random
        strides = [random.randrange(8) for _ in shape]
        if random.random() < 0.85:
            stride = random.choice([1, 1, 1, 2, 3])
            for dim in random.sample(range(len(shape)), len(shape)):
                strides[dim] = stride
                stride *= shape[dim] + (random.random() < 0.2)
        start = 0 if self.crowded else len(self.bytes) // dtype.itemsize
        view = View(dtype, shape, tuple(strides), start + random.choice([0, 0, 1, 2, 5]))
        places, size = view.places(), dtype.itemsize
        end = max(places, default=view.offset * size) + size
        self.bytes += random.randbytes(max(0, -(-end // 16) * 16 - len(self.bytes)))
        for place in places:
            self.bytes[place : place + size] = self._draw_bits(dtype).to_bytes(size, "little")
        return view

    def _draw_bits(self, dtype):
        kind = self.random.random()
        if kind < 0.4:
            return self.random.choice(comparison_inputs(dtype))
        if kind < 0.7:
            return exact.encode(exact.convert(self.random.randint(-12, 12) / 4, dtype), dtype)
        return self.random.getrandbits(8 * dtype.itemsize)

    def bits(self, view, shape=None):
        size = view.dtype.itemsize
        return [int.from_bytes(self.bytes[p : p + size], "little") for p in view.places(shape)]

    def values(self, view, shape=None):
        return [exact.decode(bits, view.dtype) for bits in self.bits(view, shape)]

    def tensor(self, view):
        """Every view must have been drawn before the first tensor is made."""
        if not isinstance(view, View):
            return view
        if self.memory is None:
            self.memory = torch.frombuffer(bytearray(self.bytes), dtype=torch.uint8).to(self.device)
        return self.memory.view(view.dtype).as_strided(view.shape, view.strides, view.offset)

    def current_bytes(self):
        return bytearray(self.memory.cpu().numpy().tobytes())
