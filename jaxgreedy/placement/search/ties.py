"""The best cell. Ties go to the one farthest from the sensors, and then to the first."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ...runtime import backend
from ...runtime.selection import first, ordered, unordered
from .network import CLOSED, Network
from .rules import Rules

TIE = 2e-10  # Merits this near, in ratio, are gains within 1e-10 nats: far above their rounding.


def pick(
    priorities: Float[Array, " n"],
    nearest: Float[Array, " n"] | None = None,
    ranks: Int[Array, " n"] | None = None,
) -> Int[Array, ""]:
    """Return the cell of highest priority.

    Args:
        priorities: what is compared.
        nearest: each cell's squared distance to a sensor, if the cells have positions.
        ranks: each cell's number in the user's order, if the cells are in another.
    """
    n = len(priorities)
    width = next((width for width in (2048, 1024, 512, 256) if n % width == 0), n)
    tiles = jax.tree.map(lambda x: x.reshape(-1, width), (priorities, nearest))
    top = maxima(tiles[0]).max()

    def distances_of_tied(priorities: Array, nearest: Array | None) -> Array:
        return jnp.where(priorities >= top * (1 - TIE), 1.0 if nearest is None else nearest, CLOSED)

    farthest = maxima(distances_of_tied(*tiles))
    far_enough = farthest.max() * (1 - TIE)
    if ranks is not None:
        keys = ranks.astype(int) * n + jnp.arange(n)
        winners = distances_of_tied(priorities, nearest) >= far_enough
        return jnp.where(winners, keys, jnp.iinfo(keys.dtype).max).min() % n
    # The second pass found the winner's tile, so only that tile needs a third.
    tile = first(farthest >= far_enough)
    within = first(distances_of_tied(*jax.tree.map(lambda x: x[tile], tiles)) >= far_enough)
    return (tile * width + within).astype(int)


def maxima(values: Float[Array, "*tiles width"]) -> Float[Array, "*tiles"]:
    """Reduce the last axis. As integers, the reduction vectorises and fuses with its inputs."""
    return unordered(ordered(values).max(axis=-1))


def no_nearest(rules: Rules) -> Float[Array, " n"] | None:
    """Return each cell's squared distance to a sensor, before there is any."""
    return jnp.full(len(rules.allowed), jnp.inf, float) if rules.axes else None


def update_nearest(
    rules: Rules, network: Network, nearest: Float[Array, " n"] | None, start: Array, stop: Array
) -> Float[Array, " n"] | None:
    """Lower each cell's squared distance to a sensor, by the sensors in a range of slots."""
    if nearest is None:
        return None
    if not backend.current().dynamic_loops:
        slots = jnp.arange(len(network.cells))[:, None]
        distances = jax.vmap(rules.squared_distances)(network.cells)
        in_range = (start <= slots) & (slots < stop)
        return jnp.minimum(nearest, distances.min(0, where=in_range, initial=jnp.inf))

    def lower(slot: Array, nearest: Array) -> Array:
        return jnp.minimum(nearest, rules.squared_distances(network.cells[slot]))

    return lax.fori_loop(start, stop, lower, nearest)
