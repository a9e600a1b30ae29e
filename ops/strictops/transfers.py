"""Copies that run beside the caller."""

import atexit
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import cache

import torch
from torch import Tensor
from torch._compile import _disable_dynamo

from ._native import ops
from .copying import Overflow, Rounding

__all__ = ["Transfer", "copy_async", "release_staging"]

# Each worker brings a team of torch's threads, so a few saturate the host's memory.
_WORKERS = 4


@cache
def _executors() -> tuple[ThreadPoolExecutor, ThreadPoolExecutor]:
    """One enqueues copies. The other waits for the GPU, so that a busy stream holds no worker."""
    return ThreadPoolExecutor(_WORKERS, "strictops-copy"), ThreadPoolExecutor(1, "strictops-wait")


def _submit(executor: ThreadPoolExecutor, work: Callable[[], None]) -> None:
    once = threading.Lock()

    def run() -> None:
        if once.acquire(blocking=False):
            work()

    try:
        executor.submit(run)
    except RuntimeError:
        # Python is exiting, or has no more threads to give. The latter leaves the work queued too.
        run()


@cache
def _side_stream(device: torch.device, *, receives: bool) -> torch.cuda.Stream:
    """One for each direction, since the link carries both at once."""
    return torch.cuda.Stream(device)


def _is_lazy(tensor: Tensor) -> bool:
    return tensor.is_conj() or tensor.is_neg()


def _tell_allocator(tensor: Tensor, stream: torch.cuda.Stream) -> None:
    if tensor.device != stream.device:
        return
    # torch would resolve a lazy view into a temporary, and record that.
    if _is_lazy(tensor):
        tensor = torch.empty(0, dtype=torch.uint8, device=stream.device).set_(
            tensor.untyped_storage()
        )
    tensor.record_stream(stream)


class _Job:
    """A copy and its outcome. The workers hold it until it is done, so the handle need not."""

    def __init__(
        self,
        dst: Tensor,
        src: Tensor,
        streams: list[torch.cuda.Stream],
        options: tuple[Overflow, Rounding],
    ) -> None:
        self.failure: BaseException | None = None
        self.is_reported = False
        self.process = os.getpid()
        self.enqueued, self.finished = threading.Event(), threading.Event()
        self.landed: list[torch.cuda.Event] = []
        # Aliases, so that a later change of shape, or of `.data`, cannot reach the copy.
        self._tensors = [dst.detach(), src.detach()]
        self._streams = streams
        self._options = options
        self._earlier = [
            torch.cuda.current_stream(stream.device).record_event() for stream in streams
        ]

    def enqueue(self) -> None:
        try:
            with torch.inference_mode(), ExitStack() as scope:
                for stream, earlier in zip(self._streams, self._earlier, strict=True):
                    # Or leaving the stream's context would start CUDA on this thread's device 0.
                    torch.cuda.set_device(stream.device)
                    scope.enter_context(torch.cuda.stream(stream))
                    stream.wait_event(earlier)
                self._copy(*self._tensors)
        except Exception as error:
            self._fail(error)
        try:
            # After a failure too, which may have left work on the streams.
            for stream in self._streams:
                self.landed.append(stream.record_event(torch.cuda.Event(blocking=True)))
        except Exception as error:
            self._fail(error)
        self.enqueued.set()
        if self.landed:
            _submit(_executors()[1], self._finish)
        else:
            self._finish()

    def _copy(self, dst: Tensor, src: Tensor) -> None:
        for stream in self._streams:
            for tensor in (dst, src):
                _tell_allocator(tensor, stream)
        # In place of a lazy view, torch hands the op a temporary, and reads that at once.
        ops._run_copy_async.default(dst, src, *self._options, dst_is_kept=not _is_lazy(dst))

    def _finish(self) -> None:
        self.await_gpu()
        self._tensors.clear()
        self.finished.set()

    def await_gpu(self) -> None:
        try:
            for event in self.landed:
                event.synchronize()
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        # The traceback would tie this job into a cycle, and put off its report and its release.
        self.failure = self.failure or error.with_traceback(None)

    def __del__(self) -> None:
        if self.failure is not None and not self.is_reported and self.process == os.getpid():
            raise self.failure


