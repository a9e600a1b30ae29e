"""What the tests of the transforms share."""

import math

import numpy as np
import pytest
import torch
from hypothesis import strategies as st

import strictops
from tools.accuracy.inputs import parameter_sets
from tools.accuracy.truth import doubles, name_of

NAMES = list(strictops.TRANSFORMS)
PLAIN = [name for name, row in strictops.TRANSFORMS.items() if not row.parameters]
PARAMETERISED = [name for name in NAMES if name not in PLAIN]

BITS = {2: torch.int16, 4: torch.int32, 8: torch.int64}
QUIET_NAN = {
    torch.float16: 0x7E00,
    torch.bfloat16: 0x7FC0,
    torch.float32: 0x7FC0_0000,
    torch.float64: 0x7FF8 << 48,
}

each_dtype = pytest.mark.parametrize("dtype", QUIET_NAN, ids=name_of)
each_name = pytest.mark.parametrize("name", NAMES)


def each_call(names=NAMES):
    """Each transform with each of its sets of parameters."""
    calls = [(name, params) for name in names for params in parameter_sets(name)]
    ids = [name + (str(list(params)) if params else "") for name, params in calls]
    return pytest.mark.parametrize(("name", "params"), calls, ids=ids)


@st.composite
def wild_calls(draw, name, dtype):
    """Any finite parameters, and inputs around the places that those make special."""
    any_size = st.builds(math.ldexp, st.floats(-1, 1), st.integers(-1060, 1023))
    number = (any_size | st.floats(-8, 8)).filter(bool)
    a, b = draw(number), draw(number)
    params = {"stabilize": (a,), "set_range": (min(a, b), max(a, b))}.get(name, (a, b))
    places = torch.tensor([a, b, -b / a, 1 / a, 1 / b, 3.79297773665 / a], dtype=torch.float64)
    factors = [1, -1, 1 + torch.finfo(dtype).eps, 1 - 1e-9, 1e-9, 0.37, 20, 360, 700]
    x = torch.outer(places, places.new_tensor(factors)).flatten()
    return params, torch.cat([x, x.new_tensor(draw(st.lists(number, max_size=8)))]).to(dtype)


def ordinary(name, suffix=""):
    """The transform as a function of x alone."""
    function, params = getattr(strictops, name + suffix), parameter_sets(name)[0]
    return lambda x, **options: function(x, *params, **options)


def bits(x):
    return x.detach().cpu().view(BITS[x.itemsize])


def assert_none(failed, what, **columns):
    """Fail with a few of the places where `failed` holds."""
    places = np.flatnonzero(failed)
    if places.size:
        columns = {k: doubles(v) if torch.is_tensor(v) else v for k, v in columns.items()}
        rows = [
            "  ".join(f"{key}={float(column[place])!r}" for key, column in columns.items())
            for place in places[:: places.size // 6 + 1]
        ]
        pytest.fail("\n".join([f"{places.size} of {len(failed)} {what}", *rows]), pytrace=False)


def assert_one_nan(x, got):
    assert_none(got.isnan().cpu() & (bits(got) != QUIET_NAN[got.dtype]), "are other NaNs", x=x)


def assert_same(x, got, want):
    """`got` has the bits of the doubles in `want`, with the one NaN wherever they are NaN."""
    differs = doubles(got).view(np.int64) != want.view(np.int64)
    both_nan = np.isnan(doubles(got)) & np.isnan(want)
    assert_none(differs & ~both_nan, "are wrong", x=x, got=got, want=want)
    assert_one_nan(x, got)
