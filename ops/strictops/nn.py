"""The activations as modules, and a way to put them into a model that exists."""

from __future__ import annotations

import copy
from dataclasses import dataclass, field

import torch
from torch import Tensor

import strictops

__all__ = [
    "GELU",
    "SELU",
    "GELUSigmoid",
    "HardsigmoidSteep",
    "Hardtanh",
    "LogSigmoid",
    "Mish",
    "RationalTanh",
    "RectifiedTanh",
    "Replacements",
    "ScaledTanh",
    "SiLU",
    "Sigmoid",
    "Softplus",
    "Softsign",
    "Tanh",
    "replace_activations",
]


class _Activation(torch.nn.Module):
    _transform: str
    # Attributes to pass on to the transform, by keyword.
    _options: tuple[str, ...] = ()

    def __init__(self, inplace: bool = False) -> None:
        super().__init__()
        if not isinstance(inplace, bool):
            raise TypeError(
                f"strictops.nn.{type(self).__name__}: inplace must be a bool, got {inplace!r}"
            )
        self.inplace = inplace

    # The argument has torch's name, for callers and hooks that pass it by keyword.
    def forward(self, input: Tensor) -> Tensor:
        function = getattr(strictops, self._transform + ("_" if self.inplace else ""))
        result: Tensor = function(input, **{name: getattr(self, name) for name in self._options})
        return result

    def extra_repr(self) -> str:
        shown = (*self._options, "inplace") if self.inplace else self._options
        return ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)


class Sigmoid(_Activation):
    """σ(x) = 1 / (1 + e⁻ˣ)."""

    _transform = "sigmoid"


class LogSigmoid(_Activation):
    """log σ(x)."""

    _transform = "logsigmoid"


class Tanh(_Activation):
    """tanh x."""

    _transform = "tanh"


class Softplus(_Activation):
    """log(1 + eˣ), with no `beta` and no `threshold`."""

    _transform = "softplus"


class Softsign(_Activation):
    """x / (1 + |x|)."""

    _transform = "softsign"


class SiLU(_Activation):
    """x σ(x)."""

    _transform = "silu"


class Mish(_Activation):
    """x tanh(softplus x)."""

    _transform = "mish"


class SELU(_Activation):
    """λx above 0, else λα(eˣ − 1)."""

    _transform = "selu"


class GELU(_Activation):
    """x Φ(x), or its tanh approximation with `approximate="tanh"`."""

    _transform = "gelu"
    _options = ("approximate",)

    def __init__(self, approximate: str = "none", inplace: bool = False) -> None:
        super().__init__(inplace)
        if approximate not in ("none", "tanh"):
            raise ValueError(
                f"strictops.nn.GELU: approximate must be 'none' or 'tanh', got {approximate!r}"
            )
        self.approximate = approximate


class GELUSigmoid(_Activation):
    """x σ(1.702 x), also known as QuickGELU."""

    _transform = "gelu_sigmoid"


class Hardtanh(_Activation):
    """x clamped to [−1, 1]. The slope at ±1 is 1, where torch's is 0."""

    _transform = "hardtanh"


class HardsigmoidSteep(_Activation):
    """x/5 + ½ clamped to [0, 1]. The slope of torch's `Hardsigmoid` is ⅙."""

    _transform = "hardsigmoid_steep"


class RationalTanh(_Activation):
    """A rational approximation of 1.7159 tanh(⅔x)."""

    _transform = "rational_tanh"


class RectifiedTanh(_Activation):
    """max(0, tanh x)."""

    _transform = "rectified_tanh"


class ScaledTanh(_Activation):
    """a tanh(bx). `a` and `b` are constants, not parameters to learn."""

    _transform = "scaled_tanh"
    _options = ("a", "b")

    def __init__(self, a: float, b: float, inplace: bool = False) -> None:
        super().__init__(inplace)
        self.a, self.b = a, b


