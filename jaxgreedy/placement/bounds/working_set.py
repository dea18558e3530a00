"""The factorisation bound on a problem of any size.

The weights live on a working set of sites, which starts as an even spread and takes in the steepest
sites each round. Only the gradient is needed at all sites, and it is a few sums of columns.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...progress import progress
from ...runtime.compiled import rounded
from ..covariance.covariance import Covariance
from ..covariance.elimination import Shifted
from ..covariance.posterior import Posterior, block_given
from ..covariance.strata import in_groups, stratified_sample
from ..problem import SLACK, Problem
from ..sites.lookup import ABSENT
from .factorisation import Relaxed
from .simplex import Concave, Simplex, ascend

# Any weights prove a bound, so these constants trade only its tightness against time.
WHOLE = 250  # Candidates, up to which the working set is all of them.
_GAP = 2e-3  # For each sensor: the duality gap below which no weights could prove much more.
_KEPT, _JOINING = 0.01, 0.2  # Of the mean weight: the least that stays, and what a new site gets.
_SINGLE_PRECISION = 1e4  # The largest ratio of variance to noise for which float32 will do.


class Determinant(NamedTuple):
    """New sensors B give at most `base + (logdet (S | existing)[B,B] + logs[B].sum()) / 2`."""

    base: float
    logs: np.ndarray | float
    inverse: Shifted | None = None  # P, if `logs` stands for logdet (P | existing)[B,B].


def size_for(k: int) -> int:
    """Return the size at which the working set starts."""
    return int(max(WHOLE, min(6 * k, 1.6 * k + 400)))


def factorisation_bound(
    covariance: Covariance, problem: Problem, form: Determinant, plan: np.ndarray, quick: bool
) -> float:
    """Return a bound on the value of any plan. `plan` has the rows of a good one's new sensors."""
    free, simplex = np.flatnonzero(problem.allowed), Simplex(problem.k)
    if problem.costs is not None and problem.budget is not None:
        simplex = Simplex(problem.k, problem.costs, problem.budget * (1 + SLACK))
    if len(free) <= WHOLE:
        logdet = _on_all_candidates(covariance, problem, form, simplex.on(free), quick)
    else:
        logdet = _on_working_sets(covariance, problem, form, simplex, plan, quick)
    return form.base + logdet / 2


