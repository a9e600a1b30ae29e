"""A slow, exact model of conversion and comparison, in Python's ints and Fractions.

A value is a Python int, or a Python float for a floating dtype. Python compares the two exactly.
"""

import functools
import math
import operator
from dataclasses import dataclass
from fractions import Fraction

import torch


@dataclass(frozen=True)
class FloatFormat:
    width: int
    fraction_bits: int
    least_exponent: int
    largest: float
    nan_bits: int
    has_infinity: bool = True


FORMATS = {
    torch.float8_e4m3fn: FloatFormat(8, 3, -6, 448.0, 0x7F, has_infinity=False),
    torch.float8_e5m2: FloatFormat(8, 2, -14, 57344.0, 0x7E),
    torch.float16: FloatFormat(16, 10, -14, 65504.0, 0x7E00),
    torch.bfloat16: FloatFormat(16, 7, -126, (2 - 2**-7) * 2.0**127, 0x7FC0),
    torch.float32: FloatFormat(32, 23, -126, (2 - 2**-23) * 2.0**127, 0x7FC00000),
    torch.float64: FloatFormat(64, 52, -1022, (2 - 2**-52) * 2.0**1023, 0x7FF8 << 48),
}
INTEGERS = [getattr(torch, f"{u}int{bits}") for bits in (8, 16, 32, 64) for u in ("u", "")]
FLOATS = list(FORMATS)
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
UNSIGNED = {1: torch.uint8, 2: torch.uint16, 4: torch.uint32, 8: torch.uint64}


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


