"""Comparisons and pairwise bool ops."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

import strictops

from ..data import DTYPES, agrees, awkward, blank, ends, name_of, normal
from ..row import Row, Setup, Work, bytes_of

_COLUMNS = 4096


@dataclass(frozen=True)
class _Question:
    """Each spelling is called as f(x, out=out) or f(x, y, out=out)."""

    ours: Callable[..., Tensor]
    eager: Callable[..., Tensor]
    array: Callable[..., object]


_POSITIVE = _Question(
    lambda x, out: strictops.gt(x, 0, out=out),
    lambda x, out=None: torch.gt(x, 0, out=out),
    lambda module, x, out: module.greater(x, 0, out=out),
)
_LESS = _Question(strictops.lt, torch.lt, lambda module, x, y, out: module.less(x, y, out=out))
_AND = _Question(
    strictops.logical_and,
    torch.logical_and,
    lambda module, x, y, out: module.logical_and(x, y, out=out),
)
_NEAR = _Question(
    lambda x, y, out: strictops.eps_equal(x, y, 0.5, out=out),
    lambda x, y, out=None: torch.le((x - y).abs_(), 0.5, out=out),
    lambda module, x, y, out: module.less_equal(abs(x - y), 0.5, out=out),
)
_IS_NAN = _Question(
    lambda x, out: strictops.match_condition(x, "is_nan", out=out),
    lambda x, out=None: torch.ne(x, x, out=out),
    lambda module, x, out: module.isnan(x, out=out),
)
_SMALL = _Question(
    lambda x, out: strictops.match_condition(x, "abs_lt", 1, out=out),
    lambda x, out=None: torch.lt(x.abs(), 1, out=out),
    lambda module, x, out: module.less(abs(x), 1, out=out),
)


def _mask(
    question: _Question,
    dtypes: tuple[torch.dtype, ...],
    setup: Setup,
    *,
    count: int = 0,
    broadcast: str = "",
    draw: Callable[..., Tensor] = normal,
    new_output: bool = False,
    out_dtype: torch.dtype = torch.bool,
) -> Work:
    count = count or setup.count(out_dtype, *(dtypes[:1] if broadcast else dtypes))
    shape = (max(1, count // _COLUMNS), min(count, _COLUMNS))
    y_shape = {"": shape, "row": (1, shape[1]), "column": (shape[0], 1)}[broadcast]
    inputs = [
        draw(s, dtype, setup.device) for s, dtype in zip((shape, y_shape), dtypes, strict=False)
    ]
    out = None if new_output else blank(shape, out_dtype, setup.device)
    ours = partial(question.ours, *inputs, out=out)
    return Work(
        ours=ours,
        peers=setup.spellings(question.eager, inputs, out, array=question.array),
        check=lambda: agrees(
            ours(), question.eager(*(ends(x.expand(shape)) for x in inputs)).to(out_dtype)
        ),
        moved_bytes=bytes_of(*inputs) + count * out_dtype.itemsize,
    )


def rows() -> Iterator[Row]:
    single, double = (torch.float32,), (torch.float32, torch.float32)
    cases = [
        *(("x > 0", _POSITIVE, (dtype,)) for dtype in DTYPES),
        *(("x < y", _LESS, (dtype, dtype)) for dtype in DTYPES),
        ("x < y", _LESS, (torch.float32, torch.bfloat16)),
        ("x < y", _LESS, (torch.int32, torch.float32)),
        ("x < y", _LESS, (torch.int64, torch.float64)),
        ("x < y", _LESS, (torch.uint8, torch.int64)),
        ("logical_and", _AND, (torch.bool, torch.bool)),
        ("logical_and", _AND, double),
        ("eps_equal", _NEAR, double),
        ("eps_equal", _NEAR, (torch.bfloat16, torch.bfloat16)),
        ("is_nan", _IS_NAN, single),
        ("abs_lt 1", _SMALL, single),
    ]
    for text, question, dtypes in cases:
        name = f"{text}, {' and '.join(map(name_of, dict.fromkeys(dtypes)))}"
        in_sample = dtypes[0] == torch.float32 and question in (_POSITIVE, _LESS)
        yield Row("compare", name, partial(_mask, question, dtypes), in_sample)
        yield Row("compare, 2^20", name, partial(_mask, question, dtypes, count=1 << 20))
    for dtype in (torch.bfloat16, torch.float32, torch.int64):
        for text, question, inputs in (("x > 0", _POSITIVE, 1), ("x < y", _LESS, 2)):
            name = f"{text}, {name_of(dtype)}, as {name_of(dtype)}"
            numeric = partial(_mask, question, (dtype,) * inputs, out_dtype=dtype)
            yield Row("compare", name, numeric)
            yield Row("compare, 2^20", name, partial(numeric, count=1 << 20))
    for way in ("row", "column"):
        yield Row("compare", f"x < {way}, float32", partial(_mask, _LESS, double, broadcast=way))
    positive, name = partial(_mask, _POSITIVE, single), "x > 0, float32"
    for count in (16, 4096):
        yield Row("small", f"{name}, {count}", partial(positive, count=count), count == 16)
    yield Row("special values", "x < y, float32", partial(_mask, _LESS, double, draw=awkward))
    yield Row("new output", name, partial(positive, new_output=True))
