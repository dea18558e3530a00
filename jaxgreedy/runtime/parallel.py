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

_abandoned: ContextVar[threading.Event] = ContextVar("abandoned")


def in_parallel(
    work: Callable[[Any], T], chunks: Iterable[Any], size: float, serial: bool = False
) -> Generator[T, None, None]:
    """Run chunks on every lane and yield their results in order, as NumPy, holding only a few.

    A chunk takes `size` bytes, and fewer lanes run if memory is short, or one if the work is
    `serial`. If the caller stops, as on Ctrl-C, no more chunks start, and those under way end at
    their next `checkpoint`.

    The work may not call LAPACK on a batch. Such a call waits on XLA's own thread pool from inside
    it, so one on every core would wait for ever.
    """
    places, abandoned = backend.lanes()[: 1 if serial else None], threading.Event()
    if size > 2**24:
        memories = 1 if backend.current().on_host else len(backend.devices())
        places = places[: max(1, memories * int(backend.free_memory() / size))]

    @with_x64
    def run(chunk: Any, device: jax.Device) -> T:
        _abandoned.set(abandoned)
        with jax.default_device(device):
            return jax.device_get(work(chunk))

    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(len(places))
    try:
        for number, chunk in enumerate(chunks):
            pending.append(pool.submit(run, chunk, places[number % len(places)]))
            if len(pending) > 2 * len(places):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def run_in_background(work: Callable[[], T]) -> Future[T]:
    """Start some work on another thread, with the caller's settings."""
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
