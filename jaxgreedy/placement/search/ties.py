"""The best cell. Ties go to the one farthest from the sensors, and then to the first."""

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ...runtime import backend
from ...runtime.selection import first, ordered, unordered
from .network import CLOSED, Network
from .rules import Rules

TIE = 2e-10  # merits this near, in ratio, are gains within 1e-10 nats


def pick(
    worth: Float[Array, " n"],
    nearest: Float[Array, " n"] | None = None,
    ranks: Int[Array, " n"] | None = None,
) -> Int[Array, ""]:
    """`nearest` is each cell's squared distance to a sensor, and `ranks` the user's order."""
    n = len(worth)
    width = next((width for width in (2048, 1024, 512, 256) if n % width == 0), n)
    tiles = jax.tree.map(lambda x: x.reshape(-1, width), (worth, nearest))
    top = maxima(tiles[0]).max()

    def room(worth: Array, nearest: Array | None) -> Array:
        return jnp.where(worth >= top * (1 - TIE), 1.0 if nearest is None else nearest, CLOSED)

    farthest = maxima(room(*tiles))
    enough = farthest.max() * (1 - TIE)
    if ranks is not None:
        keys = ranks.astype(int) * n + jnp.arange(n)
        return jnp.where(room(worth, nearest) >= enough, keys, n * n).min() % n
    # The second pass found the winner's tile, so only that tile needs a third.
    tile = first(farthest >= enough)
    within = first(room(*jax.tree.map(lambda x: x[tile], tiles)) >= enough)
    return (tile * width + within).astype(int)


def maxima(values: Float[Array, "*tiles width"]) -> Float[Array, "*tiles"]:
    """As integers, the reduction vectorises and fuses with its inputs."""
    return unordered(ordered(values).max(axis=-1))


def far_from_all(rules: Rules) -> Float[Array, " n"] | None:
    return jnp.full(len(rules.allowed), jnp.inf, float) if rules.axes else None


def approach(
    rules: Rules, network: Network, nearest: Float[Array, " n"] | None, start: Array, stop: Array
) -> Float[Array, " n"] | None:
    """`nearest`, with the sensors in a range of slots."""
    if nearest is None:
        return None
    if not backend.current().dynamic_loops:  # a loop of unknown length would wait for the host
        slots = jnp.arange(len(network.cells))[:, None]
        distances = jax.vmap(rules.squared_distances)(network.cells)
        return jnp.minimum(
            nearest, distances.min(0, where=(start <= slots) & (slots < stop), initial=jnp.inf)
        )

    def add(slot: Array, nearest: Array) -> Array:
        return jnp.minimum(nearest, rules.squared_distances(network.cells[slot]))

    return lax.fori_loop(start, stop, add, nearest)
