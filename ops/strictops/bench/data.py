"""The benchmark's inputs, and the check of its results."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

DTYPES = (
    *(torch.bool, torch.uint8, torch.int8, torch.uint16, torch.int16),
    *(torch.uint32, torch.int32, torch.uint64, torch.int64),
    *(torch.float8_e4m3fn, torch.float8_e5m2, torch.float16, torch.bfloat16),
    *(torch.float32, torch.float64),
)

# Drawing every element would take longer than timing it. This many are drawn and repeated: too
# many for a branch predictor to learn, and a prime, so that rows differ.
_DRAWN = 1_000_003

Shape = int | Sequence[int]


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def _repeated(values: Tensor, shape: Shape, device: torch.device) -> Tensor:
    result = torch.empty(
        (shape,) if isinstance(shape, int) else shape, dtype=values.dtype, device=device
    )
    values = values.to(device)
    for part in result.view(-1).split(len(values)):
        part.copy_(values[: len(part)])
    return result


def _draws(shape: Shape) -> int:
    return min(_DRAWN, shape if isinstance(shape, int) else math.prod(shape))


def normal(
    shape: Shape,
    dtype: torch.dtype,
    device: torch.device,
    into_domain: Callable[[Tensor], Tensor] = lambda x: x,
) -> Tensor:
    """Normal with σ = 2; its magnitude for an unsigned dtype, and its sign for bool."""
    values = into_domain(2 * torch.randn(_draws(shape)))
    values = values > 0 if dtype == torch.bool else values if dtype.is_signed else values.abs()
    return _repeated(values.to(dtype), shape, device)


def awkward(shape: Shape, dtype: torch.dtype, device: torch.device) -> Tensor:
    """Floats of every exponent, with a quarter zeros and a few infinities and NaNs."""
    count = _draws(shape)
    values = torch.randint(256, (count * dtype.itemsize,), dtype=torch.uint8).view(dtype)
    kind = torch.randint(32, (count,))
    for chosen, value in (
        (kind < 8, 0),
        (kind == 8, math.inf),
        (kind == 9, -math.inf),
        (kind == 10, math.nan),
    ):
        values[chosen] = value
    return _repeated(values, shape, device)


def blank(shape: Shape, dtype: torch.dtype, device: torch.device) -> Tensor:
    """An output whose pages exist, filled with a value that no row gives everywhere."""
    return _repeated(torch.full((min(_draws(shape), 1 << 20),), 77).to(dtype), shape, device)


def ends(tensor: Tensor) -> Tensor:
    """The first and the last rows of a tensor, a few thousand elements, in float64."""
    rows = max(1, 4096 // (tensor.numel() // len(tensor)))
    return torch.cat([tensor[:rows].double(), tensor[-rows:].double()]).detach()


def agrees(actual: Tensor, expected_ends: Tensor, slack: float = 0.0) -> bool:
    """Whether the ends of a result are these float64 values, as its dtype would hold them.

    `slack` is the error of the reference itself.
    """
    if actual.dtype == torch.bool:
        return torch.equal(ends(actual) != 0, expected_ends != 0)
    if not actual.is_floating_point():
        whole = torch.iinfo(actual.dtype)
        expected = expected_ends.nan_to_num(0).trunc().clamp(float(whole.min), float(whole.max))
        return torch.equal(ends(actual), expected)
    real = torch.finfo(actual.dtype)
    got, expected = (x.clamp(real.min, real.max) for x in (ends(actual), expected_ends.double()))
    step = real.eps * real.smallest_normal
    return torch.allclose(got, expected, real.eps + slack, step + slack, equal_nan=True)
