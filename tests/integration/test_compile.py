"""Compiled and exported programs give the bits of eager mode.

Compiling is slow, so each graph holds many ops.
"""

import io
from itertools import product

import pytest
import torch
from op_table import (
    CASES,
    COMPILER,
    ROUTES,
    TYPICAL,
    assert_same_bits,
    each,
    gradients,
    weights_for,
)
from torch._dynamo.testing import CompileCounterWithBackend

import strictops


@pytest.fixture(autouse=True)
def _compile_afresh():
    """A cached graph would hide a change to a fake kernel or a gradient."""
    torch._dynamo.reset()
    with (
        torch._inductor.config.patch(
            {"fx_graph_cache": False, "compile_threads": 1, "cpp.cxx": (COMPILER,)}
        ),
        torch._functorch.config.patch(enable_autograd_cache=False),
    ):
        yield


class Together(torch.nn.Module):
    """Runs each case on its own list of tensors."""

    def __init__(self, cases, route="op", pure=False):
        super().__init__()
        self.calls = [case.caller(route, pure=pure) for case in cases]

    def forward(self, inputs):
        return [call(*tensors) for call, tensors in zip(self.calls, inputs)]  # noqa: B905


def assert_runs_as_eager(program, cases, device, **layout):
    inputs = [case.tensors(device, **layout) for case in cases]
    for case, tensors, results in zip(cases, inputs, program(inputs), strict=True):
        plain = case.tensors(device, **layout)
        expected = case.caller()(*plain)
        assert_same_bits([*results, *tensors], expected + plain, case)
        assert [y.stride() for y in results] == [y.stride() for y in expected], str(case)


def assert_gradients_as_eager(program, cases, device, **layout):
    def run(program):
        inputs = [case.leaves(device, **layout) for case in cases]
        outputs = program(inputs)
        weights = [weight for results in outputs for weight in weights_for(results)]
        torch.autograd.backward([y for results in outputs for y in results], weights)
        return [[*ys, *(x.grad for x in xs)] for xs, ys in zip(inputs, outputs, strict=True)]

    expected = run(Together(cases, pure=True))
    for case, got, wanted in zip(cases, run(program), expected, strict=True):
        assert_same_bits(got, wanted, case)


def compiled(function, **options):
    counter = CompileCounterWithBackend("inductor")
    return torch.compile(function, backend=counter, fullgraph=True, **options), counter


def settings(**quick):
    """Every route, static and dynamic, for all cases. Only those in `quick` run by default."""
    rows = []
    for route, shapes in product(ROUTES, ("static", "dynamic")):
        name, dynamic = f"{route}_{shapes}", shapes == "dynamic"
        marks = () if quick.get(name) is CASES else pytest.mark.slow
        rows.append(pytest.param(route, dynamic, CASES, id=f"{name}-all", marks=marks))
        if quick.get(name) is TYPICAL:
            rows.append(pytest.param(route, dynamic, TYPICAL, id=f"{name}-typical"))
    return pytest.mark.parametrize(("route", "dynamic", "cases"), rows)


@settings(op_static=CASES, function_dynamic=TYPICAL)
def test_inductor(route, dynamic, cases, device):
    program, counter = compiled(Together(cases, route), dynamic=dynamic)
    # Dynamo takes no op with an `out` that is not contiguous. The functions work around that.
    transposed = route == "function"
    assert_runs_as_eager(program, cases, device, rows=5, columns=24, transposed=transposed)
    if dynamic:
        frames = counter.frame_count
        assert_runs_as_eager(program, cases, device, rows=7, columns=48, transposed=transposed)
        assert counter.frame_count == frames


@settings(function_static=CASES, op_dynamic=TYPICAL)
def test_inductor_backward(route, dynamic, cases, device):
    cases = [case for case in cases if case.differentiable]
    program, _ = compiled(Together(cases, route, pure=True), dynamic=dynamic)
    assert_gradients_as_eager(program, cases, device)
    if dynamic:
        assert_gradients_as_eager(program, cases, device, rows=3, columns=9)


@pytest.mark.parametrize(
    "cases", [TYPICAL, pytest.param(CASES, marks=pytest.mark.slow)], ids=["typical", "all"]
)
def test_compiled_autograd(cases, device):
    counter = CompileCounterWithBackend("aot_eager")
    cases = [case for case in cases if case.differentiable]
    eager = Together(cases, pure=True)

    def run(seed):
        inputs = [case.leaves(device, seed=seed) for case in cases]
        results = [y for results in eager(inputs) for y in results]
        return gradients(results, [x for tensors in inputs for x in tensors])

    expected = [run(0), run(1)]
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend=counter, fullgraph=True)):
        assert_same_bits(run(0), expected[0])
        assert_same_bits(run(1), expected[1])
    assert counter.frame_count == 1


def test_compiled_autograd_tells_transforms_and_parameters_apart(device):
    x = torch.zeros(3, device=device, requires_grad=True)
    with torch._dynamo.compiled_autograd._enable(torch.compile(backend="eager", fullgraph=True)):
        for function, slope in (
            (strictops.exp, 1),
            (strictops.sigmoid, 0.25),
            (lambda x: strictops.affine(x, 2.0, 0.0), 2),
            (lambda x: strictops.affine(x, 3.0, 0.0), 3),
        ):
            assert torch.autograd.grad(function(x).sum(), x)[0].tolist() == [slope] * 3


