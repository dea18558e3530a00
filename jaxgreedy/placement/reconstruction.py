"""How well some sensors rebuild readings that their model has not seen."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Float, Int

from ..runtime import backend, loops
from ..runtime.compiled import jit, rounded
from ..runtime.selection import get
from .covariance.covariance import Covariance, require_finite
from .covariance.posterior import Posterior
from .gaussian.conditioning import observe
from .gaussian.likelihood import gap_patterns
from .problem import Problem

_INTERVAL = 1.959964**2  # The square of a 95% interval's half-width, in variances.


class Targets(NamedTuple):
    """A run of sites at which the error is measured, or a stack of such runs."""

    anomalies: Float[Array, "*runs times m"]  # NaN for gaps, and throughout the last time.
    variances: Float[Array, "*runs m"]  # Of a reading, before any sensor.
    weights: Float[Array, "*runs m"]


class Sensors(NamedTuple):
    """One plan's sensors, with the times in groups that share their gaps."""

    block: Float[ArrayLike, "slots slots"]  # The covariance of their readings.
    anomalies: Float[ArrayLike, "times slots"]
    groups: Int[ArrayLike, "groups size"]  # Times, filled up with the last.
    used: Int[ArrayLike, ""]  # The groups that are not padding.


class Reconstruction:
    """Held-out readings on the device, against which any number of plans can be scored.

    Args:
        covariance: the model's covariance.
        problem: the problem, for its weights and its number of sensors.
        anomalies: the held-out readings less the model's mean, as (time, row) with NaN for gaps.
    """

    def __init__(self, covariance: Covariance, problem: Problem, anomalies: np.ndarray) -> None:
        (times, n), patterns = anomalies.shape, len(gap_patterns(anomalies)[0])
        self.covariance, self.slots = covariance, rounded(problem.sensors + 1, 8, steps=2)
        # No plan's sensors have more patterns of gaps than all the sites, so all share one shape.
        self.group_size = min(rounded(-(-times // patterns), steps=4), 128)
        self.most_groups = min(times, patterns + times // self.group_size)
        self.anomalies = np.vstack([anomalies, np.full(n, np.nan)])
        self.readings = np.count_nonzero(~np.isnan(anomalies), axis=0)
        self.weights = problem.site_weights if problem.weighted else np.ones(n)
        variances = covariance.field_variances() + covariance.model.sensor_noise
        # Each step reads a run's errors and their squares again, so they should stay in the cache.
        runs = -(-4 * n * self.group_size // backend.current().column_entries)
        self.padding = -n % runs
        parts = self.anomalies, variances, self.weights
        by_run = [np.stack(np.split(self._padded(part), runs, axis=-1)) for part in parts]
        self.targets = Targets(*jax.device_put(by_run))

    def score(self, rows: np.ndarray, fewest: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the root mean square error and the coverage of the first so many sensors.

        Each has an entry for every number of sensors from `fewest` to all. A sensor's own reading
        counts as exact, and is left out of the coverage.
        """
        k, posterior = len(rows), Posterior(self.covariance, rows)
        spare = self.slots - k
        anomalies = np.pad(self.anomalies[:, rows], ((0, 0), (0, spare)), constant_values=np.nan)
        block = np.pad(np.asarray(posterior.block)[:k, :k], (0, spare))
        sensors = Sensors(block, anomalies, *self._groups(anomalies[:-1]))
        cross = self._padded(posterior.cross_covariance(np.eye(self.slots, k)))
        slot_of = np.full(cross.shape[1], self.slots)
        slot_of[rows] = np.arange(k)
        sums = np.asarray(_sum_errors(sensors, self.targets, cross, slot_of, fewest, k))
        squares, outside = require_finite(sums[:, : k - fewest + 1])
        others = self.readings.sum() - np.cumsum([0, *self.readings[rows]])[fewest:]
        with np.errstate(invalid="ignore"):
            return np.sqrt(squares / (self.readings @ self.weights)), 1 - outside / others

    def _groups(self, at_sensors: np.ndarray) -> tuple[np.ndarray, int]:
        pattern = gap_patterns(at_sensors)[1]
        order, counts = np.argsort(pattern, kind="stable"), np.bincount(pattern)
        rooms = counts + -counts % self.group_size
        shifts = (rooms - counts).cumsum() - (rooms - counts)
        groups = np.full((self.most_groups, self.group_size), len(pattern))
        groups.ravel()[np.arange(len(pattern)) + shifts[pattern[order]]] = order
        return groups, int(rooms.sum()) // self.group_size

    def _padded(self, by_row: np.ndarray) -> np.ndarray:
        """Pad the last axis to whole runs with zeros, which make no error."""
        padded = backend.aligned((*by_row.shape[:-1], by_row.shape[-1] + self.padding))
        padded[..., : by_row.shape[-1]] = by_row
        return padded


@jit(compiler_options=loops.SERIAL)
def _sum_errors(
    sensors: Sensors,
    runs: Targets,
    cross: Float[Array, "slots n"],
    slot_of: Int[Array, " n"],
    fewest: Int[Array, ""],
    most: Int[Array, ""],
) -> Float[Array, "2 slots"]:
    """Add up `_errors_in_run` over the runs of sites."""
    count, length = runs.weights.shape

    def of_run(run: tuple[Targets, Array]) -> Array:
        targets, start = run
        own = partial(lax.dynamic_slice_in_dim, start_index=start, slice_size=length, axis=-1)
        return _errors_in_run(sensors, targets, own(cross), own(slot_of), fewest, most)

    return lax.map(of_run, (runs, length * jnp.arange(count))).sum(axis=0)


def _errors_in_run(
    sensors: Sensors,
    targets: Targets,
    cross: Float[Array, "slots m"],
    slot_of: Int[Array, " m"],
    fewest: Int[Array, ""],
    most: Int[Array, ""],
) -> Float[Array, "2 slots"]:
    """Sum the weighted squared errors, and count those outside their intervals.

    Entry t is for the first `fewest + t` sensors. `slot_of` gives the slot of a sensor's own site.
    """
    slots = len(cross)
    at_once = (jnp.arange(slots) < fewest).astype(float)

    def of_group(_: None, number: Array) -> tuple[None, Array]:
        times = get(jnp.asarray(sensors.groups), number)
        readings = jnp.asarray(sensors.anomalies)[times]
        whitening = observe(jnp.asarray(sensors.block), ~jnp.isnan(readings[0])).whitening()
        innovations, loadings = whitening @ jnp.nan_to_num(readings).T, whitening @ cross

        def add_sensor(left: tuple[Array, Array], t: Array) -> tuple[tuple[Array, Array], Array]:
            count = fewest + t.astype(int)
            newest = jnp.maximum(count - 1, 0)
            loading = jnp.where(t > 0, get(loadings, newest), 0)  # The first entry adds none.
            errors = left[0] - jnp.outer(get(innovations, newest), loading)
            variances = left[1] - loading**2
            squares = jnp.where((slot_of >= count)[None] & ~jnp.isnan(errors), errors**2, 0)
            outside = (squares > _INTERVAL * variances.clip(0)[None]).astype(jnp.int32).sum()
            sums = jnp.stack([(squares @ targets.weights).sum(), outside.astype(float)])
            return (errors, variances), sums

        errors = targets.anomalies[times] - (innovations.T * at_once[None]) @ loadings
        left = errors, targets.variances - at_once @ loadings**2
        steps = (most - fewest + 1).astype(jnp.int32)
        sums = loops.scan(add_sensor, left, slots, steps, small=False)[1]
        return None, sums + 0 * whitening[-1, -1]  # A failed factorisation must show as NaN.

    groups, used = jnp.shape(sensors.groups)[0], jnp.asarray(sensors.used, jnp.int32)
    return loops.scan(of_group, None, groups, used, small=False)[1].sum(axis=0).T
