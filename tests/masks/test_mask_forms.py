"""Masks over layouts, with dtype=, with out= and in place, and their bad input."""

import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exact
import strictops
from exact import DTYPES, name_of
from layouts import as_numpy, broadcast_views, shapes, significant_strides, small_numbers, views

dtypes = st.sampled_from(DTYPES)
OPS = {
    strictops.lt: np.less,
    strictops.ne: np.not_equal,
    strictops.logical_xor: np.logical_xor,
    strictops.eps_equal: np.equal,
}


@settings(max_examples=700)
@given(st.data(), shapes(), st.sampled_from(list(OPS)), dtypes, dtypes, dtypes)
def test_any_layouts(device, data, shape, op, x_dtype, y_dtype, out_dtype):
    at_x, at_y = data.draw(views(shape, expanded=True)), data.draw(broadcast_views(shape))
    at_out = data.draw(views(shape))
    x, xs = small_numbers(at_x.end, x_dtype, device, seed=1)
    y, ys = small_numbers(at_y.end, y_dtype, device, seed=2)
    out, expected = small_numbers(at_out.end + 3, out_dtype, device)
    expected[at_out.places()] = OPS[op](xs[at_x.places()], ys[at_y.places()])
    op(at_x.of(x), at_y.of(y), out=at_out.of(out))
    np.testing.assert_array_equal(as_numpy(out), expected)


@settings(max_examples=300)
@given(st.data(), shapes(most=20_000, dims=3))
def test_in_place_beside_an_overlapping_operand(device, data, shape):
    at_x, at_y = data.draw(views(shape)), data.draw(broadcast_views(shape))
    storage, values = small_numbers(max(at_x.end, at_y.end), torch.float16, device)
    values[at_x.places()] = values[at_x.places()] >= values[at_y.places()]
    strictops.ge_(at_x.of(storage), at_y.of(storage))
    np.testing.assert_array_equal(as_numpy(storage), values)


@settings(max_examples=600)
@given(st.data(), shapes(most=300))
def test_a_new_result_has_the_layout_of_torchs(device, data, shape):
    x, y = (
        view.of(small_numbers(view.end, torch.float32, device)[0])
        for view in (data.draw(broadcast_views(shape)), data.draw(broadcast_views(shape)))
    )
    for ours, theirs in [
        (strictops.le(x, y), torch.le(x, y)),
        (strictops.le(x, y, out=x.new_empty(0)), torch.le(x, y)),
        (strictops.le(x, 3), torch.le(x, 3)),
        (strictops.rint(x), torch.round(x)),
    ]:
        assert ours.shape == theirs.shape
        assert significant_strides(ours) == significant_strides(theirs)
        assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("dtype", DTYPES, ids=name_of)
@pytest.mark.parametrize("name", exact.COMPARISONS)
def test_a_mask_of_any_dtype_holds_one_or_zero(device, dtype, name):
    values = [0, 1] * 700
    expected = [
        exact.encode(exact.convert(int(exact.matches(v, name, 1)), dtype), dtype) for v in values
    ]
    for y in (1, torch.ones(1, device=device)):
        x = exact.from_values([exact.convert(v, dtype) for v in values], dtype, device)
        result = getattr(strictops, name)(x, y, dtype=dtype)
        assert (result.dtype, exact.bits_of(result)) == (dtype, expected)
        assert getattr(strictops, f"{name}_")(x, y) is x
        assert exact.bits_of(x) == expected


def test_numpy_numbers(device):
    x = torch.tensor([1, 2], device=device)
    for y in (np.int64(2), np.float32(1.5), np.float64(1.5), np.uint8(2)):
        assert strictops.lt(x, y).tolist() == [True, False]


def test_a_negated_view(device):
    assert strictops.lt(torch.tensor([1j, -1j], device=device).conj().imag, 0).tolist() == [
        True,
        False,
    ]


def test_inputs_may_need_a_gradient_but_an_output_may_not(device):
    x = torch.ones(2, device=device, requires_grad=True)
    assert not strictops.gt(x, 0, dtype=x.dtype).requires_grad
    assert strictops.gt(x, 0, out=torch.zeros(2, device=device)).tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="out needs a gradient"):
        strictops.lt(x, 0, out=x)
    with pytest.raises(RuntimeError, match="leaf"):
        strictops.lt_(x, 0)
    assert x.tolist() == [1, 1]


