"""Each transform as torch spells it: one op where it has one. Called as f(x) or f(x, out=out)."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_aten = torch.ops.aten
Spelling = Callable[..., Tensor]

PARAMETERS = {
    "scaled_tanh": (1.7, 0.6),
    "affine": (1.7, 0.6),
    "stabilize": (2.0,),
    "set_range": (-1.0, 2.0),
}


def _op(op: Callable[..., Tensor], *arguments: Any, **keywords: Any) -> Spelling:
    def call(x: Tensor, out: Tensor | None = None) -> Tensor:
        if out is None:
            return op(x, *arguments, **keywords)
        return op(x, *arguments, **keywords, out=out)

    return call


def _then(first: Callable[[Tensor], Tensor], last: Spelling) -> Spelling:
    return lambda x, out=None: last(first(x), out=out)


def _product(a: Callable[[Tensor], Tensor], b: Callable[[Tensor], Tensor]) -> Spelling:
    return lambda x, out=None: torch.mul(a(x), b(x), out=out)


def _rational_tail(x: Tensor) -> Tensor:
    u = x.abs() * (2 / 3)
    return 1 - 1 / (1 + u + u**2 + 1.41645 * u**4)


def _rational_slope(x: Tensor) -> Tensor:
    u = x.abs() * (2 / 3)
    return (1 + 2 * u + 4 * 1.41645 * u**3) / (1 + u + u**2 + 1.41645 * u**4) ** 2


def _slope(backward: Any, *arguments: Any, **keywords: Any) -> Spelling:
    """From the fused backward op of an activation."""

    def call(x: Tensor, out: Tensor | None = None) -> Tensor:
        ones = x.new_ones(()).expand_as(x)
        if out is not None and "grad_input" in backward.overloads():
            backward.grad_input(ones, x, *arguments, **keywords, grad_input=out)
            return out
        result: Tensor = backward(ones, x, *arguments, **keywords)
        return result if out is None else out.copy_(result)

    return call


_SELU = (1.6732632423543772, 1.0507009873554805, 1)
_RSQRT = _op(torch.rsqrt)

SPELLINGS: dict[str, Spelling] = {
    **{
        name: _op(getattr(torch, name))
        for name in (
            *("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "asin", "acos", "atan"),
            *("sinh", "cosh", "tanh", "asinh", "acosh", "atanh", "erf", "erfc", "sigmoid"),
        )
    },
    "rint": _op(torch.round),
    "logsigmoid": _op(functional.logsigmoid),
    "softplus": _op(functional.softplus),
    "silu": _op(_aten.silu),
    "mish": _op(_aten.mish),
    "gelu": _op(_aten.gelu),
    "gelu_tanh": _op(_aten.gelu, approximate="tanh"),
    "selu": _op(_aten.elu, *_SELU),
    "hardtanh": _op(torch.clamp, -1, 1),
    "softsign": lambda x, out=None: torch.div(x, x.abs() + 1, out=out),
    "gelu_sigmoid": _product(lambda x: x, lambda x: torch.sigmoid(1.702 * x)),
    "hardsigmoid_steep": _then(lambda x: x / 5 + 0.5, _op(torch.clamp, 0, 1)),
    "rational_tanh": _product(lambda x: 1.7159 * x.sign(), _rational_tail),
    "rectified_tanh": _then(torch.tanh, _op(torch.clamp, 0)),
    "stabilize_fp16": _op(torch.threshold, 0, 2**-14),
    "scaled_tanh": _then(lambda x: torch.tanh(0.6 * x), _op(torch.mul, 1.7)),
    "affine": lambda x, out=None: torch.add(x.new_full((), 0.6), x, alpha=1.7, out=out),
    "stabilize": _op(torch.clamp, -3.79297773665 / 2, 3.79297773665 / 2),
    "set_range": _op(torch.clamp, -1, 2),
    "tan_derivative": _then(torch.cos, _op(torch.pow, -2)),
    "sinh_derivative": _op(torch.cosh),
    "tanh_derivative": _then(torch.tanh, _slope(_aten.tanh_backward)),
    "asinh_derivative": _then(lambda x: x * x + 1, _RSQRT),
    "acosh_derivative": _then(lambda x: x * x - 1, _RSQRT),
    "sigmoid_derivative": _then(torch.sigmoid, _slope(_aten.sigmoid_backward)),
    "sigmoid_output_derivative": _slope(_aten.sigmoid_backward),
    "logsigmoid_derivative": _then(torch.neg, _op(torch.sigmoid)),
    "softsign_derivative": _then(lambda x: x.abs() + 1, _op(torch.pow, -2)),
    "silu_derivative": _slope(_aten.silu_backward),
    "mish_derivative": _slope(_aten.mish_backward),
    "gelu_derivative": _slope(_aten.gelu_backward),
    "gelu_sigmoid_derivative": _then(lambda x: 1.702 * x, _slope(_aten.silu_backward)),
    "gelu_tanh_derivative": _slope(_aten.gelu_backward, approximate="tanh"),
    "selu_derivative": lambda x, out=None: torch.where(
        x > 0, x.new_full((), _SELU[1]), x.exp() * math.prod(_SELU), out=out
    ),
    "hardtanh_derivative": _then(lambda x: (x.abs() <= 1).to(x.dtype), _op(torch.mul, 1)),
    "hardsigmoid_steep_derivative": _then(
        lambda x: (x.abs() <= 2.5).to(x.dtype), _op(torch.mul, 0.2)
    ),
    "rational_tanh_derivative": _then(_rational_slope, _op(torch.mul, 1.7159 * 2 / 3)),
    "rectified_tanh_derivative": _product(lambda x: x > 0, lambda x: 1 - x.tanh().square()),
    "cube_derivative": _product(lambda x: 3 * x, lambda x: x),
}
