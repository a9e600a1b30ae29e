"""The ways to call a transform, and the calls that are refused."""

import math
import re
from pathlib import Path

import pytest
import torch
from transform_checks import PARAMETERISED, bits, each_dtype, each_name, ordinary

import strictops
from tools import reference
from tools.accuracy.inputs import parameter_sets

# libnd4j's TransformStrict, from 2 to 58. It has no 35.
NUMBERED = """
    scaled_tanh affine tanh_derivative hardtanh_derivative sigmoid_derivative softsign_derivative
    tan_derivative selu_derivative hardsigmoid_steep_derivative rational_tanh_derivative
    rectified_tanh_derivative silu_derivative acosh_derivative asinh_derivative sinh_derivative
    logsigmoid_derivative sigmoid_output_derivative stabilize stabilize_fp16 cube_derivative
    cos exp log set_range sigmoid sin softplus tanh acos asin atan hardtanh softsign -
    hardsigmoid_steep rational_tanh rectified_tanh sinh cosh tan selu silu log1p erf acosh asinh
    rint logsigmoid erfc expm1 atanh gelu_sigmoid gelu_sigmoid_derivative gelu_tanh
    gelu_tanh_derivative mish mish_derivative
"""
NUMBERS = {name: number for number, name in enumerate(NUMBERED.split(), 2) if name != "-"}


def test_the_table_has_all_58_with_their_numbers():
    numbers = {name: row.number for name, row in strictops.TRANSFORMS.items()}
    assert numbers == NUMBERS | {"gelu": None, "gelu_derivative": None}
    assert sorted(numbers) == sorted(reference.NAMES)
    assert len(numbers) == 58


@each_name
@each_dtype
def test_every_spelling_gives_the_same_bits(name, dtype, device):
    x = torch.linspace(-4, 4, 33, dtype=dtype, device=device)
    params = parameter_sets(name)[0]
    want = ordinary(name)(x)
    assert (want.dtype, want.device, want.shape) == (x.dtype, x.device, x.shape)

    out, resized, changed = torch.empty_like(x), x.new_empty(0), x.clone()
    assert ordinary(name)(x, out=out) is out
    assert ordinary(name)(x, out=resized) is resized
    assert ordinary(name, "_")(changed) is changed
    keywords = dict(zip(strictops.TRANSFORMS[name].parameters, params, strict=True))
    results = [out, resized, changed, getattr(strictops, name)(x, **keywords)]
    results.append(getattr(torch.ops.strictops, name)(x, *params))
    if name in NUMBERS:
        results.append(strictops.transform_strict(NUMBERS[name], x, *params))
    for result in results:
        assert torch.equal(bits(result), bits(want))


@each_name
@each_dtype
def test_the_length_moves_no_bit(name, dtype, device):
    x = (torch.randn(5000) * 2).to(device, dtype).requires_grad_()
    incoming = x.detach().flip(0)

    def forward_and_backward(part):
        piece = x[part]
        result = ordinary(name)(piece)
        return bits(torch.stack([result, *torch.autograd.grad(result, piece, incoming[part])]))

    whole = forward_and_backward(slice(None))
    for length in (0, 1, 3, 15, 16, 17, 127, 129, 4095, 4097):
        part = slice(length % 7, length % 7 + length)
        assert torch.equal(forward_and_backward(part), whole[:, part]), length


@each_name
@each_dtype
def test_a_broadcast_input_gives_the_bits_of_its_copy(name, dtype, device):
    values = torch.cat([torch.randn(68) * 2, torch.tensor([-0.0, math.nan])]).to(device, dtype)
    for x in values[:, None].expand(70, 45), values.expand(9, 70):
        assert torch.equal(bits(ordinary(name)(x)), bits(ordinary(name)(x.contiguous())))


def test_gelu_takes_torchs_approximate(device):
    x = torch.linspace(-4, 4, 33, device=device)
    assert torch.equal(strictops.gelu(x, approximate="tanh"), strictops.gelu_tanh(x))
    assert torch.equal(strictops.gelu_(x.clone(), approximate="tanh"), strictops.gelu_tanh(x))
    assert torch.equal(strictops.gelu(x, approximate="none"), strictops.gelu(x))
    with pytest.raises(ValueError, match=r"gelu.*approximate.*sigmoid"):
        strictops.gelu(x, approximate="sigmoid")


@each_name
@pytest.mark.parametrize(
    "dtype", [torch.bool, torch.int32, torch.float8_e4m3fn, torch.complex64], ids=str
)
def test_other_dtypes_are_refused_with_a_pointer_to_convert(name, dtype, device):
    x = torch.zeros(3, dtype=dtype, device=device)
    for function in (ordinary(name), ordinary(name, "_")):
        with pytest.raises(TypeError, match=rf"{name}.*convert"):
            function(x)


@pytest.mark.parametrize("number", [-1, 0, 1, 35, 59, None, "exp"])
def test_an_unknown_number_is_refused(number):
    with pytest.raises((ValueError, TypeError), match=rf"transform_strict.*op_num.*{number}"):
        strictops.transform_strict(number, torch.ones(1))


@pytest.mark.parametrize(
    ("name", "params"),
    [("exp", (1.0,)), ("affine", ()), ("affine", (1.0,)), ("stabilize", (1.0, 2.0))],
)
def test_a_missing_or_extra_parameter_is_refused(name, params):
    with pytest.raises(TypeError, match=name):
        strictops.transform_strict(NUMBERS[name], torch.ones(1), *params)


@pytest.mark.parametrize("name", PARAMETERISED)
@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_parameter_that_is_not_finite_is_refused_before_any_write(name, bad, device):
    if name == "set_range" and math.isinf(bad):
        bad = -math.nan
    x = torch.full((3,), 7.0, device=device)
    for place, parameter in enumerate(strictops.TRANSFORMS[name].parameters):
        params = list(parameter_sets(name)[0])
        params[place] = bad
        with pytest.raises(ValueError, match=rf"(?i){name}.*\b{parameter}\b.*{abs(bad)}"):
            getattr(strictops, name + "_")(x, *params)
    assert x.tolist() == [7, 7, 7]


@pytest.mark.parametrize("size", [0, 3])
def test_min_above_max_is_refused(size, device):
    with pytest.raises(ValueError, match=r"set_range.*min.*max"):
        strictops.set_range(torch.ones(size, device=device), 2.0, 1.0)


def test_the_reference_table_in_the_docs_has_every_name_and_number():
    page = (Path(__file__).parents[2] / "docs/transforms.md").read_text()
    rows = re.findall(r"^\| (\d*) ?\| `(\w+)", page, re.MULTILINE)
    documented = {name: int(number) if number else None for number, name in rows}
    assert documented == {name: row.number for name, row in strictops.TRANSFORMS.items()}
