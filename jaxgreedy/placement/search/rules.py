"""Which cells may be chosen: candidates, costs with a budget, and spacing."""

from dataclasses import field
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from ...runtime.pytree import Pytree
from ..covariance.layout import Layout
from ..covariance.structure import EVERYWHERE, Cell, Part
from ..problem import SLACK, Problem


class Rules(Pytree):
    """The constraints as the loop sees them. What is None costs the loop nothing.

    Attributes:
        allowed: true for the candidates.
        axes: the cells' positions, as arrays that broadcast to n values.
        ranks: each cell's row, if the cells are not in the user's order.
        spacing: the least distance from a new sensor to any other.
        costs: each cell's cost.
        budget: the most to spend.
        per_cost: whether greedy goes by the gain per cost.
        tile: the cells in a tile, or 0.
    """

    allowed: Bool[Array, " n"]
    axes: tuple[Float[Array, "..."], ...] = ()
    ranks: Int[Array, " n"] | None = None
    spacing: Float[ArrayLike, ""] | None = None
    costs: Float[Array, " n"] | None = None
    budget: Float[ArrayLike, ""] | None = None
    per_cost: Bool[ArrayLike, ""] = False
    tile: int = field(default=0, metadata={"static": True})

    @staticmethod
    def of(problem: Problem, layout: Layout) -> "Rules":
        """Lay a problem's constraints out on the cells."""
        model = problem.model
        axes = layout.axes or tuple(layout.to_cells(model.sites.positions(model.support)))
        return Rules(
            layout.put(problem.allowed),
            jax.device_put(axes),
            None if layout.in_order else jax.device_put(layout.rows),
            problem.spacing,
            None if problem.costs is None else layout.put(problem.costs),
            None if problem.budget is None else problem.budget * (1 + SLACK),
            tile=layout.tile,
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of the cells: a grid's, or else (n,)."""
        return jnp.broadcast_shapes(*(axis.shape for axis in self.axes))

    def position(self, cell: Cell) -> list[Float[Array, ""]]:
        """Return a cell's coordinates."""
        at = jnp.unravel_index(cell, self.shape)
        return [jnp.broadcast_to(axis, self.shape)[at] for axis in self.axes]

    def squared_distances(self, cell: Cell) -> Float[Array, " n"]:
        """Return every cell's squared distance to one."""
        offsets = (axis - x for axis, x in zip(self.axes, self.position(cell), strict=True))
        return jnp.ravel(jnp.asarray(sum(offset**2 for offset in offsets)))

    def exclude_near(self, exclusions: Array, cell: Cell, change: ArrayLike) -> Array:
        """Update the count, for each cell, of the sensors that are on it or too near it."""
        change = jnp.asarray(change).astype(exclusions.dtype)
        if self.spacing is None:
            return exclusions.at[cell].add(change)
        near = self.squared_distances(cell) < (self.spacing * (1 - SLACK)) ** 2
        return exclusions + jnp.where(near, change, 0)

    def cost(self, cell: Cell) -> Array | float:
        """Return the cost of a sensor at a cell."""
        return 0.0 if self.costs is None else self.costs[cell]

    def permitted(
        self, exclusions: Array, spent: Array, part: Part = EVERYWHERE
    ) -> Bool[Array, " part"]:
        """Tell which cells of a part may take one more sensor."""
        free = part.of(self.allowed) & (part.of(exclusions) == 0)
        if self.costs is None or self.budget is None:
            return free
        return free & (spent + part.of(self.costs) <= self.budget)

    def per_unit_cost(self, gains: Array, part: Part = EVERYWHERE) -> Array:
        """Divide gains by costs. A cell that costs nothing comes before all others."""
        assert self.costs is not None and self.budget is not None
        return gains / jnp.maximum(part.of(self.costs), SLACK * self.budget)


def is_clearly_better(value: Any, other: Any) -> Any:
    """Tell whether a value is the larger by more than the same gains in another order could be."""
    return value - other > SLACK * abs(other)
