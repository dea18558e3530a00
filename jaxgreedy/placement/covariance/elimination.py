"""Incremental Cholesky elimination, written once for every structure.

Eliminating a set A from M leaves the diagonal m[y] = M[y,y] - M[y,A] M[A,A]^-1 M[A,y]. One more
cell takes the square of a Cholesky column from it, and that column is a weighted sum of M's own
columns at A. So the n x k factor is never stored, only the k x k weights.
"""

from typing import Any, NamedTuple, Protocol, runtime_checkable

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from ...runtime.pytree import Pytree
from .structure import EVERYWHERE, Cell, Eliminated, Part, Slot, Structure

Live = Bool[ArrayLike, ""]  # False for a step that is only padding, and must change nothing.


class Change(NamedTuple):
    """The Cholesky column that a sensor brought or took away, and the weights that make it."""

    column: Float[Array, " nodes"]
    weights: Float[Array, " slots"]
    pivot: Float[Array, ""]  # m at the sensor's cell, without it


@runtime_checkable
class Eliminable(Protocol):
    """A matrix from which the loop can eliminate cells: a `Shifted`, or an approximation of one."""

    @property
    def diagonal(self) -> Float[Array, " n"]: ...
    def start(self, slots: int) -> Any: ...
    def left(self, state: Any, part: Part = EVERYWHERE) -> Float[Array, " part"]: ...
    def add(self, state: Any, slot: Slot, cell: Cell, live: Live) -> tuple[Any, Change]: ...
    def release(self, state: Any, slot: Slot) -> tuple[Any, Change]: ...


class Shifted(Pytree):
    """M: a structure with another diagonal, which only ever touches the sensors' own rows."""

    structure: Structure
    diagonal: Float[Array, " n"]

    def block(self, cells: Int[Array, " k"]) -> Float[Array, "k k"]:
        """Return M[A,A]."""
        return jnp.fill_diagonal(self.structure.block(cells), self.diagonal[cells], inplace=False)

    def start(self, slots: int) -> Eliminated:
        """Return the state with nothing eliminated."""
        structure, cells = self.structure, jnp.zeros(slots, int)
        columns = jax.tree.map(jnp.zeros_like, jax.vmap(structure.column)(cells))
        nodes = jnp.zeros_like(structure.at_nodes(structure.mix(columns, jnp.zeros(slots))))
        whitening = jnp.zeros((slots, slots))
        return Eliminated(nodes, cells, columns, whitening, jnp.zeros(()), jnp.zeros((), int))

    def left(self, state: Eliminated, part: Part = EVERYWHERE) -> Float[Array, " part"]:
        """Return m on a part of the cells. It is meaningless at the sensors themselves."""
        return part.of(self.diagonal) - self.structure.explained(state, self.diagonal, part)

    def add(
        self, state: Eliminated, slot: Slot, cell: Cell, live: Live
    ) -> tuple[Eliminated, Change]:
        """Eliminate `cell` into a free slot, or change nothing unless `live`."""
        new = self.structure.column(cell)
        state = state._replace(
            cells=state.cells.at[slot].set(cell),
            columns=jax.tree.map(lambda old, new: old.at[slot].set(new), state.columns, new),
            used=jnp.maximum(state.used, slot + 1),
        )

        def look_up(entries: Array, some: Part) -> Array:
            return some.put(entries, self.structure.entries(some.of(state.columns), cell))

        regression, known = self.regress(
            state, state.fold(look_up, jnp.zeros(len(state.whitening)))
        )
        pivot = jnp.where(live, self.diagonal[cell] - known, 1)
        weights = jnp.where(live, (-regression).at[slot].set(1) * lax.rsqrt(pivot), 0)
        column = self.combine(state, weights)
        return state._replace(
            squares=state.squares + column**2,
            whitening=state.whitening.at[slot].set(weights),
            logdet=state.logdet + jnp.log(pivot),
        ), Change(column, weights, pivot)

    def release(self, state: Eliminated, slot: Slot) -> tuple[Eliminated, Change]:
        """Undo `add` for any slot, not only the last."""
        # A Householder reflection leaves the slot's column of `whitening` with one entry, in its
        # own row. That row is then the one that adding the cell last would have written.
        own = state.whitening[:, slot]
        inverse = own @ own
        mirror = own.at[slot].add(jnp.copysign(jnp.sqrt(inverse), own[slot]))
        whitening = state.whitening - jnp.outer(
            mirror, 2 * (mirror @ state.whitening) / (mirror @ mirror)
        )
        weights = whitening[slot]
        column = self.combine(state, weights)
        return state._replace(
            squares=state.squares - column**2,
            whitening=whitening.at[slot].set(0).at[:, slot].set(0),
            logdet=state.logdet + jnp.log(inverse),
        ), Change(column, weights, 1 / inverse)

    def regress(
        self, state: Eliminated, entries: Float[Array, " slots"]
    ) -> tuple[Float[Array, " slots"], Float[Array, ""]]:
        """Return M[A,A]^-1 e, and e' M[A,A]^-1 e."""

        def add(total: tuple[Array, Array], some: Part) -> tuple[Array, Array]:
            rows = some.of(state.whitening)
            innovations = rows @ entries
            return total[0] + innovations @ rows, total[1] + innovations @ innovations

        return state.fold(add, (jnp.zeros_like(entries), jnp.zeros(())))

    def combine(self, state: Eliminated, weights: Float[Array, " slots"]) -> Float[Array, " nodes"]:
        """Return the weighted sum of the structure's columns at A."""

        def add(total: Array, some: Part) -> Array:
            return total + self.structure.mix(*some.of((state.columns, weights)))

        nothing = jnp.zeros_like(self.structure.mix(state.columns, weights))
        return self.structure.at_nodes(state.fold(add, nothing))
