"""Each function draws one call, and works out from the arena's bytes what it must do."""

import math
from dataclasses import dataclass, field

import torch

import exact
import strictops
from samples import NUMBERS
from tools import reference

from .arena import View, broadcast_shape

REFUSED = "refused"


@dataclass
class Values:
    """A tensor result. Each element is its bits, or a test of them."""

    dtype: torch.dtype
    shape: tuple
    elements: list
    written: View | None = None


@dataclass
class Case:
    function: str
    arguments: tuple
    keywords: dict = field(default_factory=dict)
    expected: object = REFUSED


def _rarely(arena, bad, *good):
    return bad if arena.random.random() < 0.02 else arena.random.choice(good)


def _mask(answers, dtype):
    one = exact.encode(exact.convert(1, dtype), dtype)
    return [one if answer else 0 for answer in answers]


def copy(arena):
    random, shape = arena.random, arena.shape()
    function = random.choice(["convert", "copy_", "copy_flat_"])
    target = arena.dtype()
    overflow = _rarely(arena, "clip", None, None, None, "saturate", "wrap", "error")
    rounding = _rarely(arena, "up", None, None, "nearest")
    options = {"overflow": overflow, "rounding": rounding}
    if function == "convert":
        src, dst, fits = arena.view(arena.dtype(), shape), None, True
        case = Case(function, (src, target), options)
    else:
        dst = arena.view(target, shape)
        flat = function == "copy_flat_"
        other = (
            _rarely(arena, arena.shape(), shape[::-1], (math.prod(shape),))
            if flat
            else arena.near_shape(shape)
        )
        src = arena.view(arena.dtype(), other)
        fits = (
            math.prod(other) == math.prod(shape) if flat else broadcast_shape(other, shape) == shape
        )
        options["ignore_overlaps"] = random.random() < 0.3
        fits = fits and (options["ignore_overlaps"] or not dst.overlaps_itself())
        case = Case(function, (dst, src), options)
    if not fits or overflow == "clip" or rounding == "up":
        return case
    if overflow == "wrap" and target not in exact.INTEGERS:
        return case
    bits = arena.bits(src, None if function == "copy_flat_" else shape)
    checked = bits if overflow == "error" and target != src.dtype else []
    if not any(exact.is_refused(exact.decode(b, src.dtype), target, rounding) for b in checked):
        converted = [exact.convert_bits(b, src.dtype, target, overflow, rounding) for b in bits]
        case.expected = Values(target, shape, converted, dst)
    return case


class _Pair:
    """x, and a y that is a tensor, a number or None."""

    def __init__(self, arena, has_y=True, numbers=True):
        self.arena, shape = arena, arena.shape()
        self.x = arena.view(arena.dtype(), shape)
        self.y, self.shape = None, shape
        if has_y and numbers and arena.random.random() < 0.4:
            self.y = arena.random.choice(NUMBERS)
        elif has_y:
            dtype = arena.random.choice([self.x.dtype, arena.dtype()])
            self.y = arena.view(dtype, arena.near_shape(shape))
            self.shape = broadcast_shape(shape, self.y.shape)

    def values(self):
        xs = self.arena.values(self.x, self.shape)
        if isinstance(self.y, View):
            return list(zip(xs, self.arena.values(self.y, self.shape), strict=True))
        return [(x, exact.literal(self.y, self.x.dtype)) for x in xs]


class _Question(_Pair):
    def __init__(self, arena):
        self.condition = _rarely(arena, "less", *strictops.CONDITIONS)
        needs_y = self.condition not in exact.CLASSES
        has_y = _rarely(arena, not needs_y, needs_y)
        self.eps = _rarely(
            arena, arena.random.choice([-1, math.nan]), 0, 1e-5, 0.25, 2.0**63, math.inf
        )
        super().__init__(arena, has_y)
        self.is_good = (
            self.condition != "less"
            and has_y == needs_y
            and self.eps >= 0
            and self.shape is not None
        )

    def answers(self):
        return [exact.matches(x, self.condition, y, self.eps) for x, y in self.values()]


def _with_output(arena, case, x, shape, elements, *, dtype=None, in_place=False, is_good=True):
    """Picks a new result, out= or in place. elements(dtype) is called once all views exist."""
    form = arena.random.choice(["new", "out", "in place" if in_place else "out"])
    written, result_dtype = None, dtype or arena.dtype()
    if form == "in place":
        case.function += "_"
        written, result_dtype = x, x.dtype
    elif form == "out":
        out_shape = _rarely(arena, (7, 1), shape or ())
        written = case.keywords["out"] = arena.view(
            _rarely(arena, arena.dtype(), result_dtype), out_shape
        )
        result_dtype = written.dtype
    elif dtype is None:
        case.keywords["dtype"] = result_dtype
    fits = written is None or (written.shape == shape and not written.overlaps_itself())
    if is_good and shape is not None and fits and dtype in (None, result_dtype):
        case.expected = Values(result_dtype, shape, elements(result_dtype), written)
    return case


def comparison(arena):
    pair, name = _Pair(arena), arena.random.choice(list(exact.COMPARISONS))

    def elements(dtype):
        return _mask([exact.matches(x, name, y) for x, y in pair.values()], dtype)

    return _with_output(
        arena, Case(name, (pair.x, pair.y)), pair.x, pair.shape, elements, in_place=True
    )


