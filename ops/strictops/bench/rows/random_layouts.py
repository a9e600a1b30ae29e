"""Seeded layouts that nobody tuned for: permutations, odd sizes, offsets, steps and broadcasts."""

import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

import strictops

from ..data import blank, name_of, normal
from ..row import Row, Setup, Work, bytes_of

DTYPES = (torch.uint8, torch.bfloat16, torch.float32, torch.float64)
_SIZES = (2, 3, 4, 5, 7, 8, 16, 17, 31, 64, 100, 129, 257, 1000)


@dataclass(frozen=True)
class Layout:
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


def draw_layout(generator: random.Random) -> Layout:
    rank = generator.randint(2, 6)
    while math.prod(sizes := generator.choices(_SIZES, k=rank - 1)) > 1 << 20:
        pass
    sizes.insert(generator.randrange(rank), -1)
    return Layout(
        sizes=tuple(sizes),
        order=tuple(generator.sample(range(rank), rank)),
        step=generator.choice((1, 1, 1, 2, 3)),
        offset=generator.randrange(2),
        broadcast=generator.choice((None, None, None, generator.randrange(rank))),
    )


def _copy(layout: Layout, dtype: torch.dtype, setup: Setup) -> Work:
    src = layout.tensor(setup.count(dtype, dtype), dtype, setup.device)
    dst = blank(src.shape, dtype, setup.device)
    return Work(
        ours=lambda: strictops.copy_(dst, src),
        peers=setup.spellings(lambda x, out: out.copy_(x), [src], dst, traced=lambda x: x),
        check=lambda: torch.equal(dst, src),
        moved_bytes=dst.nbytes + src.untyped_storage().nbytes(),
    )


def compare_work(setup: Setup, x: Tensor, y: Tensor) -> Work:
    out = blank(y.shape, torch.bool, setup.device)
    return Work(
        ours=lambda: strictops.lt(x, y, out=out),
        peers=setup.spellings(torch.lt, [x, y], out),
        check=lambda: torch.equal(out, x < y),
        moved_bytes=bytes_of(x, out) + y.untyped_storage().nbytes(),
    )


def _compare(layout: Layout, dtype: torch.dtype, setup: Setup) -> Work:
    y = layout.tensor(setup.count(dtype, dtype, torch.bool), dtype, setup.device)
    return compare_work(setup, normal(y.shape, dtype, setup.device), y)


def _cast_into(layout: Layout, dtype: torch.dtype, setup: Setup) -> Work:
    dst = layout.tensor(setup.count(torch.float32, dtype), dtype, setup.device)
    src = normal(dst.shape, torch.float32, setup.device, into_domain=torch.abs)
    return Work(
        ours=lambda: strictops.copy_(dst, src),
        peers=setup.spellings(lambda x, out: out.copy_(x), [src], dst, traced=lambda x: x),
        check=lambda: torch.equal(dst, src.to(dtype)),
        moved_bytes=src.nbytes + dst.untyped_storage().nbytes(),
    )


def _count(layout: Layout, dtype: torch.dtype, setup: Setup) -> Work:
    x = layout.tensor(setup.count(dtype), dtype, setup.device)
    dim = x.shape.index(max(x.shape))
    ours = partial(strictops.count_if, x, "gt", 1, dim=dim)
    return Work(
        ours=ours,
        peers=setup.spellings(lambda x, out=None: torch.count_nonzero(x > 1, dim), [x], None),
        check=lambda: torch.equal(ours(), torch.count_nonzero(x > 1, dim)),
        moved_bytes=x.untyped_storage().nbytes(),
    )


def _pack(layout: Layout, dtype: torch.dtype, setup: Setup) -> Work:
    x = layout.tensor(setup.count(dtype), dtype, setup.device)
    weights = 1 << torch.arange(8, dtype=torch.uint8, device=setup.device)

    def eager(x: Tensor, out: None = None) -> Tensor:
        mask = x > 1
        if x.shape[-1] > 8:
            mask = torch.nn.functional.pad(mask, (0, -x.shape[-1] % 8))
        groups = torch.unflatten(mask, -1, (-1, min(x.shape[-1], 8)))
        return torch.sum(groups * weights[: groups.shape[-1]], -1, dtype=torch.uint8)

    ours = partial(strictops.pack_if, x, "gt", 1)
    return Work(
        ours=ours,
        peers=setup.spellings(eager, [x], None),
        check=lambda: torch.equal(ours(), eager(x)),
        moved_bytes=x.untyped_storage().nbytes() + ours().nbytes,
    )


_Make = Callable[[Layout, torch.dtype, Setup], Work]
WORKS: list[tuple[str, _Make]] = [
    *[("copy", _copy), ("copy", _copy), ("x < y", _compare)] * 15,
    *[("cast into", _cast_into), ("count_if", _count), ("pack_if", _pack)] * 8,
]


def draw_row(generator: random.Random, verb: str, make: _Make) -> Row:
    layout, dtype = draw_layout(generator), generator.choice(DTYPES)
    if make is _cast_into:
        layout = replace(layout, broadcast=None)
    return Row("random layout", f"{verb}, {name_of(dtype)}, {layout}", partial(make, layout, dtype))


def rows() -> Iterator[Row]:
    generator = random.Random(0)
    return (draw_row(generator, *work) for work in WORKS)
