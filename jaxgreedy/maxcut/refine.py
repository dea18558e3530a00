"""Local search: flip the single vertex that helps most, until none helps."""

from collections.abc import Callable
from typing import Any

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ..selection import get, put
from . import queue
from .graphs import Graph, add_row, largest_weight, zeros

Spins = Float[Array, " n"]  # 1 for S and -1 for the other side


def field(graph: Graph, spins: Spins) -> Float[Array, " n"]:
    """W @ spins. Flipping v raises the cut by `spins[v] * field[v]`."""

    def add(total: Array, v: Array) -> tuple[Array, None]:
        return add_row(graph, total, v, get(spins, v)), None

    return lax.scan(add, zeros(graph), jnp.arange(len(spins), dtype=jnp.int32))[0]


def climb(graph: Graph, spins: Spins, field: Float[Array, " n"]) -> tuple[Spins, Array]:
    rounding = 2.0**-44 * largest_weight(graph)

    def choose(spins: Array, field: Array, floors: Any, last: Array) -> tuple[Any, ...]:
        def losses(part: Callable[[Array], Array]) -> Array:
            return -part(spins) * part(field)

        floors, v = queue.cheapest(graph, floors, last, losses)
        return spins, field, floors, v, get(spins, v), get(spins, v) * get(field, v) > rounding

    def flip(state: tuple[Any, ...]) -> tuple[Any, ...]:
        spins, field, floors, v, spin, _ = state
        return choose(put(spins, v, -spin), add_row(graph, field, v, -2 * spin), floors, v)

    state = choose(spins, field, queue.start(graph), jnp.int32(0))
    return lax.while_loop(lambda state: state[-1], flip, state)[:2]
