"""The value of every conversion, against the exact model."""

import math
import re

import pytest
import torch

import exact
import strictops
from exact import DTYPES, name_of
from samples import conversion_inputs

pairs = pytest.mark.parametrize("target", DTYPES, ids=name_of)
sources = pytest.mark.parametrize("source", DTYPES, ids=name_of)


def options_for(target):
    if target in exact.INTEGERS:
        return [
            (overflow, rounding) for overflow in (None, "wrap") for rounding in (None, "nearest")
        ]
    return [(None, None), ("saturate", None)]


@sources
@pairs
def test_every_option_gives_the_exact_value(device, source, target):
    bits = conversion_inputs(source)
    x = exact.from_bits(bits, source, device)
    values = [exact.decode(pattern, source) for pattern in bits]
    for overflow, rounding in options_for(target):
        if source == target:
            expected = [exact.convert_bits(b, source, target, overflow, rounding) for b in bits]
        elif rounding is None or source.is_floating_point:
            expected = [
                exact.encode(exact.convert(v, target, overflow, rounding), target) for v in values
            ]
        result = strictops.convert(x, target, overflow=overflow, rounding=rounding)
        assert result.dtype == target
        actual = exact.bits_of(result)
        wrong = (
            []
            if actual == expected
            else [
                (v, hex(a), hex(e))
                for v, a, e in zip(values, actual, expected, strict=True)
                if a != e
            ]
        )
        assert wrong[:5] == [], (overflow, rounding)


CARRIERS = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def with_step(x, step):
    return x.repeat_interleave(step, -1)[..., ::step]


def stored_as(x, order):
    return x.permute(order).contiguous().movedim((0, 1, 2, 3), order)


# How an n×2×5×5 input is laid out, the output's step, and the gap after each 25 of its elements.
# With a gap, no row is a whole number of vectors, whatever their size.
STEPPED = {
    "dense to a step": (lambda x: x, 2, 0),
    "dense to short rows": (lambda x: x, 2, 1),
    "a step to a step": (lambda x: with_step(x, 2), 3, 0),
    "far steps": (lambda x: with_step(x, 5), 5, 1),
    "a step to dense": (lambda x: with_step(x, 5), 1, 1),
    "interleaved": (lambda x: stored_as(x, (0, 2, 3, 1)), 16, 1),
    "transposed": (lambda x: stored_as(x, (1, 2, 3, 0)), 2, 0),
    "uneven rows": (lambda x: stored_as(x, (0, 3, 2, 1)), 16, 1),
}


@sources
@pairs
def test_steps_get_the_exact_value_and_keep_their_neighbours(device, source, target):
    bits = conversion_inputs(source)
    bits = bits + bits[: -len(bits) % 50]
    expected = [exact.convert_bits(b, source, target, None, None) for b in bits]
    x = exact.from_bits(bits, source, device).view(CARRIERS[source.itemsize]).view(-1, 2, 5, 5)
    results = exact.from_bits(expected, target, device).view(CARRIERS[target.itemsize])
    for name, (arrange, step, gap) in STEPPED.items():
        actual = results.new_ones(len(x), 2, 25 + gap, step)
        wanted = actual.clone()
        wanted[:, :, :25, -1] = results.view(-1, 2, 25)
        strictops.copy_(actual[:, :, :25, -1].view_as(x).view(target), arrange(x).view(source))
        assert torch.equal(actual, wanted), name


@sources
@pairs
def test_short_rows_get_the_exact_value_and_keep_their_gaps(device, source, target):
    bits = conversion_inputs(source)[:: 29 if source.itemsize == 2 else 1]
    expected = [exact.convert_bits(b, source, target, None, None) for b in bits]
    x = exact.from_bits(bits, source, device).view(CARRIERS[source.itemsize])
    results = exact.from_bits(expected, target, device).view(CARRIERS[target.itemsize])
    for width in (9, 32, 45, 80):
        rows = len(bits) // (width + 1)
        inputs, wanted = (
            each[: rows * (width + 1)].view(rows, -1).clone() for each in (x, results)
        )
        wanted[:, width] = 1
        actual = torch.ones_like(wanted)
        strictops.copy_(actual[:, :width].view(target), inputs[:, :width].view(source))
        assert torch.equal(actual, wanted), width


@pytest.mark.parametrize("source", [torch.int32, torch.uint32, torch.int64, torch.uint64], ids=str)
@pytest.mark.parametrize("target", [torch.bfloat16, torch.float32, torch.float64], ids=name_of)
@pytest.mark.parametrize("step", [1, 5])
def test_any_one_bit_breaks_an_integers_tie(device, source, target, step):
    digits, limits = exact.FORMATS[target].fraction_bits + 1, torch.iinfo(source)
    values = [
        sign * (((1 << digits) + odd << shift) + side * (1 << bit))
        for shift in range(limits.bits - digits)
        for bit in range(shift + 1)
        for odd, side in ((1, 1), (3, -1))
        for sign in (1, -1)
    ]
    values = [1, *(v for v in values if limits.min <= v <= limits.max)]
    bits = [v % (1 << limits.bits) for v in values]
    x = with_step(exact.from_bits(bits, source, device).view(CARRIERS[source.itemsize]), step)
    expected = [exact.convert_bits(b, source, target, None, None) for b in bits]
    assert exact.bits_of(strictops.convert(x.view(source), target)) == expected


