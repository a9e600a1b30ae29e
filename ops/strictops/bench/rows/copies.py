"""Casts, and changes of layout."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import Any

import torch
from torch import Tensor

import strictops

from ..data import DTYPES, agrees, awkward, blank, ends, name_of, normal
from ..row import Row, Setup, Work, bytes_of

_SAMPLE = [
    (torch.float32, torch.bfloat16),
    (torch.float16, torch.float32),
    (torch.float32, torch.float8_e4m3fn),
    (torch.float32, torch.uint8),
]
_WITH_OPTIONS = [
    (torch.float32, torch.int8, "nearest"),
    (torch.bfloat16, torch.int8, "nearest"),
    (torch.float16, torch.uint8, "nearest"),
    (torch.float64, torch.int32, "nearest"),
    (torch.float32, torch.int32, "wrap"),
    (torch.int64, torch.int32, "wrap"),
    (torch.float32, torch.float16, "saturate"),
    (torch.bfloat16, torch.float8_e5m2, "saturate"),
]


def copy_work(setup: Setup, dst: Tensor, src: Tensor) -> Work:
    def array(module: Any, x: Any, out: Any) -> None:
        module.copyto(out, x, casting="unsafe")

    return Work(
        ours=lambda: strictops.copy_(dst, src),
        peers=setup.spellings(
            lambda x, out: out.copy_(x), [src], dst, traced=lambda x: x, array=array
        ),
        check=lambda: agrees(dst, ends(src)),
        moved_bytes=bytes_of(dst, src),
    )


def _cast(
    source: torch.dtype,
    target: torch.dtype,
    setup: Setup,
    count: int = 0,
    draw: Callable[..., Tensor] = normal,
) -> Work:
    count = count or setup.count(source, target)
    return copy_work(setup, blank(count, target, setup.device), draw(count, source, setup.device))


def _cast_with_option(
    source: torch.dtype, target: torch.dtype, option: str, setup: Setup, count: int = 0
) -> Work:
    count = count or setup.count(source, target)
    src, dst = normal(count, source, setup.device), blank(count, target, setup.device)
    limits = torch.finfo(target) if target.is_floating_point else torch.iinfo(target)
    options: dict[str, Any] = {"rounding" if option == "nearest" else "overflow": option}

    def prepared(x: Tensor) -> Tensor:
        if option == "nearest":
            return x.round().clamp_(limits.min, limits.max)
        return x.clamp(limits.min, limits.max) if option == "saturate" else x

    return Work(
        ours=lambda: strictops.copy_(dst, src, **options),
        peers=setup.spellings(lambda x, out: out.copy_(prepared(x)), [src], dst, traced=prepared),
        check=lambda: agrees(dst, prepared(ends(src))),
        moved_bytes=bytes_of(dst, src),
    )


def _cast_to_new(setup: Setup) -> Work:
    x = normal(setup.count(torch.float32, torch.bfloat16), torch.float32, setup.device)
    ours = partial(strictops.convert, x, torch.bfloat16)
    return Work(
        ours=ours,
        peers=setup.spellings(lambda x, out=None: x.bfloat16(), [x], None),
        check=lambda: agrees(ours(), ends(x)),
        moved_bytes=6 * x.numel(),
    )


def _viewed(
    inner: tuple[int, ...],
    view: Callable[[Tensor], Tensor],
    source: torch.dtype,
    target: torch.dtype,
    setup: Setup,
) -> Work:
    """Copies a view of a tensor of shape (n, *inner) to a contiguous one."""
    kept = view(torch.empty(1, *inner, device="meta")).numel()
    rows = math.ceil(setup.count(source, target) / kept)
    src = view(normal((rows, *inner), source, setup.device))
    return copy_work(setup, blank(src.shape, target, setup.device), src)


def _into_columns(width: int, columns: int, dtype: torch.dtype, setup: Setup) -> Work:
    src = normal((setup.count(dtype, dtype) // width, width), dtype, setup.device)
    return copy_work(setup, blank((len(src), columns), dtype, setup.device)[:, -width:], src)


def _permuted(*order: int) -> Callable[[Tensor], Tensor]:
    return lambda x: x.permute(order)


def rows() -> Iterator[Row]:
    for pair in product(DTYPES, DTYPES):
        name = " to ".join(map(name_of, pair))
        yield Row("cast", name, partial(_cast, *pair), pair in _SAMPLE)
        yield Row("cast, 2^20", name, partial(_cast, *pair, count=1 << 20), pair == _SAMPLE[0])
    for source, target, option in _WITH_OPTIONS:
        name = f"{name_of(source)} to {name_of(target)}, {option}"
        cast = partial(_cast_with_option, source, target, option)
        yield Row("cast options", name, cast)
        yield Row("cast options", f"{name}, 2^20", partial(cast, count=1 << 20))
    common, name = _SAMPLE[0], "float32 to bfloat16"
    for count in (16, 4096):
        yield Row("small", f"{name}, {count}", partial(_cast, *common, count=count), count == 16)
    yield Row("special values", name, partial(_cast, *common, draw=awkward))
    to_integers = partial(_cast, torch.float32, torch.int16, draw=awkward)
    yield Row("special values", "float32 to int16", to_integers)
    yield Row("new output", name, _cast_to_new, True)

    layouts = [
        ("transpose", "matrix", (8192,), _permuted(1, 0)),
        ("transpose", "odd matrix", (8191,), _permuted(1, 0)),
        ("transpose", "NCHW to NHWC, C=64", (64, 56, 56), _permuted(0, 2, 3, 1)),
        ("transpose", "NHWC to NCHW, C=64", (56, 56, 64), _permuted(0, 3, 1, 2)),
        ("transpose", "NCHW to NHWC, C=3", (3, 224, 224), _permuted(0, 2, 3, 1)),
        ("transpose", "NHWC to NCHW, C=3", (224, 224, 3), _permuted(0, 3, 1, 2)),
        ("strided", "bshd to bhsd", (1024, 16, 64), _permuted(0, 2, 1, 3)),
        ("strided", "column slice", (3072,), lambda x: x[:, 1024:2048]),
        ("strided", "odd column slice", (3001,), lambda x: x[:, 1001:2000]),
        ("strided", "step 2", (4096,), lambda x: x[:, ::2]),
        ("strided", "step 3", (4096,), lambda x: x[:, ::3]),
        ("strided", "3 of 4 channels", (1024, 4), lambda x: x[..., :3]),
    ]
    dtypes = (torch.uint8, torch.bfloat16, torch.float32)
    for (group, name, inner, view), dtype in product(layouts, dtypes):
        make = partial(_viewed, inner, view, dtype, dtype)
        in_sample = dtype == torch.bfloat16 and name in ("matrix", "bshd to bhsd")
        yield Row(group, f"{name}, {name_of(dtype)}", make, in_sample)
    for (width, columns), dtype in product([(1, 2), (1, 3), (33, 40), (999, 3001)], dtypes):
        name = f"into {width} of {columns} columns, {name_of(dtype)}"
        yield Row("strided", name, partial(_into_columns, width, columns, dtype))
    for source, target in product((torch.bfloat16, torch.float32), repeat=2):
        make = partial(_viewed, (12, 1024, 64), _permuted(0, 2, 1, 3), source, target)
        yield Row("strided", f"bhsd to bshd, {name_of(source)} to {name_of(target)}", make)
    for heads in (3, 16):
        split = _permuted(0, 2, 1, 3)
        make = partial(_viewed, (1024, heads, 80), split, torch.float32, torch.bfloat16)
        yield Row("strided", f"bshd to bhsd, {heads} heads of 80, float32 to bfloat16", make)
    images = partial(_viewed, (224, 224, 3), _permuted(0, 3, 1, 2), torch.uint8, torch.bfloat16)
    yield Row("images", "uint8 NHWC to bfloat16 NCHW", images, True)
