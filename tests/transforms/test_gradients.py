"""Gradients: against the reference, which sees the tails, and against finite differences."""

import math

import gmpy2
import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.autograd import forward_ad, grad, gradcheck, gradgradcheck
from transform_checks import (
    PARAMETERISED,
    assert_none,
    assert_one_nan,
    bits,
    each_call,
    each_dtype,
    each_name,
    ordinary,
    wild_calls,
)

import strictops
from tools import reference
from tools.accuracy.inputs import sample
from tools.accuracy.truth import Truth, doubles, name_of, round_to


def backward(function, x, incoming):
    x = x.detach().requires_grad_()
    return grad(function(x), x, incoming)[0]


def second_derivative(function, x):
    x = x.detach().requires_grad_()
    (first,) = grad(function(x), x, torch.ones_like(x), create_graph=True)
    return grad(first, x, torch.ones_like(x))[0]


def incoming_for(slopes, dtype):
    """Ordinary gradients, and every other one sized to bring the product back into range."""
    form = reference.FORMATS[name_of(dtype)]
    random = np.random.default_rng(0)
    exponents = np.array([-gmpy2.get_exp(s) if gmpy2.is_regular(s) else 0 for s in slopes])
    exponents[::2] = 0
    fractions = random.uniform(0.5, 1, len(slopes)) * random.choice([-1, 1], len(slopes))
    values = np.ldexp(fractions, exponents.clip(form.lowest + 1, form.highest - 1))
    return torch.from_numpy(values).to(dtype)


def assert_backward_is_near(name, params, x, device):
    dtype = x.dtype
    slopes = reference.exact_many(name, x.tolist(), params, order=1)
    incoming = incoming_for(slopes, dtype)
    got = backward(
        lambda t: getattr(strictops, name)(t, *params), x.to(device), incoming.to(device)
    )
    with gmpy2.context(precision=256):
        truth = Truth.of_values([s * g for s, g in zip(slopes, incoming.tolist(), strict=True)])
    errors, limit = truth.errors(got), 1
    if dtype == torch.float64:
        abnormal = [
            gmpy2.is_regular(s) and not 2.0**-1022 <= abs(float(s)) < math.inf for s in slopes
        ]
        errors, limit = np.where(abnormal & ~np.isnan(doubles(got)), 0, errors), 4
    columns = {"x": x, "incoming": incoming, "got": got, "want": truth.nearest, "ulp": errors}
    assert_none(errors > limit, "are too far off", **columns)
    assert_one_nan(x, got)


@each_call()
@each_dtype
def test_backward_is_near_the_exact_product(name, params, dtype, device):
    assert_backward_is_near(name, params, sample(name, params, dtype, 1000, order=1), device)


@pytest.mark.parametrize("name", PARAMETERISED)
@each_dtype
@settings(max_examples=25)
@given(data=st.data())
def test_backward_is_as_near_for_any_parameters(name, dtype, device, data):
    assert_backward_is_near(name, *data.draw(wild_calls(name, dtype)), device)


@each_call()
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32], ids=name_of)
def test_a_zero_gradient_stays_zero_however_steep_the_function(name, params, dtype, device):
    x = sample(name, params, dtype, 100, order=1)
    x = x[x.isfinite()]
    x = x[[gmpy2.is_finite(s) for s in reference.exact_many(name, x.tolist(), params, order=1)]]
    x = x.to(device)
    got = backward(lambda t: getattr(strictops, name)(t, *params), x, torch.zeros_like(x))
    assert_none(doubles(got) != 0, "are not zero", x=x, got=got)


@each_call()
@each_dtype
def test_second_derivatives_are_finite_and_right(name, params, dtype, device):
    x = sample(name, params, dtype, 400, order=2)
    got = doubles(second_derivative(lambda t: getattr(strictops, name)(t, *params), x.to(device)))
    exact = np.array(reference.exact_many(name, x.tolist(), params, order=2), dtype=float)
    want = round_to(exact, name_of(dtype))
    info = torch.finfo(dtype)
    # Only finiteness is promised. This asks for more, but not next to a zero of the second
    # derivative, where its terms cancel, nor where they are subnormal before `a` scales them.
    slack = 1e-14 * ((abs(doubles(x)) > 0.01) & (abs(doubles(x)) < 4))
    if name == "scaled_tanh":
        slack += abs(params[0]) * 1e-320
    with np.errstate(invalid="ignore"):
        close = abs(got - want) <= max(info.eps, 1e-11) * (abs(want) + info.tiny) + slack
    assert_none(np.isfinite(want) & ~close, "are wrong", x=x, got=got, want=want)


