"""The blend and the noise of a localised model, chosen by cross-validation."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ...runtime import loops
from ...runtime.compiled import jit, rounded
from ...runtime.threads import single_threaded_blas
from ..gaussian.blocks import padded_sites
from ..gaussian.conditioning import observe
from ..gaussian.likelihood import negative_log_likelihood
from ..gaussian.minimise import minimise
from ..models.localised import Blend, Localised
from .snapshots import FOLDS, Snapshots

# Each fold is scored on so many sets, of so many sites, at up to so many times. A set is about the
# size of a network, and together they settle five numbers in a fraction of a second.
SETS, SET_SITES, MOST_TIMES = 12, 64, 128
LEAST_VARIANCE = 1e-12  # Of the greatest. A site with less is constant, and has no likelihood.

# The parameters are the logit of the shrinkage, the logarithms of the taper and the length in mean
# distances, that of the scale, and that of the noise in mean variances. The bounds keep the
# search out of the flat tails, where a part of the formula has vanished.
START = np.array([-1.0, 0.5, 0.5, 0.0, -4.0])
LOWER = np.array([-8.0, -6.0, -6.0, -3.0, -13.0])
UPPER = np.array([8.0, 6.0, 6.0, 3.0, 1.0])
# The loss is the deviance per reading, whose sampling error is thousands of times these.
GRADIENT_TOLERANCE, VALUE_TOLERANCE, MOST_STEPS = 1e-5, 1e-6, 200

MOST_STATIONS = 1000  # Up to so many get a noise of their own, which costs their number cubed.
PRIOR_COUNT = 10  # Readings taken to have no excess variance. They shrink each site's toward 0.
COMMON_NOISE = 1 / 3  # The fraction that every site keeps, so that none looks free of noise.


class _Trials(NamedTuple):
    """For each small set of sites and each fold: the other times' covariance, and the readings."""

    distances: Float[Array, "trials m m"]
    unseen: Float[Array, "trials m"]
    noise: Float[Array, "trials m"]  # The user's own, or else 1.
    sample: Float[Array, "trials m m"]
    test: Float[Array, "trials m t"]
    seen: Bool[Array, "trials m t"]


def likeliest_blend(
    record: Snapshots, positions: np.ndarray, noise: float | np.ndarray | None
) -> tuple[Blend, float | np.ndarray]:
    """Return the blend, and the noise unless it is given, under which held-out times are likeliest.

    The likelihood of a few random sites is that of predicting each from those before it, which is
    the work that a network's model has to do.
    """
    random, n = np.random.default_rng(0), positions.shape[1]
    variances = np.einsum("ts,ts->s", record.anomalies, record.anomalies) / record.freedom
    varied = np.flatnonzero(variances > LEAST_VARIANCE * variances.max())
    size, unit = min(SET_SITES, len(varied)), variances[varied].mean()
    sets = np.array([random.choice(varied, size, replace=False) for _ in range(SETS)])
    distances = np.linalg.norm(positions[:, sets, None] - positions[:, sets[:, None]], axis=0)
    extent = distances.mean() or 1.0
    noises = np.broadcast_to(unit if noise is None else noise, n)
    by_set = distances / extent, record.unseen[sets] / unit, noises[sets] / unit
    by_fold = [(*by_set, *fold) for fold in _folds_on_sets(record, sets, unit)]
    trials = _Trials(*jax.device_put([np.concatenate(part) for part in zip(*by_fold, strict=True)]))

    start, lower, upper = START.copy(), LOWER.copy(), UPPER.copy()
    if noise is not None:
        start[-1] = lower[-1] = upper[-1] = 0
    with single_threaded_blas():
        best, _ = minimise(
            lambda parameters: jax.device_get(_value_and_gradient(parameters, trials)),
            start,
            (lower, upper),
            steps=MOST_STEPS,
            gradient_tolerance=GRADIENT_TOLERANCE,
            value_tolerance=VALUE_TOLERANCE,
        )
    (shrinkage, taper, length, scale), multiple = _unpack(np.exp(best.parameters))
    blend = Blend(float(shrinkage), float(taper * extent), float(length * extent), float(scale))
    return blend, float(unit * multiple) if noise is None else noise


