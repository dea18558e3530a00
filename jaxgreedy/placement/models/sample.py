"""The sample covariance of a record, plus noise."""

import numpy as np

from ..learning.snapshots import Snapshots, components
from ..sites.sites import Sites
from .model import Model, in_brief

_NOISE_SHARES = np.geomspace(1e-6, 1, 49)  # of the mean variance


class Empirical(Model):
    """The covariance `factor.T @ factor + diag(noise + unseen)`.

    `unseen` is the variance that filling a site's gaps leaves out.
    """

    def __init__(
        self,
        sites: Sites,
        support: np.ndarray,
        mean: np.ndarray,
        factor: np.ndarray,
        noise: float | np.ndarray,
        unseen: np.ndarray,
    ) -> None:
        self.sites, self.support, self.mean = sites, support, mean
        self.factor, self.noise, self.unseen = factor, noise, unseen

    @property
    def nugget(self) -> np.ndarray:
        return self.noise + self.unseen

    def settings(self) -> dict[str, object]:
        return {"rank": len(self.factor)}

    def __repr__(self) -> str:
        rank, n = self.factor.shape
        return f"Empirical({n} sites, rank {rank}, noise={in_brief(self.noise)})"


def likeliest_noise(record: Snapshots) -> float:
    """The noise with the best held-out likelihood."""
    n, loss = record.anomalies.shape[1], np.zeros(len(_NOISE_SHARES))
    variance = np.vdot(record.anomalies, record.anomalies) / record.freedom / n
    noises = _NOISE_SHARES * (variance + record.unseen.mean())
    if record.freedom < 2:
        return float(noises[-1] / 10)
    for factor, test, _ in record.folds():
        powers, rows = components(factor)
        along = ((test @ rows.T) ** 2).sum(axis=0) / powers
        across = max(np.vdot(test, test) - along.sum(), 0)
        spread = powers + noises[:, None]
        loss += (along / spread + len(test) * np.log(spread)).sum(axis=1)
        loss += across / noises + len(test) * (n - len(powers)) * np.log(noises)
    return float(noises[loss.argmin()])
