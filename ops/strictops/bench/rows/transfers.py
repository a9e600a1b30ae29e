"""Copies between the host and a GPU, and many small copies at once."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch
from torch import Tensor

import strictops

from ..data import agrees, blank, ends, name_of, normal
from ..measure import seconds_per_call
from ..row import Row, Run, Setup, Work, bytes_of

_CPU = torch.device("cpu")
_WIDE, _NARROW = torch.float32, torch.bfloat16


def _fastest(setup: Setup, spellings: list[Run]) -> dict[str, Run]:
    """Of torch's ways to do the work, the one that is quickest here."""
    if "torch" not in setup.peers:
        return {}

    def best_seconds(run: Run) -> float:
        return min(seconds_per_call(run, 1, setup.device) for _ in range(3))

    return {"torch": min(spellings, key=best_seconds)}


def _is_right(dst: Tensor, src: Tensor) -> bool:
    if dst.is_cuda or src.is_cuda:
        torch.cuda.synchronize()
    return agrees(dst.cpu(), ends(src).cpu())


def _link(setup: Setup, dst: Tensor, src: Tensor, wire: str = "") -> Work:
    def on_wire() -> None:
        os.putenv("STRICTOPS_WIRE", wire)
        strictops.copy_(dst, src)
        os.putenv("STRICTOPS_WIRE", os.environ.get("STRICTOPS_WIRE", ""))

    def run_torch(first: Callable[[], Tensor], non_blocking: bool) -> None:
        dst.copy_(first(), non_blocking=non_blocking)
        torch.cuda.current_stream().synchronize()

    # In one call, or in two that convert before the link or after it.
    firsts = (lambda: src, lambda: src.to(dst.dtype), lambda: src.to(dst.device))
    return Work(
        ours=on_wire if wire else lambda: strictops.copy_(dst, src),
        peers=_fastest(setup, [partial(run_torch, *way) for way in product(firsts, (False, True))]),
        check=lambda: _is_right(dst, src),
        moved_bytes=min(dst.nbytes, src.nbytes),
        over_link=True,
        reports_memory=True,
    )


def _cast(
    upward: bool, pinned: bool, source: torch.dtype, target: torch.dtype, wire: str, setup: Setup
) -> Work:
    count = setup.count(source, target)
    src = normal(count, source, _CPU if upward else setup.device)
    dst = blank(count, target, setup.device if upward else _CPU)
    if pinned:
        dst, src = (dst, src.pin_memory()) if upward else (dst.pin_memory(), src)
    return _link(setup, dst, src, wire)


def _images(setup: Setup) -> Work:
    count = -(-setup.count(torch.uint8, _NARROW) // (224 * 224 * 3))
    src = normal((count, 224, 224, 3), torch.uint8, _CPU).permute(0, 3, 1, 2)
    return _link(setup, blank(src.shape, _NARROW, setup.device), src)


def _column_slice(setup: Setup) -> Work:
    src = normal((setup.count(_WIDE, _WIDE) // 1024, 2048), _WIDE, _CPU)[:, :1024]
    return _link(setup, blank(src.shape, _WIDE, setup.device), src)


def _many(from_host: bool, target: torch.dtype, against_loop: bool, setup: Setup) -> Work:
    block = normal((1000, 4096), _WIDE, _CPU if from_host else setup.device)
    srcs = [row.clone() for row in block]
    dsts = [blank(4096, target, setup.device) for _ in srcs]
    spellings: list[Run] = (
        [lambda: [src.to(setup.device, target) for src in srcs]]
        if against_loop
        else [
            lambda: [
                dst.copy_(src, non_blocking=True) for dst, src in zip(dsts, srcs, strict=True)
            ],
            lambda: torch._foreach_copy_(dsts, srcs, non_blocking=True),
        ]
    )
    return Work(
        ours=lambda: strictops.copy_many_(dsts, srcs),
        peers=_fastest(setup, spellings),
        check=lambda: all(map(_is_right, dsts, srcs)),
        moved_bytes=bytes_of(*dsts) if from_host else bytes_of(*dsts, *srcs),
        over_link=from_host,
        reports_memory=True,
    )


def rows() -> Iterator[Row]:
    pairs = [(_WIDE, _WIDE), (_WIDE, _NARROW), (_NARROW, _WIDE)]
    for upward, pinned, (source, target) in product((True, False), (True, False), pairs):
        memory = "pinned" if pinned else "pageable"
        group = "transfer, cast" if source != target else f"transfer, {memory}"
        ends_of_link = f"{memory} to GPU" if upward else f"GPU to {memory}"
        name = f"{ends_of_link}, {name_of(source)} to {name_of(target)}"
        make = partial(_cast, upward, pinned, source, target)
        yield Row(group, name, partial(make, ""), upward and source == _WIDE, needs_gpu=True)
        if pinned and (source, target) == ((_WIDE, _NARROW) if upward else (_NARROW, _WIDE)):
            for wire in ("narrow", "wide"):
                yield Row("transfer, wire", f"{name}, {wire}", partial(make, wire), needs_gpu=True)
    yield Row("transfer, cast", "uint8 NHWC to bfloat16 NCHW", _images, needs_gpu=True)
    yield Row("transfer, pageable", "column slice to GPU", _column_slice, needs_gpu=True)

    many = "1,000 of 16 KiB"
    loop = partial(_many, True, _WIDE, True)
    yield Row("transfer, many", f"{many} to GPU, against a loop of to()", loop, True, True)
    for target in (_WIDE, _NARROW):
        name = f"{many}, float32 to {name_of(target)}"
        yield Row("copy_many_", name, partial(_many, False, target, False), target == _NARROW)
        upload = partial(_many, True, target, False)
        yield Row("transfer, many", f"{name}, to GPU", upload, needs_gpu=True)