def _on_working_sets(
    covariance: Covariance,
    problem: Problem,
    form: Determinant,
    simplex: Simplex,
    plan: np.ndarray,
    quick: bool,
) -> float:
    free, floor, k = np.flatnonzero(problem.allowed), covariance.floor(), problem.k
    linear, size = np.log(floor) + form.logs, min(size_for(k), len(free))
    groups, rows = _groups(problem, free, size), _first_rows(problem, plan, size)
    x, least = np.full(len(rows), k / len(rows)), np.inf
    rounds, steps = _effort(size, quick)
    with progress("certifying", rounds) as report:
        for done in range(rounds):
            own = simplex.on(rows)
            x = own.project(np.log(x))
            x, intercept, gradient = _improve(
                covariance, problem, floor, linear, rows, x, own, steps
            )
            least = min(least, intercept + simplex.on(free).most(gradient[free]))
            if least - intercept - gradient[rows] @ x < _GAP * k:
                break
            if simplex.costs is not None:
                gradient = gradient - own.price(gradient[rows]) * simplex.costs
            mean = k / len(x)
            kept = (x > _KEPT * mean) | (x >= np.partition(x, -k)[-k])
            joining = _steepest(gradient, groups, rows[kept], size // 6)
            rows = np.append(rows[kept], joining)
            x = np.append(x[kept], np.full(len(joining), _JOINING * mean)).clip(1e-9)
            report(done + 1)
    return least


def _effort(size: int, quick: bool) -> tuple[int, int]:
    """Return the rounds, and the steps of ascent in each. A step costs size^3."""
    if quick:
        return 3, 15
    if size < 300:
        return 12, 40
    return (6, 15) if size < 1000 else (6, 4)


def _improve(
    covariance: Covariance,
    problem: Problem,
    floor: np.ndarray,
    linear: np.ndarray,
    rows: np.ndarray,
    x: np.ndarray,
    simplex: Simplex,
    steps: int,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Return better weights on a working set, and their tangent's intercept and whole gradient."""
    fixed, scale = len(problem.existing), floor[rows] ** -0.5
    regression, matrix = block_given(covariance, covariance.matrix, problem.existing, rows)
    matrix = matrix * np.outer(scale, scale) - np.eye(len(rows))
    rough = matrix.astype(np.float32) if matrix.max() < _SINGLE_PRECISION else matrix
    relax = partial(Relaxed, k=problem.k, step=rounded(len(rows) // 32, 16))
    x = ascend(_sum_of([relax(rough)], linear[rows]), x, simplex, steps)

    # The tangent's directions combine the working set's columns, given the existing sensors.
    found = relax(matrix)(x)
    posterior = Posterior(covariance, np.append(problem.existing, rows), floor)
    directions = found.directions * scale
    combinations = np.hstack([-directions @ regression, directions])
    if fixed:
        whitening = posterior.whitening(np.arange(len(posterior.rows)) < fixed)[:fixed]
        combinations = np.vstack([whitening / np.sqrt(found.level), combinations])
    gradient = (posterior.prior / found.level - posterior.explained(combinations)[0]) / floor
    return x, float(found.value - found.gradient @ x), gradient + linear


def _on_all_candidates(
    covariance: Covariance, problem: Problem, form: Determinant, simplex: Simplex, quick: bool
) -> float:
    """Bound a small network, where the inverse's own determinant is worth bounding too."""
    free, k, terms = np.flatnonzero(problem.allowed), problem.k, []
    matrix = block_given(covariance, covariance.matrix, problem.existing, free)[1]
    logs = np.broadcast_to(form.logs, problem.allowed.shape)[free]
    scalings = [1 / covariance.floor()[free]]
    if form.inverse is not None:
        inverse = block_given(covariance, form.inverse, problem.existing, free)[1]
        scalings.append(diagonal := inverse.diagonal())
        if simplex.costs is None:  # Only then does every plan have k sensors.
            rest, t = _split_identity(inverse / np.sqrt(np.outer(diagonal, diagonal)))
            terms.append(Relaxed(rest, k, t))
    bounds = []
    for scaling in scalings:
        rest, t = _split_identity(matrix * np.sqrt(np.outer(scaling, scaling)))
        function = _sum_of([Relaxed(rest / t, k), *terms], logs + np.log(t / scaling))
        x = ascend(function, simplex.project(np.zeros(len(free))), simplex, 20 if quick else 60)
        value, gradient = function(x)
        bounds.append(value + simplex.most(gradient) - gradient @ x)
    return min(bounds)


def _sum_of(terms: list[Relaxed], linear: np.ndarray) -> Concave:
    def function(x: np.ndarray) -> tuple[float, np.ndarray]:
        tangents = [term(x) for term in terms]
        value = sum(float(one.value) for one in tangents) + linear @ x
        return value, linear + np.sum([one.gradient for one in tangents], axis=0)

    return function


def _split_identity(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """Return K and the largest t for which M = K + t I with K positive semidefinite."""
    t = float(np.linalg.eigvalsh(matrix)[0]) * (1 - 1e-9)
    return matrix - t * np.eye(len(matrix)), t


def _first_rows(problem: Problem, plan: np.ndarray, size: int) -> np.ndarray:
    """An even spread of weight leaves no hole in which the gradient is steep."""
    model, free = problem.model, np.flatnonzero(problem.allowed)
    if not model.sites.axis_names:
        return np.union1d(plan, free[:: len(free) // size + 1])
    even = stratified_sample(model.sites.coordinates(model.support), problem.allowed, size)[0]
    return even if size > 1000 and len(even) >= problem.k else np.union1d(plan, even)


def _groups(problem: Problem, free: np.ndarray, size: int) -> np.ndarray:
    """On a fine mesh the steepest sites are all neighbours, so each group offers only one."""
    model = problem.model
    if not model.sites.axis_names or len(free) < 8 * size:
        return free[:, None]
    return in_groups(model.sites.coordinates(model.support), free, 4 * size)


def _steepest(
    gradient: np.ndarray, groups: np.ndarray, taken: np.ndarray, count: int
) -> np.ndarray:
    """Return the steepest sites that are not taken, at most one from a group."""
    gradient = np.append(gradient, -np.inf)  # ABSENT indexes this last entry.
    gradient[taken] = -np.inf
    leaders = groups[np.arange(len(groups)), gradient[groups].argmax(axis=1)]
    leaders = leaders[(leaders != ABSENT) & (gradient[leaders] > -np.inf)]
    return leaders[np.argsort(-gradient[leaders], kind="stable")[:count]]
