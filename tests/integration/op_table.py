"""A call of every registered op, by family. All the tests in this folder run over these rows."""

import os
from dataclasses import dataclass, field
from itertools import cycle, product

import pytest
import torch
from torch import bfloat16, float16, float32, float64, int32, int64, uint8
from torch.utils._pytree import tree_leaves

import strictops

ROUTES = ["function", "op"]
# Inductor takes CXX for the name of one program, so "ccache g++" would stop it.
COMPILER = (os.environ.get("CXX") or "g++").split()[-1]


@dataclass(frozen=True)
class T:
    """Stands for a tensor argument. `shape` is a key of `shapes`."""

    dtype: torch.dtype = float32
    shape: str = "matrix"
    written: bool = False
    seed: int | None = None
    """Arguments with one seed hold the same values."""


def shapes(rows, columns):
    return {
        "matrix": (rows, columns),
        "turned": (columns, rows),
        "row": (columns,),
        "column": (rows, 1),
        "bytes": (rows, (columns + 7) // 8),
        "scalar": (),
    }


class Columns:
    """Stands for the number of columns, where the first tensor holds a bit for each."""


def random_tensor(dtype, shape, seed, specials):
    generator = torch.Generator().manual_seed(seed)
    values = torch.randn(shape, generator=generator, dtype=float64) * 2
    # Some values are whole, so that comparisons meet ties.
    values = torch.where(torch.rand(shape, generator=generator) < 0.4, values.round(), values)
    if dtype == uint8:
        return torch.randint(256, shape, generator=generator, dtype=uint8)
    if specials and dtype.is_floating_point and values.numel() > 8:
        values.view(-1)[1:8:2] = torch.tensor([torch.nan, torch.inf, -torch.inf, -0.0])
    return values.to(dtype)


@dataclass(frozen=True)
class Case:
    name: str
    overload: str
    args: tuple
    kwargs: dict = field(default_factory=dict)
    differentiable: bool = False
    gives_python_value: bool = False
    """As a function. The op gives tensors."""
    variant: str = ""

    def __str__(self):
        return ".".join(filter(None, [self.name, self.overload, self.variant]))

    @property
    def op(self):
        return getattr(getattr(torch.ops.strictops, self.name), self.overload or "default")

    @property
    def slots(self):
        return [leaf for leaf in tree_leaves((self.args, self.kwargs)) if isinstance(leaf, T)]

    @property
    def written(self):
        return [index for index, slot in enumerate(self.slots) if slot.written]

    def tensors(self, device, rows=4, columns=16, *, seed=0, specials=True, transposed=False):
        made = []
        for index, slot in enumerate(self.slots):
            own_seed = 100 * seed + (index if slot.seed is None else slot.seed)
            tensor = random_tensor(
                slot.dtype, shapes(rows, columns)[slot.shape], own_seed, specials
            )
            made.append((tensor.t().contiguous().t() if transposed else tensor).to(device))
        return made

    def leaves(self, device, **options):
        """Finite tensors, of which the floating ones need a gradient."""
        tensors = self.tensors(device, specials=False, **options)
        return [tensor.requires_grad_(tensor.is_floating_point()) for tensor in tensors]

    def arguments(self, tensors):
        return _filled(self.args, self.kwargs, tensors)

    def caller(self, route="op", *, pure=False):
        """A function from the tensors to a list of results, which for a write is what it wrote.

        With `pure`, it writes to clones. A private op or a Python value has no route but the op.
        """
        has_function = not self.name.startswith("_") and not self.gives_python_value
        target = getattr(strictops, self.name) if route == "function" and has_function else self.op
        args, kwargs, written = self.args, self.kwargs, self.written

        def call(*tensors):
            if pure:
                tensors = [x.clone() if i in written else x for i, x in enumerate(tensors)]
            positional, keywords = _filled(args, kwargs, tensors)
            result = target(*positional, **keywords)
            if result is None:
                return [tensors[index] for index in written]
            return list(result) if isinstance(result, (list, tuple)) else [result]

        return call


def _filled(args, kwargs, tensors):
    remaining = iter(tensors)

    def fill(value):
        if isinstance(value, list):
            return [fill(item) for item in value]
        if value is Columns:
            return 8 * tensors[0].shape[-1]
        return next(remaining) if isinstance(value, T) else value

    return [fill(value) for value in args], {key: fill(value) for key, value in kwargs.items()}


def _transforms():
    dtypes = cycle([float32, bfloat16, float64, float16])
    for name, row in strictops.TRANSFORMS.items():
        parameters = (-0.75, 1.25)[: len(row.parameters)]
        dtype = next(dtypes)
        yield Case(name, "", (T(dtype), *parameters), differentiable=True)
        dtype = next(dtypes)
        yield Case(f"{name}_", "", (T(dtype, written=True), *parameters), differentiable=True)
        dtype = next(dtypes)
        yield Case(name, "out", (T(dtype), *parameters), {"out": T(dtype, written=True)})
    yield Case("_transform_backward", "", (T(), T(), None, "silu", []), variant="first")
    yield Case(
        "_transform_backward", "", (T(), T(), T(), "scaled_tanh", [2.0, 3.0]), variant="second"
    )


def _masks():
    comparisons = ["lt", "le", "gt", "ge", "eq", "ne"]
    # The arguments between x and y, after y, and by keyword.
    rows = {
        **dict.fromkeys(comparisons, ((), (), {})),
        "eps_equal": ((), (0.5,), {}),
        "isclose": ((), (0.25, 0.5, True), {}),
        "match_condition": (("abs_ge",), (), {}),
        "logical_and": ((), (), {}),
        "logical_or": ((), (), {"false_value": 1}),
        "logical_xor": ((), (), {"false_value": -1.0}),
    }
    xs = cycle([float32, int64, bfloat16, float64, int32])
    ys = {
        "Tensor": cycle([T(), T(int32, "row"), T(float64, "column"), T(float64, "scalar")]),
        "Scalar": cycle([1, 0.1, True, -2, -1.0]),
    }
    dtypes = cycle([{}, {"dtype": uint8}, {"dtype": bfloat16}])
    for (name, (before, after, keywords)), kind in product(rows.items(), ys):
        yield Case(
            name, kind, (T(next(xs)), *before, next(ys[kind]), *after), keywords | next(dtypes)
        )
        out = {"out": T(torch.bool, written=True)}
        yield Case(
            name, f"{kind}_out", (T(next(xs)), *before, next(ys[kind]), *after), keywords | out
        )
        if name in comparisons:
            yield Case(f"{name}_", kind, (T(next(xs), written=True), next(ys[kind])))
    yield Case("match_condition", "Scalar", (T(), "is_nan"), variant="no_y")
    yield Case("lt", "Tensor", (T(shape="column"), T(shape="row")), variant="outer")
    yield Case("lt", "Scalar", (T(int64), 2**64 - 1), variant="uint64")
    yield Case("lt", "Scalar", (T(), float("inf")), variant="inf")


def _copies():
    yield Case("convert", "", (T(float64), float16), differentiable=True)
    yield Case("convert", "", (T(), uint8), {"rounding": "nearest"}, variant="clamping")
    contiguous = {"memory_format": torch.contiguous_format}
    yield Case("convert", "", (T(int32), bfloat16), contiguous, variant="contiguous")
    for name, src in (("copy", T(float64, "row")), ("copy_flat", T(float64, "turned"))):
        yield Case(f"{name}_", "", (T(written=True), src), differentiable=True)
        yield Case(f"_{name}", "", (T(), src), differentiable=True)
    yield Case("copy_", "", (T(uint8, written=True), T()), {"overflow": "wrap"}, variant="wrapping")
    yield Case("convert_many", "", ([T(), T(float64, "row")], bfloat16), differentiable=True)
    dsts = [T(bfloat16, written=True), T(uint8, "turned", written=True)]
    yield Case("copy_many_", "", (dsts, [T(shape="row"), T(float64, "turned")]))


def _answers():
    along = cycle([{}, {"dim": [0]}, {"dim": [-1], "keepdim": True}, {"dim": [1]}])
    for name, limit in (("count_if", 0.5), ("any_of", 3), ("all_of", -3)):
        yield Case(name, "Tensor", (T(), "gt", T(int32, "row")), next(along))
        yield Case(name, "Scalar", (T(bfloat16), "gt", limit), next(along))
        yield Case(name, "Scalar", (T(), "is_nan"), next(along), variant="no_y")
    yield Case("pack_if", "Tensor", (T(), "le", T(float64, "column")))
    yield Case("pack_if", "Scalar", (T(), "abs_gt", 1))
    yield Case("packbits", "", (T(torch.bool),))
    yield Case("unpackbits", "", (T(uint8, "bytes"), Columns), {"dtype": float16})


def _verdicts():
    twin = T(seed=7)
    for name, overload, variant, args, kwargs in (
        ("allclose", "", "yes", (twin, T(float64, seed=7), 1e-3, 0.0, True), {}),
        ("allclose", "", "no", (T(), T(shape="row")), {}),
        ("allclose", "Scalar", "yes", (T(int32), 0, 0.0, 100.0), {}),
        ("equal", "", "yes", (twin, twin), {"bitwise": True}),
        ("equal", "", "no", (T(), T(int32)), {}),
        ("equal", "", "shapes", (T(), T(shape="turned")), {}),
        ("mismatch", "", "", (twin, T(bfloat16, seed=7), 0.002), {}),
        ("mismatch", "", "broadcast", (T(), T(shape="row")), {}),
    ):
        yield Case(name, overload, args, kwargs, gives_python_value=True, variant=variant)


FAMILIES = {
    "transforms": list(_transforms()),
    "masks": list(_masks()),
    "copies": list(_copies()),
    "answers": list(_answers()),
    "verdicts": list(_verdicts()),
}
CASES = [case for cases in FAMILIES.values() for case in cases]
DIFFERENTIABLE = [case for case in CASES if case.differentiable]
WRITING = [case for case in CASES if case.written]

# These run the same binding code as another op that stays in TYPICAL.
_ALIKE = {*strictops.TRANSFORMS, "le", "gt", "ge", "eq", "ne", "logical_or", "logical_and"} - {
    "gelu",
    "affine",
}
TYPICAL = [case for case in CASES if case.name.rstrip("_") not in _ALIKE]


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=str)


