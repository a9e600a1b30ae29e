"""What each rank runs for test_sharding.py: sharded_checks.py RANK RANKS DEVICE FOLDER.

A check makes all its collective calls before it asserts, so a failure on one rank stalls no other.
"""

import json
import sys
import traceback
from datetime import timedelta
from functools import partial
from itertools import product
from pathlib import Path

import pytest
import torch
import torch.distributed as dist
from op_table import CASES, FAMILIES, TYPICAL, assert_same_bits, gradients, weights_for

import strictops

# isort: split
# After strictops, as in a program that imports DTensor late. The example has the other order.
from torch.distributed.device_mesh import DeviceMesh, init_device_mesh
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard
from torch.profiler import profile

# Uneven shards, and rows whose halves are whole bytes.
SHAPE = {"rows": 5, "columns": 32}


def spread(tensor, mesh, placements):
    fitted = [p if getattr(p, "dim", -1) < tensor.dim() else Replicate() for p in placements]
    return distribute_tensor(tensor.detach().clone(), mesh, fitted, src_data_rank=None)


def assert_shards_of(results, expected):
    """Compares what this rank holds, so it takes no collective call."""
    for result, whole in zip(results, expected, strict=True):
        assert result.shape == whole.shape
        if isinstance(result, DTensor):
            assert not any(placement.is_partial() for placement in result.placements)
            whole = spread(whole, result.device_mesh, result.placements).to_local()
            result = result.to_local()
        assert_same_bits([result], [whole])


def layouts(mesh):
    if mesh.ndim == 1:
        return [(Shard(0),), (Shard(1),), (Replicate(),)]
    return [(Shard(0), Shard(1)), (Shard(1), Shard(1)), (Replicate(), Shard(0))]


def check_values(case, mesh, route, placements, **shape):
    plain = case.tensors(mesh.device_type, **SHAPE | shape)
    tensors = [spread(x, mesh, own) for x, own in zip(plain, placements, strict=False)]
    before = [tensor.placements for tensor in tensors]
    results = case.caller(route)(*tensors)
    assert_shards_of(results + tensors, case.caller()(*plain) + plain)
    assert [tensor.placements for tensor in tensors] == before


def check_gradients(case, mesh, layout):
    plain = case.leaves(mesh.device_type, **SHAPE)
    results = case.caller(pure=True)(*plain)
    leaves = [spread(x, mesh, layout).requires_grad_() for x in plain]
    weights = [spread(weight, mesh, layout) for weight in weights_for(results)]
    sharded = gradients(case.caller(pure=True)(*leaves), leaves, weights)
    wholes = [gradient.full_tensor() for gradient in sharded]
    if case.name.strip("_") == "copy":
        # The gradient of a broadcast row is a sum, which torch takes in another order.
        torch.testing.assert_close(wholes, gradients(results, plain))
    else:
        assert_same_bits(wholes, gradients(results, plain))
        assert sharded[0].placements == layout


def check_partial(case, mesh):
    """The first two ranks of the mesh each hold a term of every floating input."""
    terms = [case.tensors(mesh.device_type, seed=seed, specials=False) for seed in (0, 1)]
    summed, tensors = [], []
    for slot, pair in zip(case.slots, zip(*terms, strict=True), strict=True):
        placements = [Partial(), *[Replicate()] * (mesh.ndim - 1)]
        if slot.dtype.is_floating_point and not slot.written:
            summed.append(pair[0] + pair[1])
            tensors.append(DTensor.from_local(pair[mesh.get_coordinate()[0]], mesh, placements))
        else:
            summed.append(pair[0])
            tensors.append(spread(pair[0], mesh, [Replicate()] * mesh.ndim))
    assert_shards_of(case.caller()(*tensors), case.caller()(*summed))


