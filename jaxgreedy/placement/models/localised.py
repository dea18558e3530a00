"""A sample covariance, damped with distance and shrunk toward a kernel.

A short record has a low rank, and invents correlations between distant sites. With its covariance
C, the sites' deviations d and their distance r, this takes, entry by entry,

    scale * ((1 - share) C exp(-r / taper) + share d d' exp(-r / length)) + noise

Each product of two covariances is a covariance, so the whole is positive definite.
"""

from dataclasses import field
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from ...runtime.compiled import jit, padded_rank, rounded
from ...runtime.loops import sum_of_squares
from ...runtime.threads import one_at_a_time
from ..gaussian.kernels import Pairwise
from ..learning.snapshots import Snapshots
from .model import in_brief
from .sample import Empirical

_SITES, _SETS, _TIMES = 64, 12, 128  # each fold is tested on so many sets of sites, and times
_STATIONS = 1000  # up to so many sites, each gets a variance of its own
_DOUBT = 10  # readings that are taken to have shown none
_LIMITS = [(-8, 8), (-6, 6), (-6, 6), (-3, 3), (-13, 1)]  # on the logarithms that are searched


class Blend(NamedTuple):
    share: Any
    taper: Any
    length: Any
    scale: Any

    def of(self, sample: Any, deviations: Any, distances: Any, xp: Any = jnp) -> Any:
        """From C, d d' and r."""
        damped = (1 - self.share) * sample * xp.exp(-distances / self.taper)
        return self.scale * (damped + self.share * deviations * xp.exp(-distances / self.length))


class Blended(Pairwise):
    """A site is its position, its deviation and its column of the sample's factor."""

    blend: Blend
    axes: int = field(metadata={"static": True})
    rank: int = field(metadata={"static": True})

    def matrix(self, x: Array, y: Array) -> Array:
        d = self.axes
        distances = jnp.sqrt(sum((x[a, :, None] - y[a, None]) ** 2 for a in range(d)))
        return self.blend.of(x[d + 1 :].T @ y[d + 1 :], jnp.outer(x[d], y[d]), distances)

    def diagonal(self, x: Array) -> Array:
        sample = sum_of_squares(x, self.axes + 1)
        return self.blend.of(sample, x[self.axes] ** 2, jnp.zeros_like(sample))

    def in_lengths(self, points: Any) -> Any:
        return points[: self.axes]

    @property
    def features(self) -> int:
        return self.axes + 1 + self.rank


class Localised(Empirical):
    blend: Blend
    own: float | np.ndarray = 0.0  # noise beyond that which all sites have

    @property
    def nugget(self) -> np.ndarray:
        return self.noise + self.own + self.blend.scale * (1 - self.blend.share) * self.unseen

    @property
    def variances(self) -> np.ndarray:
        """The sample variance at each site of the support."""
        return np.einsum("rs,rs->s", self.factor, self.factor) + self.unseen

    @property
    def kernel(self) -> Blended:
        """The covariance, less the nugget, as a function of two sites."""
        d = len(self.sites.positions(self.support[:1]))
        return Blended(self.blend, d, padded_rank(*self.factor.shape))

    def pairwise(self) -> tuple[Blended, np.ndarray]:
        """Return the kernel, and a column for each site of the support that it compares."""
        kernel, (rank, n) = self.kernel, self.factor.shape
        features, d = (
            np.zeros((kernel.features, n), order="F"),
            kernel.axes,
        )  # A column is read whole.
        features[:d], features[d] = self.sites.positions(self.support), self.variances**0.5
        features[d + 1 : d + 1 + rank] = self.factor
        return kernel, features

    def settings(self) -> dict[str, object]:
        return super().settings() | self.blend._asdict()

    def __repr__(self) -> str:
        (rank, n), (share, taper, length, _) = self.factor.shape, self.blend
        return (
            f"Localised({n} sites, rank {rank}, taper={taper:.3g}, {share:.0%} from a kernel of "
            f"length {length:.3g}, noise={in_brief(self.noise + self.own)})"
        )


class Trials(NamedTuple):
    """Small sets of sites, and for each fold their covariance and their held-out readings."""

    distances: Float[Array, "sets m m"]
    unseen: Float[Array, "sets m"]
    noise: Float[Array, "sets m"]  # the user's own, or else a unit
    samples: Float[Array, "sets folds m m"]
    tests: Float[Array, "sets folds m t"]
    seen: Bool[Array, "sets folds m t"]


