"""Every transform in every dtype, forward and backward."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product

import torch
import torch._functorch.config
from torch import Tensor

import strictops

from ..data import agrees, awkward, blank, ends, name_of, normal
from ..row import Row, Run, Setup, Work, bytes_of
from ..torch_spellings import PARAMETERS, SPELLINGS

_GROUPS = {
    torch.float16: "16-bit",
    torch.bfloat16: "16-bit",
    torch.float32: "float32",
    torch.float64: "float64",
}
_SAMPLE = [
    *product(("exp", "gelu"), (torch.bfloat16, torch.float32, torch.float64)),
    *product(("log", "tanh", "silu"), (torch.float32,)),
]
_INTO_DOMAIN: dict[str, Callable[[Tensor], Tensor]] = {
    **dict.fromkeys(("log", "log1p"), lambda x: x.abs() + 1e-3),
    **dict.fromkeys(("asin", "acos", "atanh"), lambda x: (x / 8).clamp(-0.99, 0.99)),
    **dict.fromkeys(("acosh", "acosh_derivative"), lambda x: x.abs() + 1.01),
}
_ARRAY_NAMES = {
    **{name: name for name in ("exp", "expm1", "log", "log1p", "rint")},
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
# The references are torch's float64 formulas, which cancel in the tails, and softplus stops at 20.
_SLACK = 1e-8


def _input(name: str, count: int, dtype: torch.dtype, setup: Setup) -> Tensor:
    return normal(count, dtype, setup.device, _INTO_DOMAIN.get(name, lambda x: x))


def _forward(
    name: str,
    dtype: torch.dtype,
    setup: Setup,
    *,
    count: int = 0,
    special: bool = False,
    new_output: bool = False,
) -> Work:
    count = count or setup.count(dtype, dtype)
    x = awkward(count, dtype, setup.device) if special else _input(name, count, dtype, setup)
    out = None if new_output else blank(count, dtype, setup.device)
    ours = partial(getattr(strictops, name), x, *PARAMETERS.get(name, ()), out=out)
    ufunc = _ARRAY_NAMES.get(name)
    array = (lambda module, x, out: getattr(module, ufunc)(x, out=out)) if ufunc else None
    return Work(
        ours=ours,
        peers=setup.spellings(SPELLINGS[name], [x], out, array=array),
        check=lambda: agrees(ours(), SPELLINGS[name](ends(x)), _SLACK),
        moved_bytes=2 * bytes_of(x),
    )


def _backward(name: str, dtype: torch.dtype, setup: Setup) -> Work:
    """Through autograd, so every contender allocates its output, on pages that exist."""
    x = _input(name, setup.count(dtype, dtype, dtype), dtype, setup).requires_grad_()
    incoming = normal(len(x), dtype, setup.device)

    def gradient(y: Tensor) -> Callable[[], Tensor]:
        return lambda: torch.autograd.grad(y, x, incoming, retain_graph=True)[0]

    def check() -> bool:
        wide = ends(x).requires_grad_()
        (expected,) = torch.autograd.grad(SPELLINGS[name](wide), wide, ends(incoming))
        # torch and strictops may pick different slopes at a kink, which 16-bit inputs hit.
        kinks = torch.isin(wide, wide.new_tensor([-2.5, -1, 0, 1, 2, 2.5]))
        result = ours()
        return agrees(result, expected.where(~kinks, ends(result)), _SLACK)

    ours = gradient(getattr(strictops, name)(x, *PARAMETERS.get(name, ())))
    peers: dict[str, Run] = {}
    if "torch" in setup.peers:
        peers["torch"] = gradient(SPELLINGS[name](x))
    if "compile" in setup.peers:
        torch.compiler.reset()
        # Or the backward would overwrite what it saved, and could run only once.
        with torch._functorch.config.patch(donated_buffer=False):
            peers["compile"] = gradient(
                torch.compile(lambda x: SPELLINGS[name](x), dynamic=False)(x)
            )
            peers["compile"]()
    return Work(ours=ours, peers=peers, check=check, moved_bytes=3 * bytes_of(x))


def _call_overhead(setup: Setup) -> Work:
    x = _input("exp", 16, torch.float32, setup)
    ours = partial(torch.ops.strictops.exp.default, x)
    return Work(
        ours=ours,
        peers={"torch": partial(torch.ops.aten.exp.default, x)},
        check=lambda: agrees(ours(), ends(x).exp()),
        moved_bytes=2 * bytes_of(x),
    )


def rows() -> Iterator[Row]:
    for (dtype, group), function in product(_GROUPS.items(), strictops.TRANSFORMS):
        name = f"{function}, {name_of(dtype)}"
        yield Row(
            f"{group} transform",
            name,
            partial(_forward, function, dtype),
            (function, dtype) in _SAMPLE,
        )
        if not function.endswith("_derivative"):
            yield Row(
                f"{group} backward",
                name,
                partial(_backward, function, dtype),
                name == "gelu, float32",
            )
    exp, name = partial(_forward, "exp", torch.float32), "exp, float32"
    for count in (16, 4096, 1 << 20):
        yield Row("small", f"{name}, {count}", partial(exp, count=count))
    yield Row("small", "torch.ops, exp, 16", _call_overhead, True)
    for function in ("exp", "log", "tanh", "sin"):
        special = partial(_forward, function, torch.float32, special=True)
        yield Row("special values", f"{function}, float32", special, function == "exp")
    yield Row("new output", name, partial(exp, new_output=True))
