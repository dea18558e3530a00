"""Setting a criterion up on a solver: all that the loop needs, and how to read what it finds."""

import math
from dataclasses import dataclass

import jax
import jax.numpy as jnp
import numpy as np

from ..bounds import hadamard as bounds
from ..covariance.choose import Solver, diagonal, kernel_matrix
from ..covariance.dense import Dense
from ..covariance.elimination import Shifted
from ..covariance.local import OnTheFly
from ..covariance.posterior import sensor_noise
from ..search.rules import Request
from .criterion import Criterion, Entropy, MutualInformation, VarianceReduction

_TARGETS, _CANDIDATES = 4096, 2048  # the sample on which `local` judges the variance criterion


@dataclass(frozen=True)
class Objective:
    criterion: Criterion
    exact: bool = True  # whether the loop's gains are the true ones
    offset: float = 0.0  # to add to each of the loop's gains
    places: np.ndarray | None = None  # the part of the support that the loop sees
    bounds: np.ndarray | None = None  # where the loop has none


def mutual_information(solver: Solver, request: Request) -> Objective:
    if solver.name != "local":
        return Objective(MutualInformation(solver.covariance, solver.precision, *solver.diagonals))
    precision, variances = solver.neighbourhoods.precision(), diagonal(solver.covariance)
    ceiling = jax.device_put(np.full(variances.shape, 1 / solver.model.noise))
    return Objective(
        MutualInformation(solver.covariance, precision, variances, ceiling), exact=False
    )


def entropy(solver: Solver, request: Request) -> Objective:
    floor = solver.model.noise or 1 / np.asarray(solver.diagonals[1]).max()
    if request.budget is not None:  # where the units allow, weigh costs against the entropy itself
        floor = min(floor, 1 / (2 * math.pi * math.e))
    offset = math.log(2 * math.pi * math.e * floor) / 2
    return Objective(Entropy(solver.covariance, float(floor)), offset=offset)


def variance(solver: Solver, request: Request) -> Objective:
    covariance, noise, n = solver.covariance, sensor_noise(solver), len(request.allowed)
    most = np.full(request.slots, np.mean(np.asarray(diagonal(covariance))) - noise)
    places, share = None, np.full(n, 1 / n)
    if isinstance(covariance.structure, OnTheFly):
        # Every site against every other is too much. Judge on an even sample of each.
        order = solver.neighbourhoods.tree.indices
        targets = _evenly(order, _TARGETS)
        extra = _evenly(order[request.allowed[order]], max(_CANDIDATES, 2 * request.k))
        places = np.unique(np.concatenate([targets, extra, request.existing]))
        share = np.isin(places, targets) / len(targets)
        kernel, points = covariance.structure.kernel, solver.neighbourhoods.points[:, places]
        covariance = Shifted(Dense(kernel_matrix(kernel, points, points)), covariance.shift)
    else:
        most = np.minimum(most, _spectral_bound(covariance, noise, request.slots) / n)
    criterion = _variance_reduction(covariance, noise, share)
    exact = places is None or n <= _TARGETS
    return Objective(criterion, exact, places=places, bounds=most[len(request.existing) :])


OBJECTIVES = {"mi": mutual_information, "entropy": entropy, "variance": variance}


def _evenly(order: np.ndarray, count: int) -> np.ndarray:
    """Sites at equal steps along a k-d tree's leaves, which spreads them over the field."""
    count = min(count, len(order))
    return order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]


@jax.jit
def _variance_reduction(covariance: Shifted, noise: float, share: jax.Array) -> VarianceReduction:
    structure = covariance.structure
    own = jnp.broadcast_to(covariance.shift - noise, share.shape)
    reach = structure.row_squares(share) + share * own * (2 * structure.diagonal() + own)
    return VarianceReduction(covariance, own, share, reach)


@jax.jit(static_argnames="k")
def _spectral_bound(covariance: Shifted, noise: float, k: int) -> jax.Array:
    eigenvalues = covariance.structure.spectrum()
    if eigenvalues is None:
        return jnp.full(k, jnp.inf)
    padded = jnp.pad(eigenvalues, (0, k))
    return bounds.spectral(padded + covariance.shift.max() - noise, noise, k)
