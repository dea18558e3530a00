"""The field given a set of sensors: what `predict`, `holdout` and the variance criterion share."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.linalg import lapack

from ...runtime.compiled import jit, rounded
from ..gaussian.likelihood import gap_patterns
from ..models.model import MeanError
from .covariance import Covariance, cholesky
from .structure import Structure


class Posterior:
    """The field's covariance K is the structure plus the model's nugget."""

    def __init__(
        self, covariance: Covariance, places: np.ndarray, noise: np.ndarray | None = None
    ) -> None:
        """`noise` is the part of S that is not K, if it is not the sensors' own."""
        model, self.layout, self.places = covariance.model, covariance.layout, places
        self.structure, self.block = covariance.structure, covariance.block(places)
        self.cells = covariance.slotted(places)
        moved = 0 if noise is None else model.sensor_noise - noise
        self.prior = covariance.field_variances() + moved
        self.nugget = np.broadcast_to(covariance.nugget + moved, self.prior.shape)[places]
        self.among = self.block.copy()  # K[A,A]
        np.fill_diagonal(self.among, self.prior[places])
        self.unsure = np.zeros(0, int)  # the sensors whose mean is in doubt

    def doubt(self, error: MeanError) -> None:
        """Count the error of the mean as part of the field."""
        self.prior, self.unsure, self.rows = self.prior + error.variance, error.unsure, error.rows
        self.block = self.block.copy()
        self.block[self.unsure] += self.rows[:, self.places]

    def root(self, working: np.ndarray | None = None) -> np.ndarray:
        """The inverse Cholesky factor of the working sensors' covariance, zero for the others.

        Row t turns readings into the news that sensor t brings, of variance 1.
        """
        working = np.ones(len(self.places), bool) if working is None else working
        both = np.outer(working, working)
        if not len(working):
            return self.block
        factor = cholesky(np.where(both, self.block, np.diag(~working)))
        return np.where(both, lapack.dtrtri(factor, lower=True)[0], 0)

    def patterns(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the times by which sensors work: the times of each group, and its root."""
        gaps, kind = gap_patterns(values)
        for number, missing in enumerate(gaps):
            yield np.flatnonzero(kind == number), self.root(~missing)

    def fields(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ K[A, :]`."""
        rows = len(weights)
        if len(self.prior) <= 2**20:
            rows = rounded(rows, steps=2 if rows > 16 else 1)
        found = _fields(self.structure, self.cells, self._padded(weights, rows))
        fields = self.layout.gather(np.asarray(found)[: len(weights)])
        fields[:, self.places] += weights * self.nugget
        return fields + weights[:, self.unsure] @ self.rows if len(self.unsure) else fields

    def explained(self, root: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance explained at each site, and the mean that each sensor explains in turn."""
        rows = rounded(len(root), 16 if len(root) < len(self.places) else len(self.cells), steps=2)
        padded, laid = self._padded(root, rows), self.layout.lay(share)
        totals, means = jax.device_get(_field_squares(self.structure, self.cells, padded, laid))
        totals, own = self.layout.gather(totals), root @ self.among
        missed = own**2 - (own - root * self.nugget) ** 2
        totals[self.places] += missed.sum(axis=0)
        return totals, means[: len(root)] + missed @ share[self.places]

    def variance(self, root: np.ndarray) -> np.ndarray:
        """That which the sensors leave at each site."""
        left = self.explained(root, np.broadcast_to(0.0, len(self.prior)))[0]
        if len(self.unsure):
            inverse = root[:, self.unsure].T @ root
            twice = 2 * self.fields(inverse) - inverse[:, self.unsure] @ self.rows
            left += np.einsum("un,un->n", twice, self.rows)
        return np.subtract(self.prior, left, out=left).clip(0, out=left)

    def _padded(self, weights: np.ndarray, rows: int) -> np.ndarray:
        return np.pad(weights, ((0, rows - len(weights)), (0, len(self.cells) - len(self.places))))


def precisions_given(covariance: Covariance, places: np.ndarray) -> np.ndarray:
    """The diagonal of P once some places are eliminated from it."""
    precision, cells = covariance.precision, covariance.slotted(places)
    left = np.asarray(precision.diagonal)
    if len(places):
        root = lapack.dtrtri(cholesky(covariance.block(places, precision)), lower=True)[0]
        root = np.pad(root, (0, len(cells) - len(places)))
        left = left - np.asarray(_field_squares(precision.structure, cells, root, 0 * left)[0])
    return covariance.layout.gather(left)


@jit
def _fields(
    structure: Structure, cells: Int[Array, " k"], weights: Float[Array, "m k"]
) -> Float[Array, "m n"]:
    return structure.fields(jax.vmap(structure.column)(cells), weights)


@jit
def _field_squares(
    structure: Structure,
    cells: Int[Array, " k"],
    root: Float[Array, "m k"],
    share: Float[Array, " n"],
) -> tuple[Float[Array, " n"], Float[Array, " m"]]:
    return structure.field_squares(jax.vmap(structure.column)(cells), root, share)
