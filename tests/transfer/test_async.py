"""copy_async and Transfer. What needs a busy stream is in test_gpu.py."""

import gc
import signal
import subprocess
import sys
import textwrap
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import strictops
from strictops import transfers


@pytest.fixture
def gate():
    """Keeps every worker busy, and so each new copy pending, until it is set."""
    gate = threading.Event()
    for _ in range(transfers._WORKERS):
        transfers._executors()[0].submit(gate.wait)
    yield gate
    gate.set()


def finish_all():
    for executor in transfers._executors():
        executor.shutdown()
    transfers._executors.cache_clear()


def test_in_each_direction(device):
    src = torch.arange(300_000, dtype=torch.int32).view(300, 1000)
    there = torch.empty(2, 1000, 300, dtype=torch.float64, device=device)
    within = torch.empty(2, 1000, 300, device=device)
    back = torch.empty(2, 300, 1000, dtype=torch.int64)
    assert strictops.copy_async(there, src.t()).wait() is there
    strictops.copy_async(within, there).wait()
    transfer = strictops.copy_async(back.mT, within)
    transfer.wait()
    assert transfer.done()
    assert torch.equal(back, src.long().expand(2, -1, -1))


def test_returns_before_the_copy_and_takes_options(device, gate):
    dst = torch.zeros(2, dtype=torch.uint8, device=device)
    transfer = strictops.copy_async(
        dst, torch.tensor([1.5, 257.0]), overflow="wrap", rounding="nearest"
    )
    assert not transfer.done() and dst.tolist() == [0, 0]
    gate.set()
    assert transfer.wait().tolist() == [2, 1]


def test_a_dropped_handle_keeps_both_tensors_until_the_copy_is_over(device, gate):
    values, dst = np.arange(5.0), torch.zeros(5, device=device)
    source = weakref.ref(values)
    strictops.copy_async(dst[:], torch.from_numpy(values))
    del values
    gc.collect()
    assert source() is not None
    gate.set()
    finish_all()
    assert dst.tolist() == [0, 1, 2, 3, 4] and source() is None


def test_wait_raises_a_failure_each_time_and_dst_is_untouched(device):
    dst = torch.zeros(2, dtype=torch.int8, device=device)
    transfer = strictops.copy_async(dst, torch.tensor([1, 500]), overflow="error")
    for _ in range(2):
        with pytest.raises(ValueError, match=r"copy_async: src has 1 value .* 500 at index \(1,\)"):
            transfer.wait()
    assert transfer.done() and dst.tolist() == [0, 0]


@pytest.mark.parametrize("waits", [False, True])
def test_only_a_failure_that_nobody_saw_is_unraisable(monkeypatch, waits):
    reports = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: reports.append(report.exc_type))
    transfer = strictops.copy_async(torch.zeros(1).char(), torch.tensor([500]), overflow="error")
    if waits:
        with pytest.raises(ValueError):
            transfer.wait()
    del transfer
    finish_all()
    assert reports == ([] if waits else [ValueError])
    gc.collect()
    assert len(reports) == (not waits)


@pytest.mark.parametrize(
    ("make_pair", "options", "error", "message"),
    [
        (lambda x: (x, x[:2]), {}, RuntimeError, "src to broadcast"),
        (lambda x: (x[:1].expand(3), x), {}, RuntimeError, "overlaps itself"),
        (lambda x: (x, x), {"overflow": "clip"}, ValueError, "overflow is 'clip'"),
        (lambda x: (x, x.to("meta")), {}, RuntimeError, "meta tensor"),
        (lambda x: (x, x.clone().requires_grad_()), {}, RuntimeError, "needs a gradient"),
        (lambda x: (x, x), {"stream": 0}, TypeError, "stream is a int"),
    ],
)
def test_bad_arguments_raise_in_the_call(device, make_pair, options, error, message):
    with pytest.raises(error, match=f"strictops.copy_async: .*{message}"):
        strictops.copy_async(*make_pair(torch.ones(3, device=device)), **options)


def test_follows_the_callers_autograd_mode(device):
    weight = torch.nn.Parameter(torch.zeros(2, device=device))
    loss = (weight * weight).sum()
    with torch.no_grad():
        assert strictops.copy_async(weight, torch.ones(2)).wait().tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
    with torch.inference_mode():
        dst = torch.zeros(2, device=device)
        assert strictops.copy_async(dst, weight).wait().tolist() == [1, 1]
    with pytest.raises(RuntimeError, match="inference tensor"):
        strictops.copy_async(dst, torch.ones(2))


def test_overlap_lazy_views_and_no_elements(device):
    x = torch.arange(5, device=device)
    strictops.copy_async(x[1:], x[:-1]).wait()
    assert x.tolist() == [0, 0, 1, 2, 3]
    z = torch.zeros(1, dtype=torch.complex64)
    strictops.copy_async(z.conj(), torch.tensor([1 + 2j], device=device)).wait()
    assert z.tolist() == [1 - 2j]
    assert strictops.copy_async(x[:0], torch.ones(0)).wait().numel() == 0


def test_many_threads_at_once(device):
    def round_trip(seed):
        src = torch.arange(seed, seed + 200_000)
        there = strictops.copy_async(torch.empty(200_000, device=device), src).wait()
        return torch.equal(strictops.copy_async(torch.empty_like(src), there).wait(), src)

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(round_trip, range(32)))


def test_wait_can_be_interrupted_and_called_again(device, gate):
    transfer = strictops.copy_async(torch.zeros(1, device=device), torch.ones(1))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            transfer.wait()
    finally:
        signal.signal(signal.SIGALRM, previous)
    gate.set()
    assert transfer.wait().item() == 1


def test_a_fork_and_an_exit_with_copies_pending(device, tmp_path):
    program = f"""
        import atexit, os, time, torch, strictops
        from strictops import transfers

        for _ in range(transfers._WORKERS):
            transfers._executors()[0].submit(time.sleep, 1.5)
        saved = torch.from_file({str(tmp_path / "saved")!r}, True, 4, dtype=torch.uint8)
        pending = strictops.copy_async(saved, torch.arange(4, device="{device}"))
        if os.fork() == 0:
            try:
                pending.wait()
            except RuntimeError as error:
                print("forked" in str(error))
            print(strictops.copy_async(torch.zeros(1), torch.ones(1)).wait().item(), flush=True)
            os._exit(0)
        os.wait()
        late = lambda: strictops.copy_async(torch.zeros(1), torch.tensor(2)).wait().item()
        atexit.register(lambda: print(late()))
    """
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(program)],
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert (done.returncode, done.stdout.split()) == (0, ["True", "1.0", "2.0"]), done.stderr
    assert (tmp_path / "saved").read_bytes() == bytes(range(4))
