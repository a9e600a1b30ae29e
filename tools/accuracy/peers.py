"""torch's own spelling of each transform, where it has one."""

import functools
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from tools import reference

Function = Callable[[Tensor], Tensor]


def _derivative(function: Function) -> Function:
    def slope(x: Tensor) -> Tensor:
        x = x.detach().requires_grad_()
        return torch.autograd.grad(function(x), x, torch.ones_like(x))[0]

    return slope


_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(torch, name) for name in reference.PLAIN if hasattr(torch, name)},
    **{name: getattr(functional, name) for name in ("logsigmoid", "softplus", "softsign")},
    **{name: getattr(functional, name) for name in ("silu", "mish", "gelu")},
    "gelu_tanh": functools.partial(functional.gelu, approximate="tanh"),
    "rint": torch.round,
}

PEERS: dict[str, Function] = {
    **_FUNCTIONS,
    **{f"{name}_derivative": _derivative(function) for name, function in _FUNCTIONS.items()},
    # Not its derivative, which is 0 at ±1 by choice.
    "hardtanh": functional.hardtanh,
}