def condition(arena):
    asked = _Question(arena)
    case = Case("match_condition", (asked.x, asked.condition, asked.y), {"eps": asked.eps})
    if asked.condition == "eps_eq" and asked.y is not None:
        case = Case("eps_equal", (asked.x, asked.y, asked.eps))
    return _with_output(
        arena,
        case,
        asked.x,
        asked.shape,
        lambda dtype: _mask(asked.answers(), dtype),
        is_good=asked.is_good,
    )


def logic(arena):
    pair, name = _Pair(arena), arena.random.choice(list(exact.LOGIC))
    false = arena.random.choice([0, arena.random.choice(NUMBERS)])
    beside_y = pair.y if isinstance(pair.y, View) else pair.x
    for_x, for_y = (exact.literal(false, view.dtype) for view in (pair.x, beside_y))

    def elements(dtype):
        return _mask([exact.LOGIC[name](x != for_x, y != for_y) for x, y in pair.values()], dtype)

    return _with_output(
        arena, Case(name, (pair.x, pair.y), {"false_value": false}), pair.x, pair.shape, elements
    )


def _transformed(name, x, dtype, parameters):
    dtype_name = exact.name_of(dtype)
    rounded = reference.rounded(name, x, dtype_name, parameters)
    if rounded != rounded or not (parameters or dtype == torch.float64):
        return exact.encode(rounded, dtype)
    truth, bound = reference.exact(name, x, parameters), 2 if dtype == torch.float64 else 1
    return lambda bits: reference.ulp_error(exact.decode(bits, dtype), truth, dtype_name) <= bound


def transform(arena):
    random = arena.random
    row = random.choice(list(strictops.TRANSFORMS.values()))
    shape = tuple(random.choices([0, 1, 2, 3], [1, 8, 8, 4], k=random.randrange(3)))
    x = arena.view(_rarely(arena, arena.dtype(), *exact.FLOATS[2:]), shape)
    parameters = [
        _rarely(arena, math.nan, 0.0, 1.0, -2.5, 0.1, 3e4, 1e-200, 1e200) for _ in row.parameters
    ]
    is_good = x.dtype in exact.FLOATS[2:] and not any(map(math.isnan, parameters))
    is_good = is_good and (row.name != "set_range" or parameters[0] <= parameters[1])

    def elements(dtype):
        return [_transformed(row.name, value, dtype, parameters) for value in arena.values(x)]

    case = Case(row.name, (x, *parameters))
    return _with_output(
        arena, case, x, shape, elements, dtype=x.dtype, in_place=True, is_good=is_good
    )


def count(arena):
    asked, random = _Question(arena), arena.random
    function, fold = random.choice([("count_if", sum), ("any_of", any), ("all_of", all)])
    rank = len(asked.shape or ())
    dim = _rarely(arena, rank + 1, None, *range(-rank, rank))
    case = Case(function, (asked.x, asked.condition, asked.y), {"eps": asked.eps, "dim": dim})
    if asked.is_good and dim != rank + 1:
        answers = torch.tensor(asked.answers(), dtype=torch.bool).view(asked.shape)
        lines = answers.flatten() if dim is None else answers.movedim(dim, -1)
        rows = lines.reshape(math.prod(lines.shape[:-1]), lines.shape[-1]).tolist()
        dtype = torch.int64 if fold is sum else torch.bool
        case.expected = Values(dtype, tuple(lines.shape[:-1]), [int(fold(row)) for row in rows])
    return case


def pack(arena):
    asked = _Question(arena)
    if asked.shape == ():
        return pack(arena)
    case = Case("pack_if", (asked.x, asked.condition, asked.y), {"eps": asked.eps})
    if asked.is_good:
        *outer, length = asked.shape
        answers = asked.answers()
        rows = [answers[i * length : (i + 1) * length] for i in range(math.prod(outer))]
        packed = [
            sum(bit << k for k, bit in enumerate(row[i : i + 8]))
            for row in rows
            for i in range(0, length, 8)
        ]
        case.expected = Values(torch.uint8, (*outer, -(-length // 8)), packed)
    return case


def closeness(arena):
    pair, random = _Pair(arena, numbers=False), arena.random
    function = random.choice(["isclose", "allclose", "equal"])
    if function == "equal":
        same = pair.x.shape == pair.y.shape and all(x == y for x, y in pair.values())
        return Case(function, (pair.x, pair.y), expected=same)
    # rtol·|y| is exact for these, so a product and a sum round as an fma does.
    rtol, atol = random.choice([0, 1, 4]), _rarely(arena, -1, 0, 0.25, 2.0**63)
    equal_nan = random.random() < 0.5
    case = Case(function, (pair.x, pair.y, rtol, atol, equal_nan))
    if pair.shape is None or atol < 0:
        return case

    def is_close(x, y):
        if not (math.isfinite(x) and math.isfinite(y)):
            return x == y or (equal_nan and x != x and y != y)
        return exact.distance(x, y) <= rtol * abs(float(y)) + atol

    answers = [is_close(x, y) for x, y in pair.values()]
    case.expected = (
        all(answers)
        if function == "allclose"
        else Values(torch.bool, pair.shape, _mask(answers, torch.bool))
    )
    return case


FAMILIES = (copy, copy, copy, comparison, condition, logic, transform, count, pack, closeness)
