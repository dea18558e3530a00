"""Swaps: take each sensor out in turn, and put it back wherever it is now worth most."""

from dataclasses import field
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ..covariance.elimination import Live
from ..covariance.structure import Part
from .network import CLOSED, Network, Search, Strategy
from .ties import TIE, maxima, pick


class Swaps(Strategy):
    """Try all n swaps of each sensor in some slots, and keep the best if it helps."""

    slots: Int[Array, " turns"]

    def start(self, search: Search, network: Network) -> Array:
        return jnp.zeros((), int)

    def step(
        self, search: Search, network: Network, turn: Array, live: Live
    ) -> tuple[Network, Array]:
        slot = self.slots[turn]
        old, network = network.cells[slot], search.take(network, slot)
        best, merit, own = self.best(search, network, old)
        new = jnp.where(live & (merit > own * (1 + 5 * TIE)), best, old)
        return search.put(network, slot, new), turn + jnp.asarray(live).astype(int)

    def best(self, search: Search, network: Network, old: Array) -> tuple[Array, Array, Array]:
        """Return the best cell, its merit, and the merit of the old one."""
        merits, priorities = _merits(search, network, Part())
        cell = pick(priorities, None, search.rules.ranks)
        return cell, priorities[cell], merits[old]


class Tiles(NamedTuple):
    """The corners of each tile, and the tile in which one more sensor would be worth most."""

    low: Float[Array, "tiles d"]
    high: Float[Array, "tiles d"]
    vacant: Int[Array, ""]


class NearSwaps(Swaps):
    """Try only the tiles round each sensor, and one more. On a fine grid most swaps are small."""

    tiles: Tiles
    count: int = field(metadata={"static": True})

    def best(self, search: Search, network: Network, old: Array) -> tuple[Array, Array, Array]:
        width, at = search.rules.tile, jnp.stack(search.rules.position(old))[None]
        gaps = jnp.maximum(jnp.maximum(self.tiles.low - at, at - self.tiles.high), 0)
        nearness = -(gaps**2).sum(axis=1).at[old // width].set(-1)
        tiles = jnp.append(
            lax.top_k(nearness.astype(jnp.float32), self.count)[1].astype(int), self.tiles.vacant
        )
        merits, priorities = lax.map(
            lambda t: _merits(search, network, Part(t * width, width)), tiles
        )
        tile, within = jnp.divmod(pick(priorities.ravel()), width)
        return tiles[tile] * width + within, priorities[tile, within], merits[0, old % width]


def describe_tiles(search: Search, network: Network) -> Tiles:
    """Find what `NearSwaps` needs to know of the tiles."""
    rules = search.rules
    at = jnp.stack([jnp.broadcast_to(axis, rules.shape).ravel() for axis in rules.axes])
    at, allowed = at.reshape(len(at), -1, rules.tile), rules.allowed.reshape(1, -1, rules.tile)
    low, high = (maxima(jnp.where(allowed, sign * at, -jnp.inf)).T for sign in (-1, 1))
    priorities = _merits(search, network, Part(rough=True))[1]
    return Tiles(-low, high, maxima(priorities.reshape(-1, rules.tile)).argmax())


def _merits(search: Search, network: Network, part: Part) -> tuple[Array, Array]:
    """Return the merits of a part, and the same with CLOSED where no sensor may go."""
    merits = search.criterion.merits(network.state, part)
    permitted = search.rules.permitted(network.exclusions, network.spent, part) & (merits >= 0)
    return merits, jnp.where(permitted, merits, CLOSED)
