"""Answers without a mask, with their peak extra memory."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor

import strictops

from ..data import awkward, name_of, normal
from ..row import Row, Setup, Work, bytes_of

_COLUMNS = 4096
_SINGLE, _BRAIN = torch.float32, torch.bfloat16


def _matrix(
    setup: Setup, count: int, *dtypes: torch.dtype, draw: Callable[..., Tensor] = normal
) -> Tensor:
    count = count or setup.count(*dtypes)
    return draw((max(1, count // _COLUMNS), min(count, _COLUMNS)), dtypes[0], setup.device)


def _work(
    setup: Setup,
    inputs: list[Tensor],
    ours: Callable[..., Any],
    eager: Callable[..., Any],
    *,
    traced: Callable[..., Any] | None = None,
    array: Callable[..., object] | None = None,
    agree: Callable[[Any, Any], bool] = torch.equal,
    written_bytes: int = 0,
) -> Work:
    """Every contender allocates its own result."""
    return Work(
        ours=partial(ours, *inputs),
        peers=setup.spellings(
            lambda *tensors, out: eager(*tensors),
            inputs,
            None,
            traced=traced or eager,
            array=(lambda *arguments, out: array(*arguments)) if array else None,
        ),
        check=lambda: agree(ours(*inputs), eager(*inputs)),
        moved_bytes=bytes_of(*inputs) + written_bytes,
        reports_memory=True,
    )


def _count(dtype: torch.dtype, setup: Setup, *, dim: int | None = None, count: int = 0) -> Work:
    return _work(
        setup,
        [_matrix(setup, count, dtype)],
        lambda x: strictops.count_if(x, "gt", 0, dim=dim),
        lambda x: torch.count_nonzero(x > 0, dim),
        array=lambda module, x: module.count_nonzero(x > 0, axis=dim),
    )


def _any_nan(setup: Setup) -> Work:
    return _work(
        setup,
        [_matrix(setup, 0, _SINGLE)],
        lambda x: strictops.any_of(x, "is_nan"),
        lambda x: x.isnan().any(),
        array=lambda module, x: module.isnan(x).any(),
    )


def _pack(dtype: torch.dtype, setup: Setup, *, count: int = 0) -> Work:
    x = _matrix(setup, count, dtype)
    weights = 1 << torch.arange(8, dtype=torch.uint8, device=setup.device)
    return _work(
        setup,
        [x],
        lambda x: strictops.pack_if(x, "gt", 0).view(-1),
        lambda x: ((x > 0).view(-1, 8) * weights).sum(1, dtype=torch.uint8),
        array=lambda module, x: module.packbits(x > 0, bitorder="little"),
        written_bytes=x.numel() // 8,
    )


def _unpack(setup: Setup) -> Work:
    bits = torch.randint(256, (setup.working_bytes // 8,), dtype=torch.uint8, device=setup.device)
    weights = 1 << torch.arange(8, dtype=torch.uint8, device=setup.device)
    return _work(
        setup,
        [bits],
        lambda bits: strictops.unpackbits(bits, 8 * len(bits)),
        lambda bits: (bits[:, None] & weights).bool().view(-1),
        array=lambda module, bits: module.unpackbits(bits, bitorder="little"),
        written_bytes=8 * len(bits),
    )


def _allclose(dtypes: tuple[torch.dtype, torch.dtype], setup: Setup, *, count: int = 0) -> Work:
    # Close, so that nobody can stop early, and not identical, so that nobody can skip the formula.
    x = _matrix(setup, count, *dtypes)
    return _work(
        setup,
        [x, (x * 1.01).to(dtypes[1])],
        lambda x, y: strictops.allclose(x, y, 0.05),
        lambda x, y: torch.allclose(x, y.to(x.dtype), 0.05),
        traced=lambda x, y: torch.isclose(x, y.to(x.dtype), 0.05).all(),
        array=lambda module, x, y: module.allclose(x, y, 0.05),
        agree=lambda ours, theirs: ours and theirs,
    )


def _equal(setup: Setup) -> Work:
    x = _matrix(setup, 0, _SINGLE, _SINGLE)
    return _work(
        setup,
        [x, x.clone()],
        strictops.equal,
        torch.equal,
        traced=lambda x, y: (x == y).all(),
        array=lambda module, x, y: module.array_equal(x, y),
        agree=lambda ours, theirs: ours and theirs,
    )


def _report_by_torch(x: Tensor, y: Tensor) -> tuple[Tensor, ...]:
    """Less than a Mismatch holds: no first index, no ULPs, and float64 only for float64."""
    x, y = (each.flatten().to(torch.promote_types(x.dtype, _SINGLE)) for each in (x, y))
    gap = (x - y).abs_().nan_to_num_(0, 0)
    return torch.count_nonzero(x != y), *gap.max(0), *(gap / y.abs()).nan_to_num_(0).max(0)


def _mismatch(
    dtypes: tuple[torch.dtype, torch.dtype],
    setup: Setup,
    *,
    scale: float = 1.01,
    count: int = 0,
    draw: Callable[..., Tensor] = normal,
) -> Work:
    x = _matrix(setup, count, *dtypes, draw=draw)
    return _work(
        setup,
        [x, (x * scale).to(dtypes[1])],
        partial(strictops.mismatch, equal_nan=False),
        _report_by_torch,
        agree=lambda ours, theirs: (
            ours.count == int(theirs[0])
            and math.isclose(ours.max_abs, float(theirs[1]), rel_tol=1e-6)
        ),
    )


def rows() -> Iterator[Row]:
    both = (_SINGLE, _SINGLE)
    cases: list[tuple[str, str, Callable[..., Work]]] = []
    for dtype in (_SINGLE, _BRAIN, torch.uint8, torch.int64):
        cases.append(("count_if", f"x > 0, {name_of(dtype)}", partial(_count, dtype)))
        cases.append(("pack_if", f"x > 0, {name_of(dtype)}", partial(_pack, dtype)))
    for pair in (both, (_BRAIN, _BRAIN), (_SINGLE, _BRAIN), (torch.float64, torch.float64)):
        name = " and ".join(map(name_of, dict.fromkeys(pair)))
        cases.append(("allclose", name, partial(_allclose, pair)))
        cases.append(("mismatch", name, partial(_mismatch, pair)))
    for group, name, make in sorted(cases, key=lambda case: case[0]):
        yield Row(group, f"{group} {name}", make, name.endswith("float32"))
        yield Row("reduce, 2^20", f"{group} {name}", partial(make, count=1 << 20))
    for dim in (0, 1):
        yield Row(
            "count_if", f"count_if x > 0, float32, dim={dim}", partial(_count, _SINGLE, dim=dim)
        )
    yield Row("mismatch", "mismatch float32, identical", partial(_mismatch, both, scale=1))
    yield Row("other reductions", "any_of is_nan, float32", _any_nan)
    yield Row("other reductions", "equal float32", _equal)
    yield Row("new output", "unpackbits", _unpack)
    yield Row("special values", "mismatch float32", partial(_mismatch, both, draw=awkward))
    for count in (16, 4096):
        yield Row(
            "small", f"count_if x > 0, float32, {count}", partial(_count, _SINGLE, count=count)
        )
        yield Row("small", f"allclose float32, {count}", partial(_allclose, both, count=count))
