"""Running chunks of work on several threads and devices, in a way that Ctrl-C can end."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

import jax

from . import backend
from .precision import with_x64

T = TypeVar("T")

_SMALL_CHUNK = 2**24  # Chunks of so few bytes are not worth asking how much memory is free.

# In a worker's thread, this is the event that is set when its caller stops.
_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")


def in_parallel(
    work: Callable[[Any], T], chunks: Iterable[Any], size: float, serial: bool = False
) -> Generator[T, None, None]:
    """Run chunks on every lane and yield their results in order, as NumPy, holding only a few.

    If the caller stops, as on Ctrl-C, no more chunks start, and those under way end at their next
    `checkpoint`.

    Args:
        work: computes one chunk's result. It may not call LAPACK on a batch: such a call waits on
            XLA's own thread pool from inside it, so one on every core would wait for ever.
        chunks: the argument of each call.
        size: the bytes that a chunk takes. Fewer lanes run if memory is short.
        serial: whether to run only one chunk at a time.
    """
    lanes = backend.lanes()[:1] if serial else _lanes_that_fit(size)
    abandoned = threading.Event()

    @with_x64
    def run(chunk: Any, device: jax.Device) -> T:
        _abandoned.set(abandoned)
        with jax.default_device(device):
            return jax.device_get(work(chunk))

    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(len(lanes))
    try:
        for number, chunk in enumerate(chunks):
            pending.append(pool.submit(run, chunk, lanes[number % len(lanes)]))
            if len(pending) > 2 * len(lanes):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _lanes_that_fit(size: float) -> list[jax.Device]:
    """Return as many lanes as have room for a chunk of `size` bytes each, and at least one."""
    lanes = backend.lanes()
    if size <= _SMALL_CHUNK:
        return lanes
    memories = 1 if backend.current().on_host else len(backend.devices())
    return lanes[: max(1, memories * int(backend.free_memory() / size))]


def run_in_background(work: Callable[[], T]) -> Future[T]:
    """Start some work on another thread, in 64 bits and on the caller's device."""
    chosen = jax.config.values["jax_default_device"]

    @with_x64
    def run() -> T:
        with jax.default_device(chosen):
            return work()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


def checkpoint(result: T) -> T:
    """Wait for one part of a long chunk, and end the chunk if its caller has stopped.

    Nothing can interrupt a kernel, so work that may take many seconds comes in such parts.
    """
    jax.block_until_ready(result)
    if (abandoned := _abandoned.get(None)) and abandoned.is_set():
        raise CancelledError
    return result
