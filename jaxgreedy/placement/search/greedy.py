"""The greedy step, with every gain computed at once."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from ..covariance.elimination import Live
from .network import Network, Search, Strategy
from .ties import approach, far_from_all, pick

Nearest = Float[Array, " n"] | None  # each cell's squared distance to a sensor


class Greedy(Strategy):
    def start(self, search: Search, network: Network) -> Nearest:
        rules = search.rules
        return approach(rules, network, far_from_all(rules), jnp.zeros((), int), network.filled)

    def step(
        self, search: Search, network: Network, nearest: Nearest, live: Live
    ) -> tuple[Network, Nearest]:
        worth = search.worth(network)
        cell = pick(worth, nearest, search.rules.ranks)
        live &= worth[cell] >= 0
        if nearest is not None:
            distances = search.rules.squared_distances(cell)
            nearest = jnp.where(live, jnp.minimum(nearest, distances), nearest)
        return search.put(network, network.filled, cell, live), nearest
