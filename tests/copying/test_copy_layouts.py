"""Copies over shapes, strides, broadcasting and overlap."""

import math

import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import strictops
from exact import DTYPES
from layouts import (
    View,
    arbitrary_views,
    as_numpy,
    broadcast_views,
    shapes,
    significant_strides,
    small_numbers,
    views,
)

dtypes = st.sampled_from(DTYPES[1:])


def check_copy(copy, to, target, of, source, device, pair):
    """`pair` lines the source's values up with the destination's places."""
    dst, expected = small_numbers(to.end + 3, target, device, seed=1)
    src, values = small_numbers(of.end, source, device)
    expected[to.places()] = pair(values[of.places()])
    view = to.of(dst)
    assert copy(view, of.of(src)) is view
    np.testing.assert_array_equal(as_numpy(dst), expected)


@settings(max_examples=1000)
@given(st.data(), shapes(), dtypes, dtypes, st.booleans())
def test_copy(device, data, shape, target, source, same):
    to, of = data.draw(views(shape)), data.draw(broadcast_views(shape))
    check_copy(strictops.copy_, to, target, of, target if same else source, device, lambda x: x)


@settings(max_examples=300)
@given(st.data(), shapes(), dtypes, dtypes)
def test_copy_flat(device, data, shape, target, source):
    to = data.draw(views(shape))
    of = data.draw(views(tuple(data.draw(st.permutations(shape))), expanded=True))
    check_copy(strictops.copy_flat_, to, target, of, source, device, lambda x: x.reshape(shape))


def test_copy_flat_in_several_chunks(device):
    to, of = View((1100, 3, 401), (1, 1101, 3400)), View((401, 1100, 3), (4, 1700, 1))
    check_copy(
        strictops.copy_flat_,
        to,
        torch.int64,
        of,
        torch.float64,
        device,
        lambda x: x.reshape(to.shape),
    )


@pytest.mark.parametrize(
    ("to", "of"),
    [
        (View((9_000_001,), (1,), 1), View((9_000_001,), (1,), 3)),
        (View((3001, 3003), (3003, 1)), View((3001, 3003), (1, 3001))),
        (View((9001, 999), (1000, 1), 1), View((9001, 999), (1100, 1), 7)),
        (View((200_000, 45), (45, 1)), View((200_000, 45), (50, 1))),
        (View((60, 3, 50176), (150528, 50176, 1)), View((60, 3, 50176), (150528, 1, 3))),
        (View((60, 50176, 3), (150528, 3, 1)), View((60, 50176, 3), (150528, 1, 50176))),
    ],
)
@pytest.mark.parametrize("source", [torch.float32, torch.uint8])
def test_copies_too_large_for_the_cache(device, to, of, source):
    check_copy(strictops.copy_, to, torch.float32, of, source, device, lambda x: x)


@pytest.mark.parametrize("width", [31, 32, 33, 63, 64, 65, 100, 130])
@pytest.mark.parametrize(
    ("source", "target"),
    [(torch.float64, torch.int16), (torch.int64, torch.float64), (torch.uint8, torch.float32)],
)
def test_casts_of_short_rows(device, source, target, width):
    """Rows that change places, that repeat one element, and that have a step."""
    to = View((9, 70, width), (70 * width, width, 1))
    for strides in (width, 9 * width, 1), (70, 1, 0), (71 * 7 * width, 7 * width + 1, 7):
        of = View(to.shape, strides)
        check_copy(strictops.copy_, to, target, of, source, device, lambda x: x)


@pytest.mark.parametrize("length", [33, 65, 100, 1001])
@pytest.mark.parametrize("first", [1.0, math.nan])
@pytest.mark.parametrize("step", [1, 5])
def test_a_cast_in_place_converts_each_element_once(device, step, first, length):
    x = torch.tensor([first, *range(2, length + 1)], device=device).repeat_interleave(step)[::step]
    whole = strictops.copy_(x.view(torch.int32), x)
    assert whole.tolist() == [int(first == 1), *range(2, length + 1)]
    halves = torch.arange(length, dtype=torch.int16, device=device).repeat_interleave(step)[::step]
    assert strictops.copy_(halves.view(torch.float16), halves).tolist() == list(range(length))


@pytest.mark.parametrize("width", [9, 33, 100])
def test_a_cast_of_short_rows_in_place_converts_each_element_once(device, width):
    x = torch.arange(50.0 * width, device=device).view(25, -1)[:, :width]
    expected = x.tolist()
    assert strictops.copy_(x.view(torch.int32), x).tolist() == expected


