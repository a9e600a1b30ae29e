import math

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exact
import layouts
import samples
import strictops

REDUCTIONS = [(strictops.count_if, np.sum), (strictops.any_of, np.any), (strictops.all_of, np.all)]
STORED = [torch.bool, torch.uint8, torch.int16, torch.bfloat16, torch.float32, torch.int64]


def check_answers(mask, x, *question, dims=(None,), keepdim=False, **options):
    """Holds every op here to a NumPy mask."""
    for dim in dims:
        for ours, theirs in REDUCTIONS:
            got = ours(x, *question, dim=dim, keepdim=keepdim, **options)
            assert got.dtype == (torch.int64 if theirs is np.sum else torch.bool)
            expected = theirs(mask, axis=dim, keepdims=keepdim)
            assert np.array_equal(got.cpu().numpy(), expected), (ours.__name__, question, dim)
    bits = strictops.pack_if(x, *question, **options)
    assert bits.dtype == torch.uint8
    expected = np.packbits(np.atleast_1d(mask), axis=-1, bitorder="little")
    assert np.array_equal(bits.cpu().numpy(), expected), question


@pytest.mark.parametrize("dtype", exact.DTYPES, ids=exact.name_of)
def test_every_condition_against_a_number(dtype, device):
    x = exact.from_bits(samples.comparison_inputs(dtype), dtype, device)
    values = exact.values_of(x)
    for condition in exact.CLASSES:
        check_answers(np.array([exact.matches(v, condition) for v in values]), x, condition)
    for condition in exact.CONDITIONS_WITH_Y:
        for y in samples.NUMBERS:
            meant = exact.literal(y, dtype)
            mask = np.array([exact.matches(v, condition, meant, 1.0) for v in values])
            check_answers(mask, x, condition, y, eps=1.0)


@pytest.mark.parametrize("x_dtype", exact.DTYPES, ids=exact.name_of)
def test_every_pair_of_dtypes(x_dtype, device):
    x = exact.from_bits(samples.comparison_inputs(x_dtype), x_dtype, device)[:, None]
    for y_dtype in exact.DTYPES:
        y = exact.from_bits(samples.comparison_inputs(y_dtype), y_dtype, device)
        for mode, condition in enumerate(strictops.CONDITIONS):
            if condition not in exact.CLASSES:
                mask = strictops.match_condition(x, condition, y, eps=1.0).cpu().numpy()
                check_answers(mask, x, mode, y, eps=1.0, dims=(mode % 2,))


@settings(max_examples=300)
@given(data=st.data())
def test_any_layout_and_dimensions(data, device):
    shape = data.draw(layouts.shapes(most=200_000))
    operands = []
    for seed, views in enumerate(
        [layouts.views(shape, expanded=True), layouts.broadcast_views(shape)]
    ):
        view = data.draw(views)
        storage, values = layouts.small_numbers(
            view.end, data.draw(st.sampled_from(STORED)), device, seed
        )
        operands.append((view.of(storage), values[view.places()]))
    (x, a), (y, b) = operands
    if data.draw(st.booleans()):
        y = b = data.draw(st.integers(0, 8))
    condition = data.draw(st.sampled_from(list(exact.COMPARISONS)))
    dim = tuple(
        d - data.draw(st.sampled_from([0, len(shape)]))
        for d in range(len(shape))
        if data.draw(st.booleans())
    )
    mask = np.asarray(exact.COMPARISONS[condition](a, b))
    check_answers(mask, x, condition, y, dims=(None, dim), keepdim=data.draw(st.booleans()))