def each_typical(cases):
    """For a costly test, whose other cases are marked slow."""
    return each([pytest.param(c, marks=() if c in TYPICAL else pytest.mark.slow) for c in cases])


each_family = pytest.mark.parametrize("family", FAMILIES)
each_route = pytest.mark.parametrize("route", ROUTES)


def bits_of(tensor):
    """A row of bytes for each element."""
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return flat.view(uint8).view(-1, tensor.itemsize)


def _first(tensor, chosen):
    return tensor.detach().cpu().reshape(-1)[chosen][:4].tolist()


def assert_same_bits(actual, expected, label=""):
    """Of two lists of tensors, in which None may stand for a gradient."""
    assert len(actual) == len(expected), label
    for got, wanted in zip(actual, expected, strict=True):
        if got is None or wanted is None:
            assert got is wanted, label
            continue
        assert (got.shape, got.dtype, got.device) == (wanted.shape, wanted.dtype, wanted.device), (
            label
        )
        differs = (bits_of(got) != bits_of(wanted)).any(1)
        assert not differs.any(), f"{label}: {_first(got, differs)} for {_first(wanted, differs)}"


def weights_for(results):
    """An incoming gradient for each result."""
    return [
        random_tensor(result.dtype, result.shape, 1000 + index, False).to(result.device)
        for index, result in enumerate(results)
    ]


def gradients(results, leaves, weights=None):
    weights = weights_for(results) if weights is None else weights
    return list(torch.autograd.grad(results, leaves, weights, materialize_grads=True))
