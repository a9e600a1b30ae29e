"""Inputs that other libraries get wrong, and values from libnd4j's and ND4J's own tests."""

import math

import pytest
import torch
from torch.autograd import grad
from transform_checks import bits

import strictops


@pytest.mark.parametrize(
    ("name", "x", "dtype", "want"),
    [
        ("gelu", math.inf, torch.float32, math.inf),
        ("gelu", -math.inf, torch.float32, -0.0),
        ("gelu", -7, torch.float32, -8.958687807e-12),
        ("silu", -math.inf, torch.float32, -0.0),
        ("mish", -math.inf, torch.float32, -0.0),
        ("silu", -90, torch.float32, -7.374611362e-38),
        ("softplus", 20.5, torch.float64, 20.500000001250154),
    ],
)
def test_tails(name, x, dtype, want, device):
    got = getattr(strictops, name)(torch.tensor(x, dtype=dtype, device=device))
    assert bits(got) == bits(torch.tensor(want, dtype=dtype))


@pytest.mark.parametrize(
    ("name", "x", "dtype", "want"),
    [
        ("gelu_tanh", 1e20, torch.float32, 1),
        ("tanh", 10, torch.float32, 8.244614456e-09),
        ("tanh", 3.5, torch.bfloat16, 0.0036408847),
    ],
)
def test_gradients_in_the_tails(name, x, dtype, want, device):
    x = torch.tensor(x, dtype=dtype, device=device, requires_grad=True)
    getattr(strictops, name)(x).backward()
    assert bits(x.grad) == bits(torch.tensor(want, dtype=dtype))


def test_second_derivative_of_mish_at_100(device):
    x = torch.tensor(100.0, device=device, requires_grad=True)
    (first,) = grad(strictops.mish(x), x, create_graph=True)
    assert grad(first, x)[0] == 0


def test_gelu_at_once_and_one_at_a_time(device):
    x = torch.linspace(-6, 6, 1024, device=device)
    assert torch.equal(bits(strictops.gelu(x)), bits(torch.stack(list(map(strictops.gelu, x)))))


def test_gradient_of_gelu_with_a_transposed_incoming_gradient(device):
    x = torch.linspace(-6, 6, 37 * 41, device=device).view(37, 41).requires_grad_()
    incoming = torch.linspace(-1, 2, 37 * 41, device=device).view(41, 37).t()
    (transposed,) = grad(strictops.gelu(x), x, incoming)
    (contiguous,) = grad(strictops.gelu(x), x, incoming.contiguous())
    assert torch.equal(bits(transposed), bits(contiguous))


def test_values_from_libnd4j(device):
    x = torch.arange(8.0, device=device)
    assert strictops.rational_tanh(x).tolist() == pytest.approx(
        [0, 0.998222, 1.516093, 1.658054, 1.695077, 1.706884, 1.711427, 1.713446], abs=1e-5
    )
    assert (strictops.rectified_tanh_derivative(x) * (x + 1)).tolist() == pytest.approx(
        [0, 0.839949, 0.211952, 0.039464, 0.006705, 0.001089, 0.000172, 0.000027], abs=1e-5
    )
    got = strictops.rint(torch.tensor([-1.7, -1.5, -0.2, 0.2, 1.5, 1.7, 2], device=device))
    assert torch.equal(bits(got), bits(torch.tensor([-2, -2, -0.0, 0, 2, 2, 2])))