@pytest.mark.parametrize(
    "shape", [(700, 4099), (9001, 300), (500_000, 3), (3, 500_001), (70, 90, 400)]
)
@pytest.mark.parametrize("threads", [1, 3])
def test_threads_share_the_work(shape, threads, device):
    values = np.random.default_rng(0).integers(0, 500, shape)
    x = torch.from_numpy(values).to(device, torch.int16)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        check_answers(values > 0, x, "gt", 0, dims=(None, 0, -1))
        check_answers(values.T < 1, x.permute(*range(x.dim())[::-1]), "lt", 1, dims=(None, 0, 1))
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("threads", [3, 7, 40])
@pytest.mark.parametrize("order", [(0, 1, 2, 3, 4), (4, 2, 0, 3, 1)])
def test_threads_share_totals_along_several_short_dimensions(order, threads, device):
    values = np.random.default_rng(0).integers(0, 70, (5, 7, 101, 9, 130)).transpose(order)
    x = torch.from_numpy(values).to(device, torch.int16)
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        check_answers(values > 0, x, "gt", 0, dims=(order.index(2), order.index(4)))
    finally:
        torch.set_num_threads(before)


@pytest.mark.parametrize("length", [2, 33, 255, 256, 600])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (3, 0, 2, 1)])
@pytest.mark.parametrize("kept", [(17, 31, 67), (9, 16, 33)])
def test_many_totals_of_the_outermost_dimension(kept, length, order, device):
    # Each total has its own chance of a match, from never to always.
    random = np.random.default_rng(0)
    chances = random.choice([0, 1 / length, 0.5, 1 - 1 / length, 1], kept)
    mask = (random.random((length, *chances.shape), np.float32) < chances).transpose(order)
    x = torch.from_numpy(mask).to(device, torch.int16)
    check_answers(mask, x, "gt", 0, dims=(order.index(0),))


@pytest.mark.parametrize("place", [0, 1, 4095, 4096, 999_999])
def test_one_element_decides_a_verdict(place, device):
    x = torch.zeros(1_000_000, device=device)
    assert not strictops.any_of(x, "is_nan") and strictops.all_of(x, "is_finite")
    x[place] = math.nan
    assert strictops.any_of(x, "is_nan") and not strictops.all_of(x, "is_finite")


def test_a_verdict_stops_once_it_is_known():
    # Reading 2^50 elements would take a day.
    x = torch.ones(1).expand(2**50)
    assert strictops.any_of(x, "eq", 1) and not strictops.all_of(x, "eq", 0)
    assert not strictops.equal(x, torch.zeros(1).expand(2**50))
    assert not strictops.allclose(x, torch.zeros(1))


@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0), (2, 0, 9)])
def test_no_elements(shape, device):
    x = torch.empty(shape, device=device)
    for question in (("gt", 0), ("eps_ne", 2**70)):
        check_answers(np.empty(shape, bool), x, *question, dims=(None, 0, -1))
    assert strictops.unpackbits(strictops.packbits(x), shape[-1]).shape == shape


def test_host_scalars_and_64_dimensions(device):
    x = torch.arange(12, device=device).view(3, 4)
    check_answers(np.arange(12).reshape(3, 4) > 4, torch.tensor(4.5), "lt", x, dims=(None, 0))
    assert strictops.count_if(torch.tensor(1, device=device), "eq", 1, dim=-1).shape == ()
    deep = x.view(3, *[1] * 62, 4)
    assert strictops.count_if(deep, "gt", 4, dim=63).flatten().tolist() == [0, 3, 4]
    bits = strictops.pack_if(deep, "gt", 4)
    assert strictops.unpackbits(bits, 4).flatten().tolist() == [False] * 5 + [True] * 7


def test_nearness_to_a_huge_int_along_a_dimension(device):
    x = torch.tensor([[2.0**70, math.nan, 0], [2.0**70] * 3], device=device)
    mask = np.array([[True, False, False], [True] * 3])
    check_answers(mask, x, "eps_eq", 2**70 + 1, eps=1, dims=(0, 1))
    check_answers(~mask, x, "eps_ne", 2**70 + 1, eps=1, dims=(0, 1))
    check_answers(mask & False, x, "eps_eq", 2**70 + 2, eps=1, dims=(0, 1))


