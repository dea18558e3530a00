"""The sensors placed so far, and the one signature by which every strategy changes them."""

from abc import abstractmethod
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ...runtime.pytree import Pytree
from ..covariance.elimination import Live
from ..covariance.structure import EVERYWHERE, Cell, Part, Slot
from ..criteria.criterion import Criterion
from .rules import Rules

CLOSED = -1.0  # the worth of a cell that may not be chosen


class Network(NamedTuple):
    """Slots fill from the left, existing sensors first. The last slot stays free."""

    state: Any  # the criterion's own
    cells: Int[Array, " slots"]  # n in a free slot
    gains: Float[Array, " slots"]  # of each sensor when it was put in
    filled: Int[Array, ""]
    spent: Float[Array, ""]
    crowded: Int[Array, " n"]  # how many sensors rule each cell out


class Search(Pytree):
    """What stays fixed while a network changes."""

    criterion: Criterion
    rules: Rules

    def empty(self, slots: int) -> Network:
        n, state = len(self.rules.allowed), self.criterion.start(slots)
        none, zero = jnp.zeros((), int), jnp.zeros(())
        crowded = jnp.zeros(n, jnp.int16)
        return Network(state, jnp.full(slots, n, int), jnp.zeros(slots), none, zero, crowded)

    def put(self, network: Network, slot: Slot, cell: Cell, live: Live = True) -> Network:
        """Fill a free slot, or change nothing unless `live`."""
        state, gain = self.criterion.add(network.state, slot, cell, live)
        return Network(
            state=state,
            cells=network.cells.at[slot].set(jnp.where(live, cell, len(network.crowded))),
            gains=network.gains.at[slot].set(jnp.where(live, gain, 0)),
            filled=network.filled + jnp.asarray(live).astype(int),
            spent=network.spent + jnp.where(live, self.rules.cost(cell), 0),
            crowded=self.rules.crowd(network.crowded, cell, live),
        )

    def take(self, network: Network, slot: Slot) -> Network:
        cell = network.cells[slot]
        return network._replace(
            state=self.criterion.release(network.state, slot),
            cells=network.cells.at[slot].set(len(network.crowded)),
            filled=network.filled - 1,
            spent=network.spent - self.rules.cost(cell),
            crowded=self.rules.crowd(network.crowded, cell, -1),
        )

    def worth(self, network: Network, part: Part = EVERYWHERE) -> Float[Array, " part"]:
        """What greedy compares: the merit, or the gain per cost, and CLOSED where it may not go."""
        merits, rules = self.criterion.merits(network.state, part), self.rules
        open = rules.open(network.crowded, network.spent, part)
        if rules.costs is not None:
            gains = self.criterion.gain(merits)
            open &= gains > 0  # money is not spent to make things worse
            merits = jnp.where(rules.per_cost, rules.per_unit_cost(gains, part), merits)
        return jnp.where(open & (merits >= 0), merits, CLOSED)


class Strategy(Pytree):
    """A way to change a network step by step. It may keep a memory between steps."""

    def start(self, search: Search, network: Network) -> Any:
        return None

    @abstractmethod
    def step(
        self, search: Search, network: Network, memory: Any, live: Live
    ) -> tuple[Network, Any]:
        """One step, which changes nothing unless `live`."""


class Given(Strategy):
    """Put sensors at these cells, whatever the rules."""

    cells: Int[Array, " slots"]

    def step(
        self, search: Search, network: Network, memory: None, live: Live
    ) -> tuple[Network, None]:
        return search.put(network, network.filled, self.cells[network.filled], live), None
