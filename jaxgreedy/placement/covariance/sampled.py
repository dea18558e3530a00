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
from ..problem import Problem
from ..sites.lookup import ABSENT, tree
from . import dense
from .covariance import Covariance, Need
from .dense import Stored
from .elimination import Shifted
from .layout import listed
from .strata import stratified_sample
from .structure import Eliminated

_TARGETS, _CANDIDATES = 4096, 2048  # and more for many sensors
_CHEAP = 256  # candidates from each class of cost
_RUN = 1024  # targets whose columns are made at once


class WeightedGram(Stored):
    """K among the candidates, and K W K, where W weighs the targets."""

    weighed: Float[Array, "n n"]

    def times(self, state: Eliminated, weights: Array, vector: Array) -> tuple[Array, Array]:
        product = weights @ self.weighed[state.cells]
        return product, product[state.cells]

    def row_squares(self, quadrature: Array) -> Array:
        return self.weighed.diagonal()


class Sampled(Covariance):
    name = "local"
    exact = False
    structure: WeightedGram

    @property
    def nugget(self) -> float:
        return 0.0

    def invert(self) -> Shifted:
        raise NotImplementedError("a sample serves the variance criterion alone")


def sample(
    problem: Problem,
    need: Need,
    kernel: Pairwise,
    points: np.ndarray,
    around: np.ndarray | None,
    fineness: int,
) -> Covariance:
    """Given places `around`, the candidates are near those, and denser with each `fineness`."""
    model, n = problem.model, len(problem.allowed)
    if n <= _TARGETS:
        layout = listed(np.arange(n), n)
        return dense.Dense(
            model, need, layout, dense.Stored(dense.of_kernel(kernel, points, layout))
        )
    coordinates = model.sites.coordinates(model.support)
    count = max(_TARGETS, 8 * need.sensors) * (1 if around is None else 3)
    targets, share = stratified_sample(coordinates, problem.site_weights, count)
    if around is None:
        layout = listed(np.union1d(problem.existing, _candidates(problem, coordinates)), n)
    else:
        layout = listed(np.union1d(around, _near(problem, coordinates, around, fineness)), n)
    more = _RUN * rounded(-(-len(targets) // _RUN), steps=4) - len(targets)
    runs = points[:, np.pad(targets, (0, more))].reshape(len(points), -1, _RUN).swapaxes(0, 1)
    share = np.pad(share, (0, more)).reshape(-1, _RUN)
    weighed = _weighed(kernel, layout.lay(points), layout.places != ABSENT, runs, share)
    return Sampled(
        model,
        need,
        layout,
        WeightedGram(
            _with_diagonal(dense.of_kernel(kernel, points, layout), layout.lay(model.nugget)),
            weighed,
        ),
    )


def _near(
    problem: Problem, coordinates: np.ndarray, around: np.ndarray, fineness: int
) -> np.ndarray:
    count, sites = max(_CANDIDATES, 4 * problem.k), problem.model.sites
    pool = _representatives(problem, coordinates, problem.allowed, count * 6**fineness)
    new = sites.in_space(coordinates[:, around[len(problem.existing) :]])
    each = min(count // new.shape[1] - 1, 30, len(pool))
    return pool[tree(sites.in_space(coordinates[:, pool])).query(new.T, each)[1]]


@jit
def _with_diagonal(matrix: Float[Array, "n n"], diagonal: Float[ArrayLike, " n"]) -> Array:
    return matrix + jnp.diag(diagonal)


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
        space, sites = problem.model.sites.in_space, np.flatnonzero(offered)
        nearest = tree(space(coordinates[:, sites])).query(space(coordinates[:, wanted[closed]]).T)
        wanted[closed] = sites[nearest[1]]
    return np.union1d(even, wanted)


@jit
def _weighed(
    kernel: Pairwise,
    points: Float[Array, "d n"],
    real: Bool[Array, " n"],
    targets: Float[Array, "runs d m"],
    share: Float[Array, "runs m"],
) -> Float[Array, "n n"]:
    def add(total: Array, run: tuple[Array, Array]) -> tuple[Array, None]:
        rows = jnp.where(real[:, None], kernel.matrix(points, run[0]) * jnp.sqrt(run[1])[None], 0)
        return total + rows @ rows.T, None

    return lax.scan(add, jnp.zeros((len(real), len(real))), (targets, share))[0]
