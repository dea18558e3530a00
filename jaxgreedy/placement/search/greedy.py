"""The greedy step, with every gain computed at once."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from ..covariance.elimination import Live
from .network import Network, Search, Strategy
from .ties import no_nearest, pick, update_nearest

Nearest = Float[Array, " n"] | None  # Each cell's squared distance to a sensor, to break ties.


class Greedy(Strategy):
    """Put a sensor at the permitted cell of highest priority: one step of Algorithm 1."""

    def start(self, search: Search, network: Network) -> Nearest:
        rules = search.rules
        return update_nearest(rules, network, no_nearest(rules), jnp.zeros((), int), network.filled)

    def step(
        self, search: Search, network: Network, nearest: Nearest, live: Live
    ) -> tuple[Network, Nearest]:
        priorities = search.priorities(network)
        cell = pick(priorities, nearest, search.rules.ranks)
        live &= priorities[cell] >= 0
        if nearest is not None:
            distances = search.rules.squared_distances(cell)
            nearest = jnp.where(live, jnp.minimum(nearest, distances), nearest)
        return search.put(network, network.filled, cell, live), nearest
