"""Seeded layouts that nobody tuned for: permutations, odd sizes, offsets, steps and broadcasts."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

import strictops

from ..data import blank, name_of, normal
from ..row import Row, Setup, Work, bytes_of

_SIZES = (2, 3, 4, 5, 7, 8, 16, 17, 31, 64, 100, 129, 257, 1000)


@dataclass(frozen=True)
class _Layout:
    """Of a tensor whose dimension -1 grows to fill the working set."""

    sizes: tuple[int, ...]
    order: tuple[int, ...]
    step: int
    offset: int
    broadcast: int | None

    def __str__(self) -> str:
        words = ["×".join(str(size) if size > 0 else "n" for size in self.sizes)]
        words += ["as " + "".join(map(str, self.order))]
        words += [f"step {self.step}"] * (self.step > 1) + ["unaligned"] * self.offset
        words += [f"dim {self.broadcast} broadcast"] * (self.broadcast is not None)
        return " ".join(words)

    def tensor(self, count: int, dtype: torch.dtype, device: torch.device) -> Tensor:
        shape = [s if s > 0 else count // -math.prod(self.sizes) | 1 for s in self.sizes]
        stored = [1 if dim == self.broadcast else size for dim, size in enumerate(shape)]
        storage = normal(math.prod(stored) * self.step + self.offset, dtype, device)
        return storage[self.offset :: self.step].view(stored).expand(shape).permute(self.order)


def _draw(generator: random.Random) -> _Layout:
    rank = generator.randint(2, 6)
    while math.prod(sizes := generator.choices(_SIZES, k=rank - 1)) > 1 << 20:
        pass
    sizes.insert(generator.randrange(rank), -1)
    return _Layout(
        sizes=tuple(sizes),
        order=tuple(generator.sample(range(rank), rank)),
        step=generator.choice((1, 1, 1, 2, 3)),
        offset=generator.randrange(2),
        broadcast=generator.choice((None, None, None, generator.randrange(rank))),
    )


def _copy(layout: _Layout, dtype: torch.dtype, setup: Setup) -> Work:
    src = layout.tensor(setup.count(dtype, dtype), dtype, setup.device)
    dst = blank(src.shape, dtype, setup.device)
    return Work(
        ours=lambda: strictops.copy_(dst, src),
        peers=setup.spellings(lambda x, out: out.copy_(x), [src], dst, traced=lambda x: x),
        check=lambda: torch.equal(dst, src),
        moved_bytes=dst.nbytes + src.untyped_storage().nbytes(),
    )


def _compare(layout: _Layout, dtype: torch.dtype, setup: Setup) -> Work:
    y = layout.tensor(setup.count(dtype, dtype, torch.bool), dtype, setup.device)
    x, out = normal(y.shape, dtype, setup.device), blank(y.shape, torch.bool, setup.device)
    return Work(
        ours=lambda: strictops.lt(x, y, out=out),
        peers=setup.spellings(torch.lt, [x, y], out),
        check=lambda: torch.equal(out, x < y),
        moved_bytes=bytes_of(x, out) + y.untyped_storage().nbytes(),
    )


def rows() -> Iterator[Row]:
    generator = random.Random(0)
    for index in range(45):
        layout = _draw(generator)
        dtype = generator.choice((torch.uint8, torch.bfloat16, torch.float32, torch.float64))
        verb, make = ("x < y", _compare) if index % 3 == 2 else ("copy", _copy)
        yield Row(
            "random layout", f"{verb}, {name_of(dtype)}, {layout}", partial(make, layout, dtype)
        )
