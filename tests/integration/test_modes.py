"""Autocast, inference mode, checkpointing and version counters."""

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
    gradients,
)
from torch.utils import checkpoint

import strictops


@each(CASES)
def test_autocast_changes_nothing(case, device):
    def run(route):
        tensors = case.leaves(device) if case.differentiable else case.tensors(device)
        results = case.caller(route, pure=True)(*tensors)
        return results + (gradients(results, tensors) if case.differentiable else [])

    expected = run("op")
    for route, dtype in product(ROUTES, (torch.bfloat16, torch.float16)):
        with torch.autocast(device.type, dtype):
            actual = run(route)
        assert_same_bits(actual, expected)


def test_a_model_trains_under_autocast(device):
    layer, x = torch.nn.Linear(8, 8, device=device), torch.randn(4, 8, device=device)
    with torch.autocast(device.type, torch.bfloat16):
        hidden = layer(x)
        y = strictops.gelu(hidden)
    assert_same_bits([y], [strictops.gelu(hidden.detach())])
    y.sum().backward()
    expected = strictops.gelu_derivative(hidden.detach()).float().sum(0)
    torch.testing.assert_close(layer.bias.grad, expected, rtol=0.02, atol=0.02)


@each(CASES)
def test_inference_mode(case, device):
    expected = case.caller()(*case.tensors(device))
    for route in ROUTES:
        made_outside = case.tensors(device)
        with torch.inference_mode():
            made_inside = case.tensors(device)
            assert_same_bits(case.caller(route)(*made_outside), expected)
            results = case.caller(route)(*made_inside)
        assert_same_bits(results, expected)
        assert all(result.is_inference() for result in results)


@each(CASES)
def test_inference_tensors_outside_inference_mode(case, device):
    with torch.inference_mode():
        tensors = case.tensors(device)
    if case.written:
        with pytest.raises(RuntimeError, match="is an inference tensor"):
            case.caller()(*tensors)
        assert_same_bits(tensors, case.tensors(device))
    else:
        assert_same_bits(case.caller()(*tensors), case.caller()(*case.tensors(device)))


def saving_the_results_of_strictops():
    def policy(context, op, *args, **kwargs):
        return op.namespace == "strictops" and not op._schema.is_mutable

    return checkpoint.create_selective_checkpoint_contexts(policy)


@each(DIFFERENTIABLE)
def test_checkpointing(case, device):
    def run(wrap, call):
        leaves = case.leaves(device)
        results = wrap(lambda *xs: tuple(call(*xs)), *leaves)
        torch.autograd.backward(results, [torch.ones_like(result) for result in results])
        return [*results, *(leaf.grad for leaf in leaves)]

    expected = run(lambda call, *xs: call(*xs), case.caller(pure=True))
    for route, options in product(
        ROUTES,
        [
            {"use_reentrant": True},
            {"use_reentrant": False},
            {"use_reentrant": False, "context_fn": saving_the_results_of_strictops},
        ],
    ):
        wrap = lambda *arguments: checkpoint.checkpoint(*arguments, **options)  # noqa: B023, E731
        assert_same_bits(run(wrap, case.caller(route, pure=True)), expected, options)


def test_saved_inputs_go_through_the_hooks_that_checkpointing_uses(device):
    x, saved = torch.randn(5, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: torch.zeros_like(x)):
        y = strictops.exp(x)
    y.sum().backward()
    assert len(saved) == 1
    assert x.grad.tolist() == [1] * 5


@each(CASES)
def test_only_what_is_written_gets_a_new_version(case, device):
    for route in ROUTES:
        tensors = case.tensors(device)
        before = [tensor._version for tensor in tensors]
        case.caller(route)(*(tensor[...] for tensor in tensors))
        assert [i for i, x in enumerate(tensors) if x._version != before[i]] == case.written


@each(WRITING)
def test_autograd_notices_a_write_to_what_it_saved(case, device):
    for index in case.written:
        tensors = case.tensors(device)
        product_with_it = torch.ones((), device=device, requires_grad=True) * tensors[index]
        case.caller()(*tensors)
        with pytest.raises(RuntimeError, match="modified by an inplace operation"):
            product_with_it.sum().backward()


@each([case for case in WRITING if case.slots[case.written[0]].dtype.is_floating_point])
def test_a_leaf_is_not_overwritten(case, device):
    tensors = case.tensors(device)
    tensors[case.written[0]].requires_grad_()
    with pytest.raises(RuntimeError, match=r"leaf|gradient"):
        case.caller()(*tensors)
    assert_same_bits(tensors, case.tensors(device))


@each([case for case in DIFFERENTIABLE if case.name in strictops.TRANSFORMS])
def test_a_transform_notices_a_write_to_its_input(case, device):
    x = case.leaves(device)[0].clone()
    (y,) = case.caller()(x)
    x.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()
