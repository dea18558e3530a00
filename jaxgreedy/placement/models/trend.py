"""The mean at places without a record, kriged from the stations' means.

The means are taken as a plane in position and covariates, plus a rough field, plus a part that is
each place's own. A new place so gets a mean with an error, which `predict` carries.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from ...runtime.precision import with_x64
from ..gaussian.hyperparameters import learn
from ..gaussian.kernels import Matern12
from ..sites.lookup import ABSENT, tree
from .model import MeanError

_MOST = 1500  # stations to krige from; of more, a sample
_FEW = 8  # stations, which cannot settle a kernel
_VAGUE = 25.0  # the plane's prior variance, as a multiple of the means'
# The least variance of a station's own, as a share of the prior's. Where the means are a plane to
# within their errors, as for anomalies, the fit leaves none, and the plane alone is singular.
_LEAST_OWN = 1e-10
_ENTRIES = 2**22


@dataclass
class Trend:
    """A place is a column of its position, followed by its covariates."""

    stations: np.ndarray
    means: np.ndarray
    errors: np.ndarray  # the variance of each mean, which is of a finite record
    covariates: tuple[str, ...] = ()
    plane_only: bool = False  # for one snapshot, whose detail is the field and not its mean
    learnt: tuple[float, float, float] | None = None  # the rough field's length and variance; own

    @with_x64
    def settings(self) -> tuple[float, float, float]:
        if self.learnt is None:
            some, spread = self._some, float(self.means.var())
            positions = self._positions(self.stations[:, some])
            extent = float(np.linalg.norm(np.ptp(positions, axis=1)))
            if self.plane_only:
                self.learnt = extent or 1.0, 0.0, spread
            elif len(some) < _FEW + len(self.covariates) or not extent:
                self.learnt = extent or 1.0, spread, spread / 10
            else:
                known = self._plane(self.stations[:, some]), self.errors[some]
                values = (self.means[some] - self.means.mean())[None]
                kernel, own, _ = learn(Matern12(), positions, values, 100, known)
                self.learnt = float(np.squeeze(kernel.length)), float(kernel.variance), float(own)
        return self.learnt

    def mean(self, places: np.ndarray) -> np.ndarray:
        centre, station = self.means.mean(), self.station_at(places)
        whitened = solve_triangular(self._factor, self.means[self._some] - centre, lower=True)
        weights = solve_triangular(self._factor, whitened, lower=True, trans=1)
        kriged = np.concatenate([weights @ cross for _, cross in self._crosses(places)])
        return np.where(station == ABSENT, centre + kriged, self.means[station])

    def error(self, places: np.ndarray, sensors: np.ndarray) -> MeanError:
        """`sensors` are some of the places, by number."""
        _, rough, own = self.settings()
        unknown = self.station_at(places) == ABSENT
        chosen = places[:, some := sensors[unknown[sensors]]]
        theirs = self._whitened(self._between(self.stations[:, self._some], chosen))
        variances, rows = [], []
        for run, cross in self._crosses(places):
            known = self._whitened(cross)
            prior = (self._plane(run) ** 2).sum(axis=0) + rough + own * (not self.plane_only)
            variances.append(prior - np.einsum("mn,mn->n", known, known))
            rows.append(self._between(chosen, run) - theirs.T @ known)
        variance, covariance = np.concatenate(variances).clip(0) * unknown, np.hstack(rows)
        covariance[np.arange(len(some)), some] = variance[some]
        return MeanError(variance, np.flatnonzero(unknown[sensors]), covariance * unknown)

    def station_at(self, places: np.ndarray) -> np.ndarray:
        """The station that is at each place, or ABSENT."""
        if self.plane_only:
            return np.full(places.shape[1], ABSENT)
        positions = self._positions(self.stations)
        near = 1e-9 * abs(positions).max() + np.finfo(float).tiny
        distances, found = tree(positions).query(self._positions(places).T, 1, 0, 2, 2 * near)
        return np.where(distances <= near, found, ABSENT)

    @cached_property
    def _some(self) -> np.ndarray:
        return np.sort(np.random.default_rng(0).permutation(len(self.means))[:_MOST])

    @cached_property
    def _factor(self) -> np.ndarray:
        stations, own = self.stations[:, self._some], self.settings()[2] + self.errors[self._some]
        prior = self._between(stations, stations)
        own = np.maximum(own, _LEAST_OWN * prior.diagonal().max())
        return cholesky(prior + np.diag(own), lower=True)

    def _whitened(self, cross: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, cross, lower=True, check_finite=False)

    def _crosses(self, places: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        step = _ENTRIES // len(self._some)
        for start in range(0, places.shape[1], step):
            run = places[:, start : start + step]
            yield run, self._between(self.stations[:, self._some], run)

    def _between(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist  # slow to import

        length, rough, _ = self.settings()
        distances = cdist(self._positions(x).T / length, self._positions(y).T / length)
        return rough * np.exp(-distances) + self._plane(x).T @ self._plane(y)

    def _plane(self, places: np.ndarray) -> np.ndarray:
        """Terms whose coefficients each have variance 1."""
        spreads, d = self.stations.std(axis=1), len(self._positions(places))
        spreads[:d] = np.inf if self.plane_only else np.linalg.norm(spreads[:d])
        terms = places - self.stations.mean(axis=1, keepdims=True)
        terms /= np.where(spreads > 0, spreads, np.inf)[:, None]
        return np.sqrt(_VAGUE * self.means.var()) * np.vstack([np.ones(terms.shape[1]), terms])

    def _positions(self, places: np.ndarray) -> np.ndarray:
        return places[: len(places) - len(self.covariates)]