class Transfer:
    """The handle of a `copy_async`. Dropping it neither cancels the copy nor waits for it."""

    def __init__(self, job: _Job, dst: Tensor) -> None:
        self._job = job
        self._dst = dst

    def done(self) -> bool:
        """Whether the copy is over. If it failed, `wait` tells why."""
        job = self._job
        if job.finished.is_set():
            return True
        self._check_process()
        # A fault of the GPU is left for wait() to raise.
        with suppress(RuntimeError):
            return job.enqueued.is_set() and all(event.query() for event in job.landed)
        return False

    def wait(self, stream: torch.cuda.Stream | None = None) -> Tensor:
        """Returns `dst` once it is complete, or raises the copy's failure.

        Given a stream, it orders that stream after the copy instead, and blocks only until the last
        chunk is enqueued. An interrupt leaves the copy running, and `wait` can be called again.
        """
        _check_stream("Transfer.wait", stream)
        job = self._job
        if not job.finished.is_set():
            self._check_process()
            job.enqueued.wait()
            if stream is None:
                # Polled, since a wait inside CUDA cannot be interrupted.
                while not self.done():
                    job.finished.wait(timeout=0.001)
            else:
                for event in job.landed:
                    stream.wait_event(event)
        if job.failure is not None:
            job.is_reported = True
            raise job.failure
        if stream is not None:
            _tell_allocator(self._dst, stream)
        return self._dst

    def _check_process(self) -> None:
        if self._job.process != os.getpid():
            raise RuntimeError(
                "strictops.Transfer: the process forked while this copy was pending, and it goes "
                "on only in the parent; wait for it before forking"
            )


def _check_stream(op: str, stream: object) -> None:
    if stream is not None and not isinstance(stream, torch.cuda.Stream):
        raise TypeError(
            f"strictops.{op}: stream is a {type(stream).__name__}; "
            "expected a torch.cuda.Stream or None"
        )


def _is_capturing(stream: torch.cuda.Stream) -> bool:
    with torch.cuda.device(stream.device), torch.cuda.stream(stream):
        return torch.cuda.is_current_stream_capturing()


def _choose_streams(
    dst: Tensor, src: Tensor, asked: torch.cuda.Stream | None
) -> list[torch.cuda.Stream]:
    """A stream on each GPU that takes part."""
    gpus = [tensor.device for tensor in (src, dst) if tensor.is_cuda]
    if asked is not None and asked.device not in gpus:
        raise ValueError(
            f"strictops.copy_async: stream is on {asked.device} but dst is on {dst.device} and src "
            f"on {src.device}; expected a stream of one of those, or None"
        )
    currents = [torch.cuda.current_stream(gpu) for gpu in gpus]
    if any(map(_is_capturing, currents if asked is None else [*currents, asked])):
        raise RuntimeError(
            "strictops.copy_async: a CUDA graph cannot capture a copy that another thread "
            "enqueues; use copy_ with non_blocking=True and pinned memory"
        )
    streams = {gpu: _side_stream(gpu, receives=gpu == dst.device) for gpu in gpus}
    if asked is not None:
        streams[asked.device] = asked
    return list(streams.values())


def _start(
    dst: Tensor, src: Tensor, stream: torch.cuda.Stream | None, options: tuple[Overflow, Rounding]
) -> Transfer:
    _check_stream("copy_async", stream)
    ops._check_copy_async.default(dst, src, *options)
    job = _Job(dst, src, _choose_streams(dst, src, stream), options)
    _submit(_executors()[0], job.enqueue)
    return Transfer(job, dst)


# Only for use under torch.compile: its first call imports the compiler, which takes seconds.
_start_outside_graph = _disable_dynamo(_start)


def copy_async(
    dst: Tensor,
    src: Tensor,
    *,
    stream: torch.cuda.Stream | None = None,
    overflow: Overflow = None,
    rounding: Rounding = None,
) -> Transfer:
    """Starts `copy_(dst, src)` and returns at once, for pageable memory too.

    The copy comes after the work that is now on the current streams, and runs on `stream`, or else
    on a stream of its own. Neither tensor may be changed until it is done, and both are kept alive.
    Bad arguments raise here. A later failure, such as that of overflow="error", is raised by
    `wait`, or reported as unraisable if the handle is dropped. It records no gradient.
    """
    start = _start_outside_graph if torch.compiler.is_compiling() else _start
    return start(dst, src, stream, (overflow, rounding))


def release_staging() -> None:
    """Gives the staging buffers back to torch's allocators, once their copies are over."""
    ops._release_staging.default()


# Python joins the workers first. This then keeps the streams from calling into a dying process.
atexit.register(release_staging)
# A child has none of the threads.
os.register_at_fork(after_in_child=_executors.cache_clear)
