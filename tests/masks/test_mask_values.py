"""Comparisons and pairwise bool ops, against the exact model."""

import math
import random

import pytest
import torch

import exact
import strictops
from exact import DTYPES, name_of
from samples import NUMBERS, comparison_inputs

x_dtypes = pytest.mark.parametrize("x_dtype", DTYPES, ids=name_of)
y_dtypes = pytest.mark.parametrize("y_dtype", DTYPES, ids=name_of)


def edges(dtype, device):
    x = exact.from_bits(comparison_inputs(dtype), dtype, device)
    return x, exact.values_of(x)


def assert_mask(mask, expected, cases, label):
    wrong = [c for c, a, e in zip(cases, mask.flatten().tolist(), expected, strict=True) if a != e]
    assert wrong[:5] == [], label


@x_dtypes
@y_dtypes
def test_two_tensors(device, x_dtype, y_dtype):
    (x, xs), (y, ys) = edges(x_dtype, device), edges(y_dtype, device)
    x, pairs = x[:, None], [(a, b) for a in xs for b in ys]
    for condition in exact.CONDITIONS_WITH_Y[:-2]:
        expected = [exact.matches(a, condition, b) for a, b in pairs]
        assert_mask(strictops.match_condition(x, condition, y), expected, pairs, condition)
        if condition in exact.COMPARISONS:
            assert_mask(getattr(strictops, condition)(x, y), expected, pairs, condition)
    distances = [0 if a == b else exact.distance(a, b) for a, b in pairs]
    for eps in (0, 5e-324, 1, 2.0**63, 2.0**64, math.inf):
        expected = [distance <= eps for distance in distances]
        assert_mask(strictops.eps_equal(x, y, eps), expected, pairs, eps)
        assert_mask(~strictops.match_condition(x, "eps_ne", y, eps=eps), expected, pairs, eps)
    for name, combine in exact.LOGIC.items():
        for false in (0, 1, 0.1, math.nan, 2**64):
            for_x, for_y = exact.literal(false, x_dtype), exact.literal(false, y_dtype)
            expected = [combine(a != for_x, b != for_y) for a, b in pairs]
            assert_mask(
                getattr(strictops, name)(x, y, false_value=false), expected, pairs, (name, false)
            )


@x_dtypes
@pytest.mark.parametrize("number", NUMBERS, ids=lambda number: str(number)[:24])
def test_a_tensor_and_a_number(device, x_dtype, number):
    y = exact.literal(number, x_dtype)
    near = exact.bits_near([y if abs(y) < 10**300 else math.inf], x_dtype, reach=3)
    x = exact.from_bits(comparison_inputs(x_dtype) + near, x_dtype, device)
    xs = exact.values_of(x)
    for condition in exact.CONDITIONS_WITH_Y:
        for eps in (0, 1, 2049.0, 2.0**64, math.inf) if condition.startswith("eps") else (0,):
            expected = [exact.matches(a, condition, y, eps) for a in xs]
            assert_mask(
                strictops.match_condition(x, condition, number, eps=eps),
                expected,
                xs,
                (condition, eps),
            )
            if condition == "eps_eq":
                assert_mask(strictops.eps_equal(x, number, eps), expected, xs, eps)
        if condition in exact.COMPARISONS:
            assert_mask(getattr(strictops, condition)(x, number), expected, xs, condition)
    for name, combine in exact.LOGIC.items():
        op = getattr(strictops, name)
        assert_mask(op(x, number), [combine(a != 0, y != 0) for a in xs], xs, name)
        assert_mask(op(x, 1, false_value=number), [combine(a != y, y != 1) for a in xs], xs, name)


@x_dtypes
@pytest.mark.parametrize("y_dtype", [torch.int64, torch.uint64, torch.float64], ids=name_of)
def test_a_cpu_scalar_tensor_is_exact_on_either_side(device, x_dtype, y_dtype):
    (x, xs), (scalars, ys) = edges(x_dtype, device), edges(y_dtype, "cpu")
    for scalar, y in zip(scalars, ys, strict=True):
        for condition in ("lt", "ne", "abs_ge", "eps_ne"):
            expected = [exact.matches(a, condition, y) for a in xs]
            assert_mask(
                strictops.match_condition(x, condition, scalar), expected, xs, (condition, y)
            )
            expected = [exact.matches(y, condition, a) for a in xs]
            assert_mask(
                strictops.match_condition(scalar, condition, x), expected, xs, (y, condition)
            )
        expected = [(a != 1) != (y != 1) for a in xs]
        assert_mask(strictops.logical_xor(x, scalar, false_value=1), expected, xs, y)
        assert_mask(strictops.logical_xor(scalar, x, false_value=1), expected, xs, y)


