"""A record as departures from its means, with its gaps filled, and how to hold part of it out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

_FOLDS = 5


class Snapshots(NamedTuple):
    anomalies: np.ndarray  # (time, site)
    seen: np.ndarray  # false where a value was filled in
    mean: np.ndarray
    unseen: np.ndarray  # the variance that filling a site's gaps leaves out
    removed: np.ndarray  # (time, effect): orthonormal patterns in time that no site has

    @property
    def freedom(self) -> int:
        return len(self.anomalies) - self.removed.shape[1]

    def folds(self, sites: np.ndarray | slice = slice(None)) -> Iterator["Fold"]:
        """Runs of time, which drifts. What was removed is removed again, as learnt without them.

        Otherwise a held-out January would be minus the sum of the other Januaries.
        """
        times, anomalies = np.arange(len(self.anomalies)), self.anomalies[:, sites]
        for held in np.array_split(times, min(_FOLDS, len(times))):
            kept = np.delete(times, held)
            basis, singular, turn = np.linalg.svd(self.removed[kept], full_matrices=False)
            real = singular > 0.1
            effects = (turn[real].T / singular[real]) @ (
                basis[:, real].T @ (factor := anomalies[kept])
            )
            if (freedom := len(kept) - int(real.sum())) > 0:
                factor -= self.removed[kept] @ effects
                factor /= np.sqrt(freedom)
                test = anomalies[held] - self.removed[held] @ effects
                yield Fold(factor, test, self.seen[held][:, sites])


class Fold(NamedTuple):
    factor: np.ndarray  # of the other times' covariance
    test: np.ndarray
    seen: np.ndarray


def snapshots(values: np.ndarray) -> Snapshots:
    """`values` is overwritten."""
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    values[~seen] = 0
    values -= (mean := values.sum(axis=0) / counts)
    values[~seen] = 0
    squares, removed = np.einsum("ts,ts->s", values, values), _removed(values)
    if seen.all():
        return Snapshots(values, seen, mean, np.zeros(len(mean)), removed)
    _fill(values, ~seen, np.sqrt(squares / counts))
    mean += values.mean(axis=0)
    values -= removed @ (removed.T @ values)
    # Filled values are too smooth. Without its lost variance, a gappy site would look ideal.
    times, freedom = len(values), len(values) - removed.shape[1]
    variances = squares / (counts - 1) * (times - 1)
    lost = np.maximum(variances - np.einsum("ts,ts->s", values, values), 0) / freedom
    return Snapshots(values, seen, mean, np.where(counts < times, lost, 0), removed)


def _removed(anomalies: np.ndarray) -> np.ndarray:
    """The mean, and any climatology or trend that the user has taken out of every site.

    Those leave a step in the spectrum, as a field of low rank does too. But they take at most half
    of the times, exactly, or else they tie each time to a few others, as a month's mean does.
    """
    times, n = anomalies.shape
    constant = np.full((times, 1), times**-0.5)
    if not 4 <= times <= n or not anomalies.any():
        return constant
    powers, vectors = np.linalg.eigh(anomalies @ anomalies.T)
    powers = np.maximum(powers, 1e-14 * powers[-1])
    steps = (powers[2:] / powers[1:-1])[: 3 * times // 4]
    null = vectors[:, : steps.argmax() + 2]
    ties = (null @ null.T)[~np.eye(times, dtype=bool)]
    sparse = np.mean(ties**4) > 4.5 * np.mean(ties**2) ** 2  # at random the factor is 3
    exact = steps.max() > 1e6 and 2 * null.shape[1] <= times
    return null if exact or (steps.max() > 30 and sparse) else constant


def components(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthogonal rows F with F'F = X'X, and their squared norms, by the smaller Gram matrix."""
    wide = len(matrix) < matrix.shape[1]
    powers, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    keep = powers > 1e-15 * powers.max()
    powers, vectors = powers[keep], vectors[:, keep]
    return powers, vectors.T @ matrix if wide else (vectors * np.sqrt(powers)).T


def _fill(anomalies: np.ndarray, gaps: np.ndarray, scale: np.ndarray) -> None:
    """From the record's principal components, the weak ones damped, until settled."""
    scale = np.where(scale > 0, scale, 1)
    anomalies /= scale
    for _ in range(50):
        powers, rows = components(anomalies)
        guess = ((anomalies @ rows.T / (powers + powers.mean())) @ rows)[gaps]
        change = np.sqrt(np.mean((guess - anomalies[gaps]) ** 2))
        anomalies[gaps] = guess
        if change < 1e-3:
            break
    anomalies *= scale
