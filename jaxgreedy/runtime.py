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

from .errors import whole

P = ParamSpec("P")
T = TypeVar("T")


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


def each(kernel: Callable[..., T], *batch: Any) -> T:
    """Map a kernel made of many tiny steps over a batch, inside `jit_loops`.

    On a GPU this is `vmap`. On a CPU, XLA spends longer dispatching such a step than running it,
    and a vmapped batch falls out of the cache. The attribute below asks it to compile the whole
    loop to one native function, as it does unasked for very small loops. Such a kernel may not
    sort, scatter or call LAPACK.
    """
    if not on_cpu():
        return jax.vmap(kernel)(*batch)
    mapped = jax.jit(lambda batch: lax.map(lambda item: kernel(*item), batch))(batch)
    return set_xla_metadata(mapped, xla_cpu_small_call="true", inlineable="false")


def jit_loops(*static: str) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """`jit` for functions that call `each`, with the named arguments static."""
    # A native loop cannot call XLA's reduction library, and LLVM vectorises plain reductions
    # better than the trees that XLA would rewrite them to.
    options = {
        "xla_cpu_experimental_ynn_fusion_type": "",
        "xla_disable_hlo_passes": "tree_reduction_rewriter",
    }
    return functools.partial(jax.jit, static_argnames=static, compiler_options=options)


def lanes() -> list[jax.Device]:
    """A device for each chunk that can run at once: one a core on the CPU, two a GPU."""
    devices = jax.local_devices()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    count = max(len(devices), cores or 1) if on_cpu() else 2 * len(devices)
    return [devices[lane % len(devices)] for lane in range(count)]


def in_parallel(work: Callable[[Any], T], chunks: Iterable[Any]) -> Iterator[T]:
    """Run chunks on every lane and yield their results in order, as NumPy, holding only a few."""
    devices = lanes()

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
