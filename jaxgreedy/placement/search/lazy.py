"""The greedy step by lazy evaluation (Krause et al. 2008), a tile at a time.

Where merits only fall, a stale one is an upper bound. So only the tile that leads is computed
again, until the cell that `pick` would take has its true merit.
"""

from dataclasses import field
from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ...runtime.selection import argmin, first, get, put
from ..covariance.elimination import Live
from ..covariance.structure import Part
from .network import Network, Search, Strategy
from .ties import TIE, maxima, no_nearest, pick, update_nearest

STALE, ROUGH, TRUE = 0, 1, 2  # How well a tile's priorities are known at this step.
_ROUNDING = 5e-14  # A stale tile that leads by less than this share is not worth computing.


class Queue(NamedTuple):
    """Upper bounds on the priorities, by tile.

    Attributes:
        priorities: the bounds, as they were last computed.
        tops: the largest in each tile.
        nearest: each cell's squared distance to a sensor, updated only when there is a tie.
        counted: the number of sensors that `nearest` takes into account.
    """

    priorities: Float[Array, "tiles width"]
    tops: Float[Array, " tiles"]
    nearest: Float[Array, " n"] | None
    counted: Int[Array, ""]


class Lazy(Strategy):
    """Greedy's picks, by lazy evaluation. With `rough`, a tile first gets a cheaper bound."""

    rough: bool = field(metadata={"static": True})

    def start(self, search: Search, network: Network) -> Queue:
        priorities = search.priorities(network, Part(rough=True)).reshape(-1, search.rules.tile)
        return Queue(priorities, maxima(priorities), no_nearest(search.rules), jnp.zeros((), int))

    def step(
        self, search: Search, network: Network, queue: Queue, live: Live
    ) -> tuple[Network, Queue]:
        tiles, width = queue.priorities.shape

        def refresh(now: tuple[Queue, Array, Array]) -> tuple[Queue, Array, Array]:
            queue, known, cell = now
            tile = cell // width
            part = Part(tile * width, width)
            if self.rough:
                level = get(known, tile) + 1
                rough = part._replace(rough=True)
                priorities = lax.cond(
                    level == ROUGH,
                    lambda: jnp.minimum(
                        search.priorities(network, rough), get(queue.priorities, tile)
                    ),
                    lambda: search.priorities(network, part),
                )
            else:
                level, priorities = jnp.array(float(TRUE)), search.priorities(network, part)
            queue = queue._replace(
                priorities=put(queue.priorities, tile, priorities),
                tops=put(queue.tops, tile, maxima(priorities)),
            )
            return _leader(search, network, queue, put(known, tile, level))

        start = queue, jnp.zeros(tiles), argmin(-queue.tops).astype(int) * width
        queue, _, cell = lax.while_loop(lambda now: now[1][now[2] // width] < TRUE, refresh, start)
        live &= queue.priorities.ravel()[cell] >= 0
        return search.put(network, network.filled, cell, live), queue


def _leader(
    search: Search, network: Network, queue: Queue, known: Float[Array, " tiles"]
) -> tuple[Queue, Array, Array]:
    """Find the cell that leads. Ties are broken only once the top merit is a true one."""
    tile = argmin(-queue.tops * (1 + _ROUNDING * known))
    top = get(queue.tops, tile)
    near_top = get(queue.priorities, tile) >= top * (1 - TIE)
    rivals = jnp.count_nonzero(near_top) + jnp.count_nonzero(queue.tops >= top * (1 - TIE)) > 2
    tied = (get(known, tile) == TRUE) & rivals & (top >= 0)
    counted = jnp.where(tied, network.filled, queue.counted)
    nearest = update_nearest(search.rules, network, queue.nearest, queue.counted, counted)
    cell = lax.cond(
        tied,
        lambda: pick(queue.priorities.ravel(), nearest, search.rules.ranks),
        lambda: (tile * len(near_top) + first(near_top)).astype(int),
    )
    return queue._replace(nearest=nearest, counted=counted), known, cell
