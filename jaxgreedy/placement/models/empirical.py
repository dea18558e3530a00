"""A model from readings: their sample covariance, gaps filled, plus cross-validated noise."""

import warnings

import jax
import numpy as np
from numpy.typing import ArrayLike

from ...errors import InputError, amount
from ..covariance import dense, lowrank
from ..covariance.covariance import Need, Offer
from ..covariance.layout import Layout
from .model import Model
from .readings import as_readings, still_reporting
from .sites import Sites, SitesLike

_FOLDS = 5
_NOISE_SHARES = np.geomspace(1e-6, 1, 49)  # of the mean variance


class Empirical(Model):
    """The covariance `factor.T @ factor + diag(noise + unseen)`, as `empirical` learns it.

    `unseen` is the variance that filling a site's gaps leaves out.
    """

    def __init__(
        self,
        sites: Sites,
        support: np.ndarray,
        mean: np.ndarray,
        factor: np.ndarray,
        noise: float,
        unseen: np.ndarray,
    ) -> None:
        self.sites, self.support, self.mean = sites, support, mean
        self.factor, self.noise, self.unseen = factor, noise, unseen

    @property
    def nugget(self) -> np.ndarray:
        return self.noise + self.unseen

    def offers(self, need: Need) -> list[Offer]:
        rank, n = self.factor.shape

        def factor(layout: Layout) -> jax.Array:
            return layout.put(
                np.pad(self.factor, ((0, lowrank.padded_rank(rank, n) - rank), (0, 0)))
            )

        whole = dense.offer(self, need, lambda layout: dense.gram(factor(layout)), quick=True)
        if not self.noise:
            return [whole]
        return [lowrank.offer(self, need, rank, factor, quick=2 * rank < n), whole]

    def __repr__(self) -> str:
        return (
            f"Empirical({len(self.support)} sites, rank {len(self.factor)}, noise={self.noise:.6g})"
        )


def empirical(
    readings: ArrayLike, noise: float | None = None, sites: SitesLike | None = None
) -> Empirical:
    """The sample covariance of `readings` plus `noise` on its diagonal.

    Args:
        readings: a (time, site) array, DataFrame or DataArray, with NaN for gaps. A site needs two
            readings to be kept.
        noise: a variance. By default, the one under which held-out times are likeliest.
        sites: the sites' coordinates, joined by id where both have ids.

    >>> empirical([[1.0, 2.0], [2.0, np.nan], [3.0, 5.0], [5.0, 1.0]], noise=0.1)
    Empirical(2 sites, rank 2, noise=0.1)
    """
    values, sites = as_readings(readings, sites)
    seen = ~np.isnan(values)
    counts = seen.sum(axis=0)
    support = sites.twins.without_copies(np.flatnonzero(counts >= 2))
    if len(support) < 2:
        raise InputError(
            "an empirical model needs two sites with readings at two times or more; "
            "for one snapshot, fit a kernel"
        )
    if len(lost := np.flatnonzero(counts < 2 if sites.ids else counts == 1)):
        names = ", ".join(map(sites.name, lost[:10]))
        message = f"left out {len(lost)} site(s) with fewer than two readings: {names}"
        warnings.warn(message + ", ..." * (len(lost) > 10), stacklevel=2)

    reporting = support[still_reporting(values)[support]]
    values = values[np.ix_(seen[:, support].any(axis=1), support)]
    mean, variances = np.nanmean(values, axis=0), np.nanvar(values, axis=0, ddof=1)
    if not variances.any():
        raise InputError("the readings never change, so they have no covariance")
    anomalies = _filled(values - mean)
    mean = mean + anomalies.mean(axis=0)
    anomalies -= anomalies.mean(axis=0)
    # Filled values are too smooth. Without its lost variance, a gappy site would look ideal.
    lost_variance = np.maximum(variances - anomalies.var(axis=0, ddof=1), 0)
    unseen = np.where(counts[support] < len(values), lost_variance, 0)
    if noise is None:
        noise = _cross_validated(anomalies, variances.mean() * _NOISE_SHARES)
    factor = _components(anomalies)[1] / np.sqrt(len(values) - 1)
    model = Empirical(sites, support, mean, factor, amount("noise", noise, zero=True), unseen)
    model.reporting = reporting
    return model


def _components(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Orthogonal rows F with F'F = X'X, and their squared norms, by the smaller Gram matrix."""
    wide = len(matrix) < matrix.shape[1]
    powers, vectors = np.linalg.eigh(matrix @ matrix.T if wide else matrix.T @ matrix)
    keep = powers > 1e-15 * powers.max()
    powers, vectors = powers[keep], vectors[:, keep]
    return powers, vectors.T @ matrix if wide else (vectors * np.sqrt(powers)).T


def _filled(anomalies: np.ndarray) -> np.ndarray:
    """Fill the gaps from the record's principal components, the weak ones damped, until settled."""
    gaps = np.isnan(anomalies)
    if not gaps.any():
        return anomalies
    scale = np.sqrt(np.nanmean(anomalies**2, axis=0))
    scale[scale == 0] = 1
    filled = np.where(gaps, 0, anomalies / scale)
    for _ in range(50):
        powers, rows = _components(filled)
        guess = ((filled @ rows.T / (powers + powers.mean())) @ rows)[gaps]
        change = np.sqrt(np.mean((guess - filled[gaps]) ** 2))
        filled[gaps] = guess
        if change < 1e-3:
            break
    return np.where(gaps, filled * scale, anomalies)


def _cross_validated(anomalies: np.ndarray, noises: np.ndarray) -> float:
    """The noise with the best held-out likelihood. Folds are runs of time, which drifts."""
    times, n = anomalies.shape
    if times < 3:
        return float(noises[-1] / 10)
    loss = np.zeros(len(noises))
    for fold in np.array_split(np.arange(times), min(_FOLDS, times)):
        train = np.delete(anomalies, fold, axis=0)
        centre = train.mean(axis=0)
        powers, rows = _components(train - centre)
        test = anomalies[fold] - centre
        along = ((test @ rows.T) ** 2).sum(axis=0) / powers
        across = max(np.vdot(test, test) - along.sum(), 0)
        spread = powers / (len(train) - 1) + noises[:, None]
        loss += (along / spread + len(fold) * np.log(spread)).sum(axis=1)
        loss += across / noises + len(fold) * (n - len(powers)) * np.log(noises)
    return float(noises[loss.argmin()])