def likeliest_blend(
    record: Snapshots, positions: np.ndarray, noise: float | np.ndarray | None
) -> tuple[Blend, float | np.ndarray]:
    """The blend, and the noise unless it is given, under which held-out times are likeliest.

    The likelihood of a few random sites is that of predicting each from those before it, which is
    the work that a network's model has to do.
    """
    from scipy.optimize import minimize  # slow to import

    random, n = np.random.default_rng(0), positions.shape[1]
    variances = np.einsum("ts,ts->s", record.anomalies, record.anomalies) / record.freedom
    varied = np.flatnonzero(variances > 1e-12 * variances.max())  # a constant has no likelihood
    m, unit = min(_SITES, len(varied)), variances[varied].mean()
    sets = np.array([random.choice(varied, m, replace=False) for _ in range(_SETS)])
    apart = np.linalg.norm(positions[:, sets, None] - positions[:, sets[:, None]], axis=0)
    extent = apart.mean() or 1.0
    own = np.broadcast_to(unit if noise is None else noise, n)
    parts = (
        apart / extent,
        record.unseen[sets] / unit,
        own[sets] / unit,
        *_folds(record, sets, unit),
    )
    trials = Trials(*jax.device_put(parts))

    def loss(logs: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = jax.device_get(_loss_and_slope(logs, trials))
        return (value, slope) if np.isfinite(value) else (1e3, np.zeros_like(logs))

    limits = _LIMITS if noise is None else [*_LIMITS[:-1], (0, 0)]
    start = np.array([-1.0, 0.5, 0.5, 0, -4 * (noise is None)])
    logs = minimize(loss, start, jac=True, bounds=limits, options={"ftol": 1e-6}).x
    share, taper, length, scale = map(float, _blend(logs, np))
    blend = Blend(share, taper * extent, length * extent, scale)
    return blend, float(unit * np.exp(logs[-1])) if noise is None else noise


def share_out_noise(model: Localised, record: Snapshots) -> None:
    """Move the noise toward the sites whose held-out readings follow worst from the others'.

    That tells an odd station from one that its neighbours can stand in for. All keep a third.
    """
    if len(model.support) > _STATIONS:
        return
    positions = model.sites.positions(model.support)
    apart = np.linalg.norm(positions[:, :, None] - positions[:, None], axis=0)
    excess, counts = np.zeros((2, len(apart)))
    for factor, test, seen in record.folds():
        sample = factor.T @ factor
        deviations = np.sqrt(sample.diagonal() + model.unseen)
        matrix = model.blend.of(sample, np.outer(deviations, deviations), apart, np)
        precision = np.linalg.inv(matrix + np.diag(model.nugget))
        errors = test @ precision / precision.diagonal()
        excess += ((errors**2 - 1 / precision.diagonal()) * seen).sum(axis=0)
        counts += seen.sum(axis=0)
    model.own = (excess / (counts + _DOUBT) + 2 / 3 * model.noise).clip(0)
    model.noise = model.noise / 3


def _folds(record: Snapshots, sets: np.ndarray, unit: float) -> tuple[np.ndarray, ...]:
    samples, tests, seen = [], [], []
    width = min(rounded(-(-len(record.anomalies) // 5), 16), _TIMES)
    for fold in record.folds(sets.ravel()):
        factor, test, known = (x.T.reshape(*sets.shape, -1) for x in fold)
        step = -(-len(fold.test) // width)
        more = ((0, 0), (0, 0), (0, width - len(fold.test[::step])))
        samples.append(factor @ factor.mT / unit)
        tests.append(np.pad(test[..., ::step], more) / np.sqrt(unit))
        seen.append(np.pad(known[..., ::step], more))
    return tuple(np.stack(part, axis=1) for part in (samples, tests, seen))


def _blend(logs: Any, xp: Any) -> Blend:
    return Blend(1 / (1 + xp.exp(-logs[0])), *xp.exp(logs[1:4]))


def _loss(logs: Float[Array, " 5"], trials: Trials) -> Float[Array, ""]:
    """Twice the negative log likelihood a reading. A filled gap helps to predict, untested."""
    blend = _blend(logs, jnp)

    def one_set(trial: Trials) -> Array:
        unseen = trial.unseen[None]
        deviations = jnp.sqrt(trial.samples.diagonal(0, 1, 2) + unseen)
        outer = deviations[:, :, None] * deviations[:, None]
        nugget = blend.scale * (1 - blend.share) * trial.unseen + jnp.exp(logs[4]) * trial.noise
        matrix = blend.of(trial.samples, outer, trial.distances[None]) + jnp.diag(nugget)[None]
        factor = lax.linalg.cholesky(matrix, symmetrize_input=False)
        news = lax.linalg.triangular_solve(factor, trial.tests, left_side=True, lower=True)
        terms = news**2 + 2 * jnp.log(factor.diagonal(0, 1, 2))[..., None]
        return jnp.where(trial.seen, terms, 0).sum()

    return lax.map(one_set, trials).sum() / trials.seen.astype(float).sum()


_loss_and_slope = one_at_a_time(jit(jax.value_and_grad(_loss)))
