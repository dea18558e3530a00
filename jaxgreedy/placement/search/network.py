"""The sensors placed so far, and the one signature by which every strategy changes them."""

from abc import abstractmethod
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from ...runtime.pytree import Pytree
from ..bounds.prefix import Relaxation, by_largest_gains, fractional_knapsack
from ..covariance.elimination import Live
from ..covariance.structure import EVERYWHERE, Cell, Part, Slot
from ..criteria.criterion import Criterion, State
from ..criteria.optional import HasRelaxations
from .rules import Rules

CLOSED = -1.0  # The priority of a cell that may not be chosen.

Memory = Any  # A pytree that a strategy carries from step to step.


class Network(NamedTuple):
    """The sensors so far. They fill slots from the left, existing ones first; the last stays free.

    Attributes:
        state: the criterion's own.
        cells: the cell of each slot, or n if it is free.
        gains: each sensor's gain when it was put in.
        filled: the number of sensors.
        spent: their cost.
        exclusions: for each cell, the number of sensors that are on it or too near it.
    """

    state: State
    cells: Int[Array, " slots"]
    gains: Float[Array, " slots"]
    filled: Int[Array, ""]
    spent: Float[Array, ""]
    exclusions: Int[Array, " n"]


class Search(Pytree):
    """What stays fixed while a network changes."""

    criterion: Criterion
    rules: Rules

    def empty(self, slots: int) -> Network:
        """Return a network with no sensors."""
        n, state = len(self.rules.allowed), self.criterion.start(slots)
        none, zero = jnp.zeros((), int), jnp.zeros(())
        exclusions = jnp.zeros(n, jnp.int16)
        return Network(state, jnp.full(slots, n, int), jnp.zeros(slots), none, zero, exclusions)

    def put(self, network: Network, slot: Slot, cell: Cell, live: Live = True) -> Network:
        """Fill a free slot, or change nothing unless `live`."""
        state, gain = self.criterion.add(network.state, slot, cell, live)
        return Network(
            state=state,
            cells=network.cells.at[slot].set(jnp.where(live, cell, len(network.exclusions))),
            gains=network.gains.at[slot].set(jnp.where(live, gain, 0)),
            filled=network.filled + jnp.asarray(live).astype(int),
            spent=network.spent + jnp.where(live, self.rules.cost(cell), 0),
            exclusions=self.rules.exclude_near(network.exclusions, cell, live),
        )

    def take(self, network: Network, slot: Slot) -> Network:
        """Empty a slot."""
        cell = network.cells[slot]
        return network._replace(
            state=self.criterion.release(network.state, slot),
            cells=network.cells.at[slot].set(len(network.exclusions)),
            filled=network.filled - 1,
            spent=network.spent - self.rules.cost(cell),
            exclusions=self.rules.exclude_near(network.exclusions, cell, -1),
        )

    def priorities(self, network: Network, part: Part = EVERYWHERE) -> Float[Array, " part"]:
        """Return what greedy compares: the merit, or the gain per cost, and CLOSED if ruled out."""
        merits, rules = self.criterion.merits(network.state, part), self.rules
        permitted = rules.permitted(network.exclusions, network.spent, part)
        if rules.costs is not None:
            gains = self.criterion.gain(merits)
            permitted &= gains > 0  # Money is not spent to make things worse.
            merits = jnp.where(rules.per_cost, rules.per_unit_cost(gains, part), merits)
        return jnp.where(permitted & (merits >= 0), merits, CLOSED)

    def tighten(
        self, network: Network, bounds: Float[Array, " k"], online: bool = False
    ) -> Float[Array, " k"]:
        """Lower the bounds on the value with 1, 2 and so on up to k new sensors, by this prefix.

        Spacing is left out, which is safe. `online` adds the bound from the true gains, which holds
        only while the network is the sensors that every plan has.
        """
        criterion, rules, relaxations = self.criterion, self.rules, []

        def gain(merits: Array) -> Array:
            return jnp.maximum(criterion.gain(jnp.maximum(merits, 0)), 0)

        if isinstance(criterion, HasRelaxations):
            relaxations += criterion.relaxations(network.state, network.cells)
        if online:
            merits = criterion.merits(network.state, Part(rough=True))
            relaxations.append(Relaxation(network.gains.sum(), merits))
        eligible = rules.allowed.at[network.cells].set(False, mode="drop")
        for base, merits in relaxations:
            merits = jnp.where(eligible, merits, 0)
            bounds = by_largest_gains(gain, Relaxation(base, merits), bounds)
            if rules.costs is not None and rules.budget is not None:
                bought = fractional_knapsack(gain(merits), rules.costs, rules.budget, len(bounds))
                bounds = jnp.minimum(bounds, base + bought)
        return bounds


class Strategy(Pytree):
    """A way to change a network step by step. It may keep a memory between steps."""

    def start(self, search: Search, network: Network) -> Memory:
        """Return the memory before the first step."""
        return None

    @abstractmethod
    def step(
        self, search: Search, network: Network, memory: Memory, live: Live
    ) -> tuple[Network, Memory]:
        """Take one step, which changes nothing unless `live`."""


class Given(Strategy):
    """Put sensors at these cells, whatever the rules."""

    cells: Int[Array, " slots"]

    def step(
        self, search: Search, network: Network, memory: None, live: Live
    ) -> tuple[Network, None]:
        return search.put(network, network.filled, self.cells[network.filled], live), None
