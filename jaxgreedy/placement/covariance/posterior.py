"""The field given a set of sensors, which `predict`, `holdout`, `score` and `certify` share.

This applies `gaussian.conditioning` to a covariance that is not stored whole. The sensors' own
block is factorised once, and the structure whitens its columns without expanding them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from ...runtime.compiled import jit, rounded
from ..gaussian.conditioning import observe
from ..gaussian.likelihood import gap_patterns
from ..models.model import MeanError
from .covariance import Covariance, require_finite
from .elimination import Shifted
from .structure import Structure


class CrossCovariance(NamedTuple):
    """K[A,:], the field's covariance with the sensors: the structure's columns, and a nugget."""

    structure: Structure
    cells: Int[Array | np.ndarray, " slots"]
    nugget: Float[Array | np.ndarray, " slots"]

    def combinations(self, weights: Float[Array, "m slots"]) -> Float[Array, "m n"]:
        """Return `weights @ K[A,:]`."""
        columns = jax.vmap(self.structure.column)(self.cells)
        smooth = self.structure.combinations(columns, weights)
        return smooth.at[:, self.cells].add(weights * self.nugget[None])

    def explained_by(
        self, whitening: Float[Array, "m slots"], site_weights: Float[Array, " n"]
    ) -> tuple[Float[Array, " n"], Float[Array, " m"]]:
        """Return the squares of `combinations`, summed at each cell and averaged in each row."""
        columns = jax.vmap(self.structure.column)(self.cells)
        by_cell, by_row = self.structure.explained_by(columns, whitening, site_weights)
        # The nugget changes a combination only at the sensors' own cells.
        smooth, own = (
            whitening @ self.structure.block(jnp.asarray(self.cells)),
            whitening * self.nugget[None],
        )
        extra = own * (2 * smooth + own)
        return by_cell.at[self.cells].add(extra.sum(0)), by_row + extra @ site_weights[self.cells]


class Posterior:
    """Conditioning on the sensors at some rows. Arguments and results are NumPy, without padding.

    Args:
        covariance: the model's covariance.
        rows: the sensors.
        noise: the part of the readings' variance that is not the field's, if not the sensors' own.

    Attributes:
        prior: the field's variance at every row, before any reading.
        block: the covariance of the sensors' readings, padded, on the device.
    """

    def __init__(
        self, covariance: Covariance, rows: np.ndarray, noise: np.ndarray | None = None
    ) -> None:
        self.layout, self.rows = covariance.layout, rows
        self._cells = covariance.padded_cells(rows)
        as_field = 0 if noise is None else covariance.model.sensor_noise - noise
        self.prior = covariance.field_variances() + as_field
        self.block = _block(covariance.matrix, self._cells)
        nugget = np.broadcast_to(covariance.nugget + as_field, self.prior.shape)[rows]
        self._cross = CrossCovariance(covariance.structure, self._cells, self._padded(nugget))
        self._mean_error: MeanError | None = None

    def add_mean_uncertainty(self, error: MeanError) -> None:
        """Count the error of a kriged mean as part of the field."""
        variance, unsure, covariances = self._mean_error = error
        block = np.array(self.block)
        block[unsure, : len(self.rows)] += covariances[:, self.rows]
        self.prior, self.block = self.prior + variance, jax.device_put(block)

    def whitening(self, working: np.ndarray | None = None) -> np.ndarray:
        """Return the matrix that turns the working sensors' readings into their innovations."""
        k = len(self.rows)
        present = self._padded(np.ones(k, bool) if working is None else working)
        return require_finite(np.asarray(_whitening(self.block, present))[:k, :k])

    def by_gap_pattern(self, readings: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the times by which sensors work, and yield each group's times and whitening."""
        gaps, pattern = gap_patterns(readings)
        for number, missing in enumerate(gaps):
            yield np.flatnonzero(pattern == number), self.whitening(~missing)

    def cross_covariance(self, weights: np.ndarray) -> np.ndarray:
        """Return the covariance of some combinations of the readings with the field at each row."""
        count = len(weights)
        if len(self.prior) <= 2**20:  # Beyond that, padding costs more than compiling.
            count = rounded(count, steps=2 if count > 16 else 1)
        by_cell = _combinations(self._cross, self._padded(weights, count))
        cross = self.layout.to_rows(np.asarray(by_cell)[: len(weights)])
        if self._mean_error is not None:
            _, unsure, covariances = self._mean_error
            cross += weights[:, unsure] @ covariances
        return cross

    def explained(
        self, whitening: np.ndarray, site_weights: np.ndarray | float = 0.0
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the variance that some innovations explain at each row, and the mean of each."""
        least = 16 if len(whitening) < len(self.rows) else len(self._cells)
        padded = self._padded(whitening, rounded(len(whitening), least, steps=2))
        by_cell, means = _explained_by(self._cross, padded, self.layout.to_cells(site_weights))
        return self.layout.to_rows(by_cell), np.asarray(means)[: len(whitening)]

    def variance(self, whitening: np.ndarray) -> np.ndarray:
        """Return the variance that some innovations leave at each row."""
        explained = self.explained(whitening)[0]
        if self._mean_error is not None and len(self._mean_error[1]):
            # With E the mean's part of K[A,:], (K - E)' S^-1 (K - E) lacks (2 K - E)' S^-1 E.
            _, unsure, covariances = self._mean_error
            inverse = whitening[:, unsure].T @ whitening
            twice = 2 * self.cross_covariance(inverse) - inverse[:, unsure] @ covariances
            explained += np.einsum("un,un->n", twice, covariances)
        return np.maximum(self.prior - explained, 0, out=explained)

    def _padded(self, by_sensor: np.ndarray, count: int | None = None) -> np.ndarray:
        """Pad the last axis to the slots, and the first of a matrix to `count`."""
        leading = () if count is None else ((0, count - len(by_sensor)),)
        return np.pad(by_sensor, (*leading, (0, len(self._cells) - len(self.rows))))


def diagonal_given(covariance: Covariance, matrix: Shifted, rows: np.ndarray) -> np.ndarray:
    """Return the diagonal of S or P at every other row, once some rows are eliminated from it."""
    diagonal = np.asarray(matrix.diagonal)
    if len(rows):
        cells = covariance.padded_cells(rows)
        whitening = _whitening(_block(matrix, cells), np.arange(len(cells)) < len(rows))
        cross = CrossCovariance(matrix.structure, cells, np.zeros(len(cells)))
        diagonal = diagonal - np.asarray(_explained_by(cross, whitening, 0 * diagonal)[0])
    return covariance.layout.to_rows(diagonal)


def block_given(
    covariance: Covariance, matrix: Shifted, given: np.ndarray, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the regression of some rows of S or P on the `given` ones, and the block it leaves."""
    fixed, both = len(given), np.append(given, rows)
    block = _block(matrix, covariance.padded_cells(both))
    regression: np.ndarray | Array = np.zeros((0, len(block)))
    if fixed:
        regression, block = _regress(block, np.arange(len(block)) < fixed)
    own = slice(fixed, len(both))
    return np.asarray(regression)[:fixed, own].T, require_finite(np.asarray(block)[own, own])


_block = jit(Shifted.block)
_combinations = jit(CrossCovariance.combinations)
_explained_by = jit(CrossCovariance.explained_by)


@jit
def _whitening(block: Float[Array, "k k"], present: Bool[Array, " k"]) -> Float[Array, "k k"]:
    return observe(block, present).whitening()


@jit
def _regress(block: Float[Array, "k k"], given: Bool[Array, " k"]) -> tuple[Array, Array]:
    observed = observe(block, given)
    return observed.solve(block), block - observed.explained_covariance(block)
