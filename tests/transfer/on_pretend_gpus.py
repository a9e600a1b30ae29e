"""Run by test_pretend_gpu.py, in a process of their own. No work runs until something waits."""

import ctypes
import os
from itertools import product

import pytest
import torch

import strictops
from strictops import _native

LIBRARY = os.environ["LD_PRELOAD"]
link = ctypes.CDLL(LIBRARY)
torch.cuda._lazy_init = lambda: None
_native._binding.strictops_use_kernels(os.environb[b"PRETEND_GPU_KERNELS"], os.fsencode(LIBRARY))

PLACES = ["pageable", "pinned", "cuda:0", "cuda:1"]
each_way = pytest.mark.parametrize(
    ("origin", "target"), [way for way in product(PLACES, PLACES) if "cuda" in "".join(way)]
)


@pytest.fixture(autouse=True)
def _narrow_on_the_host(monkeypatch):
    monkeypatch.setenv("STRICTOPS_WIRE", "narrow")


def put(x, place):
    if place == "pinned":
        return torch.empty_like(x, pin_memory=True).copy_(x)
    return strictops.convert(x, device="cpu" if place == "pageable" else place)


def get(x):
    return strictops.convert(x, device="cpu")


def synchronize(*tensors):
    for tensor in tensors:
        if tensor.is_cuda:
            link.pretend_synchronize(tensor.device.index)


@each_way
@pytest.mark.parametrize("non_blocking", [False, True])
def test_dtypes_and_layouts(origin, target, non_blocking):
    pairs = [(torch.float32, torch.bfloat16), (torch.uint8, torch.float32), (torch.cdouble,) * 2]
    for (source, dtype), shape, flip in product(pairs, [(3, 5), (1100, 1031)], [False, True]):
        values = torch.randint(200, shape).to(source)
        dst = put(torch.zeros(shape[::-1] if flip else shape, dtype=dtype), target)
        dst, src = dst.t() if flip else dst, put(values, origin)
        strictops.copy_(dst, src, non_blocking=non_blocking)
        if origin == "pageable" or (origin == "pinned" and not non_blocking):
            src.zero_()
        if non_blocking and target == "pinned":
            synchronize(src)
        del src
        assert torch.equal(get(dst), values.to(dtype))


@each_way
def test_broadcast_flat_and_overlapping(origin, target):
    dst = strictops.copy_(put(torch.zeros(4, 3), target), put(torch.arange(3), origin))
    assert get(dst).tolist() == [[0, 1, 2]] * 4
    values = torch.arange(35.0).view(5, 7)
    dst = strictops.copy_flat_(put(torch.zeros(7, 5), target).t(), put(values, origin).t())
    assert get(dst).flatten().tolist() == values.t().flatten().tolist()
    storage = put(torch.zeros(4), target)
    rows = put(torch.arange(1, 7).view(2, 3), origin)
    strictops.copy_(storage.as_strided((2, 3), (1, 1)), rows, ignore_overlaps=True)
    sent = [[1], [2, 4], [3, 5], [6]]
    assert all(x in choices for x, choices in zip(get(storage).tolist(), sent, strict=True))


@each_way
def test_copy_many_swaps(origin, target):
    values = [torch.randn(count) for count in (3, 1000, 1000, 400_000)]
    here, there = [put(x, origin) for x in values], [put(-x.double(), target) for x in values]
    strictops.copy_many_(here + there, there + here, non_blocking=True)
    synchronize(here[0], there[0])
    for a, b, x in zip(here, there, values, strict=True):
        assert torch.equal(get(a), -x) and torch.equal(get(b), x.double())


@each_way
def test_overflow_error_sees_a_pending_write_and_leaves_dst_untouched(origin, target):
    src, dst = put(torch.zeros(3), origin), put(torch.zeros(3, dtype=torch.int8), target)
    writer = target if "cuda" in target else origin
    strictops.copy_(src, put(torch.tensor([1, 2, 500]), writer), non_blocking=True)
    with pytest.raises(ValueError, match=r"500 at index \(2,\)"):
        strictops.copy_(dst, src, overflow="error")
    assert not get(dst).any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
@pytest.mark.parametrize("foreign", [False, True])
def test_a_pinned_source_may_be_freed_while_its_copy_is_pending(dtype, foreign):
    src = put(torch.ones(2_000_001), "pinned")[1:]
    if foreign:
        src = torch.from_numpy(src.numpy())
    waits = link.pretend_host_waits()
    dst = strictops.convert(src, dtype, device="cuda", non_blocking=True)
    assert link.pretend_host_waits() == waits
    del src
    put(torch.full((2_000_001,), 2.0), "pinned")
    assert bool((get(dst) == 1).all())


def test_the_copy_of_copy_async_only_enqueues_and_a_later_read_waits_for_it():
    values = torch.arange(1_000_000, dtype=torch.int32)
    dst = torch.zeros(len(values), dtype=torch.float64)
    torch.ops.strictops._run_copy_async(dst, put(values, "cuda:0"), None, None, True)
    assert not dst.any()
    assert torch.equal(get(put(dst, "cuda:0")), values.double())


def test_the_choice_of_wire(monkeypatch):
    src = put(torch.ones(1_000_000), "pinned")
    for wire, expected in (("narrow", 2_000_000), ("wide", 4_000_000)):
        monkeypatch.setenv("STRICTOPS_WIRE", wire)
        link.pretend_take_sent_bytes()
        strictops.convert(src, torch.bfloat16, device="cuda")
        assert link.pretend_take_sent_bytes() == expected
    monkeypatch.setenv("STRICTOPS_WIRE", "thin")
    with pytest.raises(ValueError, match="STRICTOPS_WIRE is 'thin'"):
        strictops.convert(src, device="cuda")


def test_a_non_blocking_result_on_the_host_is_pinned():
    src = put(torch.arange(5), "cuda:1")
    result = strictops.convert(src, torch.float32, device="cpu", non_blocking=True)
    strictops.release_staging()
    assert result.is_pinned() and result.tolist() == [0, 1, 2, 3, 4]