@x_dtypes
def test_every_narrow_value_by_itself(device, x_dtype):
    bits = range(1 << 8 * x_dtype.itemsize) if x_dtype.itemsize <= 2 else comparison_inputs(x_dtype)
    x = exact.from_bits(list(bits), x_dtype, device)
    xs = exact.values_of(x)
    for condition, test in exact.CLASSES.items():
        assert_mask(strictops.match_condition(x, condition), map(test, xs), xs, condition)
    assert_mask(strictops.le(x, -3), [a <= -3 for a in xs], xs, "le")
    shuffled = random.Random(0).sample(bits, len(bits))
    y = exact.from_bits(shuffled, x_dtype, device)
    assert_mask(
        strictops.lt(x, y), [a < b for a, b in zip(xs, exact.values_of(y), strict=True)], xs, "lt"
    )


@pytest.mark.parametrize("x_dtype", [torch.int64, torch.uint64], ids=name_of)
def test_the_distance_of_an_integer_and_a_float_is_rounded_once(device, x_dtype):
    generator = random.Random(1)
    for _ in range(300):
        # Often halfway between two doubles, where a tiny y decides.
        a = (
            generator.getrandbits(53) << 10 | generator.choice([512, 512, 511, 513])
        ) >> generator.choice([0, 0, 5])
        b = generator.uniform(-2, 2) * 2.0 ** generator.choice([-900, -60, 0, 10, 62, 110])
        x = torch.full((40,), a, dtype=x_dtype, device=device)
        y = torch.full((40,), b, dtype=torch.float64, device=device)
        distance = exact.distance(a, b)
        assert strictops.eps_equal(x, y, distance).all(), (a, b)
        assert not strictops.eps_equal(y, x, math.nextafter(distance, 0)).any(), (a, b)


def test_known_values(device):
    def tensor(value, dtype):
        return torch.tensor([value], dtype=dtype, device=device)

    assert strictops.lt(tensor(200, torch.uint8), 300)
    assert not strictops.eq(tensor(255, torch.uint8), -1)
    assert strictops.lt(tensor(1, torch.int32), 2**31)
    assert not strictops.eq(tensor(2**24 + 1, torch.int64), tensor(2**24, torch.float32))
    assert strictops.gt(tensor(2**60 + 1, torch.int64), tensor(2**60, torch.float64))
    assert strictops.lt(tensor(0, torch.float16), 1e-8)
    assert strictops.eq(tensor(0.1, torch.float32), 0.1)
    assert strictops.le(tensor(1, torch.bfloat16).clamp(max=0.1), 0.1)
    assert not strictops.eq(tensor(0.1, torch.float32), torch.tensor(0.1, dtype=torch.float64))
    assert not strictops.match_condition(tensor(-128, torch.int8), "abs_lt", 128)
    a, b = tensor([0, 0, 1, 0, 0], torch.int32), tensor([0, 0, 1, 1, 0], torch.int32)
    assert strictops.logical_xor(a, b).tolist() == [[0, 0, 0, 1, 0]]
    x = tensor([1, 1, 1, 0, 1, 1], torch.float32)
    assert strictops.match_condition(x, 0, 0).tolist() == [[0, 0, 0, 1, 0, 0]]


def test_libnd4j_numbers(device):
    xs = [-2.0, -1.0, 0.0, 1.0, 1.000001, 2.0, math.inf, math.nan]
    x = torch.tensor(xs, dtype=torch.float64, device=device)
    modes = "eps_eq eps_ne lt gt le ge abs_lt abs_gt is_inf is_nan eq ne abs_ge abs_le"
    for mode, condition in enumerate([*modes.split(), "is_finite", "not_finite"]):
        y = None if condition in exact.CLASSES else 1
        expected = [exact.matches(a, condition, y) for a in xs]
        assert strictops.match_condition(x, mode, y).tolist() == expected
        assert strictops.pairwise_bool(5, x, y, condition=mode).tolist() == expected
    for number, condition in {
        0: "eq",
        1: "gt",
        2: "lt",
        3: "eps_eq",
        4: "ge",
        6: "ne",
        10: "ne",
        11: "le",
    }.items():
        assert strictops.pairwise_bool(number, x, 1).tolist() == [
            exact.matches(a, condition, 1) for a in xs
        ]
    for number, combine in enumerate(exact.LOGIC.values(), start=7):
        assert strictops.pairwise_bool(number, x, 1, false_value=2).tolist() == [
            combine(a != 2, True) for a in xs
        ]
