"""Incremental Cholesky elimination, written once for every structure.

Eliminating a set A from M leaves the diagonal m[y] = M[y,y] - M[y,A] M[A,A]^-1 M[A,y]. One more
site takes the square of a Cholesky column from it, and that column is a weighted sum of M's own
columns at A. So the n x k factor is never stored, only the k x k weights.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime import Pytree

Site = Int[Array, ""]
Columns = Any  # columns of a structure in its own compact form, stacked on the first axis


class Structure(Pytree):
    """A symmetric n x n matrix. The defaults suit one whose columns are kept whole."""

    def diagonal(self) -> Float[Array, " n"]:
        raise NotImplementedError

    def column(self, site: Site) -> Any:
        """One column, in the least form from which `combine` can rebuild it."""
        raise NotImplementedError

    def combine(self, columns: Columns, weights: Float[Array, " k"]) -> Float[Array, " n"]:
        """The weighted sum of the columns."""
        return weights @ columns

    def entries(self, columns: Columns, site: Site) -> Float[Array, " k"]:
        """The columns' entries in one row."""
        return columns[:, site]

    def block(self, sites: Int[Array, " k"]) -> Float[Array, "k k"]:
        columns = jax.vmap(self.column)(sites)
        return lax.map(lambda site: self.entries(columns, site), sites)

    # Only the variance criterion needs the rest.

    def times(self, vector: Float[Array, " n"]) -> Float[Array, " n"]:
        raise NotImplementedError

    def row_squares(self, share: Float[Array, " n"]) -> Float[Array, " n"]:
        """The weighted sum of squares of each row."""
        raise NotImplementedError

    def spectrum(self) -> Float[Array, " r"] | None:
        """The eigenvalues, zeros optional, where they come cheaply."""
        return None


class Eliminated(NamedTuple):
    """Sensors sit in slots. A free slot has a zero row and column in `root`."""

    diagonal: Float[Array, " n"]  # meaningless at the sensors themselves
    columns: Columns
    root: Float[Array, "k k"]  # root.T @ root is the inverse of M[A,A]
    logdet: Float[Array, ""]  # of M[A,A]


class Change(NamedTuple):
    """The Cholesky column that a sensor brought or took away, and the weights that make it."""

    column: Float[Array, " n"]
    weights: Float[Array, " k"]


class Shifted(Pytree):
    """M = structure + diag(shift). The shift only ever touches the sensors' own rows."""

    structure: Structure
    shift: Float[Array, "#n"]

    def diagonal(self) -> Float[Array, " n"]:
        return self.structure.diagonal() + self.shift

    def block(self, sites: Int[Array, " k"]) -> Float[Array, "k k"]:
        """M[A,A]."""
        own = self.shift[sites if len(self.shift) > 1 else jnp.zeros_like(sites)]
        return self.structure.block(sites) + jnp.diag(own)

    def pivots(self, sites: Int[Array, " k"]) -> Float[Array, " k"]:
        """m at each site in turn, once those before it are eliminated."""
        return jnp.linalg.cholesky(self.block(sites)).diagonal() ** 2

    def start(self, slots: int) -> Eliminated:
        one = jax.eval_shape(self.structure.column, 0)
        columns = jax.tree.map(lambda x: jnp.zeros((slots, *x.shape), x.dtype), one)
        return Eliminated(self.diagonal(), columns, jnp.zeros((slots, slots)), jnp.zeros(()))

    def add(
        self, state: Eliminated, slot: Site, site: Site, live: Bool[Array, ""]
    ) -> tuple[Eliminated, Change]:
        """Eliminate `site` into a free slot, or change nothing unless `live`."""
        diagonal, columns, root, logdet = state
        scale = lax.rsqrt(jnp.where(live, diagonal[site], 1))
        new = self.structure.column(site)
        columns = jax.tree.map(lambda old, new: old.at[slot].set(new), columns, new)
        regression = (root @ self.structure.entries(columns, site)) @ root
        weights = jnp.where(live, (-regression).at[slot].set(1) * scale, 0)
        column = self.structure.combine(columns, weights)
        root = root.at[slot].set(weights)
        logdet = logdet - jnp.log(jnp.where(live, root[slot, slot], 1)) * 2
        return Eliminated(diagonal - column**2, columns, root, logdet), Change(column, weights)

    def release(self, state: Eliminated, slot: Site, site: Site) -> tuple[Eliminated, Change]:
        """Undo `add` for any slot, not only the last."""
        diagonal, columns, root, logdet = state
        # A Householder reflection leaves the slot's column of `root` with one entry, in its own
        # row. That row is then the one that adding the site last would have written.
        own = root[:, slot]
        inverse = own @ own
        mirror = own.at[slot].add(jnp.copysign(jnp.sqrt(inverse), own[slot]))
        root = root - jnp.outer(mirror, 2 * (mirror @ root) / (mirror @ mirror))
        weights = root[slot]
        column = self.structure.combine(columns, weights)
        diagonal = (diagonal + column**2).at[site].set(1 / inverse)
        root = root.at[slot].set(0).at[:, slot].set(0)
        state = Eliminated(diagonal, columns, root, logdet + jnp.log(inverse))
        return state, Change(column, weights)
