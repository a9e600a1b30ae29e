"""Compares two checkpoints entry by entry, and each tensor a bounded box at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, Literal

import torch
from torch import Tensor
from tqdm import tqdm

from ..closeness import Index, Mismatch, mismatch
from ..reductions import any_of, count_if
from .checkpoints import Checkpoint

BOX_ELEMENTS = 4 << 20

Status = Literal[
    "equal",
    "close",
    "differs",
    "shape differs",
    "dtype differs",
    "only in A",
    "only in B",
    "not compared",
]

_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


@dataclass(frozen=True)
class Criteria:
    rtol: float
    atol: float
    bitwise: bool
    device: torch.device


@dataclass(frozen=True)
class Entry:
    name: str
    status: Status
    a: dict[str, Any] | None
    """A tensor's dtype and shape, or another value's repr."""
    b: dict[str, Any] | None
    mismatch: Mismatch | None = None

    @property
    def agrees(self) -> bool:
        return self.status in ("equal", "close")


def _describe(value: object) -> dict[str, Any]:
    if not isinstance(value, Tensor):
        return {"value": repr(value)}
    shape = [] if value.is_nested else list(value.shape)
    return {"dtype": str(value.dtype).removeprefix("torch."), "shape": shape}


def _boxes(shape: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """Slices of the leading dimensions that cover `shape` in row-major order."""
    if math.prod(shape) <= BOX_ELEMENTS:
        yield ()
        return
    cut = next(d for d in range(len(shape)) if math.prod(shape[d + 1 :]) <= BOX_ELEMENTS)
    step = BOX_ELEMENTS // math.prod(shape[cut + 1 :])
    for *outer, start in itertools.product(*map(range, shape[:cut]), range(0, shape[cut], step)):
        yield (*(slice(i, i + 1) for i in outer), slice(start, start + step))


def _placed(report: Mismatch, box: tuple[slice, ...]) -> Mismatch:
    """The report of a box, with indices into the whole tensor."""

    def move(index: Index | None) -> Index | None:
        return index and tuple(
            i + (box[d].start if d < len(box) else 0) for d, i in enumerate(index)
        )

    return replace(
        report,
        first_index=move(report.first_index),
        max_abs_index=move(report.max_abs_index),
        max_rel_index=move(report.max_rel_index),
    )


def _joined(first: Mismatch, second: Mismatch) -> Mismatch:
    # max() keeps the first of equals, as the rule for ties asks.
    absolute = max(first, second, key=lambda report: report.max_abs)
    relative = max(first, second, key=lambda report: report.max_rel)
    return Mismatch(
        count=first.count + second.count,
        total=first.total + second.total,
        first_index=first.first_index if first.count else second.first_index,
        max_abs=absolute.max_abs,
        max_abs_index=absolute.max_abs_index,
        max_rel=relative.max_rel,
        max_rel_index=relative.max_rel_index,
        max_ulp=max(first.max_ulp, second.max_ulp),
        nonfinite=first.nonfinite + second.nonfinite,
        ulp_histogram=tuple(
            a + b for a, b in zip(first.ulp_histogram, second.ulp_histogram, strict=True)
        ),
    )


def _has_numbers(dtype: torch.dtype) -> bool:
    """Whether it is one of the dtypes that the ops compare, or complex."""
    try:
        any_of(torch.empty(0, dtype=dtype.to_real()), "is_nan")
    except TypeError:
        return False
    return True


def _measure(x: Tensor, y: Tensor, criteria: Criteria) -> Mismatch:
    x, y = (each.to(criteria.device).resolve_conj().resolve_neg() for each in (x, y))
    if x.is_complex():
        x, y = torch.view_as_real(x), torch.view_as_real(y)
    x_bits, y_bits = (each.view(_INTEGERS[each.element_size()]) for each in (x, y))
    if not _has_numbers(x.dtype):
        return mismatch(x_bits, y_bits)
    report = mismatch(x, y, criteria.rtol, criteria.atol)
    if criteria.bitwise and count_if(x_bits, "ne", y_bits) != report.count:
        # Zeros of two signs, or NaNs of two kinds.
        in_bits = mismatch(x_bits, y_bits)
        return replace(report, count=in_bits.count, first_index=in_bits.first_index)
    return report


def _status_at_a_glance(x: object, y: object, bitwise: bool) -> Status | None:
    """None for two tensors whose elements must be read."""
    if not isinstance(x, Tensor) or not isinstance(y, Tensor):
        return "equal" if _describe(x) == _describe(y) else "differs"
    if any(t.layout != torch.strided or t.is_nested or t.is_quantized or t.is_meta for t in (x, y)):
        return "not compared"
    if x.shape != y.shape:
        return "shape differs"
    comparable = (
        _has_numbers(x.dtype) and _has_numbers(y.dtype) and x.is_complex() == y.is_complex()
    )
    return "dtype differs" if x.dtype != y.dtype and (bitwise or not comparable) else None


def _compare(name: str, a: Checkpoint, b: Checkpoint, criteria: Criteria) -> Entry:
    if name not in b.files:
        return Entry(name, "only in A", _describe(a.peek(name)), None)
    if name not in a.files:
        return Entry(name, "only in B", None, _describe(b.peek(name)))
    # No tensor is kept, since it would keep its mapping alive.
    in_a, in_b = _describe(a.peek(name)), _describe(b.peek(name))
    if status := _status_at_a_glance(a.peek(name), b.peek(name), criteria.bitwise):
        return Entry(name, status, in_a, in_b)
    report = reduce(
        _joined,
        (
            _placed(_measure(a.read(name, box), b.read(name, box), criteria), box)
            for box in _boxes(in_a["shape"])
        ),
    )
    status = "differs" if report.count else "close" if report.max_abs else "equal"
    return Entry(name, status, in_a, in_b, report)


def compare_checkpoints(a: Checkpoint, b: Checkpoint, criteria: Criteria) -> list[Entry]:
    names = list({**a.files, **b.files})
    # By pairs of shards, so that each is opened as seldom as can be.
    by_file = sorted(names, key=lambda name: (str(a.files.get(name)), str(b.files.get(name))))
    progress = tqdm(by_file, unit="tensor", leave=False, disable=None)
    entries = {name: _compare(name, a, b, criteria) for name in progress}
    return [entries[name] for name in names]
