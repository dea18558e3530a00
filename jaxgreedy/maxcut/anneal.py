"""Simulated annealing, of many replicas at once."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int, Int8, PRNGKeyArray

from ..runtime import loops
from ..runtime.selection import get
from .blocks import Blocks, of_matrix, sweep
from .graphs import any_matrix

LANES = 32  # replicas that share the cost of each edge
HOT, COLD = 0.5, 0.08  # temperatures, as shares of how far a vertex's field strays


class Schedule(NamedTuple):
    """A flip may lose a temperature times an exponential draw, from one table for all sweeps."""

    temperatures: Float[Array, " sweeps"]
    offsets: Int[Array, " sweeps"]  # at which each sweep starts to read the table
    draws: Float[Array, "table lanes"]  # a power of two of them, and one block more


def cool(
    spins: Int8[Array, "n lanes"], count: Int[Array, ""] | None, blocks: Blocks, schedule: Schedule
) -> Int8[Array, "n lanes"]:
    """Metropolis sweeps, or the first `count` of them. A flip raises the cut by spin * field."""
    width = blocks.ends.shape[-1]

    def once(spins: Array, turn: Array) -> tuple[Array, None]:
        def flip(first: Array, own: Array, field: Array) -> Array:
            at = (get(schedule.offsets, turn) + first) & (len(schedule.draws) - width - 1)
            draws = lax.dynamic_slice_in_dim(
                schedule.draws, at, width, allow_negative_indices=False
            )
            gains = own.astype(field.dtype) * field
            return jnp.where(gains > -get(schedule.temperatures, turn) * draws, -own, own)

        return sweep(blocks, spins, flip), None

    return loops.scan(once, spins, len(schedule.offsets), count, small=False)[0]


@any_matrix
def anneal(
    graph: Float[Array, "n n"], key: PRNGKeyArray, sweeps: int = 300, replicas: int = 32
) -> Bool[Array, " n"]:
    """The side of each vertex in the best replica. It is pure, for `jit` and `vmap`.

    >>> side = anneal(jnp.array([[0, 1, 3], [1, 0, 2], [3, 2, 0]]), jax.random.key(0))
    >>> (side == side[0]).tolist()
    [True, True, False]
    """
    spins = annealed(graph, key, sweeps, replicas).astype(graph.dtype)
    energies = (spins * jnp.matmul(graph, spins, precision="highest")).sum(axis=0)
    return spins[:, energies.argmin()] > 0


def annealed(
    graph: Float[Array, "n n"], key: PRNGKeyArray, sweeps: int, replicas: int
) -> Int8[Array, "n replicas"]:
    """The spins of independent runs from random starts."""
    n, keys, single = len(graph), jax.random.split(key, 3), jnp.float32
    graph = (graph / jnp.maximum(abs(graph).max(), jnp.finfo(graph.dtype).tiny)).astype(single)
    norm = jnp.sqrt(jnp.mean(n * graph.var(axis=1) + graph.mean(axis=1) ** 2))
    shares = np.linspace(HOT, COLD, sweeps, dtype=single) * (np.arange(sweeps) < sweeps - 2)
    schedule = Schedule(
        norm * shares,
        jax.random.randint(keys[0], (sweeps,), 0, 1024, jnp.int32),
        jax.random.exponential(keys[1], (1024 + 1, replicas), single),
    )
    spins = jax.random.rademacher(keys[2], (n, replicas), jnp.int8)
    return cool(spins, None, of_matrix(graph), schedule)
