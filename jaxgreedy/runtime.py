"""Precision, devices and batching: how kernels are run, as opposed to what they compute."""

import dataclasses
import functools
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, ParamSpec, TypeVar, dataclass_transform

import jax
from jax import lax
from jax.experimental.xla_metadata import set_xla_metadata

from . import memory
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


def on_cpu() -> bool:
    return jax.default_backend() == "cpu"


def device_name() -> str:
    return jax.local_devices()[0].device_kind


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
    devices = jax.local_devices()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = max(len(devices), cores or 1) if on_cpu() else 2 * len(devices)
    return [devices[lane % len(devices)] for lane in range(count)]


def in_parallel(work: Callable[[Any], T], chunks: Iterable[Any], size: float) -> Iterator[T]:
    """Run chunks on every lane and yield their results in order, as NumPy, holding only a few.

    A chunk takes `size` bytes, and fewer lanes run if memory is short.

    The work may not call LAPACK on a batch. Such a call waits on XLA's own thread pool from inside
    it, so one on every core would wait for ever.
    """
    devices = lanes()
    if size > 2**24:
        memories = 1 if on_cpu() else jax.local_device_count()
        devices = devices[: max(1, memories * int(memory.on_device() / size))]

    @precise
    def run(chunk: Any, device: jax.Device) -> T:
        with jax.default_device(device):
            return jax.device_get(work(chunk))

    pending: deque[Future[T]] = deque()
    with ThreadPoolExecutor(len(devices)) as pool:
        for number, chunk in enumerate(chunks):
            pending.append(pool.submit(run, chunk, devices[number % len(devices)]))
            if len(pending) > 2 * len(devices):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
