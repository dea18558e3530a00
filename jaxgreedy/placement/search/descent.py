"""Moving all new sensors at once, down the gradient of the mean variance that they leave.

The sites are pooled into a few thousand weighted targets, and those are cut into compact patches.
Each patch is conditioned on the sensors nearest to it, so a step takes time in proportion to k.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ...runtime.compiled import jit
from ..covariance import sampled
from ..covariance.covariance import Covariance, Need
from ..covariance.layout import in_tiles, padded_slots
from ..covariance.strata import pooled
from ..gaussian.design import variance_removed
from ..gaussian.kernels import Kernel
from ..gaussian.minimise import minimise
from ..models.process import GaussianProcess
from ..problem import Problem
from ..sites.lookup import ABSENT
from ..sites.sphere import EARTH_RADIUS
from .even_spread import KMeans
from .nearest import NearestSites

# Past these numbers of targets, and of steps, the error in the benchmarks falls by under 0.02%.
_LEAST_TARGETS, _TARGETS_PER_SENSOR = 4096, 24
_MOST_STEPS = 60
_TOLERANCE = 1e-6  # A step that removes a smaller share of the variance left is the last.
_PATCH = 1024  # The targets in a patch, among which lie about 40 sensors at most.
_NEAREST = 128  # The sensors on which a patch is conditioned: its own, and two rings round it.
_LLOYD_ROUNDS = 15  # They only untangle the centres, which the descent then moves.
_SHORTLIST = 1024  # The candidates of the last swaps, which then take a tenth of a second.
_MOST_NEARBY = 24  # Of those, the ones round each sensor: two rings of a square grid.


class Patches(NamedTuple):
    """The targets by patch, padded with weights of 0."""

    targets: Float[Array, "*patches d m"]
    weights: Float[Array, "*patches m"]


class Neighbours(NamedTuple):
    """The slots of the sensors on which each patch is conditioned, their noise, and which exist."""

    slots: Int[Array, "*patches near"]
    noise: Float[Array, "*patches near"]
    present: Bool[Array, "*patches near"]


class Descent:
    """A problem with a kernel, relaxed so that sensors may lie anywhere near the candidates.

    Positions are (sensors, axes) arrays in Euclidean space, with the existing sensors first.

    Attributes:
        nearest: the search tree of the candidates.
        targets: the (axes, targets) positions that stand for the sites.
        weights: the weight of each target.
    """

    def __init__(self, model: GaussianProcess, problem: Problem) -> None:
        self.model, self.problem, self.nearest = model, problem, NearestSites(problem)
        count = max(_LEAST_TARGETS, _TARGETS_PER_SENSOR * problem.sensors)
        coordinates = model.sites.coordinates(model.support)
        centres, self.weights = pooled(coordinates, problem.site_weights, count)
        self.targets = model.sites.to_positions(centres)
        self._rates = np.asarray(model.kernel.in_lengths(np.ones((len(self.targets), 1))))[:, 0]

        layout = in_tiles(self.targets * self._rates[:, None], _PATCH)
        members = layout.rows.reshape(-1, _PATCH)
        weights = np.where(members == ABSENT, 0, self.weights[members])
        members = np.where(members == ABSENT, members[:, :1], members)
        by_patch = self.targets[:, members].swapaxes(0, 1)
        self._corners = by_patch.min(axis=2), by_patch.max(axis=2)
        self._patches = Patches(*jax.device_put((by_patch, weights)))

    def best_minimum(self, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """Descend from a network and from the centres of k-means, and keep the better minimum.

        Returns:
            The positions of the new sensors, and the variance that the network then leaves.
        """
        start, fixed = self.nearest.points[rows], len(self.problem.existing)
        rates = self._rates
        k_means = KMeans(self.targets.T * rates, self.weights, start[:fixed] * rates, _LLOYD_ROUNDS)
        spread = np.vstack([start[:fixed], k_means.fit(len(rows) - fixed) / rates])
        minima = self.descend(start, rows), self.descend(spread, rows)
        positions, left = min(minima, key=lambda minimum: minimum[1])
        return positions[fixed:], left

    def shortlist(self, rows: np.ndarray) -> np.ndarray:
        """Return the rows of a network, and of the candidates that its last swaps may try.

        Up to half of those are anywhere in the field, so that a sensor can leave a crowded region.
        """
        room = _SHORTLIST - len(rows)
        stride = -(-2 * len(self.weights) // room)
        anywhere = self.nearest.ranked(self.targets.T[::stride], np.array([1]))
        nearby = min((room - anywhere.size) // len(rows), _MOST_NEARBY)
        return np.union1d(anywhere, self.nearest.around(rows, 1 + np.arange(1 + nearby)))

    def among(self, rows: np.ndarray, need: Need) -> Covariance:
        """Return a covariance for the variance at the targets, with only these rows as sites."""
        model, points = self.model, self.nearest.points.T
        return sampled.among(model, need, model.kernel, points, rows, self.targets, self.weights)

    def variance_left(self, rows: np.ndarray) -> float:
        """Return the mean variance that sensors at some rows leave at the targets."""
        positions = self.nearest.points[rows]
        return self._evaluate(positions, self._neighbours(positions, rows))[0]

    def descend(self, start: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the positions at a local minimum, and the variance that they leave.

        Args:
            start: the positions to start from.
            rows: a row for each sensor, whose noise it keeps as it moves.
        """
        neighbours, count = self._neighbours(start, rows), len(start)
        initial, gradient = self._evaluate(start, neighbours)
        if not (initial > 0 and np.isfinite(gradient).all()):
            return start, initial

        # In the kernel's lengths, and with a loss of 1 a sensor, the curvature is of order 1.
        def loss(in_lengths: np.ndarray) -> tuple[float, np.ndarray]:
            positions = in_lengths.reshape(start.shape) / self._rates
            left, gradient = self._evaluate(positions, neighbours)
            return left * count / initial, (gradient / self._rates).ravel() * count / initial

        lower, upper = self._bounds(start)
        best, _ = minimise(
            loss,
            (start * self._rates).ravel(),
            ((lower * self._rates).ravel(), (upper * self._rates).ravel()),
            steps=_MOST_STEPS,
            gradient_tolerance=0,
            value_tolerance=_TOLERANCE * count,
            label="moving sensors",
        )
        return best.parameters.reshape(start.shape) / self._rates, best.value * initial / count

    def _bounds(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Hold the existing sensors still, and keep the others in the box round the candidates."""
        tree = self.nearest.tree
        lower, upper = (-np.inf, np.inf) if self.model.sites.lon_lat else (tree.mins, tree.maxes)
        is_new = np.arange(len(start))[:, None] >= len(self.problem.existing)
        return np.where(is_new, lower, start), np.where(is_new, upper, start)

    def _neighbours(self, positions: np.ndarray, rows: np.ndarray) -> Neighbours:
        count, room = len(positions), padded_slots(self.problem.sensors)
        if room <= _NEAREST:
            slots = np.tile(np.arange(room), (len(self._patches.weights), 1))
        else:
            slots = np.stack(
                [self._nearest_slots(positions, *box) for box in zip(*self._corners, strict=True)]
            )
        noise = np.broadcast_to(self.model.noise, len(self.nearest.points))[rows]
        return Neighbours(*jax.device_put((slots, np.resize(noise, room)[slots], slots < count)))

    def _nearest_slots(
        self, positions: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> np.ndarray:
        """Return the sensors nearest to a patch's box, and then free slots if those are too few."""
        gaps = (positions - positions.clip(low, high)) * self._rates
        by_distance = np.argsort((gaps**2).sum(axis=1), kind="stable")
        return np.append(by_distance, np.arange(len(positions), _NEAREST))[:_NEAREST]

    def _evaluate(self, positions: np.ndarray, neighbours: Neighbours) -> tuple[float, np.ndarray]:
        padding = 0, padded_slots(self.problem.sensors) - len(positions)
        sensors = np.pad(positions.T, ((0, 0), padding), "edge")
        on_earth = bool(self.model.sites.lon_lat)
        found = _left_and_gradient(self.model.kernel, sensors, self._patches, neighbours, on_earth)
        left, gradient = jax.device_get(found)
        return float(left), gradient.T[: len(positions)]


def is_differentiable(kernel: Kernel, axes: int) -> bool:
    """Tell whether JAX can differentiate a kernel. One that calls back to SciPy it cannot."""
    try:
        jax.eval_shape(jax.grad(lambda x: kernel.matrix(x, x).sum()), np.zeros((axes, 1)))
    except (ValueError, NotImplementedError):
        return False
    return True


@jit(static_argnames="on_earth")
def _left_and_gradient(
    kernel: Kernel,
    sensors: Float[Array, "d slots"],
    patches: Patches,
    neighbours: Neighbours,
    on_earth: bool,
) -> tuple[Float[Array, ""], Float[Array, "d slots"]]:
    """Return the mean variance left and its gradient, of which one patch's is held at a time."""

    def left_on(sensors: Array, patch: Patches, near: Neighbours) -> Array:
        own = sensors[:, near.slots]
        if on_earth:  # A direction from the centre, unlike a longitude, is smooth at the poles.
            own *= EARTH_RADIUS / jnp.linalg.norm(own, axis=0, keepdims=True)
        prior = kernel.diagonal(patch.targets) @ patch.weights
        return prior - variance_removed(kernel, own, near.noise, *patch, near.present)

    def add(totals: tuple[Array, Array], one: tuple[Patches, Neighbours]) -> tuple[tuple, None]:
        return jax.tree.map(jnp.add, totals, jax.value_and_grad(left_on)(sensors, *one)), None

    return lax.scan(add, (jnp.zeros(()), jnp.zeros_like(sensors)), (patches, neighbours))[0]
