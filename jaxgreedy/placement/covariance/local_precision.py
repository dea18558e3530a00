"""The local solver's stand-in for the eliminated inverse."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime import loops
from ...runtime.pytree import Pytree
from ..gaussian.conditioning import observe
from ..gaussian.kernels import Pairwise
from .elimination import Change, Live
from .structure import EVERYWHERE, Cell, Part, Slot


def last_precision(
    kernel: Pairwise,
    points: Float[Array, "d m"],
    noise: Float[Array, " m"],
    usable: Bool[Array, " m"],
) -> Float[Array, ""]:
    """Return one over the variance of the last point's reading, given the other usable ones."""
    # Were the gathers that made these fused into the kernel, it would not vectorise.
    points, noise, usable = lax.optimization_barrier((points, noise, usable.at[-1].set(True)))
    return 1 / observe(kernel.matrix(points, points) + jnp.diag(noise), usable).pivots[-1]


class LocalState(NamedTuple):
    """Each cell's precision, whether it is free of a sensor, and the cell of each slot."""

    diagonal: Float[Array, " n"]
    free: Bool[Array, " n"]
    cells: Int[Array, " slots"]


class LocalPrecision(Pytree):
    """An `Eliminable` in which a sensor changes only the precisions of its own neighbours.

    Attributes:
        kernel: the covariance of two sites.
        points: what the kernel compares, by cell.
        noise: the variance beyond the kernel, by cell.
        neighbours: for each row of the model, the rows of its neighbours and lastly its own.
        rows: the row of each cell.
        cells: the cell of each row.
        diagonal: each cell's precision before any sensor is placed.
    """

    kernel: Pairwise
    points: Float[Array, "d n"]
    noise: Float[Array, " n"]
    neighbours: Int[Array, "n m"]
    rows: Int[Array, " n"]
    cells: Int[Array, " n"]
    diagonal: Float[Array, " n"]

    def start(self, slots: int) -> LocalState:
        free = jnp.ones(self.diagonal.shape, bool)
        return LocalState(self.diagonal.copy(), free, jnp.zeros(slots, int))

    def left(self, state: LocalState, part: Part = EVERYWHERE) -> Float[Array, " part"]:
        return part.of(state.diagonal)

    def add(
        self, state: LocalState, slot: Slot, cell: Cell, live: Live
    ) -> tuple[LocalState, Change]:
        free = state.free.at[cell].min(~jnp.asarray(live))
        return self._update_neighbours(
            LocalState(state.diagonal, free, state.cells.at[slot].set(cell)), cell
        )

    def release(self, state: LocalState, slot: Slot) -> tuple[LocalState, Change]:
        cell = state.cells[slot]
        return self._update_neighbours(state._replace(free=state.free.at[cell].set(True)), cell)

    def _update_neighbours(self, state: LocalState, cell: Cell) -> tuple[LocalState, Change]:
        def precision(around: Array) -> Array:
            points, noise = self.points[:, around], self.noise[around]
            return last_precision(self.kernel, points, noise, state.free[around])

        near = self.neighbours[self.rows[cell]]
        # Not `vmap` on a CPU, where a batch of factorisations in each of two threads deadlocks.
        found = loops.over(precision, self.cells[self.neighbours[near]])
        state = state._replace(diagonal=state.diagonal.at[self.cells[near]].set(found))
        return state, Change(jnp.zeros(0), jnp.zeros(len(state.cells)), found[-1])
