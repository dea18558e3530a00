"""The one place that asks whether work runs on a CPU or a GPU, and all that follows from it.

Other modules read a named property of `current()`. `loops` holds the forms that a loop takes.
"""

import math
import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

import jax
import numpy as np

from . import cgroups, memory


@dataclass(frozen=True)
class Backend:
    """What a kind of device is good at, and the sizes of work that suit it.

    No size changes an answer. A CPU's keep the work in its cache, and a GPU's fill its cores.

    Attributes:
        dynamic_loops: whether a loop may have a length that depends on the data. On a GPU such a
            loop waits for the host at every step, so there nothing is lazy or stops early.
        on_host: whether the device's arrays are in the host's memory, where LAPACK can use them.
        unroll: the steps of a loop over small arrays that are written out in one turn.
        greedy_steps: the steps of a placement in one call.
        dense_entry_bytes: the dense solver's peak memory, for each entry of the covariance.
        column_entries: the entries of a kernel's columns that are computed at once.
        neighbourhood_entries: the entries of neighbours' covariances that are factorised at once.
        batch_bytes: the memory of a chunk of a batch of placements.
        batch_sites: the sites in such a chunk, over all its problems.
        graph_entries: the weights that a chunk of greedy cuts reads.
        least_vertices: the vertices, over all greedy runs, that repay launching each step.
        least_edges: the edges in a slice of a sweep that repay launching it. A CPU core goes over
            so many, or over `least_vertices`, in the 20 microseconds that a GPU's launch takes.
        sweeps: the sweeps of annealing in one call.
        replica_groups: the groups of replicas that a sampler anneals in one call.
        pair_entries: the weights in a chunk of noisy pairs, counting one graph of each.
        most_pairs: the most pairs in such a chunk.
        cut_rows: the rows of 1024 cuts that an enumeration weighs at once.
    """

    dynamic_loops: bool
    on_host: bool
    unroll: int
    greedy_steps: int
    dense_entry_bytes: int
    column_entries: int
    neighbourhood_entries: int
    batch_bytes: int
    batch_sites: int
    graph_entries: int
    least_vertices: int
    least_edges: int
    sweeps: int
    replica_groups: int
    pair_entries: int
    most_pairs: int
    cut_rows: int


CPU = Backend(
    dynamic_loops=True,
    on_host=True,
    unroll=1,
    greedy_steps=50,
    dense_entry_bytes=32,
    column_entries=2**17,
    neighbourhood_entries=2**20,
    batch_bytes=2**24,
    batch_sites=2**12,
    graph_entries=2**20,
    least_vertices=0,
    least_edges=0,
    sweeps=256,
    replica_groups=4,
    pair_entries=500_000,
    most_pairs=256,
    cut_rows=8,
)
GPU = Backend(
    dynamic_loops=False,
    on_host=False,
    unroll=5,
    greedy_steps=10,
    dense_entry_bytes=26,
    column_entries=2**23,
    neighbourhood_entries=2**23,
    batch_bytes=2**32,
    batch_sites=2**23,
    graph_entries=2**27,
    least_vertices=2**17,
    least_edges=2**14,
    sweeps=8,
    replica_groups=256,
    pair_entries=2**25,
    most_pairs=1024,
    cut_rows=1024,
)


def current() -> Backend:
    """Return the backend of the device on which JAX would now compute."""
    return CPU if devices()[0].platform == "cpu" else GPU


def devices() -> list[jax.Device]:
    """Return the device that the user chose with `jax.default_device`, or else all on this host."""
    chosen = jax.default_device.value
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)
    return [chosen]


def using_cpu(wanted: bool = True) -> AbstractContextManager[object]:
    """Work on the CPU even beside a GPU, as suits steps that are small or of unknown number."""
    if not wanted or current().on_host:
        return nullcontext()
    return jax.default_device(jax.local_devices(backend="cpu")[0])


def device_name() -> str:
    """Return the name of the current device's model, such as `NVIDIA H100 80GB HBM3`."""
    return devices()[0].device_kind


def free_memory() -> int:
    """Return the free bytes on the current device, as far as the user allows.

    A CPU reports no limit, and nor does a GPU whose allocator keeps no pool. The host's memory is
    then the only guide.
    """
    stats = devices()[0].memory_stats() or {}
    if not stats.get("bytes_limit"):
        return memory.on_host()
    return memory.within_users_cap(stats["bytes_limit"] - stats["bytes_in_use"])


def cores() -> int:
    """Count the threads that can run at once, given this process's affinity and CPU quotas."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([count or 1, *map(math.ceil, cgroups.cpu_quotas())])


def lanes() -> list[jax.Device]:
    """Return a device for each chunk that can run at once: one a core, or two a GPU."""
    local = devices()
    count = max(len(local), cores()) if current().on_host else 2 * len(local)
    return [local[lane % len(local)] for lane in range(count)]


def aligned(shape: tuple[int, ...], dtype: np.dtype | type = float) -> np.ndarray:
    """Zeros that JAX adopts on a CPU without copying them."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    spare = np.zeros(size + 64, np.uint8)
    skip = -spare.ctypes.data % 64
    return spare[skip : skip + size].view(dtype).reshape(shape)
