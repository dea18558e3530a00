"""Sharing small values among the processes of a distributed run."""

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.typing import ArrayLike


def from_all_hosts(value: ArrayLike) -> np.ndarray:
    """Return each host's value, along a new first axis.

    They meet on their CPUs. The sums are small, and GPUs that a scheduler has hidden from one
    another may be unable to talk.
    """
    value = np.asarray(value)[None]
    if jax.process_count() == 1:
        return value
    one_each = {device.process_index: device for device in jax.devices("cpu")}
    mesh = Mesh([one_each[host] for host in sorted(one_each)], "hosts")
    parts = jax.make_array_from_process_local_data(NamedSharding(mesh, P("hosts")), value)
    return np.asarray(jax.device_put(parts, NamedSharding(mesh, P())))
