"""Every op can be captured in a CUDA graph, and replayed on new values."""

import subprocess
import sys
from functools import partial

import torch
from op_table import (
    DIFFERENTIABLE,
    FAMILIES,
    assert_same_bits,
    each_family,
    each_route,
    gradients,
    weights_for,
)

import strictops


def captured(function):
    """The graph of a function and its results, after a warm-up on a side stream as torch asks."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        function()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        results = function()
    return graph, results


@torch.no_grad()
def refill(tensors, values):
    for tensor, value in zip(tensors, values, strict=True):
        tensor.copy_(value)


@each_route
@each_family
def test_replay(family, route, gpu):
    for case in FAMILIES[family]:
        call, tensors = case.caller(route), case.tensors(gpu)
        graph, results = captured(partial(call, *tensors))
        for seed in (1, 2):
            refill(tensors, case.tensors(gpu, seed=seed))
            graph.replay()
            assert_same_bits(results, call(*case.tensors(gpu, seed=seed)), case)


def test_replay_of_the_backward(gpu):
    def step(call, leaves, weights):
        return gradients(call(*leaves), leaves, weights)

    for case in DIFFERENTIABLE:
        call, leaves, others = case.caller(pure=True), case.leaves(gpu), case.leaves(gpu, seed=1)
        weights = weights_for(call(*others))
        graph, results = captured(partial(step, call, leaves, weights))
        refill(leaves, others)
        graph.replay()
        assert_same_bits(results, step(call, others, weights), case)


def test_inductor_with_cuda_graphs(gpu):
    def run(x):
        y = strictops.gelu(strictops.convert(x, torch.bfloat16))
        return y, strictops.count_if(y, "gt", 0)

    program = torch.compile(run, fullgraph=True, mode="reduce-overhead")
    for _ in range(4):
        x = torch.randn(1000, device=gpu)
        assert_same_bits(program(x), run(x))


FIRST_USE = """
import torch, strictops
x = torch.linspace(-8, 8, 1 << 20, device="cuda").bfloat16()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    y = strictops.mish(x)
before_any_replay = strictops.mish(x)
graph.replay()
expected = strictops.mish(x.cpu())
assert torch.equal(y.cpu(), expected) and torch.equal(before_any_replay.cpu(), expected)
"""


def test_the_first_use_of_the_library_may_be_in_a_capture(gpu):
    subprocess.run([sys.executable, "-c", FIRST_USE], check=True)
