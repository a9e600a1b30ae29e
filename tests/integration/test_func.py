"""torch.func gives the bits of plain autograd, and vmap those of a loop."""

from itertools import product

import pytest
import torch
from op_table import (
    CASES,
    DIFFERENTIABLE,
    ROUTES,
    WRITING,
    assert_same_bits,
    each,
    each_typical,
    gradients,
    weights_for,
)
from torch import func
from torch.utils._python_dispatch import TorchDispatchMode

import strictops
from strictops._rules.batching import VMAP_VIEWS_DTYPES

SAMPLES = 3
SMALL = {"rows": 2, "columns": 3}


@pytest.fixture(autouse=True)
def _without_the_looping_fallback():
    torch._C._functorch._set_vmap_fallback_enabled(False)
    yield
    torch._C._functorch._set_vmap_fallback_enabled(True)


def detached(tensors):
    return [tensor.detach() for tensor in tensors]


def batches(case, device, in_dims):
    """The arguments of each sample, and all of them stacked along `in_dims`."""
    drawn = [case.tensors(device, seed=seed) for seed in range(SAMPLES)]
    samples = [
        [(drawn[0] if dim is None else own)[i].clone() for i, dim in enumerate(in_dims)]
        for own in drawn
    ]
    stacked = [
        each[0].clone() if dim is None else torch.stack(each, dim)
        for dim, each in zip(in_dims, zip(*samples, strict=True), strict=True)
    ]
    return samples, stacked


@each(CASES)
def test_vmap_equals_a_loop(case, device):
    choices = [(0, -1) if slot.written else (0, -1, None) for slot in case.slots]
    for route, in_dims in product(ROUTES, product(*choices)):
        if set(in_dims) == {None}:
            continue
        call = case.caller(route)
        samples, stacked = batches(case, device, in_dims)
        looped = zip(*(call(*sample) for sample in samples), strict=True)
        expected = [torch.stack(results) for results in looped]
        assert_same_bits(func.vmap(call, in_dims)(*stacked), expected, in_dims)
        if case.written:
            written = [stacked[index].movedim(in_dims[index], 0) for index in case.written]
            assert_same_bits(written, expected, in_dims)


class Calls(TorchDispatchMode):
    count = 0

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.count += op.namespace == "strictops"
        return op(*args, **kwargs or {})


@each([case for case in CASES if case.name != "mismatch"])
def test_nested_vmap_makes_no_call_for_each_sample(case, device):
    tensors, call = case.tensors(device), case.caller()
    stacked = [tensor.expand(2, 3, *tensor.shape).clone() for tensor in tensors]
    with Calls() as calls:
        results = func.vmap(func.vmap(call))(*stacked)
    if VMAP_VIEWS_DTYPES or not case.kwargs.get("bitwise"):
        assert calls.count == (2 if case.name == "allclose" else 1)
    assert_same_bits([result[1, 2] for result in results], call(*tensors))


@each([case for case in WRITING if len(case.slots) > 1])
def test_vmap_refuses_to_write_many_samples_to_one_tensor(case, device):
    in_dims = tuple(None if slot.written else 0 for slot in case.slots)
    _, stacked = batches(case, device, in_dims)
    with pytest.raises(RuntimeError, match=f"strictops.{case.name}: an input is batched"):
        func.vmap(case.caller(), in_dims)(*stacked)


def test_vmap_refuses_what_a_sample_would_refuse(device):
    x = torch.ones(3, 4, device=device)
    with pytest.raises(RuntimeError, match=r"x has shape \[4\]; expected the result's shape"):
        func.vmap(lambda x: strictops.lt_(x, torch.ones(1, 4, device=device)))(x)
    with pytest.raises(RuntimeError, match="cannot resize"):
        func.vmap(lambda x, out: strictops.exp(x, out=out))(x, x.new_empty(3, 0))
    with pytest.raises(IndexError, match="dim is"):
        func.vmap(lambda x: strictops.count_if(x, "gt", 0, dim=-2))(x)


def test_vmap_over_single_values(device):
    x = torch.tensor([1.0, -1.0, 2.0], device=device)
    assert func.vmap(lambda x: strictops.count_if(x, "gt", 0))(x).tolist() == [1, 0, 1]
    assert func.vmap(lambda x: strictops.pack_if(x, "gt", 0))(x).tolist() == [[1], [0], [1]]
    limits = torch.tensor([0.0, 1.5])
    masks = func.vmap(lambda limit: strictops.gt(x, limit))(limits)
    assert masks.tolist() == [[True, False, True], [False, False, True]]