@settings(max_examples=150)
@given(data=st.data())
def test_unpacking_agrees_with_numpy(data, device):
    shape = data.draw(layouts.shapes(most=20_000).filter(len))
    view, dtype = (
        data.draw(layouts.views(shape, expanded=True)),
        data.draw(st.sampled_from(exact.DTYPES)),
    )
    stored = np.random.default_rng(0).integers(0, 256, view.end, dtype=np.uint8)
    count = 8 * shape[-1] - data.draw(st.sampled_from([0, 0, 1, 4, 7]))
    got = strictops.unpackbits(view.of(torch.from_numpy(stored).to(device)), count, dtype=dtype)
    expected = np.unpackbits(stored[view.places()], axis=-1, count=count, bitorder="little")
    assert got.dtype == dtype and np.array_equal(layouts.as_numpy(got), expected)
    assert np.array_equal(
        strictops.packbits(got).cpu().numpy(), np.packbits(expected, axis=-1, bitorder="little")
    )


def test_any_byte_but_zero_is_true(device):
    mask = torch.tensor([0, 1, 2, 255, 128, 0, 0, 0, 7], dtype=torch.uint8, device=device)
    assert strictops.packbits(mask.view(torch.bool)).tolist() == [0b11110, 1]


X, BITS = torch.ones(2, 3), torch.ones(2, dtype=torch.uint8)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: strictops.count_if(X, "big", 1), ValueError, "count_if: condition is 'big'"),
        (lambda: strictops.any_of(X, 16), ValueError, "any_of: condition is 16"),
        (lambda: strictops.all_of(X, "gt"), TypeError, "all_of: condition 'gt' needs y"),
        (lambda: strictops.pack_if(X, "is_nan", 1), TypeError, "pack_if: .* takes no y"),
        (lambda: strictops.count_if(X, "eps_eq", 2**70, eps=-1), ValueError, "count_if: eps is -1"),
        (lambda: strictops.count_if(X, "gt", 0, dim=2), IndexError, "dim is 2; expected -2 to 1"),
        (lambda: strictops.count_if(X, "gt", 0, dim=(1, -1)), ValueError, "dimension 1 twice"),
        (lambda: strictops.count_if(X, "gt", X.T), RuntimeError, "expected shapes that broadcast"),
        (lambda: strictops.count_if(X.to_sparse(), "gt", 0), TypeError, "x is a sparse tensor"),
        (lambda: strictops.packbits(X.cfloat()), TypeError, "packbits: mask is complex64"),
        (lambda: strictops.unpackbits(X, 24), TypeError, "bits is float32; expected uint8"),
        (lambda: strictops.unpackbits(BITS[0], 8), ValueError, "bits has no dimensions"),
        (lambda: strictops.unpackbits(BITS, 17), ValueError, "count is 17 .* from 9 to 16"),
        (lambda: strictops.unpackbits(BITS, 8), ValueError, "count is 8 .* from 9 to 16"),
        (lambda: strictops.unpackbits(BITS[:0], -1), ValueError, "count is -1"),
        (
            lambda: strictops.unpackbits(BITS, 9, dtype=torch.cfloat),
            TypeError,
            "dtype is complex64",
        ),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.large
def test_counts_past_32_bits(device):
    row = (torch.arange(2**16, device=device) % 4).to(torch.uint8)
    x = row.expand(2**17 + 1, -1)
    assert strictops.count_if(x, "gt", 0) == 3 * 2**14 * (2**17 + 1) > 2**32
    assert strictops.count_if(x.expand(2, -1, -1), "lt", 4, dim=(1, 2)).tolist() == [x.numel()] * 2


@pytest.mark.large
def test_bits_past_32_bits(device):
    x = torch.zeros(2**32 + 11, dtype=torch.uint8, device=device)
    x[-2] = 5
    bits = strictops.pack_if(x, "eq", 5)
    assert bits[-1] == 2 and torch.count_nonzero(bits) == 1
    assert strictops.mismatch(x, x[:1]).first_index == (2**32 + 9,)
    del x
    mask = strictops.unpackbits(bits, 2**32 + 11)
    assert mask[-3:].tolist() == [False, True, False] and torch.count_nonzero(mask) == 1
