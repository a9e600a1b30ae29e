"""Times one row: interleaved repeats, and their medians."""

import ctypes
import functools
import random
import re
import resource
import statistics
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import torch

import strictops

from . import heap
from .row import Row, Run, Setup, Work

# A sample shorter than this is a loop of calls.
_SAMPLE_SECONDS = 2e-3
# Such samples are cheap, and one pause of the machine spoils a whole one.
_MORE_FOR_SHORT_CALLS = 5
_PAST_THE_CACHE = 100 << 20
_KEPT_WORKING_SETS = 24
_RETAKES, _FEW_FAULTS = 6, 16


@dataclass(frozen=True)
class Result:
    group: str
    name: str
    correct: bool
    seconds: float
    peer_seconds: Mapping[str, float]
    floor_seconds: float | None
    """None for a row that fits in cache."""
    extra_bytes: Mapping[str, Mapping[str, int]]
    """The peak beyond what existed before the call: by contender, then by device type."""

    @property
    def share(self) -> float | None:
        return self.floor_seconds and self.floor_seconds / self.seconds

    def speedup(self, peer: str) -> float | None:
        return self.peer_seconds[peer] / self.seconds if peer in self.peer_seconds else None


@functools.cache
def _plain_copy(device: torch.device, size: int, over_link: bool) -> tuple[Run, int]:
    """The copy that sets the floor, and the bytes that it counts for."""
    target = torch.ones(size, dtype=torch.uint8, device=device)
    if over_link:
        pinned = torch.ones(size, dtype=torch.uint8, pin_memory=True)
        return lambda: target.copy_(pinned, non_blocking=True), size
    source = target.clone()
    if device.type == "cuda":
        return lambda: target.copy_(source), 2 * size
    threads = torch.get_num_threads()
    pool, share = ThreadPoolExecutor(threads), size // threads

    def copy_share(index: int) -> None:
        ctypes.memmove(target.data_ptr() + index * share, source.data_ptr() + index * share, share)

    return lambda: list(pool.map(copy_share, range(threads))), 2 * share * threads


def seconds_per_call(run: Run, calls: int, device: torch.device) -> float:
    if device.type == "cuda":
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda.synchronize()
        start.record()
        for _ in range(calls):
            run()
        end.record()
        end.synchronize()
        return float(start.elapsed_time(end)) / 1e3 / calls
    began = time.perf_counter()
    for _ in range(calls):
        run()
    return (time.perf_counter() - began) / calls


def _page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def _seconds_without_faults(run: Run, calls: int, device: torch.device) -> float:
    """Takes a sample again if a temporary landed on pages that the heap had not yet touched."""
    for _ in range(_RETAKES):
        faults = _page_faults()
        seconds = seconds_per_call(run, calls, device)
        if _page_faults() - faults < _FEW_FAULTS:
            break
    return seconds


def _median_seconds(
    runs: Mapping[str, Run], repeats: int, device: torch.device, on_fresh_pages: bool
) -> dict[str, float]:
    sample = seconds_per_call if on_fresh_pages else _seconds_without_faults
    calls = {name: int(_SAMPLE_SECONDS / sample(run, 1, device)) + 1 for name, run in runs.items()}
    if min(calls.values()) > 1:
        repeats *= _MORE_FOR_SHORT_CALLS

    def settled_sample(name: str) -> float:
        # After a peer that uses one thread, the others are asleep and their caches are cold.
        if calls[name] > 1:
            seconds_per_call(runs[name], calls[name], device)
        return sample(runs[name], calls[name], device)

    # In a new order each round, since each contender leaves the caches in its own state.
    orders = random.Random(0)
    rounds = [
        {name: settled_sample(name) for name in orders.sample(list(runs), len(runs))}
        for _ in range(repeats)
    ]
    return {name: statistics.median(times[name] for times in rounds) for name in runs}


def _peak_resident_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def extra_bytes(run: Run, device: torch.device) -> dict[str, int]:
    if device.type == "cuda":
        # Or buffers that earlier calls left in a pool would not count.
        strictops.release_staging()
        torch._C._host_emptyCache()
    heap.release_pages()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    host = _peak_resident_bytes()
    if device.type == "cpu":
        run()
        return {"cpu": _peak_resident_bytes() - host}
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    run()
    torch.cuda.synchronize()
    return {"cpu": _peak_resident_bytes() - host, "cuda": torch.cuda.max_memory_allocated() - held}


def _working_peers(work: Work) -> dict[str, Run]:
    """Warms each peer up. One that lacks the op for these dtypes is left out."""
    working = {}
    for name, run in work.peers.items():
        try:
            run()
        except (NotImplementedError, RuntimeError, TypeError):
            continue
        working[name] = run
    return working


def measure(row: Row, setup: Setup, repeats: int) -> Result:
    heap.release_pages_past(_KEPT_WORKING_SETS * setup.working_bytes)
    torch.manual_seed(0)
    work = row.make(setup)
    work.ours()
    correct = work.check()
    contenders = {"strictops": work.ours, **_working_peers(work)}
    if row.on_fresh_pages:
        contenders = {name: heap.on_fresh_pages(run) for name, run in contenders.items()}
    floor, floor_bytes = _plain_copy(setup.device, setup.working_bytes // 2, work.over_link)
    has_floor = work.over_link or work.moved_bytes >= _PAST_THE_CACHE
    times = _median_seconds(
        contenders | ({"floor": floor} if has_floor else {}),
        repeats,
        setup.device,
        row.on_fresh_pages,
    )
    return Result(
        group=row.group,
        name=row.name,
        correct=correct,
        seconds=times.pop("strictops"),
        floor_seconds=times.pop("floor") * work.moved_bytes / floor_bytes if has_floor else None,
        peer_seconds=times,
        extra_bytes={
            name: extra_bytes(run, setup.device)
            for name, run in contenders.items()
            if work.reports_memory
        },
    )
