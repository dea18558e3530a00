"""The field given a set of sensors: what `predict`, `holdout` and the variance criterion share."""

from collections.abc import Iterator

import jax
import numpy as np
from jaxtyping import Array, Float, Int
from scipy.linalg import lapack

from ...compiled import jit, rounded
from ..models.likelihood import gap_patterns
from .covariance import Covariance, cholesky
from .structure import Structure


class Posterior:
    """The field's covariance K is the structure plus the model's nugget."""

    def __init__(self, covariance: Covariance, places: np.ndarray) -> None:
        model, self.layout, self.places = covariance.model, covariance.layout, places
        self.structure, self.block = covariance.structure, covariance.block(places)
        self.cells = covariance.slotted(places)
        self.prior = self.layout.gather(covariance.matrix.diagonal) - model.sensor_noise
        self.nugget = np.broadcast_to(model.nugget, self.prior.shape)[places]
        self.among = self.block.copy()  # K[A,A]
        np.fill_diagonal(self.among, self.prior[places])

    def root(self, working: np.ndarray | None = None) -> np.ndarray:
        """The inverse Cholesky factor of the working sensors' covariance, zero for the others.

        Row t turns readings into the news that sensor t brings, of variance 1.
        """
        working = np.ones(len(self.places), bool) if working is None else working
        both = np.outer(working, working)
        factor = cholesky(np.where(both, self.block, np.diag(~working)))
        return np.where(both, lapack.dtrtri(factor, lower=True)[0], 0)

    def patterns(self, values: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Group the times by which sensors work: the times of each group, and its root."""
        gaps, kind = gap_patterns(values)
        for number, missing in enumerate(gaps):
            yield np.flatnonzero(kind == number), self.root(~missing)

    def fields(self, weights: np.ndarray) -> np.ndarray:
        """`weights @ K[A, :]`."""
        rows = len(weights) if len(self.prior) > 2**20 else rounded(len(weights), steps=2)
        found = _fields(self.structure, self.cells, self._padded(weights, rows))
        fields = self.layout.gather(np.asarray(found)[: len(weights)])
        fields[:, self.places] += weights * self.nugget
        return fields

    def explained(self, root: np.ndarray, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variance explained at each site, and the mean that each sensor explains in turn."""
        padded, laid = self._padded(root, len(self.cells)), self.layout.lay(share)
        totals, means = jax.device_get(_field_squares(self.structure, self.cells, padded, laid))
        totals, own = self.layout.gather(totals), root @ self.among
        missed = own**2 - (own - root * self.nugget) ** 2
        totals[self.places] += missed.sum(axis=0)
        return totals, means[: len(root)] + missed @ share[self.places]

    def variance(self, root: np.ndarray) -> np.ndarray:
        """That which the sensors leave at each site."""
        left = self.explained(root, np.broadcast_to(0.0, len(self.prior)))[0]
        return np.subtract(self.prior, left, out=left).clip(0, out=left)

    def _padded(self, weights: np.ndarray, rows: int) -> np.ndarray:
        return np.pad(weights, ((0, rows - len(weights)), (0, len(self.cells) - len(self.places))))


@jit
def _fields(
    structure: Structure, cells: Int[Array, " k"], weights: Float[Array, "m k"]
) -> Float[Array, "m n"]:
    return structure.fields(jax.vmap(structure.column)(cells), weights)


@jit
def _field_squares(
    structure: Structure,
    cells: Int[Array, " k"],
    root: Float[Array, "k k"],
    share: Float[Array, " n"],
) -> tuple[Float[Array, " n"], Float[Array, " k"]]:
    return structure.field_squares(jax.vmap(structure.column)(cells), root, share)