def test_comparing_in_place_stops_the_gradient_as_in_torch(device):
    x = torch.tensor([1.0, -2.0, 3.0], device=device, requires_grad=True)
    y = 2 * x
    strictops.gt_(y[:2], 0)
    y.sum().backward()
    assert (y.tolist(), x.grad.tolist()) == ([1, 0, 6], [0, 0, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda x, out: strictops.lt(x, x[:, :2], out=out),
            RuntimeError,
            r"lt: x has shape \[2, 3\] and y has shape \[2, 2\]",
        ),
        (lambda x, out: strictops.lt(x, 2, out=out[0]), RuntimeError, r"out has shape \[3\]"),
        (lambda x, out: strictops.lt(x[0], 2, out=out), RuntimeError, r"out has shape \[2, 3\]"),
        (lambda x, out: strictops.lt_(out[0], x), RuntimeError, r"lt_: x has shape \[3\]"),
        (
            lambda x, out: strictops.lt(x, 2, out=out[0].expand(2, 3)),
            RuntimeError,
            "overlaps itself",
        ),
        (lambda x, out: strictops.lt(x, 2, dtype=torch.int8, out=out), TypeError, "dtype is"),
        (lambda x, out: strictops.lt(x, 2, dtype=torch.complex64), TypeError, "dtype is complex64"),
        (lambda x, out: strictops.lt(x * 1j, 2, out=out), TypeError, "x is complex64"),
        (lambda x, out: strictops.lt(x, x * 1j, out=out), TypeError, "y is complex64"),
        (lambda x, out: strictops.lt(x, 1j, out=out), TypeError, "y is a complex"),
        (lambda x, out: strictops.lt(x, "2", out=out), TypeError, "y is a str"),
        (lambda x, out: torch.ops.strictops.lt(x, 1j, out=out), TypeError, "y is complex"),
        (lambda x, out: strictops.lt(x, x.to("meta"), out=out), RuntimeError, "y is on meta"),
        (lambda x, out: strictops.eps_equal(x, x, -1e-320, out=out), ValueError, "eps is -"),
        (lambda x, out: strictops.eps_equal(x, 2**70, math.nan, out=out), ValueError, "eps is nan"),
        (
            lambda x, out: strictops.match_condition(x, "less", 2, out=out),
            ValueError,
            "'less'; expected one of eps_eq",
        ),
        (
            lambda x, out: strictops.match_condition(x, 16, 2, out=out),
            ValueError,
            "condition is 16",
        ),
        (lambda x, out: strictops.match_condition(x, "lt", out=out), TypeError, "needs y"),
        (
            lambda x, out: strictops.match_condition(x, "is_finite", 2, out=out),
            TypeError,
            "takes no y",
        ),
        (lambda x, out: strictops.pairwise_bool(12, x, x, out=out), ValueError, "op_num is 12"),
        (
            lambda x, out: strictops.pairwise_bool(5, x, x, out=out),
            TypeError,
            "expected condition=",
        ),
    ],
)
def test_bad_input_writes_nothing(device, call, error, message):
    out = torch.full((2, 3), 7.0, device=device)
    with pytest.raises(error, match=message):
        call(torch.ones(2, 3, device=device), out)
    assert out.eq(7).all()


@pytest.mark.parametrize("length", [139, 150, 191, 403])
def test_rows_that_end_within_a_block(device, length):
    generator = torch.Generator().manual_seed(0)
    storage = torch.randint(200, (9, length + 5), dtype=torch.uint8, generator=generator).to(device)
    x = storage[:, :length]
    expected = storage.clone()
    expected[:, :length] = x > 100
    assert torch.equal(strictops.gt(x, 100), x > 100)
    strictops.gt_(x, 100)
    assert torch.equal(storage, expected)


@pytest.mark.parametrize("width", [1, 5, 8, 31, 32, 33, 70])
@pytest.mark.parametrize("dtype", [torch.float16, torch.float32, torch.int64], ids=name_of)
def test_short_rows_in_place_are_read_before_they_are_written(device, dtype, width):
    storage, expected = small_numbers(200 * (width + 3), dtype, device)
    rows = expected.reshape(200, -1)[:, :width]
    rows[:] = rows > 3
    strictops.gt_(storage.view(200, -1)[:, :width], 3)
    np.testing.assert_array_equal(as_numpy(storage), expected)


@pytest.mark.parametrize("width", [32, 33, 63, 200])
@pytest.mark.parametrize("steps", [(2, 3), (1, 5), (4, 1)], ids=str)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int32, torch.float64], ids=name_of)
def test_wide_inputs_with_steps(device, dtype, steps, width):
    pairs = [small_numbers(9 * 1009, dtype, device, seed) for seed in range(2)]
    (x, a), (y, b) = (
        [each.reshape(9, -1)[:, : width * step : step] for each in pair]
        for pair, step in zip(pairs, steps, strict=True)
    )
    assert strictops.gt(x, y).tolist() == (a > b).tolist()
    assert strictops.le(x, y[0]).tolist() == (a <= b[0]).tolist()
    assert strictops.logical_xor(x, y).tolist() == np.logical_xor(a, b).tolist()
    assert strictops.count_if(x, "lt", 3, dim=1).tolist() == (a < 3).sum(1).tolist()
