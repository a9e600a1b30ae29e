"""assert_close: the arguments of torch.testing.assert_close, with an exact and fuller report."""

import math
import numbers
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch
from torch import Tensor

from .closeness import allclose, allowed_gap, mismatch

__all__ = ["assert_close"]

# (rtol, atol), as torch documents them. Every other dtype must match exactly.
_DEFAULT_TOLERANCES: dict[object, tuple[float, float]] = {
    torch.float16: (1e-3, 1e-5),
    torch.bfloat16: (1.6e-2, 1e-5),
    torch.float32: (1.3e-6, 1e-5),
    torch.float64: (1e-7, 1e-7),
    float: (1e-7, 1e-7),
}


def _refusal(path: str, problem: str) -> TypeError:
    return TypeError(f"strictops.assert_close: {f'at {path}, ' if path else ''}{problem}")


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str)


def _as_number(value: Any) -> bool | int | float | None:
    """A Python or NumPy scalar as a plain bool, int or float, and anything else as None."""
    if type(value).__module__ == "numpy" and type(value).__name__ in ("bool", "bool_"):
        return bool(value)
    if isinstance(value, numbers.Integral):
        return value if isinstance(value, bool) else int(value)
    return float(value) if isinstance(value, numbers.Real) else None


def _as_dense_tensor(path: str, argument: str, value: Any) -> Tensor:
    try:
        tensor = torch.as_tensor(value)
    except (TypeError, ValueError, RuntimeError):
        raise _refusal(
            path,
            f"{argument} is a {type(value).__name__}; expected a tensor, an array, a number, None, "
            "or a sequence or mapping of those",
        ) from None
    for applies, kind, remedy in (
        (tensor.is_nested, "nested", "unbind()"),
        (tensor.is_quantized, "quantized", "dequantize()"),
        (tensor.layout != torch.strided, f"sparse or opaque ({tensor.layout})", "to_dense()"),
        (tensor.is_complex(), "complex", "torch.view_as_real()"),
    ):
        if applies:
            raise _refusal(
                path, f"{argument} is {kind}; expected a dense, real tensor, as from {remedy}"
            )
    return tensor