def checks_of(case, mesh):
    yield partial(check_partial, case, mesh)
    if case.differentiable:
        yield partial(check_gradients, case, mesh, layouts(mesh)[0])
    if case not in TYPICAL:
        yield partial(check_values, case, mesh, "function", layouts(mesh) * 2)
        return
    every_pair = list(product(layouts(mesh), repeat=min(len(case.slots), 2)))
    for index, placements in enumerate(every_pair):
        yield partial(check_values, case, mesh, ("op", "function")[index % 2], placements * 2)
    # Some shards are empty, and no cut falls between two bytes.
    for layout in layouts(mesh)[:2]:
        yield partial(check_values, case, mesh, "op", [layout] * 4, rows=1, columns=11)
    if mesh.ndim == 2:
        strided = (_StridedShard(0, split_factor=2), Shard(0))
        yield partial(check_values, case, mesh, "op", [strided] * 4, rows=8)


def shards_stay_where_they_are(mesh):
    layout = layouts(mesh)[0]
    inputs = {
        str(case): [
            spread(x, mesh, layout if x.shape == (5, 32) else [Replicate()] * mesh.ndim)
            for x in case.tensors(mesh.device_type, **SHAPE)
        ]
        for case in TYPICAL
    }
    cases = [
        case for case in TYPICAL if case.slots[0].shape == "matrix" and "flat" not in case.name
    ]
    quiet = [case for case in cases if case not in FAMILIES["verdicts"] + FAMILIES["answers"]]
    quiet += [case for case in cases if "pack" in case.name]

    def collectives(cases):
        with profile(activities=[torch.profiler.ProfilerActivity.CPU]) as recorded:
            results = [case.caller()(*inputs[str(case)])[0] for case in cases]
        return results, {event.name for event in recorded.events() if "c10d::" in event.name}

    results, used = collectives(quiet)
    _, used_by_answers = collectives([c for c in cases if c not in quiet and c.name != "mismatch"])
    assert [result.placements for result in results] == [layout] * len(quiet)
    assert used == set()
    assert used_by_answers == {"c10d::allreduce_"}


def one_element_on_one_rank_decides(mesh):
    answers = []
    for layout, place in product(layouts(mesh), [(0, 0), (4, 31), (3, 2)]):
        zeros = torch.zeros(5, 32, device=mesh.device_type)
        ones = zeros.clone()
        ones[place] = 1
        x, y = spread(ones, mesh, layout), spread(zeros, mesh, layouts(mesh)[0])
        report = strictops.mismatch(x, y)
        answers.append(
            [
                int(strictops.count_if(x, "ne", y)) == 1,
                bool(strictops.any_of(x, "gt", 0)),
                not strictops.all_of(x, "eq", 0),
                not strictops.allclose(x, y),
                not strictops.equal(x, y),
                strictops.equal(x, x),
                (report.count, report.first_index, report.max_abs_index) == (1, place, place),
            ]
        )
    assert answers == [[True] * 7] * len(answers)


def a_tie_goes_to_the_first_index(mesh):
    x = torch.zeros(4, 8, device=mesh.device_type)
    x[3, 0] = x[0, 7] = 1
    pair = [spread(each, mesh, layouts(mesh)[1]) for each in (x, torch.zeros_like(x))]
    assert strictops.mismatch(*pair) == strictops.mismatch(x, torch.zeros_like(x))
    with pytest.raises(AssertionError, match=r"first at \(0, 7\)"):
        strictops.assert_close(*pair)


def bad_calls_are_refused_on_every_rank(mesh):
    plain = torch.ones(4, 8, device=mesh.device_type)
    x = spread(plain, mesh, layouts(mesh)[0])
    with pytest.raises(TypeError, match="y is a plain tensor"):
        strictops.lt(x, plain)
    with pytest.raises(RuntimeError, match=r"x has shape \[4, 8\] and y has shape \[3, 8\]"):
        strictops.lt(x, spread(plain[:3], mesh, layouts(mesh)[0]))
    with pytest.raises(RuntimeError, match="no partial one"):
        strictops.exp_(DTensor.from_local(plain, mesh, [Partial()] * mesh.ndim))
    with pytest.raises(RuntimeError, match="cannot be resized"):
        strictops.exp(x, out=spread(plain[:0], mesh, layouts(mesh)[0]))
    with pytest.raises(TypeError, match="to_local"):
        strictops.copy_async(x, x)
    assert bool(strictops.all_of(x, "lt", torch.tensor(2.0)))
    assert bool(strictops.all_of(x, "lt", 2**70))


