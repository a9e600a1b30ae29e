"""True values for a whole tensor of inputs, and the errors of results against them."""

from dataclasses import dataclass

import numpy as np
import torch

from tools import reference
from tools.accuracy.inputs import Doubles, Params
from tools.reference.formats import Real
from tools.sweep import checker

# Quick, and leaves 15 bits under the ULP where a formula loses 60 next to its zero.
_PRECISION = 128


def name_of(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")


def doubles(tensor: torch.Tensor) -> Doubles:
    return tensor.detach().cpu().double().numpy()


def _steps(values: Doubles, dtype: str) -> Doubles:
    """The ULP of `dtype` at each value."""
    form = reference.FORMATS[dtype]
    exponents = np.maximum(np.frexp(values)[1] - form.digits, form.lowest)
    return np.ldexp(1.0, np.where(values == 0, form.lowest, exponents))


@np.errstate(all="ignore")
def round_to(values: Doubles, dtype: str) -> Doubles:
    """Each double rounded once to `dtype`."""
    steps = _steps(values, dtype)
    rounded = np.rint(values / steps) * steps
    too_large = abs(rounded) > torch.finfo(getattr(torch, dtype)).max
    return np.where(too_large, rounded * np.inf, rounded)


@dataclass
class Truth:
    """Each true value as the nearest double, and the rest in ULPs of that double."""

    nearest: Doubles
    rest: Doubles

    @classmethod
    @np.errstate(all="ignore")
    def of_values(cls, values: list[Real]) -> "Truth":
        nearest = np.array(list(map(float, values)))
        steps = _steps(nearest, "float64")
        triples = zip(values, nearest.tolist(), steps.tolist(), strict=True)
        rest = np.array([float((value - near) / step) for value, near, step in triples])
        return cls(nearest, np.where(np.isfinite(nearest), rest, 0))

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, name: str, x: torch.Tensor, params: Params = ()) -> "Truth":
        """By MPFR for float64. The sweep's enclosures are close enough for the narrow dtypes."""
        if x.dtype == torch.float64 or name in reference.PARAMETERISED:
            values = reference.exact_many(name, x.tolist(), params, precision=_PRECISION)
            return cls.of_values(values)
        one, other = checker.enclose(name, x.cpu().float().numpy())
        # Zeros and infinities have no enclosure, and next to a zero of the function it is wide.
        wide = np.isinf(one) | (abs(one - other) > abs(one) * 2.0**-39)
        one[wide] = other[wide] = reference.exact_many(name, doubles(x)[wide].tolist())
        return cls((one + other) / 2, np.zeros_like(one))

    @np.errstate(all="ignore")
    def errors(self, result: torch.Tensor) -> Doubles:
        """`reference.ulp_error` for each element."""
        dtype, got = name_of(result.dtype), doubles(result)
        form = reference.FORMATS[dtype]
        # A value just under a power of two has the smaller ULP, though it rounds up to it.
        inward = np.sign(self.rest) * np.sign(self.nearest) < 0
        step = _steps(np.where(inward, np.nextafter(self.nearest, 0), self.nearest), dtype)
        top_step, top = 2.0 ** (form.highest - form.digits), 2.0**form.digits
        step = np.where(np.isinf(self.nearest), top_step, np.minimum(step, top_step))
        rest = self.rest * (_steps(self.nearest, "float64") / step)
        got_steps = np.where(np.isinf(got), np.sign(got) * top * (top_step / step), got / step)
        true_steps = self.nearest / step
        rest = np.where(abs(true_steps) > top, 0, rest)
        errors = abs(got_steps - true_steps.clip(-top, top) - rest)
        both_nan = np.isnan(got) & np.isnan(self.nearest)
        return np.where(both_nan, 0, np.where(np.isnan(errors), np.inf, errors))


def correctly_rounded(name: str, x: torch.Tensor) -> Doubles:
    """The right results for inputs of a narrow dtype: by enclosure, and by MPFR near a tie."""
    dtype = name_of(x.dtype)
    one, other = (round_to(end, dtype) for end in checker.enclose(name, x.cpu().float().numpy()))
    inputs = doubles(x)
    for place in np.flatnonzero(one.view(np.int64) != other.view(np.int64)):
        one[place] = reference.rounded(name, float(inputs[place]), dtype)
    return one


# The functions of the C library. The others are held to 2 ULP in float64.
_WITHIN_ONE_ULP = frozenset(
    {"exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"}
    | {"sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "rint"}
)


def bound(name: str, dtype: torch.dtype) -> float:
    """The promised error in ULPs."""
    if dtype == torch.float64:
        return 1 if name in _WITHIN_ONE_ULP else 2
    return 1 if name in reference.PARAMETERISED else 0.5