def test_writes_to_views_that_overlap(device):
    def edit(x, y):
        strictops.exp_(x[::2])
        strictops.copy_(x[:, 1:], x[:, :-1])
        strictops.tanh(x[0], out=x[1])
        strictops.copy_many_([x[2], y], [y, x[2]])
        strictops.gt_(y[:3], 0)
        return strictops.log(x), strictops.lt(x[:, 0], 1, out=x[:, 1])

    inputs = [torch.randn(4, 6, device=device), torch.randn(6, device=device)]
    plain = [tensor.clone() for tensor in inputs]
    assert_same_bits([*compiled(edit)[0](*inputs), *inputs], [*edit(*plain), *plain])


@each([case for case in TYPICAL if case.differentiable and case.written])
def test_a_write_that_needs_a_gradient_returns_the_tensor_itself(case, device):
    tensors = [leaf.clone() for leaf in case.leaves(device)]
    (result,) = torch.compile(case.caller(), backend="aot_eager", fullgraph=True)(*tensors)
    assert result is tensors[0]


def test_an_empty_out_is_resized_outside_the_graph(device):
    x, out = torch.randn(4, 6, device=device), torch.empty(0, device=device)
    torch.compile(lambda: strictops.log(x, out=out), backend="aot_eager")()
    assert_same_bits([out], [strictops.log(x)])


def test_numbers_that_change_from_call_to_call_stay_exact(device):
    def ask(x, limit, slope):
        return (
            strictops.le(x, limit),
            strictops.count_if(x, "eq", limit),
            strictops.affine(x, slope, 0.1),
        )

    x = torch.tensor([0.1, 0.3, 2.0**24, 2.0**70], device=device)
    for limits in ([0.1, 0.3, 1e-60], [1, 2**24 + 1, 2**24 - 1, 2**63 + 1], [2**70 - 1], [2**70]):
        torch._dynamo.reset()
        program, _ = compiled(ask)
        for limit, slope in zip(limits, [0.1, 0.7, 1 / 3, 5.0], strict=False):
            assert_same_bits(program(x, limit, slope), ask(x, limit, slope), limit)


def test_functions_that_pick_an_op(device):
    def run(x):
        return [
            strictops.transform_strict(3, x, 2.0, 1.0),
            strictops.pairwise_bool(5, x, 1, condition=7),
            strictops.gelu(x, approximate="tanh"),
            strictops.any_of(x, 9, dim=0),
            strictops.convert(x, torch.int8, device=device.type),
            strictops.convert_many({"x": x}, torch.float16)["x"],
            torch.func.vmap(torch.func.grad(strictops.silu))(x),
        ]

    x = torch.randn(6, device=device)
    assert_same_bits(compiled(run)[0](x), run(x))


def test_a_size_that_depends_on_data(device):
    def run(x):
        kept = x[strictops.gt(x, 0)]
        bits = strictops.pack_if(strictops.log(kept), "lt", kept)
        mask = strictops.unpackbits(bits, kept.shape[0])
        return (
            mask,
            strictops.copy_(torch.empty_like(kept), kept),
            strictops.count_if(kept, "gt", 1),
        )

    program = torch.compile(run, backend="aot_eager", fullgraph=True)
    for x in (torch.randn(20, device=device), -torch.ones(20, device=device)):
        assert_same_bits(program(x), run(x))


@each([case for case in CASES if case.gives_python_value])
def test_a_python_value_may_break_the_graph_but_is_right(case, device):
    function = getattr(strictops, case.name)
    args, kwargs = case.arguments(case.tensors(device))
    assert torch.compile(function, backend="aot_eager")(*args, **kwargs) == function(
        *args, **kwargs
    )


def test_a_handle_may_break_the_graph_but_is_right(device):
    def run(x):
        transfer = strictops.copy_async(torch.empty(6, dtype=torch.bfloat16), strictops.exp(x))
        return [strictops.log(transfer.wait())]

    x = torch.randn(6, device=device)
    assert_same_bits(torch.compile(run, backend="aot_eager")(x), run(x))


@settings(op_static=TYPICAL, function_dynamic=TYPICAL)
def test_export_save_and_load(route, dynamic, cases, device):
    shape = {"rows": 5, "columns": 24}
    inputs = [case.tensors(device, **shape) for case in cases]
    dims = [[[torch.export.Dim.AUTO] * x.dim() or None for x in tensors] for tensors in inputs]
    program = torch.export.export(
        Together(cases, route), (inputs,), dynamic_shapes=(dims,) if dynamic else None
    )
    assert {case.op for case in cases} <= {node.target for node in program.graph.nodes}
    if dynamic:
        shape = {"rows": 7, "columns": 48}
    else:
        program = program.run_decompositions()
    file = io.BytesIO()
    torch.export.save(program, file)
    loaded = torch.export.load(io.BytesIO(file.getvalue())).module()
    assert_runs_as_eager(loaded, cases, device, seed=1, **shape)
