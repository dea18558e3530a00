"""A record as departures from its means, with its gaps filled, and how to hold part of it out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

FOLDS = 5  # The usual number. Each fold learns from four fifths of the record.
# A removed effect has norm 1. If less than this of it lies in the kept times, they cannot learn it.
LEAST_SINGULAR_VALUE = 0.1
# Steps in the spectrum, as ratios of successive eigenvalues. Effects that were removed exactly
# leave the first, and those that were rounded or filled afterwards still leave the second.
EXACT_STEP, BLURRED_STEP = 1e6, 30
SPARSE_KURTOSIS = 4.5  # Of the entries of a projection. Those of a random one have 3.
# Filling stops once the gaps move by this many of their sites' standard deviations.
FILL_TOLERANCE, MOST_FILL_ROUNDS = 1e-3, 50
# These fractions of the largest eigenvalue are rounding in float64.
SPECTRUM_FLOOR, RANK_TOLERANCE = 1e-14, 1e-15


class Fold(NamedTuple):
    """One run of times that is held out.

    Attributes:
        factor: a square root F of the other times' covariance F'F.
        test: the (time, site) anomalies that are held out.
        seen: false where one of them was filled in.
    """

    factor: np.ndarray
    test: np.ndarray
    seen: np.ndarray


class Snapshots(NamedTuple):
    """A record without gaps or means.

    Attributes:
        anomalies: the (time, site) departures from the means.
        seen: false where a value was filled in.
        mean: each site's mean.
        unseen: the variance that filling each site's gaps leaves out.
        removed: (time, effect) orthonormal patterns in time that no site has, such as a constant.
    """

    anomalies: np.ndarray
    seen: np.ndarray
    mean: np.ndarray
    unseen: np.ndarray
    removed: np.ndarray

    @property
    def freedom(self) -> int:
        """The degrees of freedom of each site's record."""
        return len(self.anomalies) - self.removed.shape[1]

    def folds(self, sites: np.ndarray | slice = slice(None)) -> Iterator[Fold]:
        """Hold out runs of time in turn, rather than single times, since a record drifts.

        The removed effects are learnt again without each run, and removed again. Otherwise a
        held-out January would be minus the sum of the other Januaries.
        """
        times, anomalies = np.arange(len(self.anomalies)), self.anomalies[:, sites]
        for held in np.array_split(times, min(FOLDS, len(times))):
            kept = np.delete(times, held)
            left, singular, right = np.linalg.svd(self.removed[kept], full_matrices=False)
            learnable = singular > LEAST_SINGULAR_VALUE
            freedom = len(kept) - int(learnable.sum())
            if freedom <= 0:
                continue
            factor = anomalies[kept]
            effects = (right[learnable].T / singular[learnable]) @ (left[:, learnable].T @ factor)
            factor -= self.removed[kept] @ effects
            factor /= np.sqrt(freedom)
            test = anomalies[held] - self.removed[held] @ effects
            yield Fold(factor, test, self.seen[held][:, sites])


def as_snapshots(values: np.ndarray) -> Snapshots:
    """Centre a (time, site) record and fill its gaps. To save memory, `values` is overwritten."""
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    values[~seen] = 0
    mean = values.sum(axis=0) / counts
    values -= mean
    values[~seen] = 0
    squares, removed = np.einsum("ts,ts->s", values, values), _find_removed_effects(values)
    if seen.all():
        return Snapshots(values, seen, mean, np.zeros(len(mean)), removed)
    _fill_gaps(values, ~seen, np.sqrt(squares / counts))
    mean += values.mean(axis=0)
    values -= removed @ (removed.T @ values)
    # Filled values are too smooth. Without its lost variance, a gappy site would look ideal.
    times, freedom = len(values), len(values) - removed.shape[1]
    expected_squares = squares / (counts - 1) * (times - 1)
    lost = np.maximum(expected_squares - np.einsum("ts,ts->s", values, values), 0) / freedom
    return Snapshots(values, seen, mean, np.where(counts < times, lost, 0), removed)


def principal_components(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the eigenvalues of X'X, and orthogonal rows F with F'F = X'X.

    They come from the smaller of the two Gram matrices.
    """
    wide = len(matrix) < matrix.shape[1]
    eigenvalues, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    keep = eigenvalues > RANK_TOLERANCE * eigenvalues.max()
    eigenvalues, vectors = eigenvalues[keep], vectors[:, keep]
    return eigenvalues, vectors.T @ matrix if wide else (vectors * np.sqrt(eigenvalues)).T


def _find_removed_effects(anomalies: np.ndarray) -> np.ndarray:
    """Return a basis of the mean, and of any climatology or trend that the user has taken out.

    Those leave a step in the spectrum, as a field of low rank does too. But they take at most half
    of the times, exactly, or else they tie each time to a few others, as a month's mean does.
    """
    times, n = anomalies.shape
    constant = np.full((times, 1), times**-0.5)
    if not 4 <= times <= n or not anomalies.any():
        return constant
    eigenvalues, vectors = np.linalg.eigh(anomalies @ anomalies.T)
    eigenvalues = np.maximum(eigenvalues, SPECTRUM_FLOOR * eigenvalues[-1])
    # The lowest step is that of the mean, and the top quarter is the field's own.
    steps = (eigenvalues[2:] / eigenvalues[1:-1])[: 3 * times // 4]
    null = vectors[:, : steps.argmax() + 2]
    ties = (null @ null.T)[~np.eye(times, dtype=bool)]
    sparse = np.mean(ties**4) > SPARSE_KURTOSIS * np.mean(ties**2) ** 2
    exact = steps.max() > EXACT_STEP and 2 * null.shape[1] <= times
    return null if exact or (steps.max() > BLURRED_STEP and sparse) else constant


def _fill_gaps(anomalies: np.ndarray, gaps: np.ndarray, deviations: np.ndarray) -> None:
    """Fill gaps in place from the principal components, the weak ones damped, until they settle."""
    deviations = np.where(deviations > 0, deviations, 1)
    anomalies /= deviations
    for _ in range(MOST_FILL_ROUNDS):
        eigenvalues, components = principal_components(anomalies)
        scores = anomalies @ components.T / (eigenvalues + eigenvalues.mean())
        guess = (scores @ components)[gaps]
        change = np.sqrt(np.mean((guess - anomalies[gaps]) ** 2))
        anomalies[gaps] = guess
        if change < FILL_TOLERANCE:
            break
    anomalies *= deviations