@dataclass(frozen=True)
class _Comparison:
    """Each method yields or returns what differs, in words."""

    allow_subclasses: bool
    tolerances: tuple[float, float] | None
    equal_nan: bool
    check_device: bool
    check_dtype: bool
    check_stride: bool

    def of_anything(self, path: str, actual: Any, expected: Any) -> Iterator[tuple[str, str]]:
        if _is_sequence(actual) and _is_sequence(expected):
            if len(actual) != len(expected):
                yield path, f"the length is {len(actual)}; expected {len(expected)}"
                return
            keys: Sequence[Any] = range(len(actual))
        elif isinstance(actual, Mapping) and isinstance(expected, Mapping):
            if missing := [key for key in expected if key not in actual]:
                yield path, f"keys are missing: {missing}"
            if extra := [key for key in actual if key not in expected]:
                yield path, f"keys are not expected: {extra}"
            keys = [key for key in actual if key in expected]
        else:
            if difference := self.of_leaves(path, actual, expected):
                yield path, difference
            return
        for key in keys:
            yield from self.of_anything(f"{path}[{key!r}]", actual[key], expected[key])

    def of_leaves(self, path: str, actual: Any, expected: Any) -> str | None:
        if actual is None or expected is None:
            kinds = f"{type(actual).__name__}; expected {type(expected).__name__}"
            return None if actual is expected else f"the type is {kinds}"
        a, b = _as_number(actual), _as_number(expected)
        if a is not None and b is not None:
            return self.of_numbers(a, b)
        related = isinstance(actual, type(expected)) or isinstance(expected, type(actual))
        if not (related if self.allow_subclasses else type(actual) is type(expected)):
            raise _refusal(
                path,
                f"actual is a {type(actual).__name__} and expected is a {type(expected).__name__}; "
                f"expected one type{', or a subclass of it' if self.allow_subclasses else ''}",
            )
        x, y = (
            _as_dense_tensor(path, "actual", actual),
            _as_dense_tensor(path, "expected", expected),
        )
        try:
            return self.of_tensors(x, y)
        except TypeError as error:
            raise _refusal(path, str(error).partition(": ")[2]) from None

    def tolerances_for(self, *dtypes: object) -> tuple[float, float]:
        defaults = [_DEFAULT_TOLERANCES.get(dtype, (0.0, 0.0)) for dtype in dtypes]
        return self.tolerances or (max(r for r, _ in defaults), max(a for _, a in defaults))

    def of_numbers(self, actual: int | float, expected: int | float) -> str | None:
        if self.check_dtype and type(actual) is not type(expected):
            return f"the type is {type(actual).__name__}; expected {type(expected).__name__}"
        if actual == expected or (self.equal_nan and actual != actual and expected != expected):
            return None
        difference = f"the value is {actual!r}; expected {expected!r}"
        finite = abs(actual) < math.inf and abs(expected) < math.inf
        if not finite or (isinstance(actual, bool) and isinstance(expected, bool)):
            return difference
        rtol, atol = self.tolerances_for(type(actual), type(expected))
        gap = abs(Fraction(actual) - Fraction(expected))
        rounded = float(gap) if gap <= sys.float_info.max else math.inf
        if rounded <= allowed_gap("assert_close", expected, rtol, atol):
            return None
        return f"{difference}, which is {rounded:.6g} away (rtol={rtol:g}, atol={atol:g})"

    def of_tensors(self, actual: Tensor, expected: Tensor) -> str | None:
        for checked, attribute, found, wanted in (
            (True, "shape", tuple(actual.shape), tuple(expected.shape)),
            (self.check_stride, "stride", actual.stride(), expected.stride()),
            (self.check_device, "device", actual.device, expected.device),
            (self.check_dtype, "dtype", actual.dtype, expected.dtype),
        ):
            if checked and found != wanted:
                return f"the {attribute} is {found}; expected {wanted}"
        if actual.is_meta or expected.is_meta:
            return None
        rtol, atol = self.tolerances_for(actual.dtype, expected.dtype)
        if allclose(actual, expected, rtol, atol, self.equal_nan):
            return None
        report = mismatch(actual, expected, rtol, atol, self.equal_nan)
        first = report.first_index
        return (
            f"{report}\n  first pair  {actual[first].item()!r}, expected {expected[first].item()!r}"
            f"\n  allowed     rtol={rtol:g}, atol={atol:g}"
        )


def assert_close(
    actual: Any,
    expected: Any,
    *,
    allow_subclasses: bool = True,
    rtol: float | None = None,
    atol: float | None = None,
    equal_nan: bool = False,
    check_device: bool = True,
    check_dtype: bool = True,
    check_layout: bool = True,
    check_stride: bool = False,
    msg: str | Callable[[str], str] | None = None,
) -> None:
    """Raises an AssertionError that names everything in `actual` that is not close to `expected`.

    Takes dense tensors, arrays, numbers and None, in sequences and mappings of any depth. Sparse,
    nested, quantized and complex values raise a TypeError, so `check_layout` has nothing to check.
    With neither `rtol` nor `atol`, each pair has the looser defaults of its two dtypes.
    """
    __tracebackhide__ = True
    if (rtol is None) != (atol is None):
        raise ValueError(
            f"strictops.assert_close: rtol is {rtol} and atol is {atol}; expected both or neither"
        )
    tolerances = None if rtol is None or atol is None else (float(rtol), float(atol))
    if tolerances:
        allowed_gap("assert_close", 0, *tolerances)  # Refuses them even if no pair needs them.
    comparison = _Comparison(
        allow_subclasses, tolerances, equal_nan, check_device, check_dtype, check_stride
    )
    differences = [
        textwrap.indent(f"actual{path}: {difference}", "  ")
        for path, difference in comparison.of_anything("", actual, expected)
    ]
    if not differences:
        return
    message = "\n".join(["actual is not close to expected:", *differences])
    raise AssertionError(message if msg is None else msg if isinstance(msg, str) else msg(message))
