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
from .ties import TIE, approach, far_from_all, maxima, pick

STALE, ROUGH, TRUE = 0, 1, 2
_ROUNDING = 5e-14  # a stale tile that leads by less is not worth computing


class Queue(NamedTuple):
    worth: Float[Array, "tiles width"]  # upper bounds
    tops: Float[Array, " tiles"]
    nearest: Float[Array, " n"] | None  # kept up only when there is a tie to break
    counted: Int[Array, ""]  # sensors in `nearest`


class Lazy(Strategy):
    rough: bool = field(metadata={"static": True})  # whether to try a cheaper bound first

    def start(self, search: Search, network: Network) -> Queue:
        worth = search.worth(network, Part(rough=True)).reshape(-1, search.rules.tile)
        return Queue(worth, maxima(worth), far_from_all(search.rules), jnp.zeros((), int))

    def step(
        self, search: Search, network: Network, queue: Queue, live: Live
    ) -> tuple[Network, Queue]:
        tiles, width = queue.worth.shape

        def refresh(now: tuple[Queue, Array, Array]) -> tuple[Queue, Array, Array]:
            queue, known, cell = now
            tile = cell // width
            part = Part(tile * width, width)
            if self.rough:
                level = get(known, tile) + 1
                rough = part._replace(rough=True)
                worth = lax.cond(
                    level == ROUGH,
                    lambda: jnp.minimum(search.worth(network, rough), get(queue.worth, tile)),
                    lambda: search.worth(network, part),
                )
            else:
                level, worth = jnp.array(float(TRUE)), search.worth(network, part)
            queue = queue._replace(
                worth=put(queue.worth, tile, worth), tops=put(queue.tops, tile, maxima(worth))
            )
            return _leader(search, network, queue, put(known, tile, level))

        start = queue, jnp.zeros(tiles), argmin(-queue.tops).astype(int) * width
        queue, _, cell = lax.while_loop(lambda now: now[1][now[2] // width] < TRUE, refresh, start)
        live &= queue.worth.ravel()[cell] >= 0
        return search.put(network, network.filled, cell, live), queue


def _leader(
    search: Search, network: Network, queue: Queue, known: Float[Array, " tiles"]
) -> tuple[Queue, Array, Array]:
    """The cell that leads. Ties are broken only once the top merit is a true one."""
    tile = argmin(-queue.tops * (1 + _ROUNDING * known))
    top = get(queue.tops, tile)
    near = get(queue.worth, tile) >= top * (1 - TIE)
    rivals = jnp.count_nonzero(near) + jnp.count_nonzero(queue.tops >= top * (1 - TIE)) > 2
    tied = (get(known, tile) == TRUE) & rivals & (top >= 0)
    counted = jnp.where(tied, network.filled, queue.counted)
    nearest = approach(search.rules, network, queue.nearest, queue.counted, counted)
    cell = lax.cond(
        tied,
        lambda: pick(queue.worth.ravel(), nearest, search.rules.ranks),
        lambda: (tile * len(near) + first(near)).astype(int),
    )
    return queue._replace(nearest=nearest, counted=counted), known, cell
