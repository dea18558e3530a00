"""The variance criterion where every site against every other is too much.

A stratified sample of targets stands for the field, and another of candidates for the choice. Both
follow the weights.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, ArrayLike, Bool, Float

from ...runtime.compiled import jit, rounded
from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..problem import Problem
from ..sites.lookup import ABSENT, build_tree
from . import dense
from .covariance import Covariance, Need
from .dense import Stored
from .elimination import Shifted
from .layout import listed
from .strata import stratified_sample
from .structure import Eliminated

# Samples of these sizes take about a second, and grow where there are many sensors.
_TARGETS, _CANDIDATES = 4096, 2048
_CHEAP = 256  # Candidates from each class of cost.
_RUN = 1024  # Targets whose columns are computed at once.


class WeightedGram(Stored):
    """The field's covariance K among the candidates, and K W K, where W weighs the targets."""

    gram: Float[Array, "n n"]

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        product = weights @ self.gram[state.cells]
        return product, product[state.cells]

    def row_squares(self, quadrature: Array) -> Array:
        return self.gram.diagonal()


class Sampled(Covariance):
    """A covariance on some candidates alone. Its structure includes the nugget."""

    name = "local"
    exact = False
    structure: WeightedGram

    @property
    def nugget(self) -> float:
        return 0.0

    def invert(self) -> Shifted:
        raise NotImplementedError("a sample serves the variance criterion alone")


def sample(problem: Problem, need: Need, kernel: Pairwise, points: np.ndarray) -> Covariance:
    """Return a covariance that can multiply a vector: on all sites if they are few, or a sample."""
    model, n = problem.model, len(problem.allowed)
    if n <= _TARGETS:
        layout = listed(np.arange(n), n)
        return dense.Dense(model, need, layout, Stored(dense.of_kernel(kernel, points, layout)))

    coordinates = model.sites.coordinates(model.support)
    candidates = np.union1d(problem.existing, _candidates(problem, coordinates))
    targets, weights = stratified_sample(coordinates, problem.site_weights, target_count(need))
    return among(model, need, kernel, points, candidates, points[:, targets], weights)


def target_count(need: Need) -> int:
    """Return the number of targets that suffice for greedy to tell the candidates apart."""
    return max(_TARGETS, 8 * need.sensors)


def among(
    model: Model,
    need: Need,
    kernel: Pairwise,
    points: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
) -> Sampled:
    """Return the covariance among some rows, with the field's mean taken over some targets.

    Args:
        model: the model.
        need: what the covariance is wanted for.
        kernel: the model's covariance as a function of two sites.
        points: what the kernel compares, with a column for each row of the model.
        rows: where sensors are, or may go, in rising order.
        targets: what the kernel compares, with a column for each target.
        weights: the weight of each target.
    """
    padding = 0, _RUN * rounded(-(-len(weights) // _RUN), steps=4) - len(weights)
    runs = np.pad(targets, ((0, 0), padding), "edge").reshape(len(points), -1, _RUN).swapaxes(0, 1)
    weights = np.pad(weights, padding).reshape(-1, _RUN)

    layout = listed(rows, len(model.support))
    gram = _weighted_gram(kernel, layout.to_cells(points), layout.rows != ABSENT, runs, weights)
    block = _plus_diagonal(dense.of_kernel(kernel, points, layout), layout.to_cells(model.nugget))
    return Sampled(model, need, layout, WeightedGram(block, gram))


def _candidates(problem: Problem, coordinates: np.ndarray) -> np.ndarray:
    """A few cheap sites may be the whole of the best plan, so each class of cost is sampled."""
    classes = [(problem.allowed, max(_CANDIDATES, 4 * problem.k))]
    if problem.costs is not None:
        costs, size = np.sort(problem.costs[problem.allowed]), _CHEAP
        while size < len(costs):
            classes.append((problem.allowed & (problem.costs < costs[size]), _CHEAP + problem.k))
            size *= 4
    return np.concatenate([_representatives(problem, coordinates, *one) for one in classes])


def _representatives(
    problem: Problem, coordinates: np.ndarray, offered: np.ndarray, count: int
) -> np.ndarray:
    """Return an even sample of the offered sites, and those nearest to where the weight lies."""
    if not problem.weighted or np.count_nonzero(offered) <= count:
        return stratified_sample(coordinates, offered, count)[0]
    even = stratified_sample(coordinates, offered, count // 4)[0]
    wanted = stratified_sample(coordinates, problem.site_weights, count)[0]
    if (closed := ~offered[wanted]).any():
        space, sites = problem.model.sites.to_positions, np.flatnonzero(offered)
        nearest = build_tree(space(coordinates[:, sites])).query(
            space(coordinates[:, wanted[closed]]).T
        )
        wanted[closed] = sites[nearest[1]]
    return np.union1d(even, wanted)


@jit
def _plus_diagonal(matrix: Float[Array, "n n"], diagonal: Float[ArrayLike, " n"]) -> Array:
    return matrix + jnp.diag(diagonal)


@jit
def _weighted_gram(
    kernel: Pairwise,
    points: Float[Array, "d n"],
    real: Bool[Array, " n"],
    targets: Float[Array, "runs d m"],
    site_weights: Float[Array, "runs m"],
) -> Float[Array, "n n"]:
    def add(total: Array, run: tuple[Array, Array]) -> tuple[Array, None]:
        rows = jnp.where(real[:, None], kernel.matrix(points, run[0]) * jnp.sqrt(run[1])[None], 0)
        return total + rows @ rows.T, None

    return lax.scan(add, jnp.zeros((len(real), len(real))), (targets, site_weights))[0]