def a_shard_that_a_view_made_strided(mesh):
    plain = torch.randn(2, 4, 8, generator=torch.Generator().manual_seed(0)).to(mesh.device_type)
    x = spread(plain, mesh, [Shard(1), *[Replicate()] * (mesh.ndim - 1)]).reshape(8, 8)
    whole = spread(plain.view(8, 8), mesh, [Replicate()] * mesh.ndim)

    def run(x, y):
        return [
            strictops.exp(x),
            strictops.lt(y, x),
            strictops.count_if(x, "gt", 0, dim=1),
            strictops.log_(x),
        ]

    report = strictops.mismatch(x, whole.abs())
    results = [result.full_tensor() for result in run(x, -whole)]
    assert report == strictops.mismatch(plain.view(8, 8), plain.view(8, 8).abs())
    assert_same_bits(results, run(plain.view(8, 8).clone(), -plain.view(8, 8)))


def a_rule_is_not_compiled(mesh):
    graphs = []
    eager = torch.compiler.disable(lambda x: torch.ops.strictops.exp(x), recursive=False)
    program = torch.compile(
        lambda x: eager(x), backend=lambda graph, _: graphs.append(graph) or graph
    )
    program(spread(torch.ones(4, 8), mesh, layouts(mesh)[0]))
    assert graphs == []


def autograd_notices_a_write(mesh):
    x = spread(torch.ones(4, 8, device=mesh.device_type), mesh, layouts(mesh)[0])
    y = x.requires_grad_().exp()
    with torch.no_grad():
        strictops.log_(y)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


def a_rank_outside_the_mesh_does_nothing(mesh):
    first_rank = DeviceMesh(mesh.device_type, [0])
    x = spread(torch.zeros(4, 8, device=mesh.device_type), first_rank, [Shard(0)])
    y, count = strictops.exp(x), strictops.count_if(x, "eq", 0)
    assert y.shape == (4, 8)
    assert y.to_local().sum() == count.to_local() == (32 if dist.get_rank() == 0 else 0)


def compiled_forward_and_backward(mesh):
    def run(x, row):
        y = strictops.gelu(strictops.convert(x, torch.float64))
        return y, strictops.count_if(y, "gt", row), strictops.tanh_(y * 2)

    outcomes = []
    for program, rows in product([run, torch.compile(run, fullgraph=True)], (6, 10)):
        torch.manual_seed(0)
        x = spread(torch.randn(rows, 8), mesh, layouts(mesh)[0]).requires_grad_()
        results = program(x, spread(torch.randn(8), mesh, layouts(mesh)[0]))
        (results[0] * results[2]).sum().backward()
        outcomes.append([each.full_tensor() for each in (*results, x.grad)])
    assert_same_bits(outcomes[2] + outcomes[3], outcomes[0] + outcomes[1])


OTHER_CHECKS = [
    shards_stay_where_they_are,
    one_element_on_one_rank_decides,
    a_tie_goes_to_the_first_index,
    bad_calls_are_refused_on_every_rank,
    a_rule_is_not_compiled,
    autograd_notices_a_write,
    a_rank_outside_the_mesh_does_nothing,
    compiled_forward_and_backward,
]
if torch.__version__ >= "2.12":
    OTHER_CHECKS.append(a_shard_that_a_view_made_strided)


def failures_of(checks):
    failures = []
    for check in checks:
        try:
            check()
        except (Exception, pytest.fail.Exception):
            failures.append(f"{check.args[2:]}\n{traceback.format_exc()}")
    return failures


def main(rank, ranks, device_type, folder):
    dist.init_process_group(
        "nccl" if device_type == "cuda" else "gloo",
        init_method=(folder / "store").as_uri(),
        rank=rank,
        world_size=ranks,
        timeout=timedelta(minutes=3),
    )
    mesh = init_device_mesh(device_type, (2,) if ranks == 2 else (2, ranks // 2))
    report = {str(case): failures_of(checks_of(case, mesh)) for case in CASES}
    report |= {check.__name__: failures_of([partial(check, mesh)]) for check in OTHER_CHECKS}
    (folder / f"{rank}.json").write_text(json.dumps(report))
    dist.destroy_process_group()


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3], Path(sys.argv[4]))
