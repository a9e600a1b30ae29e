"""Keeps page faults out of the CPU rows, for every contender alike, through glibc's malloc."""

import ctypes
import mmap
from pathlib import Path

from .row import Run

_libc = ctypes.CDLL(None)
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def keep_pages() -> None:
    """From now on, a new tensor reuses the pages of freed ones."""
    _libc.mallopt(_M_MMAP_MAX, 0)
    _libc.mallopt(_M_TRIM_THRESHOLD, -1)


def release_pages() -> None:
    _libc.malloc_trim(0)


def release_pages_past(limit: int) -> None:
    """Kept pages pile up in the gaps of the heap, by gigabytes over a long run."""
    resident = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
    if resident > limit:
        release_pages()


def on_fresh_pages(run: Run) -> Run:
    """Makes a call fault its new tensors in, as it would in an ordinary program."""

    def run_and_release() -> None:
        run()
        release_pages()

    return run_and_release
