"""Columns that come straight from a kernel, and are exact for any sites."""

import math
from dataclasses import field
from typing import ClassVar

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float

from ...runtime import backend
from ...runtime.compiled import rounded
from ...runtime.loops import sum_of_squares
from ..gaussian.conditioning import observe
from ..gaussian.kernels import Pairwise
from .structure import Cell, Eliminated, Part, Structure

_NEAREST = 24  # The sensors on which a rough variance is conditioned.
_RUN = 2048  # The fewest cells whose columns are computed at once.


class CachedColumns(Structure):
    """Each sensor's column is computed once and kept."""

    kernel: Pairwise
    points: Float[Array, "d n"]

    def diagonal(self) -> Array:
        return self.kernel.diagonal(self.points)

    def column(self, cell: Cell) -> Array:
        return self.kernel.matrix(self.points[:, cell, None], self.points)[0]

    def block(self, cells: Array) -> Array:
        return self.kernel.matrix(self.points[:, cells], self.points[:, cells])


class RecomputedColumns(CachedColumns):
    """A column is kept as its sensor's point and computed again when needed: nothing is n x k."""

    def column(self, cell: Cell) -> Array:
        return self.points[:, cell]

    def entries(self, columns: Array, cell: Cell) -> Array:
        return self.kernel.matrix(self.points[:, cell, None], columns.T)[0]

    def mix(self, columns: Array, weights: Array) -> Array:
        return self.combinations(columns, weights[None])[0]

    def combinations(self, columns: Array, weights: Array) -> Array:
        starts, run = self._runs(columns)
        runs = lax.map(lambda start: self._on_part(columns, weights, Part(start, run)), starts)
        return runs.swapaxes(0, 1).reshape(len(weights), -1)

    def explained_by(
        self, columns: Array, weights: Array, site_weights: Array
    ) -> tuple[Array, Array]:
        starts, run = self._runs(columns)

        def add(means: Array, start: Array) -> tuple[Array, Array]:
            squares = self._on_part(columns, weights, part := Part(start, run)) ** 2
            return means + squares @ part.of(site_weights), jnp.ones(len(weights)) @ squares

        means, totals = lax.scan(add, jnp.zeros(len(weights)), starts)
        return totals.ravel(), means

    def _runs(self, columns: Array) -> tuple[Array, int]:
        """Return where each run of cells starts, and their length."""
        n = self.points.shape[1]
        run = math.gcd(n, rounded(backend.current().column_entries // len(columns), _RUN))
        return jnp.arange(0, n, run), run

    def _on_part(self, columns: Array, weights: Array, part: Part) -> Array:
        return weights @ self.kernel.matrix(columns.T, part.of(self.points, axis=1))


class LazyColumns(RecomputedColumns):
    """For lazy evaluation. It has no nodes, so a step touches no site that is not asked about.

    The variance left on a tile is computed when asked for. That given only the nearest sensors is
    an upper bound on it, close enough to rule out nearly every tile, at a cost that k leaves alone.
    """

    tile: int = field(metadata={"static": True})
    rough: ClassVar[bool] = True

    def mix(self, columns: Array, weights: Array) -> Array:
        return jnp.zeros(0)

    def explained(self, state: Eliminated, prior: Array, part: Part) -> Array:
        if part.size is None:

            def by_tiles() -> Array:
                def one(start: Array) -> Array:
                    return self.explained(state, prior, Part(start, self.tile, part.rough))

                return lax.map(one, jnp.arange(0, len(prior), self.tile)).ravel()

            return lax.cond(state.used > 0, by_tiles, lambda: jnp.zeros_like(prior))
        points = part.of(self.points, axis=1)
        return (
            self._given_nearest(state, prior, points)
            if part.rough
            else self._given_all(state, points)
        )

    def _given_all(self, state: Eliminated, points: Float[Array, "d w"]) -> Float[Array, " w"]:
        """Apply the elimination's whitening to the kernel's columns, a block of slots at a time."""

        def compute(entries: Array, some: Part) -> Array:
            return some.put(entries, self.kernel.matrix(some.of(state.columns).T, points))

        entries = state.fold(compute, jnp.zeros((len(state.whitening), points.shape[1])))

        def add(total: Array, rows: Part) -> Array:
            def product(innovations: Array, some: Part) -> Array:
                return innovations + some.of(rows.of(state.whitening), axis=1) @ some.of(entries)

            return total + sum_of_squares(state.fold(product, jnp.zeros_like(rows.of(entries))))

        return state.fold(add, jnp.zeros(points.shape[1]))

    def _given_nearest(
        self, state: Eliminated, prior: Array, points: Float[Array, "d w"]
    ) -> Float[Array, " w"]:
        taken = jnp.arange(len(state.whitening)) < state.used
        taken &= state.whitening.diagonal() != 0
        centre = self.kernel.in_lengths(points)[:, points.shape[1] // 2, None]
        distances = ((self.kernel.in_lengths(state.columns.T) - centre) ** 2).sum(axis=0)
        slots = lax.top_k(jnp.where(taken, -distances, -jnp.inf).astype(jnp.float32), _NEAREST)[1]
        near = state.columns[slots].T
        variances = prior[state.cells[slots]]
        block = jnp.where(
            jnp.eye(_NEAREST, dtype=bool), variances[None], self.kernel.matrix(near, near)
        )
        # One small inverse and a product are quicker than a solve for every cell of the tile.
        whitening = observe(block, taken[slots]).whitening()
        return jnp.ones(_NEAREST) @ (whitening @ self.kernel.matrix(near, points)) ** 2