_COUNTERPARTS: dict[type[torch.nn.Module], type[_Activation]] = {
    getattr(torch.nn, ours.__name__): ours
    for ours in (Sigmoid, LogSigmoid, Tanh, Softplus, Softsign, SiLU, Mish, SELU, GELU)
}
_NEAR_MISSES: dict[type[torch.nn.Module], str] = {
    torch.nn.Hardtanh: "its gradient at the bounds is 0, and ours is 1",
    torch.nn.Hardsigmoid: "its slope is 1/6, and ours is 1/5",
}
_TORCH_ACTIVATIONS = tuple(
    getattr(torch.nn, name)
    for name in torch.nn.modules.activation.__all__
    if name != "MultiheadAttention"
)
# From torch's default up, a threshold only guards against overflow: it moves a result under e⁻²⁰.
_HARMLESS_THRESHOLD = 20


@dataclass
class Replacements:
    """What `replace_activations` did, by the names that `named_modules` gives."""

    swapped: dict[str, str] = field(default_factory=dict)
    """The class of each module that was swapped."""
    left: dict[str, str] = field(default_factory=dict)
    """The class of each activation that was left, and why."""

    def __str__(self) -> str:
        lines = [f"swapped {len(self.swapped)}, left {len(self.left)}"]
        lines += [f"  swapped {name}: {kind}" for name, kind in self.swapped.items()]
        lines += [f"  left {name or '(the model)'}: {why}" for name, why in self.left.items()]
        return "\n".join(lines)


def _why_left(module: torch.nn.Module, is_root: bool) -> str | None:
    kind = type(module)
    if kind not in _TORCH_ACTIVATIONS:
        return "a subclass may compute something else"
    if kind not in _COUNTERPARTS:
        return _NEAR_MISSES.get(kind, "strictops has no such transform")
    if "forward" in vars(module):
        return "its forward has been replaced"
    if isinstance(module, torch.nn.Softplus) and (
        module.beta != 1 or module.threshold < _HARMLESS_THRESHOLD
    ):
        return f"ours has beta=1 and no threshold, not {module.extra_repr()}"
    return "it has no parent to hold a replacement" if is_root else None


def _counterpart(module: torch.nn.Module) -> torch.nn.Module:
    # A shallow copy shares the tables of hooks, so their handles go on working. The original
    # keeps its class, as another model may hold it too.
    ours = copy.copy(module)
    ours.__class__ = _COUNTERPARTS[type(module)]
    vars(ours).setdefault("inplace", False)
    return ours


def _disable_fused_encoders(model: torch.nn.Module) -> None:
    """In inference, torch's encoder runs a fused kernel that would skip our GELU."""
    for module in model.modules():
        if isinstance(module, torch.nn.TransformerEncoderLayer):
            if isinstance(module.activation, _Activation):
                module.activation_relu_or_gelu = 0
        elif isinstance(module, torch.nn.TransformerEncoder) and any(
            isinstance(getattr(layer, "activation", None), _Activation) for layer in module.layers
        ):
            module.use_nested_tensor = False


def replace_activations(model: torch.nn.Module) -> Replacements:
    """Swap, in place, each of torch's activation modules that has an exact counterpart here.

    A module is swapped if ours has the same meaning, parameters and gradients at kinks. Its
    `inplace`, hooks and training flag are kept, and a module used in two places stays one module.
    Subclasses are left, and calls of functions such as `F.gelu` are not seen.

    Returns which were swapped, and which were left and why.
    """
    if not isinstance(model, torch.nn.Module):
        raise TypeError(
            "strictops.nn.replace_activations: model must be a torch.nn.Module, "
            f"got {type(model).__name__}"
        )
    report = Replacements()
    made: dict[torch.nn.Module, torch.nn.Module] = {}
    for name, module in list(model.named_modules(remove_duplicate=False)):
        if not isinstance(module, _TORCH_ACTIVATIONS):
            continue
        if reason := _why_left(module, is_root=module is model):
            report.left[name] = f"{type(module).__name__}, as {reason}"
            continue
        if module not in made:
            made[module] = _counterpart(module)
        model.set_submodule(name, made[module])
        report.swapped[name] = type(module).__name__
    _disable_fused_encoders(model)
    return report