@sources
@pairs
def test_error_counts_exactly_the_values_that_do_not_fit(device, source, target):
    edges = [*(form.largest for form in exact.FORMATS.values()), math.inf, math.nan, 0, 0.5, 1]
    edges += [464, 61440, 65520, 2**128 - 2**119, 2**128 - 2**103]
    edges += [2**k - half for k in (7, 8, 15, 16, 31, 32, 63, 64) for half in (0, 0.5, -0.5, -1)]
    x = exact.from_bits(exact.bits_near(edges, source, reach=2), source, device)
    values = exact.values_of(x)
    for rounding in (None, "nearest"):
        refused = [
            i
            for i, v in enumerate(values)
            if source != target and exact.is_refused(v, target, rounding)
        ]
        if refused:
            dst = exact.from_bits([1] * len(x), target, device)
            with pytest.raises(
                ValueError, match=rf"has {len(refused)} value.*\({refused[0]},\)"
            ) as error:
                strictops.copy_(dst, x, overflow="error", rounding=rounding)
            shown = re.search(r"first is (\S+)", str(error.value))[1]
            assert repr(type(values[0])(shown)) == repr(values[refused[0]])
            assert set(exact.bits_of(dst)) == {1}
        rest = exact.from_bits(
            [b for i, b in enumerate(exact.bits_of(x)) if i not in refused], source, device
        )
        checked = strictops.convert(rest, target, overflow="error", rounding=rounding)
        expected = [
            exact.convert_bits(b, source, target, None, rounding) for b in exact.bits_of(rest)
        ]
        assert exact.bits_of(checked) == expected


def test_error_gives_the_first_index_in_row_major_order(device):
    x = torch.zeros(300, 7, 500, device=device).permute(2, 0, 1)
    x[499, 0, 0] = x[17, 299, 6] = x[17, 250, 3] = 1e6
    with pytest.raises(ValueError, match=r"x has 3 values .* 1e\+06 at index \(17, 250, 3\)"):
        strictops.convert(x, torch.float16, overflow="error")


@pytest.mark.parametrize(
    ("values", "source", "target", "options", "expected"),
    [
        ([math.nan, math.inf, -math.inf], torch.float32, torch.int32, {}, [0, 2**31 - 1, -(2**31)]),
        ([-2, 256, 300], torch.float32, torch.uint8, {}, [0, 255, 255]),
        ([500], torch.int32, torch.uint8, {"overflow": "wrap"}, [244]),
        ([500], torch.int32, torch.int8, {"overflow": "wrap"}, [-12]),
        ([500], torch.int32, torch.int8, {"overflow": "saturate"}, [127]),
        ([2049 + 2**-30], torch.float64, torch.float16, {}, [2050]),
        ([257 + 2**-30], torch.float64, torch.bfloat16, {}, [258]),
        ([2**60 + 2**36 + 1], torch.int64, torch.float32, {}, [2**60 + 2**37]),
        ([1e5, -math.inf], torch.float32, torch.float8_e4m3fn, {}, [448, -448]),
        ([1e5, -math.inf], torch.float32, torch.float16, {"overflow": "saturate"}, [65504, -65504]),
        ([0.5, 1.5, 2.5, -2.7], torch.float32, torch.int8, {"rounding": "nearest"}, [0, 2, 2, -3]),
    ],
)
def test_known_values(device, values, source, target, options, expected):
    x = torch.tensor(values, dtype=source, device=device)
    assert strictops.convert(x, target, **options).tolist() == expected


@sources
def test_a_value_does_not_depend_on_its_neighbours(device, source):
    """In a row of its own, a value takes any shortcut that others would bar, and the tail."""
    x = exact.from_bits(conversion_inputs(source), source, device)
    for target in DTYPES:
        bits = exact.UNSIGNED[target.itemsize]
        for part in x.split(4096):
            rows = torch.empty(len(part), 130, dtype=target, device=device)[:, :129]
            strictops.copy_(rows, part[:, None])
            mixed = strictops.convert(part, target)[:, None].expand_as(rows)
            assert torch.equal(rows.view(bits), mixed.view(bits)), target


@sources
def test_values_after_one_that_must_be_clamped_are_exact(device, source):
    """From such a value on, the CPU converts a row in another way."""
    extreme = math.nan if source.is_floating_point else exact.convert(2**64, source)
    bits = conversion_inputs(source)
    for first in range(0, len(bits), 4096):
        row = [exact.encode(extreme, source), *bits[first : first + 4096], *[0] * 64]
        x = exact.from_bits(row, source, device)
        values = exact.values_of(x)
        for target in exact.INTEGERS:
            expected = [exact.convert(value, target) for value in values]
            assert strictops.convert(x, target).tolist() == expected, target


@pytest.mark.parametrize(
    "dtype",
    [
        torch.complex32,
        torch.complex64,
        torch.complex128,
        torch.float8_e4m3fnuz,
        torch.float8_e8m0fnu,
        torch.float4_e2m1fn_x2,
    ],
    ids=name_of,
)
@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_other_dtypes_copy_to_themselves(device, dtype):
    raw = torch.randint(256, (70, 90, dtype.itemsize), dtype=torch.uint8, device=device)
    x = raw.view(dtype)[..., 0]
    for view in (lambda t: t, lambda t: t.transpose(0, 1), lambda t: t[::3, 1::2]):
        result = strictops.convert(view(x), memory_format=torch.contiguous_format)
        assert torch.equal(result[..., None].view(torch.uint8), view(raw))
    with pytest.raises(TypeError, match="can only be copied to itself"):
        strictops.convert(x, torch.float32)
    with pytest.raises(TypeError, match="can only be copied to itself"):
        strictops.convert(raw, dtype)
