"""Copies between devices on a real GPU. A stream is held busy, so a missing wait shows."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import exact
import layouts
import samples
import strictops

# One chunk, a few short ones, and a few long ones.
COUNTS = [1000, 3_000_001, 20_000_003]
WAYS = ["pageable>gpu", "pinned>gpu", "gpu>pageable", "gpu>pinned", "gpu>gpu", "gpu>second_gpu"]


@pytest.fixture(autouse=True)
def _narrow_on_the_host(gpu, monkeypatch):
    monkeypatch.setenv("STRICTOPS_WIRE", "narrow")


def mover(request, place):
    if place in ("pageable", "pinned"):
        return torch.Tensor.pin_memory if place == "pinned" else torch.Tensor.clone
    device = request.getfixturevalue(place)
    return lambda tensor: tensor.to(device)


@pytest.fixture(params=WAYS, scope="module")
def way(request):
    """What puts a CPU tensor where the source is, and where the destination is."""
    return [mover(request, place) for place in request.param.split(">")]


def hold(device):
    """Keeps the current stream busy for about a quarter of a second."""
    with torch.cuda.device(device):
        torch.cuda._sleep(500_000_000)


def synchronize_current(*tensors):
    for tensor in tensors:
        if tensor.is_cuda:
            return torch.cuda.current_stream(tensor.device).synchronize()


def ramp(count, dtype):
    return (torch.arange(count) % 251).to(dtype)


@pytest.mark.parametrize("source", exact.DTYPES, ids=exact.name_of)
def test_every_pair_has_the_exact_bits(way, source):
    inputs = samples.conversion_inputs(source)
    bits = inputs[:: max(1, len(inputs) // 300)]
    # Moved as bytes, since torch would turn every true byte of a bool into 1.
    src = way[0](exact.from_bits(bits, source).view(torch.uint8)).view(source)
    for target in exact.DTYPES:
        dst = strictops.copy_(way[1](torch.zeros(len(bits), dtype=target)), src)
        assert exact.bits_of(dst) == [exact.convert_bits(b, source, target) for b in bits]


@settings(max_examples=60)
@given(data=st.data(), non_blocking=st.booleans())
def test_any_layout_gives_the_bytes_of_a_copy_on_the_cpu(way, data, non_blocking):
    shape = data.draw(layouts.shapes(most=3_000_000, dims=4))
    to, origin = data.draw(layouts.views(shape)), data.draw(layouts.broadcast_views(shape))
    target, source = (data.draw(st.sampled_from(exact.DTYPES)) for _ in range(2))
    if data.draw(st.integers(0, 5)) == 0:
        target = source = data.draw(st.sampled_from([torch.complex128, torch.float8_e8m0fnu]))
    expected, values = (
        torch.randint(256, (view.end * dtype.itemsize,), dtype=torch.uint8)
        for view, dtype in ((to, target), (origin, source))
    )
    dst, src = way[1](expected), way[0](values)
    strictops.copy_(to.of(expected.view(target)), origin.of(values.view(source)))
    strictops.copy_(to.of(dst.view(target)), origin.of(src.view(source)), non_blocking=non_blocking)
    synchronize_current(dst, src)
    assert torch.equal(dst.cpu(), expected)


@pytest.mark.parametrize("count", COUNTS)
@pytest.mark.parametrize("non_blocking", [False, True])
@pytest.mark.parametrize("dtypes", [(torch.uint8, torch.float32), (torch.float32, torch.uint8)])
def test_stays_in_order_on_busy_streams(gpu, way, dtypes, non_blocking, count):
    values = ramp(count, dtypes[0])
    src, dst = way[0](torch.zeros_like(values)), way[1](torch.zeros(count, dtype=dtypes[1]))
    gpus = {tensor.device for tensor in (src, dst) if tensor.is_cuda}
    on_gpu = values.to(gpu)
    defaults = [torch.cuda.current_stream(device) for device in gpus]
    for device in gpus:
        torch.cuda.synchronize(device)
        torch.cuda.set_stream(torch.cuda.Stream(device))
    try:
        for device in gpus:
            hold(device)
        src.copy_(on_gpu if src.is_cuda or src.is_pinned() else values, non_blocking=True)
        if dst.is_cuda:
            dst.fill_(9)
        strictops.copy_(dst, src, non_blocking=non_blocking)
        if src.is_cuda or not src.is_pinned() or not non_blocking:
            src.zero_()
        if non_blocking:
            synchronize_current(dst, src)
        assert torch.equal(dst.cpu(), values.to(dst.dtype))
    finally:
        for stream in defaults:
            torch.cuda.set_stream(stream)
        torch.cuda.set_device(gpu)


@pytest.mark.parametrize("dtype", [torch.float32, torch.uint8])
@pytest.mark.parametrize("foreign", [False, True])
def test_a_freed_pinned_source_is_not_reused_early(gpu, dtype, foreign):
    dst = torch.zeros(COUNTS[1], dtype=dtype, device=gpu)
    strictops.copy_(dst, torch.zeros(COUNTS[1]).pin_memory())
    src = torch.ones(COUNTS[1] + 1).pin_memory()[1:]
    if foreign:
        src = torch.from_numpy(src.numpy())
    hold(gpu)
    strictops.copy_(dst, src, non_blocking=True)
    assert not torch.cuda.current_stream(gpu).query()
    del src
    torch.empty(COUNTS[1] + 1, pin_memory=True).fill_(2)
    assert bool((dst == 1).all())


def test_a_conversion_on_the_host_is_over_with_the_stream(gpu):
    src = ramp(COUNTS[1], torch.uint8).to(gpu)
    dst = torch.zeros(COUNTS[1], 2, dtype=torch.float64).pin_memory()[:, 0]
    strictops.copy_(dst, torch.zeros_like(src), non_blocking=True)
    hold(gpu)
    strictops.copy_(dst, src, non_blocking=True)
    assert not torch.cuda.current_stream(gpu).query()
    synchronize_current(src)
    assert torch.equal(dst, ramp(COUNTS[1], torch.float64))


def test_overflow_error_sees_earlier_work_and_leaves_dst_untouched(gpu, way):
    src, dst = way[0](torch.ones(COUNTS[1])), way[1](torch.zeros(COUNTS[1], dtype=torch.int8))
    huge = torch.tensor([1e3], device=gpu)
    hold(gpu)
    src[-1:].copy_(huge, non_blocking=src.is_cuda or src.is_pinned())
    with pytest.raises(ValueError, match=rf"1000 at index \({COUNTS[1] - 1},\)"):
        strictops.copy_(dst, src, overflow="error", non_blocking=True)
    assert not dst.any()


def test_flat_copies_overlaps_and_lazy_views(way):
    values = torch.arange(35.0).view(5, 7)
    dst = strictops.copy_flat_(way[1](torch.zeros(7, 5)).t(), way[0](values).t())
    assert dst.flatten().tolist() == values.t().flatten().tolist()
    storage = way[1](torch.zeros(4))
    strictops.copy_(
        storage.unfold(0, 3, 1), way[0](torch.arange(6).view(2, 3)), ignore_overlaps=True
    )
    assert all(
        x in sent for x, sent in zip(storage.tolist(), [[0], [1, 3], [2, 4], [5]], strict=True)
    )
    z = way[0](torch.tensor([1 + 2j, 3 - 4j])).conj()
    assert strictops.copy_(way[1](torch.zeros(2, dtype=z.dtype)), z).tolist() == [1 - 2j, 3 + 4j]
    assert strictops.copy_(way[1](torch.zeros(2)), z.imag).tolist() == [-2, 4]


def test_a_memory_mapped_source(gpu, tmp_path):
    values = ramp(COUNTS[1], torch.float32)
    values.numpy().tofile(tmp_path / "values")
    mapped = torch.from_file(str(tmp_path / "values"), size=len(values))
    assert torch.equal(
        strictops.convert(mapped, torch.bfloat16, device=gpu).cpu(), values.bfloat16()
    )


def test_copy_many_swaps_across_devices(way):
    values = [ramp(count, torch.float32) for count in (3, 1000, 1000, COUNTS[1])]
    here, there = [way[0](x) for x in values], [way[1](-x.double()) for x in values]
    strictops.copy_many_(here + there, there + here, non_blocking=True)
    for tensor in (here[0], there[0]):
        synchronize_current(tensor)
    for a, b, x in zip(here, there, values, strict=True):
        assert torch.equal(a.cpu(), -x) and torch.equal(b.cpu(), x.double())


@pytest.mark.parametrize("own_stream", [False, True])
def test_copy_async_follows_the_current_stream_and_orders_another(gpu, way, own_stream):
    src, dst = way[0](torch.ones(COUNTS[1]).half()), way[1](torch.zeros(COUNTS[1]))
    strictops.copy_async(dst, src).wait()
    src.fill_(2)
    side = dst if dst.is_cuda else src
    consumer = torch.cuda.Stream(side.device)
    hold(side.device)
    if src.is_cuda:
        src.fill_(3)
    transfer = strictops.copy_async(dst, src, stream=torch.cuda.Stream(gpu) if own_stream else None)
    transfer.wait(consumer)
    assert not transfer.done()
    with torch.cuda.stream(consumer):
        seen = strictops.convert(dst, device=side.device)
        assert bool((seen == (3 if src.is_cuda else 2)).all())


def test_threads_and_streams_at_once(gpu):
    barrier = threading.Barrier(8)

    def round_trip(seed):
        src = ramp(COUNTS[2], torch.int32) + seed
        with torch.cuda.stream(torch.cuda.Stream(gpu)):
            barrier.wait()
            there = strictops.convert(src, torch.int16, device=gpu, non_blocking=True)
            return torch.equal(strictops.convert(there, torch.int32, device="cpu"), src)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(8)))


def test_staging_is_bounded_and_can_be_released(gpu):
    src = torch.ones(1 << 29, dtype=torch.uint8)
    dst = torch.empty(len(src), dtype=torch.bfloat16, device=gpu)
    strictops.release_staging()
    torch.cuda.reset_peak_memory_stats(gpu)
    on_device = torch.cuda.memory_allocated(gpu)
    pinned = torch.cuda.host_memory_stats().get("allocated_bytes.current", 0)
    hold(gpu)
    strictops.copy_(dst, src, non_blocking=True)
    assert 0 < torch.cuda.max_memory_allocated(gpu) - on_device <= 256 << 20
    assert torch.cuda.host_memory_stats()["allocated_bytes.current"] - pinned <= 256 << 20
    strictops.release_staging()
    assert torch.cuda.memory_allocated(gpu) == on_device


def test_a_graph_replays_a_pinned_copy(gpu):
    src, back = torch.zeros(COUNTS[1]).pin_memory(), torch.zeros(COUNTS[1]).double().pin_memory()
    dst = torch.zeros(COUNTS[1], dtype=torch.bfloat16, device=gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        strictops.copy_(dst, src, non_blocking=True)
        strictops.copy_(back, dst, non_blocking=True)
    for value in (1, 2):
        src.fill_(value)
        graph.replay()
        torch.cuda.synchronize()
        assert bool((back == value).all())


def test_what_a_graph_cannot_capture_raises(gpu):
    dst, pinned = torch.zeros(8, device=gpu), torch.zeros(16).pin_memory()
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        dst.zero_()
        for attempt in (
            lambda: strictops.copy_(dst, torch.zeros(8), non_blocking=True),
            lambda: strictops.copy_(dst, pinned[:8]),
            lambda: strictops.copy_(dst, pinned[::2], non_blocking=True),
            lambda: strictops.copy_async(dst, pinned[:8]),
        ):
            with pytest.raises(RuntimeError, match="a CUDA graph cannot capture"):
                attempt()