def _folds_on_sets(
    record: Snapshots, sets: np.ndarray, unit: float
) -> list[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each fold, return the sets' sample covariances, held-out readings and which were seen."""
    width = min(rounded(-(-len(record.anomalies) // FOLDS), 16), MOST_TIMES)
    folds = []
    for fold in record.folds(sets.ravel()):
        factor, test, seen = (part.T.reshape(*sets.shape, -1) for part in fold)
        stride = -(-len(fold.test) // width)
        test, seen = test[..., ::stride] / np.sqrt(unit), seen[..., ::stride]
        padding = (0, 0), (0, 0), (0, width - test.shape[-1])
        folds.append((factor @ factor.mT / unit, np.pad(test, padding), np.pad(seen, padding)))
    return folds


def _unpack(exponentials: Array | np.ndarray) -> tuple[Blend, Array]:
    """Return the blend and the multiple of the noise, from the parameters' exponentials."""
    odds, taper, length, scale, noise = exponentials
    return Blend(odds / (1 + odds), taper, length, scale), noise


def _covariance(
    blend: Blend,
    sample: Float[Array, "m m"],
    distances: Float[Array, "m m"],
    unseen: Float[Array, " m"],
    noise: Float[Array, "*m"],
) -> Float[Array, "m m"]:
    """Return the localised covariance of the readings, from one fold's sample covariance."""
    deviations = jnp.sqrt(sample.diagonal() + unseen)
    shared = blend.covariance(sample, jnp.outer(deviations, deviations), distances)
    nugget = blend.sample_weight * unseen + noise
    return shared + nugget[None] * jnp.eye(len(nugget))


@jit
def _value_and_gradient(parameters: Float[Array, " 5"], trials: _Trials) -> tuple[Array, Array]:
    """Return the deviance per reading, and its gradient. A filled gap predicts, but is unscored."""

    def loss(parameters: Array, trial: _Trials) -> Array:
        blend, multiple = _unpack(jnp.exp(parameters))
        noise = multiple * trial.noise
        covariance = _covariance(blend, trial.sample, trial.distances, trial.unseen, noise)
        return negative_log_likelihood(covariance, trial.test, scored=trial.seen)

    # Each trial is differentiated by itself, so that its matrices stay in the cache.
    values, gradients = loops.over(lambda one: jax.value_and_grad(loss)(parameters, one), trials)
    readings = trials.seen.astype(float).sum()
    return 2 * values.sum() / readings, 2 * gradients.sum(axis=0) / readings


def share_out_noise(model: Localised, record: Snapshots) -> None:
    """Move the noise toward the sites whose held-out readings follow worst from the others'.

    That tells an odd station from one that its neighbours can stand in for.
    """
    n = len(model.support)
    if n > MOST_STATIONS:
        return
    size = padded_sites(n)
    times = rounded(-(-len(record.anomalies) // FOLDS), 16, steps=2)
    positions = _padded(model.sites.positions(model.support).T, size)
    fixed = positions, _padded(model.unseen, size), model.noise, np.arange(size) < n
    excess, counts = np.zeros(n), np.zeros(n)
    for factor, test, seen in record.folds():
        sample = _padded(factor.T @ factor, size, size)
        held_out = _padded(test.T, size, times), _padded(seen.T, size, times)
        with single_threaded_blas():
            excess += np.asarray(_excess_variance(model.blend, *fixed, sample, *held_out))[:n]
        counts += seen.sum(axis=0)
    common = COMMON_NOISE * model.noise
    model.own = (excess / (counts + PRIOR_COUNT) + model.noise - common).clip(0)
    model.noise = common


@jit
def _excess_variance(
    blend: Blend,
    positions: Float[Array, "n d"],
    unseen: Float[Array, " n"],
    noise: Float[Array, ""],
    present: Bool[Array, " n"],
    sample: Float[Array, "n n"],
    test: Float[Array, "n t"],
    seen: Bool[Array, "n t"],
) -> Float[Array, " n"]:
    """Sum over times by how much a site's squared leave-one-out error exceeds its variance."""
    distances = jnp.sqrt(sum((axis[:, None] - axis[None]) ** 2 for axis in positions.T))
    observations = observe(_covariance(blend, sample, distances, unseen, noise), present)
    variances = 1 / (observations.whitening() ** 2).sum(axis=0)[:, None]
    errors = observations.solve(test) * variances
    return jnp.where(seen, errors**2 - variances, 0).sum(axis=1)


def _padded(values: np.ndarray, *sizes: int) -> np.ndarray:
    """Pad the leading axes with zeros to some sizes."""
    padded = np.zeros((*sizes, *values.shape[len(sizes) :]), values.dtype)
    padded[tuple(map(slice, values.shape))] = values
    return padded
