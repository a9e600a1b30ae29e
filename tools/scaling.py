"""How rows of the benchmark scale on the CPU, with their size and with threads."""

import argparse
import os
import re
import statistics
import threading
import time
from pathlib import Path

import torch
from tabulate import tabulate
from tqdm import tqdm

from strictops.bench import heap
from strictops.bench.command import all_rows
from strictops.bench.measure import extra_bytes, seconds_per_call
from strictops.bench.row import Row, Run, Setup

CPU = torch.device("cpu")
ROWS = (
    r"^(cast: float32 to bfloat16|transpose: matrix, float32|compare: x > 0, float32"
    r"|count_if: .*float32(, dim=0)?|pack_if: .*float32|allclose: allclose float32"
    r"|mismatch: mismatch float32|16-bit transform: exp, bfloat16|float32 transform: exp, float32)$"
)


def seconds_on(threads: int, run: Run) -> float:
    torch.set_num_threads(threads)
    run()
    return seconds_per_call(run, 1, CPU)


def nanoseconds_of_other_threads() -> dict[str, int]:
    time.sleep(0.01)  # A thread's count is brought up to date when it goes to sleep.
    return {
        task.name: int((task / "schedstat").read_text().split()[0])
        for task in Path("/proc/self/task").iterdir()
        if int(task.name) != threading.get_native_id()
    }


def busiest_share(threads: int, run: Run) -> float:
    """Of a call's processor time. It needs no core for each thread, and limits any gain."""
    torch.set_num_threads(threads)
    run()
    before = nanoseconds_of_other_threads()
    began = time.thread_time_ns()
    run()
    used = [time.thread_time_ns() - began]
    used += [now - before.get(task, 0) for task, now in nanoseconds_of_other_threads().items()]
    return max(used) / sum(used)


def scale(row: Row, size: int, cores: int, pool: int, rounds: int) -> dict[str, str]:
    usual, large = (row.make(Setup(CPU, times * size, ["torch"])) for times in (1, 10))

    def ratio(slow: tuple[int, Run], fast: tuple[int, Run]) -> str:
        ratios = (seconds_on(*slow) / seconds_on(*fast) for _ in range(rounds))
        return f"{statistics.median(ratios):.1f}×"

    line = {"row": f"{row.group}: {row.name}"}
    line["time at 10× the size"] = ratio((cores, large.ours), (cores, usual.ours))
    line["MiB allocated there"] = f"{extra_bytes(large.ours, CPU)['cpu'] / 2**20:.0f}"
    for threads in sorted({min(2**power, cores) for power in range(1, cores.bit_length() + 1)}):
        line[f"gain from {threads} threads"] = ratio((1, usual.ours), (threads, usual.ours))
    eager = usual.peers["torch"]
    line[f"torch's, from {cores}"] = ratio((1, eager), (cores, eager))
    line[f"busiest of {pool}"] = (
        f"{min(busiest_share(pool, usual.ours) for _ in range(rounds)):.1%}"
    )
    return line


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.scaling", description=__doc__)
    add = parser.add_argument
    add("--filter", default=ROWS, metavar="REGEX", help="rows whose 'group: name' has a match")
    add("--megabytes", type=int, default=256, help="the usual working set")
    add("--pool", type=int, default=32, help="how many threads share the work in the last column")
    add("--rounds", type=int, default=9)
    options = parser.parse_args()
    rows = [
        row
        for row in all_rows()
        if re.search(options.filter, f"{row.group}: {row.name}") and not row.needs_gpu
    ]
    if not rows:
        parser.error(f"no row matches {options.filter!r}")
    heap.keep_pages()
    cores = len(os.sched_getaffinity(0))
    lines = []
    for row in tqdm(rows, unit="row", disable=None):
        lines.append(scale(row, options.megabytes << 20, cores, options.pool, options.rounds))
        heap.release_pages()
    print(tabulate(lines, "keys", tablefmt="github", disable_numparse=True))


if __name__ == "__main__":
    main()
