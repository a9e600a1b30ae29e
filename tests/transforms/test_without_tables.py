"""The transforms that the CPU computes in their dtype's own lanes, against torch in float64."""

import math
from fractions import Fraction

import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st
from transform_checks import assert_same

import strictops
from tools.accuracy.inputs import every_value
from tools.accuracy.truth import doubles, name_of

each_16_bit = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=name_of)
each_wide = pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=name_of)
SPECIAL = [0.0, -0.0, math.inf, -math.inf, math.nan, 6e-8, -1e-40]


def check(function, value, inside, dtype, device):
    """Every input, under every special gradient and one ordinary one."""
    x = every_value(dtype).repeat(len(SPECIAL) + 1)
    special = torch.tensor(SPECIAL).to(dtype).repeat_interleave(2**16)
    incoming = torch.cat([special, every_value(dtype).roll(12345)])
    wide = x.double()
    leaf = x.to(device).requires_grad_()
    result = function(leaf)
    (gradient,) = torch.autograd.grad(result, leaf, incoming.to(device))
    nan = wide.isnan()
    assert_same(x, result, doubles(value(wide).masked_fill(nan, math.nan).float().to(dtype)))
    assert_same(x, gradient, doubles((incoming.double() * inside(wide)).masked_fill(nan, math.nan)))


def check_window(function, low, high, dtype, device):
    def value(x):
        return x.masked_fill(x < low, low).masked_fill(x > high, high)

    check(function, value, lambda x: (x >= low) & (x <= high), dtype, device)


near_values = st.builds(math.ldexp, st.integers(-4100, 4100), st.integers(-150, 130))
bounds = near_values | st.floats(allow_nan=False)


@each_16_bit
@settings(max_examples=20)
@given(a=bounds, b=bounds)
@example(a=0.0, b=math.inf)
@example(a=-math.inf, b=-0.0)
@example(a=1e-60, b=1e60)
@example(a=-1e60, b=-1e-60)
@example(a=0.1, b=0.1)
def test_set_range(dtype, device, a, b):
    low, high = min(a, b), max(a, b)
    check_window(lambda x: strictops.set_range(x, low, high), low, high, dtype, device)


@each_wide
@settings(max_examples=50)
@given(a=bounds, b=bounds)
@example(a=0.0, b=1e60)
@example(a=-0.1, b=-0.0)
@example(a=1e-60, b=0.1)
def test_set_range_next_to_its_bounds(dtype, device, a, b):
    low, high = min(a, b), max(a, b)
    whole = torch.int32 if dtype == torch.float32 else torch.int64
    nearest = torch.tensor([low, high, *SPECIAL], dtype=torch.float64).to(dtype).view(whole)
    x = (nearest[:, None] + torch.arange(-2, 3, dtype=whole)).flatten().view(dtype)
    wide, leaf = x.double(), x.to(device, copy=True).requires_grad_()
    result = strictops.set_range(leaf, low, high)
    clamped = wide.masked_fill(wide < low, low).masked_fill(wide > high, high)
    assert_same(x, result, doubles(clamped.to(dtype)))
    (gradient,) = torch.autograd.grad(result, leaf, torch.full_like(result, -3.0))
    slope = ((wide >= low) & (wide <= high)).double().masked_fill(wide.isnan(), math.nan)
    assert_same(x, gradient, doubles(-3 * slope))


@each_wide
@pytest.mark.parametrize("width", [1, 3, 4, 7, 8, 9, 16, 17, 40, 100])
@pytest.mark.parametrize(
    ("name", "reference"),
    [
        ("rint", torch.round),
        ("hardtanh", lambda x: x.clamp(-1, 1)),
        ("stabilize_fp16", lambda x: x.masked_fill(x <= 0, 2.0**-14)),
    ],
)
def test_short_rows_keep_their_gaps(dtype, device, width, name, reference):
    values = torch.tensor([*SPECIAL, 0.5, -1.5, 2.5, 7.3, -0.3, 1], dtype=dtype)
    x = values.repeat(300 * (width + 3))[: 300 * (width + 3)].view(300, -1)
    wanted = x.clone()
    wanted[:, 1:-2] = reference(x[:, 1:-2])
    apart, in_place = x.to(device, copy=True), x.to(device, copy=True)
    getattr(strictops, name)(x.to(device)[:, 1:-2], out=apart[:, 1:-2])
    getattr(strictops, name + "_")(in_place[:, 1:-2])
    for result in apart, in_place:
        assert_same(x.flatten(), result.flatten(), doubles(wanted.flatten()))


@each_16_bit
@pytest.mark.parametrize("k", [1.0, -2.0, 1e-7, 1e50])
def test_stabilize(k, dtype, device):
    bound = float(Fraction("3.79297773665") / abs(Fraction(k)))
    check_window(lambda x: strictops.stabilize(x, k), -bound, bound, dtype, device)


@each_16_bit
def test_those_without_parameters(dtype, device):
    check_window(strictops.hardtanh, -1.0, 1.0, dtype, device)
    check(
        strictops.stabilize_fp16, lambda x: x.where(x > 0, 2**-14), lambda x: x > 0, dtype, device
    )
    check(strictops.rint, torch.round, torch.zeros_like, dtype, device)


@each_16_bit
@pytest.mark.parametrize(("a", "b"), [(1.7, 0.6), (-1.5, 0.0), (0.0, -0.0), (1e-40, 3e-45)])
def test_affine_rounds_as_its_float32_result_does(a, b, dtype, device):
    x = every_value(dtype)
    x = torch.cat([x[x.isfinite()], x]).to(device)

    def both(x, incoming):
        y = strictops.affine(x.requires_grad_(), a, b)
        return torch.cat([y.detach(), *torch.autograd.grad(y, x, incoming)])

    want = both(x.float(), x.flip(0).float()).to(dtype)
    assert_same(x.repeat(2), both(x, x.flip(0)), doubles(want))


@each_16_bit
@settings(max_examples=25)
@given(a=near_values | st.floats(-10, 10) | st.floats(allow_nan=False, allow_infinity=False))
@example(a=1.7)
@example(a=-2.0)
@example(a=-0.0)
@example(a=1.3e-42)
@example(a=1e39)
def test_a_large_gradient_of_affine_is_the_product_in_float64(dtype, a):
    # A large call multiplies in float32, unless that is wrong, as for an extreme a in bfloat16.
    every = every_value(dtype)
    incoming = torch.cat([every[every.isfinite()], every]).repeat(2 * torch.get_num_threads())
    x = torch.ones_like(incoming, requires_grad=True)
    (gradient,) = torch.autograd.grad(strictops.affine(x, a, 0.0), x, incoming)
    assert_same(incoming, gradient, doubles((incoming.double() * a).float().to(dtype)))
