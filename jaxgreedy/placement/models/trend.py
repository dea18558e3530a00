"""The mean at sites without a record, kriged from the stations' means.

The means are taken as a plane in position and covariates, plus a rough field, plus a nugget. A new
site so gets a mean with an error, which `predict` carries. The inputs of a trend are an array with
a column for each site: its position, followed by its covariates.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ...runtime.compiled import jit, rounded
from ...runtime.precision import with_x64
from ..gaussian.blocks import padded_sites
from ..gaussian.conditioning import Observations, observe
from ..gaussian.hyperparameters import fit_hyperparameters
from ..gaussian.kernels import Matern12
from ..sites.lookup import ABSENT, build_tree
from .model import MeanError

MOST_STATIONS = 1500  # Of more, a sample is kriged from, since a new site costs their square.
FEWEST_STATIONS = 8  # Fewer cannot settle a kernel, and get one as wide as they are spread.
DEFAULT_NUGGET = 0.1  # Of the means' variance, beside that kernel. It is the command's default too.
PLANE_VARIANCE = 25.0  # Of the means' variance. Five deviations make the plane's prior vague.
# The least nugget, as a fraction of the prior variance. Where the means are a plane to within their
# errors, as for anomalies, the fit leaves none, and the plane alone is singular.
LEAST_NUGGET = 1e-10
SAME_POSITION = 1e-9  # Of the largest coordinate. It allows for rounding in a change of axes.

_CHUNK_ENTRIES = 2**22  # Of the covariance of stations and new sites, computed at once.


@dataclass
class Trend:
    """A mean that is known at some stations. The names of the fields are those in saved files.

    Attributes:
        stations: the stations' inputs.
        means: the mean of each station's record.
        errors: the variance of each mean, since a record is finite.
        covariates: the names of the inputs that follow the position.
        plane_only: true for one snapshot, whose detail belongs to the field and not to its mean.
        learnt: the result of `hyperparameters`, once that has been called.
    """

    stations: np.ndarray
    means: np.ndarray
    errors: np.ndarray
    covariates: tuple[str, ...] = ()
    plane_only: bool = False
    learnt: tuple[float, float, float] | None = None

    @with_x64
    def hyperparameters(self) -> tuple[float, float, float]:
        """Return the rough field's length and variance, and the nugget. They are fitted once."""
        if self.learnt is None:
            sample, variance = self._sample, float(self.means.var())
            positions, plane = self._features(self.stations[:, sample])
            extent = float(np.linalg.norm(np.ptp(positions, axis=1)))
            if self.plane_only:
                self.learnt = extent or 1.0, 0.0, variance
            elif len(sample) < FEWEST_STATIONS + len(self.covariates) or not extent:
                self.learnt = extent or 1.0, variance, DEFAULT_NUGGET * variance
            else:
                snapshot = (self.means[sample] - self.means.mean())[None]
                known = plane, self.errors[sample]
                rough, nugget, _ = fit_hyperparameters(Matern12(), positions, snapshot, known=known)
                self.learnt = float(np.squeeze(rough.length)), float(rough.variance), nugget
        return self.learnt

    @with_x64
    def mean(self, inputs: np.ndarray) -> np.ndarray:
        """Return the mean at some sites: a station's own where there is one, and else kriged."""
        kriging, station = jax.device_put(self._kriging), self._station_at(inputs)
        chunks = [np.asarray(_kriged_mean(kriging, chunk)) for chunk in self._chunks(inputs)]
        kriged = self.means.mean() + np.concatenate(chunks)[: len(station)]
        return np.where(station == ABSENT, kriged, self.means[station])

    @with_x64
    def error(self, inputs: np.ndarray, sensors: np.ndarray) -> MeanError:
        """Return the error of `mean` at some sites, of which `sensors` lists some by column."""
        kriging, unknown = jax.device_put(self._kriging), self._station_at(inputs) == ABSENT
        unsure = np.flatnonzero(unknown[sensors])
        columns = sensors[unsure]
        at_sensors = self._features(inputs[:, columns], rounded(len(columns), 16, steps=2))
        whitened = _whitened_cross(kriging, at_sensors)
        chunks = [
            jax.device_get(_kriged_error(kriging, at_sensors, whitened, chunk))
            for chunk in self._chunks(inputs)
        ]
        variances, covariances = zip(*chunks, strict=True)
        nugget = 0.0 if self.plane_only else self.hyperparameters()[2]
        variance = (np.concatenate(variances)[: len(unknown)] + nugget).clip(0) * unknown
        covariance = np.hstack([part[: len(unsure)] for part in covariances])[:, : len(unknown)]
        covariance[np.arange(len(unsure)), columns] = variance[columns]
        return MeanError(variance, unsure, covariance * unknown)

    def _station_at(self, inputs: np.ndarray) -> np.ndarray:
        """Return the station that is at each site, or ABSENT."""
        if self.plane_only:
            return np.full(inputs.shape[1], ABSENT)
        positions = self.stations[: self._axes]
        near = SAME_POSITION * abs(positions).max() + np.finfo(float).tiny
        sought = inputs[: self._axes].T
        distances, found = build_tree(positions).query(sought, distance_upper_bound=2 * near)
        return np.where(distances <= near, found, ABSENT)

    @property
    def _axes(self) -> int:
        return len(self.stations) - len(self.covariates)

    @cached_property
    def _sample(self) -> np.ndarray:
        return np.sort(np.random.default_rng(0).permutation(len(self.means))[:MOST_STATIONS])

    @cached_property
    def _kriging(self) -> "_Kriging":
        """The factorised stations, kept on the host so that the model is tied to no device."""
        length, variance, nugget = self.hyperparameters()
        sample, size = self._sample, padded_sites(len(self._sample))
        padding = 0, size - len(sample)
        kriging = _factorise(
            Matern12(length, variance),
            self._features(self.stations[:, sample], size),
            np.pad(nugget + self.errors[sample], padding),
            np.pad(self.means[sample] - self.means.mean(), padding),
            np.arange(size) < len(sample),
        )
        return jax.device_get(kriging)

    def _chunks(self, inputs: np.ndarray) -> Iterator["_Features"]:
        """Yield the features of the sites in chunks of one size, of which the last is padded."""
        count = inputs.shape[1]
        size = min(rounded(count, 256), _CHUNK_ENTRIES // rounded(len(self._sample)))
        for start in range(0, count, size):
            yield self._features(inputs[:, start : start + size], size)

    def _features(self, inputs: np.ndarray, size: int | None = None) -> "_Features":
        """Return what the prior reads of some sites, padded with zeros to a size."""
        spreads = self.stations.std(axis=1)
        spreads[: self._axes] = np.inf if self.plane_only else np.linalg.norm(spreads[: self._axes])
        centred = inputs - self.stations.mean(axis=1, keepdims=True)
        standardised = centred / np.where(spreads > 0, spreads, np.inf)[:, None]
        terms = np.vstack([np.ones(inputs.shape[1]), standardised])
        plane = np.sqrt(PLANE_VARIANCE * self.means.var()) * terms
        padding = (0, 0), (0, 0 if size is None else size - inputs.shape[1])
        return _Features(np.pad(inputs[: self._axes], padding), np.pad(plane, padding))


class _Features(NamedTuple):
    """Some sites' positions, and their terms of the plane, whose coefficients have variance 1."""

    positions: np.ndarray
    plane: np.ndarray


class _Kriging(NamedTuple):
    """The rough field, the stations, their factorised covariance, and its inverse times means."""

    rough: Matern12
    stations: _Features
    observations: Observations
    weights: Float[Array, " k"]


def _prior(rough: Matern12, x: _Features, y: _Features) -> Float[Array, "n m"]:
    """Return the covariance of the means at two sets of sites, without the nugget."""
    # A sum over so few terms fuses with the kernel, as a matrix product would not.
    plane = sum(jnp.outer(a, b) for a, b in zip(x.plane, y.plane, strict=True))
    return rough.matrix(jnp.asarray(x.positions), jnp.asarray(y.positions)) + plane


@jit
def _factorise(
    rough: Matern12,
    stations: _Features,
    nugget: Float[Array, " k"],
    anomalies: Float[Array, " k"],
    present: Bool[Array, " k"],
) -> _Kriging:
    prior = _prior(rough, stations, stations)
    nugget = jnp.maximum(nugget, LEAST_NUGGET * prior.diagonal().max())
    observations = observe(prior + jnp.diag(nugget), present)
    return _Kriging(rough, stations, observations, observations.solve(anomalies[:, None])[:, 0])


@jit
def _kriged_mean(kriging: _Kriging, sites: _Features) -> Float[Array, " m"]:
    return _prior(kriging.rough, sites, kriging.stations) @ kriging.weights


@jit
def _whitened_cross(kriging: _Kriging, sites: _Features) -> Float[Array, "k m"]:
    return kriging.observations.whiten(_prior(kriging.rough, kriging.stations, sites))


@jit
def _kriged_error(
    kriging: _Kriging, sensors: _Features, whitened_sensors: Float[Array, "k s"], sites: _Features
) -> tuple[Float[Array, " m"], Float[Array, "s m"]]:
    """Return the variance of the error at some sites, and its covariance with the sensors'."""
    whitened = _whitened_cross(kriging, sites)
    prior_variance = (sites.plane**2).sum(axis=0) + kriging.rough.variance
    variance = prior_variance - (whitened**2).sum(axis=0)
    return variance, _prior(kriging.rough, sensors, sites) - whitened_sensors.T @ whitened
