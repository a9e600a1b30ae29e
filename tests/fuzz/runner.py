"""Runs one case and holds it to its model."""

import random

import exact
import strictops

from .arena import Arena
from .cases import FAMILIES, REFUSED, Values


def _accepts(expected, bits):
    return expected(bits) if callable(expected) else expected == bits


def _check_tensor(expected, result, arena):
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    if expected.written is None:
        assert all(map(_accepts, expected.elements, exact.bits_of(result))), result
        return
    after, size, sent = arena.current_bytes(), expected.dtype.itemsize, {}
    for place, element in zip(expected.written.places(), expected.elements, strict=True):
        sent.setdefault(place, []).append(element)
    for place, elements in sent.items():
        bits = int.from_bytes(after[place : place + size], "little")
        assert any(_accepts(element, bits) for element in elements), (place, hex(bits))
        arena.bytes[place : place + size] = after[place : place + size]


def _check(case, arena):
    arguments = [arena.tensor(argument) for argument in case.arguments]
    keywords = {name: arena.tensor(value) for name, value in case.keywords.items()}
    try:
        result = getattr(strictops, case.function)(*arguments, **keywords)
    except (IndexError, RuntimeError, TypeError, ValueError) as error:
        assert case.expected is REFUSED and str(error).startswith("strictops."), error
    else:
        if isinstance(case.expected, Values):
            _check_tensor(case.expected, result, arena)
        else:
            assert result is case.expected, result
    assert arena.current_bytes() == arena.bytes, "memory outside the output changed"


def run_case(seed, device):
    """Returns whether the case was one to refuse."""
    arena = Arena(random.Random(seed), device)
    case = FAMILIES[seed % len(FAMILIES)](arena)
    try:
        _check(case, arena)
    except AssertionError as error:
        raise AssertionError(f"seed {seed}: {case}") from error
    return case.expected is REFUSED
