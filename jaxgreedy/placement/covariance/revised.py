"""The local solver's stand-in for the eliminated inverse."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime import loops
from ...runtime.pytree import Pytree
from ..gaussian.kernels import Pairwise
from .elimination import Change, Live
from .structure import EVERYWHERE, Cell, Part, Slot


def last_precision(
    kernel: Pairwise,
    points: Float[Array, "d m"],
    noise: Float[Array, " m"],
    usable: Bool[Array, " m"],
) -> Float[Array, ""]:
    """One over the variance of the last point's reading, given those at the other usable points."""
    # Were the gathers that made these fused into the kernel, it would not vectorise.
    points, noise, usable = lax.optimization_barrier((points, noise, usable.at[-1].set(True)))
    matrix = jnp.where(usable[:, None] & usable[None], kernel.matrix(points, points), 0)
    return lax.linalg.cholesky((matrix + jnp.diag(noise)).T, symmetrize_input=False)[-1, -1] ** -2


class Revised(NamedTuple):
    diagonal: Float[Array, " n"]
    free: Bool[Array, " n"]
    cells: Int[Array, " slots"]


class LocalPrecision(Pytree):
    """A pick is felt only by its own neighbours."""

    kernel: Pairwise
    points: Float[Array, "d n"]
    noise: Float[Array, " n"]
    neighbours: Int[Array, "n m"]  # places, by place; each row ends with its own
    places: Int[Array, " n"]
    cells: Int[Array, " n"]
    diagonal: Float[Array, " n"]

    def start(self, slots: int) -> Revised:
        free = jnp.ones(self.diagonal.shape, bool)
        return Revised(self.diagonal.copy(), free, jnp.zeros(slots, int))

    def left(self, state: Revised, part: Part = EVERYWHERE) -> Float[Array, " part"]:
        return part.of(state.diagonal)

    def add(self, state: Revised, slot: Slot, cell: Cell, live: Live) -> tuple[Revised, Change]:
        free = state.free.at[cell].min(~jnp.asarray(live))
        return self._revise(Revised(state.diagonal, free, state.cells.at[slot].set(cell)), cell)

    def release(self, state: Revised, slot: Slot) -> tuple[Revised, Change]:
        cell = state.cells[slot]
        return self._revise(state._replace(free=state.free.at[cell].set(True)), cell)

    def _revise(self, state: Revised, cell: Cell) -> tuple[Revised, Change]:
        def precision(around: Array) -> Array:
            points, noise = self.points[:, around], self.noise[around]
            return last_precision(self.kernel, points, noise, state.free[around])

        near = self.neighbours[self.places[cell]]
        # Not `vmap` on a CPU, where a batch of factorisations in each of two threads deadlocks.
        found = loops.over(precision, self.cells[self.neighbours[near]])
        state = state._replace(diagonal=state.diagonal.at[self.cells[near]].set(found))
        return state, Change(jnp.zeros(0), jnp.zeros(len(state.cells)), found[-1])