@settings(max_examples=1500)
@given(
    st.data(), st.lists(st.integers(1, 5), max_size=4), st.sampled_from([torch.uint8, torch.int32])
)
def test_any_overlap(device, data, shape, source):
    """The source is another view of the same bytes, perhaps in a narrower dtype."""
    to, of = (data.draw(arbitrary_views(tuple(shape))) for _ in range(2))
    storage = (
        torch.arange(max(to.end, of.end), dtype=torch.int32, device=device) * 0x01010101 + 0x010203
    )
    before = storage.cpu().numpy().copy()
    sent = before.view(np.uint8 if source == torch.uint8 else np.int32)[of.places()]
    dst, src = to.of(storage), of.of(storage.view(source))
    if len(np.unique(to.places())) == math.prod(shape):
        strictops.copy_(dst, src)
        before[to.places()] = sent
        np.testing.assert_array_equal(storage.cpu().numpy(), before)
        return
    with pytest.raises(RuntimeError, match="dst overlaps itself"):
        strictops.copy_(dst, src)
    np.testing.assert_array_equal(storage.cpu().numpy(), before)
    strictops.copy_(dst, src, ignore_overlaps=True)
    for place, value in enumerate(storage.tolist()):
        candidates = sent[to.places() == place]
        assert value in candidates if len(candidates) else value == before[place]


@settings(max_examples=200)
@given(st.data(), shapes(most=20_000, dims=3), st.booleans())
def test_overlap_of_long_rows(device, data, shape, flat):
    assume(shape)
    to = data.draw(views(shape))
    of = data.draw(views(shape[::-1] if flat else shape, expanded=True))
    storage = torch.arange(max(to.end, of.end), device=device)
    expected = np.arange(len(storage))
    expected[to.places()] = of.places().reshape(shape)
    (strictops.copy_flat_ if flat else strictops.copy_)(to.of(storage), of.of(storage))
    np.testing.assert_array_equal(storage.cpu().numpy(), expected)


def test_shifting_rows(device):
    a = torch.arange(8, device=device).view(2, 4)
    strictops.copy_(a[:, 1:], a[:, :-1])
    assert a.tolist() == [[0, 0, 1, 2], [4, 4, 5, 6]]


def test_overlap_of_two_storages():
    array = np.arange(10_000)
    strictops.copy_(torch.from_numpy(array[1:]), torch.from_numpy(array[:-1]))
    assert array.tolist() == [0, *range(9_999)]


def test_an_undecided_output_is_refused():
    """Strides of a Conway-Guy set, whose subset sums all differ, which no short search can show."""
    series = [0, 1]
    for n in range(1, 22):
        series.append(2 * series[n] - series[n - round(math.sqrt(2 * n))])
    view = View((2,) * 22, tuple(series[-1] - term for term in series[:-1]))
    with pytest.raises(RuntimeError, match="dst may overlap itself"):
        strictops.copy_(view.of(torch.zeros(view.end, dtype=torch.uint8)), torch.tensor(1))


@settings(max_examples=300)
@given(st.data(), shapes(most=500))
def test_a_new_tensor_has_the_layout_of_torchs(device, data, shape):
    view = data.draw(views(shape, expanded=True))
    x = view.of(small_numbers(view.end, torch.int16, device)[0])
    formats = [torch.preserve_format, torch.contiguous_format]
    formats += {4: [torch.channels_last], 5: [torch.channels_last_3d]}.get(len(shape), [])
    for memory_format in formats:
        result = strictops.convert(x, torch.float32, memory_format=memory_format)
        expected = x.to(torch.float32, memory_format=memory_format)
        assert significant_strides(result) == significant_strides(expected)
        assert torch.equal(result, expected)


def test_convert_always_gives_a_new_tensor(device):
    x = torch.ones(3, device=device)
    strictops.convert(x).zero_()
    assert x.tolist() == [1, 1, 1]


def test_lazy_bits_are_honoured(device):
    z = torch.tensor([[1 + 2j, 3 - 4j]], device=device)
    strided = torch.zeros(1, 4, dtype=z.dtype, device=device)[:, ::2]
    assert strictops.copy_(strided, z.conj()).tolist() == [[1 - 2j, 3 + 4j]]
    assert strictops.convert(z.conj(), device="cpu").tolist() == [[1 - 2j, 3 + 4j]]
    assert strictops.convert(z.conj().imag, torch.int8, device="cpu").tolist() == [[-2, 4]]
    strictops.copy_(strided.conj(), z)
    assert strided.tolist() == [[1 - 2j, 3 + 4j]]
    strictops.copy_(strided.conj().imag, torch.tensor([5, 6], device=device))
    assert strided.tolist() == [[1 - 5j, 3 - 6j]]


@pytest.mark.parametrize("offset", [1, 2, 4])
def test_elements_that_are_not_aligned(offset):
    x, y = (
        torch.frombuffer(bytearray(8008), dtype=torch.float64, offset=offset, count=1000)
        for _ in range(2)
    )
    strictops.copy_(x, torch.arange(1000))
    strictops.gt(x, 499, out=y)
    assert y.tolist() == [0] * 500 + [1] * 500
    assert strictops.convert(x, torch.int16).tolist() == list(range(1000))
