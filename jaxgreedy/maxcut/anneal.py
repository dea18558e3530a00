"""Simulated annealing of a dense graph, as a pure function for `jit` and `vmap`.

`cut` makes the same sweeps, but adds steps that run on the host: see `annealing.annealer`.
"""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int8, PRNGKeyArray

from .annealing.blocks import matrix_blocks
from .annealing.metropolis import COLD, HOT, Schedule, cool, linear_cooling
from .graphs import any_matrix

_TABLE_ROWS = 1024  # The exponential draws of each replica. So few stay in the cache.


@any_matrix
def anneal(
    graph: Float[Array, "n n"], key: PRNGKeyArray, sweeps: int = 300, replicas: int = 32
) -> Bool[Array, " n"]:
    """Anneal some replicas from random starts, and return the heaviest of their cuts.

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: the source of the starts and of the Metropolis draws.
        sweeps: how often each vertex is offered a flip. It must be static under `jit`.
        replicas: the number of independent runs. It must be static too.

    Returns:
        For each vertex, whether it is in S.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> side = anneal(jnp.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]]), jax.random.key(0))
        >>> (side == side[0]).tolist()
        [True, True, False]
    """
    spins = anneal_replicas(graph, key, sweeps, replicas).astype(graph.dtype)
    energies = (spins * jnp.matmul(graph, spins, precision="highest")).sum(axis=0)
    return spins[:, energies.argmin()] > 0


def anneal_replicas(
    graph: Float[Array, "n n"], key: PRNGKeyArray, sweeps: int, replicas: int
) -> Int8[Array, "n replicas"]:
    """Return the final spins of independent runs from random starts."""
    n = len(graph)
    largest = jnp.maximum(abs(graph).max(), jnp.finfo(graph.dtype).tiny)
    graph = (graph / largest).astype(jnp.float32)
    # This is the root mean square of the local fields, when the two sides are nearly level.
    field_scale = jnp.sqrt(jnp.mean(n * graph.var(axis=1) + graph.mean(axis=1) ** 2))

    offsets_key, draws_key, spins_key = jax.random.split(key, 3)
    schedule = Schedule(
        field_scale * linear_cooling(HOT, COLD, np.linspace(0, 1, sweeps), quench=True),
        jax.random.randint(offsets_key, (sweeps,), 0, _TABLE_ROWS, jnp.int32),
        jax.random.exponential(draws_key, (_TABLE_ROWS + 1, replicas), jnp.float32),
    )
    spins = jax.random.rademacher(spins_key, (n, replicas), jnp.int8)
    return cool(spins, None, matrix_blocks(graph), schedule)