@functools.cache
def limits(dtype):
    if dtype == torch.bool:
        return 0, 1
    size = 2 ** (8 * dtype.itemsize)
    return (-size // 2, size // 2 - 1) if dtype.is_signed else (0, size - 1)


def decode(bits, dtype):
    if dtype == torch.bool:
        return int(bits != 0)
    if dtype not in FORMATS:
        return bits - (1 << 8 * dtype.itemsize) if bits > limits(dtype)[1] else bits
    form = FORMATS[dtype]
    negative, magnitude = divmod(bits, 1 << form.width - 1)
    exponent, fraction = divmod(magnitude, 1 << form.fraction_bits)
    if form.has_infinity and exponent == (1 << form.width - 1 - form.fraction_bits) - 1:
        value = math.nan if fraction else math.inf
    elif magnitude == form.nan_bits:
        value = math.nan
    else:
        significand = fraction + (1 << form.fraction_bits if exponent else 0)
        value = math.ldexp(
            significand, max(exponent - 1, 0) + form.least_exponent - form.fraction_bits
        )
    return -value if negative else value


def _step_exponent(magnitude, form):
    exponent = magnitude.bit_length() if isinstance(magnitude, int) else math.frexp(magnitude)[1]
    return max(exponent - 1, form.least_exponent) - form.fraction_bits


def encode(value, dtype):
    """The bits of a value that the dtype has."""
    if dtype not in FORMATS:
        return int(value) % (1 << 8 * dtype.itemsize)
    form = FORMATS[dtype]
    if value != value:
        return form.nan_bits
    sign = (math.copysign(1, value) < 0) << form.width - 1
    if math.isinf(value):
        return sign | (1 << form.width - 1) - (1 << form.fraction_bits)
    if value == 0:
        return sign
    step = _step_exponent(abs(value), form)
    steps = int(math.ldexp(abs(value), -step))
    return sign | steps + (step + form.fraction_bits - form.least_exponent << form.fraction_bits)


def round_to(value, dtype):
    """The nearest value of a floating dtype, ties to even, or an infinity past its range."""
    form = FORMATS[dtype]
    if value != value or abs(value) == math.inf or value == 0:
        return float(value)
    step = _step_exponent(abs(value), form)
    top, bottom = abs(value).as_integer_ratio()
    top, bottom = (top, bottom << step) if step >= 0 else (top << -step, bottom)
    steps, rest = divmod(top, bottom)
    steps += 2 * rest > bottom or (2 * rest == bottom and steps % 2)
    fits = step < 0 or steps << step <= form.largest
    magnitude = math.ldexp(steps, step) if fits else math.inf
    return -magnitude if value < 0 else magnitude


def _whole(value, rounding):
    return round(value) if rounding == "nearest" else math.trunc(value)


def convert(value, dtype, overflow=None, rounding=None):
    if dtype == torch.bool:
        return int(value != 0)
    if dtype in FORMATS:
        form, rounded = FORMATS[dtype], round_to(value, dtype)
        if math.isinf(rounded) and (overflow == "saturate" or not form.has_infinity):
            return math.copysign(form.largest, rounded)
        return rounded
    least, most = limits(dtype)
    if not math.isfinite(value):
        return 0 if value != value or overflow == "wrap" else most if value > 0 else least
    whole = _whole(value, rounding)
    if overflow == "wrap":
        return (whole - least) % (most - least + 1) + least
    return least if whole < least else most if whole > most else whole


def convert_bits(bits, source, target, overflow=None, rounding=None):
    value = decode(bits, source)
    if source == target and not (overflow == "saturate" and math.isinf(value)):
        return bits
    return encode(convert(value, target, overflow, rounding), target)


def is_refused(value, dtype, rounding=None):
    """Whether overflow="error" raises for the value."""
    if dtype in FORMATS:
        if not math.isfinite(value):
            return math.isinf(value) and not FORMATS[dtype].has_infinity
        return math.isinf(round_to(value, dtype))
    if not math.isfinite(value):
        return True
    least, most = limits(dtype)
    return dtype != torch.bool and not least <= _whole(value, rounding) <= most


def literal(number, dtype):
    """What a Python number means beside a tensor of the dtype."""
    if not isinstance(number, float) or dtype not in FORMATS or dtype.itemsize == 1:
        return number
    rounded = round_to(number, dtype)
    return number if rounded == 0 or math.isinf(rounded) else rounded


def distance(x, y):
    """|x - y|, rounded once to float64."""
    special = [v for v in (x, y) if isinstance(v, float) and not math.isfinite(v)]
    if special:
        return abs(x - y) if len(special) == 2 else abs(special[0])
    try:
        return float(abs(Fraction(x) - Fraction(y)))
    except OverflowError:
        return math.inf


COMPARISONS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}
CLASSES = {
    "is_inf": math.isinf,
    "is_nan": math.isnan,
    "is_finite": math.isfinite,
    "not_finite": lambda x: not math.isfinite(x),
}
CONDITIONS_WITH_Y = [*COMPARISONS, "abs_lt", "abs_le", "abs_gt", "abs_ge", "eps_eq", "eps_ne"]
LOGIC = {"logical_and": operator.and_, "logical_or": operator.or_, "logical_xor": operator.xor}


def matches(x, condition, y=None, eps=1e-5):
    if condition in CLASSES:
        return CLASSES[condition](x)
    if condition.startswith("eps_"):
        return (x == y or distance(x, y) <= eps) == (condition == "eps_eq")
    if condition.startswith("abs_"):
        return COMPARISONS[condition[4:]](abs(x), y)
    return COMPARISONS[condition](x, y)


def from_bits(bits, dtype, device="cpu"):
    return torch.tensor(bits, dtype=UNSIGNED[dtype.itemsize]).view(dtype).to(device)


def from_values(values, dtype, device="cpu"):
    return from_bits([encode(value, dtype) for value in values], dtype, device)


def bits_of(tensor):
    """In row-major order."""
    return tensor.detach().view(UNSIGNED[tensor.itemsize]).cpu().flatten().tolist()


def values_of(tensor):
    return [decode(bits, tensor.dtype) for bits in bits_of(tensor)]


def bits_near(targets, dtype, reach=1):
    """The patterns nearest to each target and its negative, with `reach` neighbours each way."""
    size = 1 << 8 * dtype.itemsize
    centres = {encode(convert(sign * t, dtype), dtype) for t in targets for sign in (1, -1)}
    return sorted({(centre + k) % size for centre in centres for k in range(-reach, reach + 1)})
