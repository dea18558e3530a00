"""Precision, devices and batching: how kernels are run, as opposed to what they compute."""

import dataclasses
import functools
import math
import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, ParamSpec, TypeVar, dataclass_transform

import jax
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from . import cgroups, memory
from .errors import whole

P = ParamSpec("P")
T = TypeVar("T")

# Options for XLA's CPU compiler, given to single functions. LLVM vectorises a plain reduction
# better than the tree that XLA would make of it, and a native loop cannot call XLA's libraries.
FUSED = {"xla_disable_hlo_passes": "tree_reduction_rewriter"}
NATIVE = FUSED | {"xla_cpu_experimental_ynn_fusion_type": ""}


@dataclass_transform(frozen_default=True)
class Pytree:
    """Subclasses are frozen dataclasses that can pass through `jit` and `vmap`."""

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_dataclass(dataclasses.dataclass(frozen=True, eq=False)(cls))


def precise(driver: Callable[P, T]) -> Callable[P, T]:
    """Run a driver in 64 bits with a fixed random stream, and leave the user's settings alone."""

    @functools.wraps(driver)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        with jax.enable_x64(True), jax.threefry_partitionable(True):
            return driver(*args, **kwargs)

    return run


def random_key(seed: int) -> jax.Array:
    return jax.random.key(whole("seed", seed, 0, 2**63 - 1), impl="threefry2x32")


def devices() -> list[jax.Device]:
    """The one that the user chose with `jax.default_device`, or else all on this host."""
    chosen = jax.config.jax_default_device
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)
    return [chosen]


def on_cpu() -> bool:
    return devices()[0].platform == "cpu"


def device_name() -> str:
    return devices()[0].device_kind


def cores() -> int:
    """The threads that can run at once, given this process's affinity and CPU quotas."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([count or 1, *map(math.ceil, cgroups.cpu_quotas())])


def each(
    kernel: Callable[..., T], *batch: Any, shared: tuple[Any, ...] = (), native: bool = True
) -> T:
    """`kernel(*item, *shared)` for each item of a batch, in a function compiled with `NATIVE`.

    On a GPU this is `vmap`. On a CPU, XLA spends longer dispatching one of these kernels' tiny
    steps than running it, and a vmapped batch falls out of the cache. The attribute below asks for
    the whole loop as one native function, which XLA makes unasked only of the smallest loops.
    Such a kernel may not sort, scatter, call LAPACK or close over a traced array, so one that runs
    a user's code is not `native`.
    """
    if not (native and on_cpu()):
        return jax.vmap(lambda *item: kernel(*item, *shared))(*batch)

    @jax.jit
    def loop(batch: Any, shared: Any) -> tuple[T, Any]:
        # XLA aborts on a native function with an unused argument, so each is handed back.
        mapped = lax.map(lambda item: kernel(*item, *shared), batch)
        return mapped, lax.optimization_barrier((batch, shared))

    marked = set_xla_metadata(loop(batch, shared), xla_cpu_small_call="true", inlineable="false")
    return lax.optimization_barrier(marked)[0]


def over(kernel: Callable[[Any], T], few: Any) -> T:
    """Map over a few items inside a kernel of `each`."""
    return lax.map(kernel, few) if on_cpu() else jax.vmap(kernel)(few)


def lanes() -> list[jax.Device]:
    """A device for each chunk that can run at once: one a core on the CPU, two a GPU."""
    local = devices()
    count = max(len(local), cores()) if on_cpu() else 2 * len(local)
    return [local[lane % len(local)] for lane in range(count)]


def in_parallel(work: Callable[[Any], T], chunks: Iterable[Any], size: float) -> Iterator[T]:
    """Run chunks on every lane and yield their results in order, as NumPy, holding only a few.

    A chunk takes `size` bytes, and fewer lanes run if memory is short. If the caller stops, as on
    Ctrl-C, no more chunks start and those under way are not waited for.

    The work may not call LAPACK on a batch. Such a call waits on XLA's own thread pool from inside
    it, so one on every core would wait for ever.
    """
    idle = lanes()
    if size > 2**24:
        memories = 1 if on_cpu() else len(devices())
        idle = idle[: max(1, memories * int(memory.on_device() / size))]
    ahead = 2 * len(idle)
    pending: deque[Future[T]] = deque()
    jobs: SimpleQueue[tuple[Any, Future[T]] | None] = SimpleQueue()

    @precise
    def serve(device: jax.Device) -> None:
        with jax.default_device(device):
            for chunk, future in iter(jobs.get, None):
                if future.set_running_or_notify_cancel():
                    try:
                        future.set_result(jax.device_get(work(chunk)))
                    except BaseException as error:
                        future.set_exception(error)

    try:
        for chunk in chunks:
            pending.append(Future())
            jobs.put((chunk, pending[-1]))
            if idle:  # Python would join a `ThreadPoolExecutor`'s threads before it exits
                threading.Thread(target=serve, args=(idle.pop(0),), daemon=True).start()
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()
        for _ in range(ahead):
            jobs.put(None)
