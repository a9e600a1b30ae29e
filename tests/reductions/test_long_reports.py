"""Reports on rows so long that most pieces are only bounded, once the peaks are known."""

import itertools

import exact_closeness
import pytest
import torch

import strictops
from exact import name_of

PIECE = 512
SINGLE, BRAIN, HALF = torch.float32, torch.bfloat16, torch.float16


def nudged(x, steps):
    bits = x.view(torch.int32 if x.dtype == SINGLE else torch.int16)
    return (bits + steps).view(x.dtype)


@pytest.mark.parametrize(
    ("x_dtype", "y_dtype"),
    [(SINGLE, SINGLE), (BRAIN, SINGLE), (SINGLE, HALF), (torch.float8_e5m2, SINGLE)],
    ids=name_of,
)
@pytest.mark.parametrize("tolerance", [(0, 0), (1, 0), (0.3, 2.0**-20), (1e-50, 1)], ids=str)
def test_gaps_beside_a_power_of_two(device, x_dtype, y_dtype, tolerance):
    """Float32 rounds most of these gaps to a power of two, and float64 some."""
    powers = [sign * 2.0**k for k in (-70, -54, -53, -52, -30, -24, -23, -1, 0) for sign in (1, -1)]
    values = [0, *(power * factor for power in powers for factor in (1, 1 + 2.0**-23, 1.5))]
    pairs = [(5e4, 0)] * (2 * PIECE) + list(itertools.product(values, repeat=2))
    x, y = torch.tensor(pairs, device=device).T.contiguous()
    x, y = x.to(x_dtype), y.to(y_dtype)
    assert strictops.mismatch(x, y, *tolerance) == exact_closeness.report(x, y, *tolerance)


@pytest.mark.parametrize("dtype", [SINGLE, BRAIN], ids=name_of)
@pytest.mark.parametrize("peak", ["absolute", "relative", "ulps"])
@pytest.mark.parametrize("steps", [0, 1])
@pytest.mark.parametrize("transposed", [False, True])
def test_a_late_pair_that_ties_or_just_passes_one_peak(device, dtype, peak, steps, transposed):
    pairs = {"absolute": (1100, 1000), "relative": (1.33, 1.01), "ulps": (1.48, 1.98)}
    x, y = (torch.full((6, PIECE + 40), value, dtype=dtype, device=device) for value in (3.1, 3))
    for place, pair in enumerate(pairs.values()):
        x[0, 100 + place], y[0, 100 + place] = pair
    x[5, 7], y[5, 7] = pairs[peak]
    x[5, 7] = nudged(x[5, 7], -steps if peak == "ulps" else steps)
    if transposed:
        x, y = x.T, y.T
    assert strictops.mismatch(x, y) == exact_closeness.report(x, y)


@pytest.mark.parametrize(
    "pair",
    [
        (torch.nan, 1),
        (1, torch.nan),
        (torch.inf, torch.inf),
        (1, -torch.inf),
        (3e38, -3e38),
        (1e-44, 0),
        (2e-38, 1.9e-38),
        (0.0, -0.0),
        (1e-30, 0),
    ],
    ids=str,
)
def test_one_late_pair_is_special(device, pair):
    x, y = (torch.full((5 * PIECE - 3,), value, device=device) for value in (3.1, 3.0))
    x[0], y[0] = 1e30, 1e-3
    x[-1], y[-1] = pair
    assert strictops.mismatch(x, y) == exact_closeness.report(x, y)