@each_name
@each_dtype
def test_forward_mode_and_in_place_give_the_bits_of_backward(name, dtype, device):
    x = torch.linspace(-12, 12, 97, dtype=dtype, device=device)
    incoming = x.flip(0) + 0.3
    want = bits(backward(ordinary(name), x, incoming))
    in_place = ordinary(name, "_")
    assert torch.equal(bits(backward(lambda t: in_place(t.clone()), x, incoming)), want)
    for function in (ordinary(name), in_place):
        with forward_ad.dual_level():
            result = function(forward_ad.make_dual(x.clone(), incoming.clone()))
            assert torch.equal(bits(forward_ad.unpack_dual(result).tangent), want)


def smooth_points(name, device):
    """Inside the domain and off every kink, on each of the pieces."""
    points = [-4.1, -1.3, -0.6, 0.3, 1.2, 2.9]
    inside = [
        x
        for x in points
        if name in reference.PARAMETERISED or gmpy2.is_finite(reference.exact(name, x))
    ]
    return torch.tensor(inside, dtype=torch.float64, device=device, requires_grad=True)


@each_name
@pytest.mark.parametrize("in_place", [False, True], ids=["new", "in_place"])
def test_against_finite_differences(name, in_place, device):
    function = (lambda t: ordinary(name, "_")(t.clone())) if in_place else ordinary(name)
    x = smooth_points(name, device)
    assert gradcheck(
        function, x, check_forward_ad=True, check_batched_grad=True, check_batched_forward_grad=True
    )
    assert gradgradcheck(function, x, check_fwd_over_rev=True, check_batched_grad=True)


@pytest.mark.parametrize(
    ("name", "params", "x", "slope"),
    [
        ("selu", (), 0.0, 1.7580993408473768),
        ("hardtanh", (), -1.0, 1),
        ("hardtanh", (), 1.0, 1),
        ("hardsigmoid_steep", (), -2.5, 0.2),
        ("hardsigmoid_steep", (), 2.5, 0.2),
        ("rectified_tanh", (), 0.0, 0),
        ("set_range", (-2.0, 3.0), -2.0, 1),
        ("set_range", (-2.0, 3.0), 3.0, 1),
        ("set_range", (0.0, 0.1), 0.10000000149011612, 0),
        ("stabilize_fp16", (), 0.0, 0),
        ("rint", (), 0.5, 0),
        ("hardtanh_derivative", (), 1.0, 0),
        ("acosh", (), 1.0, math.inf),
    ],
)
def test_slopes_at_kinks(name, params, x, slope, device):
    x = torch.tensor(x, device=device)
    got = backward(lambda t: getattr(strictops, name)(t, *params), x, torch.ones_like(x))
    assert got.item() == np.float32(slope)


@each_name
def test_a_third_derivative_raises(name, device):
    x = smooth_points(name, device)
    (first,) = grad(ordinary(name)(x).sum(), x, create_graph=True)
    with pytest.raises(RuntimeError, match=name):
        (second,) = grad(first.sum(), x, create_graph=True)
        grad(second.sum(), x)


@pytest.mark.parametrize("modes", ["fff", "ffr", "frf", "frr", "rff", "rfr", "rrf", "rrr"])
def test_every_mix_of_modes_gives_two_orders_and_refuses_a_third(modes, device):
    inner, middle, outer = ({"f": torch.func.jacfwd, "r": torch.func.jacrev}[m] for m in modes)
    x = torch.tensor(0.7, dtype=torch.float64, device=device)
    second = middle(inner(strictops.sin))
    assert second(x).item() == pytest.approx(-math.sin(0.7), rel=1e-14)
    with pytest.raises(RuntimeError, match="sin"):
        outer(second)(x)
