"""Tensors that no op takes, and many callers at once, for every op."""

import ctypes
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from op_table import CASES, DIFFERENTIABLE, FAMILIES, TYPICAL, each_family
from torch.utils._pytree import tree_map
from torch.utils.data import DataLoader

import strictops

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def with_storage_of(size):
    def shrink(x):
        x.untyped_storage().resize_(size)
        return x

    return shrink


def ones(x):
    return torch.ones(4, 16, device=x.device)


UNUSABLE = {
    "coo": (lambda x: ones(x).to_sparse(), "is a sparse tensor"),
    "csr": (lambda x: ones(x).to_sparse_csr(), "is a sparse tensor"),
    "nested": (lambda x: torch.nested.nested_tensor([ones(x)]), "is a nested tensor"),
    "jagged": (lambda x: torch.nested.nested_tensor([ones(x)], layout=torch.jagged), "nested"),
    "quantized": (lambda x: torch.quantize_per_tensor(ones(x), 1, 0, torch.qint8), "quantized"),
    "mkldnn": (lambda x: ones(x).cpu().to_mkldnn(), "is a mkldnn tensor"),
    "freed": (with_storage_of(0), "freed or shrunk"),
    "shrunk": (with_storage_of(1), "freed or shrunk"),
}


def snapshot(tensors):
    return [
        x.detach().contiguous().view(-1).view(torch.uint8).cpu().numpy().tobytes() for x in tensors
    ]


def replaced(arguments, old, new):
    return tree_map(lambda leaf: new if leaf is old else leaf, arguments)


@each_family
@pytest.mark.parametrize("kind", UNUSABLE)
def test_an_unusable_tensor_in_any_place(device, family, kind):
    spoil, message = UNUSABLE[kind]
    for case in FAMILIES[family]:
        for index in range(len(case.slots)):
            tensors = case.tensors(device)
            others = tensors[:index] + tensors[index + 1 :]
            before = snapshot(others)
            args, kwargs = replaced(case.arguments(tensors), tensors[index], spoil(tensors[index]))
            with pytest.raises((RuntimeError, TypeError), match=rf"strictops\.\w+: .*{message}"):
                case.op(*args, **kwargs)
            assert snapshot(others) == before, case


def test_a_freed_tensor_that_needs_a_gradient(device):
    for case in DIFFERENTIABLE:
        tensors = [x.clone() for x in case.leaves(device)]
        tensors[0].untyped_storage().resize_(0)
        with pytest.raises(RuntimeError, match="freed or shrunk"):
            case.caller("op")(*tensors)


@pytest.mark.parametrize(
    "family", [name for name in FAMILIES if name not in ("copies", "verdicts")]
)
def test_mixed_devices(device, family):
    """In the families that do not span devices. Beside the CPU, the other device is meta."""
    other = "cpu" if device.type == "cuda" else "meta"
    for case in FAMILIES[family]:
        tensors = case.tensors(device)
        if len(tensors) < 2 or tensors[-1].dim() == 0:
            continue
        tensors[-1] = tensors[-1].to(other)
        with pytest.raises(RuntimeError, match=rf"strictops\.\w+: .*{other}"):
            case.caller("op")(*tensors)


@pytest.mark.parametrize(
    "call",
    [
        lambda x, out: strictops.convert(x, torch.float64),
        lambda x, out: strictops.convert_many([x], torch.float64),
        lambda x, out: strictops.exp(x),
        lambda x, out: strictops.exp(x, out=out),
        lambda x, out: strictops.lt(x, 0, out=out),
        lambda x, out: strictops.lt(x.view(-1, 1), x.view(1, -1)),
        lambda x, out: strictops.pack_if(x, "is_nan"),
        lambda x, out: strictops.count_if(x.view(-1, 1), "is_nan", dim=1),
    ],
)
def test_a_result_that_cannot_be_allocated(device, call):
    out = torch.empty(0, device=device)
    with pytest.raises(RuntimeError, match=r"allocate|overflow"):
        call(torch.ones(1, device=device).expand(2**57), out)
    assert strictops.exp(torch.zeros(2, device=device), out=out).tolist() == [1, 1]


def results_of(case, device, **options):
    return snapshot(case.caller("op")(*case.tensors(device, **options)))


def test_sixteen_threads_at_once(device):
    barrier = threading.Barrier(16)
    # Large enough for each call to use torch's own threads too.
    cases, size = CASES[::7], {"rows": 64, "columns": 1024}

    def run(_):
        barrier.wait()
        return [results_of(case, device, **size) for case in cases]

    with ThreadPoolExecutor(16) as pool:
        together = list(pool.map(run, range(16)))
    alone = [results_of(case, device, **size) for case in cases]
    assert together == [alone] * 16


def results_on_cpu(indices):
    return [results_of(CASES[index], "cpu") for index in indices]


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_data_loader_workers(start):
    strictops.exp(torch.ones(1 << 20))  # The parent's thread pool has run before the fork.
    indices = range(len(CASES))
    loader = DataLoader(
        indices,
        batch_size=50,
        num_workers=2,
        collate_fn=results_on_cpu,
        multiprocessing_context=start,
    )
    assert [result for batch in loader for result in batch] == results_on_cpu(indices)


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def allocated_bytes():
    """By glibc's own count. The resident size also moves when the kernel merges pages."""
    gc.collect()
    mallinfo = ctypes.CDLL(None).mallinfo2
    mallinfo.restype = MallocInfo
    _, _, _, _, mapped, _, _, in_heaps, _, _ = mallinfo().counts
    return mapped + in_heaps


def test_a_long_loop_leaks_nothing(device):
    calls = [
        (
            case.caller("op", pure=True),
            case.leaves(device) if case.differentiable else case.tensors(device),
        )
        for case in TYPICAL
    ]
    bad = torch.full((100,), 1e9, device=device)

    def loop(rounds):
        for _ in range(rounds):
            for call, tensors in calls:
                result = call(*tensors)[0]
                if result.requires_grad:
                    torch.autograd.grad(
                        result, tensors[-1], result, create_graph=True, allow_unused=True
                    )
            with pytest.raises(ValueError):
                strictops.convert(bad, torch.int8, overflow="error")
        return allocated_bytes() + (torch.cuda.memory_allocated() if device.type == "cuda" else 0)

    settled = loop(50)
    # One leaked tensor a round, with its 256 bytes of data, would be twice this.
    assert loop(1000) - settled < 1000 * 256
