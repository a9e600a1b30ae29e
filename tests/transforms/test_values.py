"""The accuracy of the results, in each dtype."""

import json
import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from transform_checks import (
    PARAMETERISED,
    PLAIN,
    assert_none,
    assert_one_nan,
    assert_same,
    each_call,
    each_dtype,
    wild_calls,
)

import strictops
from tools import reference
from tools.accuracy.inputs import SPECIAL, every_value, sample
from tools.accuracy.truth import Truth, bound, correctly_rounded, doubles, name_of
from tools.sweep.sweep import RECORD, from_bits

each_plain = pytest.mark.parametrize("name", PLAIN)
NARROW = [torch.float16, torch.bfloat16, torch.float32]


def assert_rounded_by_mpfr(name, x):
    want = [reference.rounded(name, value, name_of(x.dtype)) for value in x.tolist()]
    assert_same(x, getattr(strictops, name)(x), np.array(want))


def assert_within_bound(name, params, x):
    got = getattr(strictops, name)(x, *params)
    truth = Truth.of(name, x, params)
    errors = truth.errors(got)
    columns = {"x": x, "got": got, "want": truth.nearest}
    assert_none(errors > bound(name, x.dtype), "are too far off", **columns, ulp=errors)
    wrong_sign = np.signbit(doubles(got)) != np.signbit(truth.nearest)
    assert_none(wrong_sign & ~np.isnan(truth.nearest), "have the wrong sign", **columns)
    assert_one_nan(x, got)


@each_plain
@pytest.mark.parametrize("dtype", NARROW[:2], ids=name_of)
def test_every_16_bit_input_is_correctly_rounded(name, dtype, device):
    x = every_value(dtype)
    want = correctly_rounded(name, x)
    assert_same(x, getattr(strictops, name)(x.to(device)), want)
    # A NaN sends its neighbours another way on the CPU. Each number comes once more, far from any.
    again = (~x.isnan()).nonzero().flatten().repeat(2)
    assert_same(x[again], getattr(strictops, name)(x[again].to(device)), want[again.numpy()])


@each_plain
def test_a_sample_of_float32_is_correctly_rounded(name, device):
    x = sample(name, (), torch.float32, 100_000)
    assert_same(x, getattr(strictops, name)(x.to(device)), correctly_rounded(name, x))


@each_plain
def test_the_hardest_float32_inputs_are_correctly_rounded(name, device):
    # Those of the other functions too: one that is exact has no hard inputs of its own.
    record = json.loads(RECORD.read_text())
    own = record[name]["hardest"].split()
    others = [word for entry in record.values() for word in entry["hardest"].split()[:1]]
    values = [from_bits(int(word, 16)) for word in own + others]
    x = torch.tensor(values, dtype=torch.float32, device=device)
    assert_rounded_by_mpfr(name, torch.cat([x, -x]))


@each_plain
def test_float64_is_within_its_bound(name, device):
    assert_within_bound(name, (), sample(name, (), torch.float64, 4000).to(device))


@each_call(PARAMETERISED)
@each_dtype
def test_transforms_with_parameters_are_within_their_bound(name, params, dtype, device):
    x = every_value(dtype) if dtype.itemsize == 2 else sample(name, params, dtype, 4000)
    assert_within_bound(name, params, x.to(device))


@pytest.mark.parametrize("name", PARAMETERISED)
@each_dtype
@settings(max_examples=25)
@given(data=st.data())
def test_the_bound_holds_for_any_parameters(name, dtype, device, data):
    params, x = data.draw(wild_calls(name, dtype))
    assert_within_bound(name, params, x.to(device))


@each_plain
@each_dtype
def test_zeros_and_infinities_give_the_right_value_and_sign(name, dtype, device):
    x = torch.tensor(SPECIAL, dtype=dtype)
    want = np.array([reference.rounded(name, value, name_of(dtype)) for value in SPECIAL])
    got = getattr(strictops, name)(x.to(device))
    # Such as acos(0) in float64, which need only be within its bound.
    inexact = (dtype == torch.float64) & np.isfinite(want) & (want * 4 != np.rint(want * 4))
    assert_same(x[~inexact], got[~inexact], want[~inexact])


@each_dtype
@pytest.mark.parametrize(
    ("name", "params", "want"),
    [
        ("affine", (0.0, 2.0), [2, 2, 2]),
        ("affine", (-1e-320, 2.0), [math.inf, 2, -math.inf]),
        ("scaled_tanh", (3.0, 0.0), [0, 0, 0]),
        ("scaled_tanh", (0.0, 3.0), [0, 0, 0]),
        ("scaled_tanh", (3.0, -1e-320), [3, 0, -3]),
        ("stabilize", (0.0,), [-math.inf, 0, math.inf]),
        ("set_range", (-math.inf, math.inf), [-math.inf, 0, math.inf]),
        ("set_range", (math.inf, math.inf), [math.inf] * 3),
    ],
)
def test_degenerate_parameters_still_give_the_limits(name, params, want, dtype, device):
    x = torch.tensor([-math.inf, 0, math.inf, math.nan], dtype=dtype, device=device)
    got = getattr(strictops, name)(x, *params).tolist()
    assert got[:3] == want
    assert math.isnan(got[3])


def test_default_parameters(device):
    x = torch.tensor([-9, 0.5, 9], device=device)
    assert strictops.set_range(x).tolist() == [0, 0.5, 1]
    assert (
        strictops.stabilize(x).tolist()
        == torch.tensor([-3.79297773665, 0.5, 3.79297773665]).tolist()
    )