def test_vmap_gives_each_sample_its_own_verdict(device):
    x = torch.zeros(3, 2, 5, device=device)
    y = x.clone()
    y[1, 1, 4], y[2, 0, 0] = 1, -0.0
    ops = torch.ops.strictops
    assert func.vmap(ops.allclose)(x, y).tolist() == [True, False, True]
    assert func.vmap(ops.equal)(x, y.cpu()).tolist() == [True, False, True]
    assert func.vmap(ops.equal)(x, y, bitwise=True).tolist() == [True, False, False]


def test_vmap_makes_each_sample_channels_last(device):
    x = torch.randn(2, 3, 4, 5, 6, device=device)
    results = func.vmap(strictops.convert)(x, memory_format=torch.channels_last)
    assert torch.equal(results, x)
    assert all(sample.is_contiguous(memory_format=torch.channels_last) for sample in results)


def weighted_sum(call, weights):
    def loss(*tensors):
        results = call(*tensors)
        return sum((y * weight).double().sum() for y, weight in zip(results, weights, strict=True))

    return loss


@each(DIFFERENTIABLE)
def test_grad_and_its_vmap(case, device):
    leaves = case.leaves(device)
    results = case.caller(pure=True)(*leaves)
    expected = gradients(results, leaves)
    for route in ROUTES:
        loss = weighted_sum(case.caller(route, pure=True), weights_for(results))
        grad = func.grad(loss, tuple(range(len(leaves))))
        assert_same_bits(grad(*detached(leaves)), expected)
        twice = func.vmap(grad)(*(torch.stack([x, x]) for x in detached(leaves)))
        assert_same_bits([each[1] for each in twice], expected)


def as_doubles(tensors):
    return [tensor.double() for tensor in torch.utils._pytree.tree_leaves(tensors)]


def assert_same_values(actual, expected):
    """A zero off the diagonal may have either sign."""
    torch.testing.assert_close(
        as_doubles(actual), as_doubles(expected), rtol=0, atol=0, equal_nan=True
    )


@each_typical(DIFFERENTIABLE)
def test_jacobians_equal_those_of_plain_autograd(case, device):
    inputs = tuple(detached(case.leaves(device, **SMALL)))
    indices = tuple(range(len(inputs)))
    plain = case.caller(pure=True)
    expected = torch.autograd.functional.jacobian(lambda *xs: tuple(plain(*xs)), inputs)
    for route, jacobian in product(ROUTES, (func.jacrev, func.jacfwd)):
        actual = jacobian(case.caller(route, pure=True), indices)(*inputs)
        if jacobian is func.jacrev:
            assert_same_values(actual, expected)
        else:
            # A NaN slope fills a column in one mode, and a row in the other.
            for got, wanted in zip(as_doubles(actual), as_doubles(expected), strict=True):
                known = got.isfinite() & wanted.isfinite()
                assert torch.equal(got[known], wanted[known])


@each([case for case in DIFFERENTIABLE if case.name.rstrip("_") in strictops.TRANSFORMS])
def test_jvp_and_hessian_of_a_transform(case, device):
    (x,) = case.leaves(device, **SMALL)
    (y,) = case.caller(pure=True)(x)
    (weight,) = weights_for([y])
    (first,) = torch.autograd.grad(y, x, weight, create_graph=True)
    (second,) = torch.autograd.grad(first, x, torch.ones_like(x))
    for route in ROUTES:
        call = case.caller(route, pure=True)
        assert_same_bits(func.jvp(call, (x.detach(),), (weight,))[1], [first])
        hessian = func.hessian(weighted_sum(call, [weight]))(x.detach())
        assert_same_values(hessian.reshape(6, 6).diagonal(), second.flatten())


# torch functionalizes a write to a list in torch.compile and torch.export, but not here.
@each([case for case in CASES if case.name != "copy_many_"])
def test_functionalize(case, device):
    for route in ROUTES:
        tensors, plain = case.tensors(device), case.tensors(device)
        results = func.functionalize(case.caller(route))(*tensors)
        assert_same_bits(results + tensors, case.caller()(*plain) + plain)


def test_writes_to_views_under_grad_and_vmap(device):
    def loss(x):
        y = x * 1
        strictops.exp_(y[1:])
        strictops.copy_(y[:1], y[2:3])
        return y.sum()

    x = torch.zeros(4, device=device)
    for derivative in (func.grad(loss), func.jacfwd(loss)):
        assert func.vmap(derivative)(x[None]).tolist() == [[0, 1, 2, 1]]


def test_a_mask_passes_through_grad_and_jvp(device):
    x = torch.tensor([-1.0, 2.0], device=device)

    def masked(x):
        return (x * strictops.gt(x, 0, dtype=x.dtype) * strictops.count_if(x, "is_finite")).sum()

    assert func.grad(masked)(x).tolist() == [0, 2]
    assert func.jvp(masked, (x,), (torch.ones_like(x),))[1].item() == 2
