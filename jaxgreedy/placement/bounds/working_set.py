"""The factorisation bound on a problem of any size.

The weights live on a working set of sites, which starts as an even spread and takes in the steepest
sites each round. Only the slope is needed at all of them, and it is a few sums of columns.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ...progress import progress
from ..covariance.covariance import Covariance, cholesky
from ..covariance.posterior import Posterior
from ..covariance.strata import in_groups, stratified_sample
from ..criteria.criterion import Determinant
from ..problem import SLACK, Problem
from ..sites.lookup import ABSENT
from .factorisation import Simplex, ascend, tangent

WHOLE = 250  # candidates, up to which the working set is all of them


def size_for(k: int) -> int:
    return int(max(WHOLE, min(6 * k, 1.6 * k + 400)))


def bound(
    covariance: Covariance, problem: Problem, form: Determinant, plan: np.ndarray, quick: bool
) -> float:
    """On the value of any plan. `plan` has the places of a good one's new sensors."""
    free = np.flatnonzero(problem.allowed)
    simplex = Simplex(problem.k)
    if problem.costs is not None and problem.budget is not None:
        simplex = Simplex(problem.k, problem.costs, problem.budget * (1 + SLACK))
    if len(free) <= WHOLE:
        return (
            form.base
            + _on_all(covariance, problem, form, simplex.on(free), free, 20 if quick else 60) / 2
        )

    floor, k = covariance.floor(), problem.k
    linear, size = np.log(floor) + form.logs, min(size_for(k), len(free))
    groups, places = _groups(problem, free, size), _start(problem, plan, size)
    x, best = np.full(len(places), k / len(places)), np.inf
    rounds, steps = (
        (3, 15) if quick else (12, 40) if size < 300 else (6, 15) if size < 1000 else (6, 4)
    )
    with progress("certifying", rounds) as report:
        for done in range(rounds):
            own = simplex.on(places)
            x = own.nearest(np.log(x))
            x, offset, slope = _round(covariance, problem, floor, linear, places, x, own, steps)
            best = min(best, offset + simplex.on(free).most(slope[free]))
            if best - offset - slope[places] @ x < 2e-3 * k:  # no weights could prove much more
                break
            steep = (
                slope if simplex.costs is None else slope - own.price(slope[places]) * simplex.costs
            )
            kept = (x > 1e-2 * k / len(x)) | (x >= np.partition(x, -k)[-k])
            joining = _leading(steep, groups, places[kept], size // 6)
            places = np.append(places[kept], joining)
            x = np.append(x[kept], np.full(len(joining), 0.2 * k / len(x))).clip(1e-9)
            report(done + 1)
    return form.base + best / 2


def _round(
    covariance: Covariance,
    problem: Problem,
    floor: np.ndarray,
    linear: np.ndarray,
    places: np.ndarray,
    x: np.ndarray,
    simplex: Simplex,
    steps: int,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Better weights on a working set, and their tangent: its height at 0, and its slope."""
    fixed, scale = len(problem.existing), floor[places] ** -0.5
    posterior = Posterior(covariance, np.append(problem.existing, places), floor)
    regression, matrix = _given(posterior.block, fixed)
    matrix = matrix * np.outer(scale, scale) - np.eye(len(places))
    # Any weights prove a bound, so the search for them can be in single precision.
    rough = matrix.astype(np.float32 if matrix.max() < 1e4 else float)
    objective = _objective([(rough, 1.0)], linear[places], problem.k)
    x = ascend(objective, x, simplex, steps)

    found = tangent(matrix, x, problem.k)
    known = posterior.root(np.arange(len(posterior.places)) < fixed)[:fixed]
    rows = found.rows * scale
    rows = np.vstack([known / np.sqrt(found.level), np.hstack([-rows @ regression, rows])])
    explained = posterior.explained(rows, np.broadcast_to(0.0, len(floor)))[0]
    slope = (posterior.prior / found.level - explained) / floor + linear
    return x, found.value - found.slope @ x, slope


def _start(problem: Problem, plan: np.ndarray, size: int) -> np.ndarray:
    """An even spread of weight leaves no hole in which the slope is steep."""
    model, free = problem.model, np.flatnonzero(problem.allowed)
    if not model.sites.axis_names:
        return np.union1d(plan, free[:: len(free) // size + 1])
    even = stratified_sample(model.sites.coordinates(model.support), problem.allowed, size)[0]
    return even if size > 1000 and len(even) >= problem.k else np.union1d(plan, even)


def _on_all(
    covariance: Covariance,
    problem: Problem,
    form: Determinant,
    simplex: Simplex,
    free: np.ndarray,
    steps: int,
) -> float:
    """A small network, where the inverse's own determinant is worth bounding too."""
    places, fixed = np.append(problem.existing, free), len(problem.existing)
    matrix, terms = _given(covariance.block(places), fixed)[1], []
    scalings = [1 / np.broadcast_to(covariance.floor(), problem.allowed.shape)[free]]
    if form.inverse is not None:
        inverse = _given(covariance.block(places, form.inverse), fixed)[1]
        scalings.append(inverse.diagonal())
        if simplex.costs is None:  # where every plan has k sensors
            terms.append(_split(inverse / np.sqrt(np.outer(*[inverse.diagonal()] * 2))))
    bounds = []
    for scaling in scalings:
        scaled, least = _split(matrix * np.sqrt(np.outer(scaling, scaling)))
        linear = np.broadcast_to(form.logs, problem.allowed.shape)[free] + np.log(least / scaling)
        objective = _objective([(scaled / least, 1.0), *terms], linear, simplex.k)
        x = ascend(objective, simplex.nearest(np.zeros(len(free))), simplex, steps)
        value, slope = objective(x)
        bounds.append(value + simplex.most(slope) - slope @ x)
    return min(bounds)


def _objective(
    terms: list[tuple[np.ndarray, float]], linear: np.ndarray, k: int
) -> Callable[[np.ndarray], tuple[float, np.ndarray]]:
    def objective(x: np.ndarray) -> tuple[float, np.ndarray]:
        found = [tangent(matrix, x, k, t) for matrix, t in terms]
        return sum(f.value for f in found) + linear @ x, sum(f.slope for f in found) + linear

    return objective


def _split(matrix: np.ndarray) -> tuple[np.ndarray, float]:
    """K and the largest t for which M = K + t I."""
    least = float(linalg.eigvalsh(matrix, subset_by_index=(0, 0))[0]) * (1 - 1e-9)
    return matrix - least * np.eye(len(matrix)), least


def _given(block: np.ndarray, fixed: int) -> tuple[np.ndarray, np.ndarray]:
    """The regression of the other sites on the first so many, and what that leaves of the block."""
    if not fixed:
        return block[:, :0], block
    regression = linalg.cho_solve((cholesky(block[:fixed, :fixed]), True), block[:fixed, fixed:]).T
    return regression, block[fixed:, fixed:] - regression @ block[:fixed, fixed:]


def _groups(problem: Problem, free: np.ndarray, size: int) -> np.ndarray:
    """On a fine mesh the steepest sites are all on one slope, so each group offers only one."""
    model = problem.model
    if not model.sites.axis_names or len(free) < 8 * size:
        return free[:, None]
    return in_groups(model.sites.coordinates(model.support), free, 4 * size)


def _leading(merits: np.ndarray, groups: np.ndarray, taken: np.ndarray, count: int) -> np.ndarray:
    """The best sites that are not taken, one from a group."""
    merits = np.append(merits, -np.inf)  # for ABSENT
    merits[taken] = -np.inf
    leaders = groups[np.arange(len(groups)), merits[groups].argmax(axis=1)]
    leaders = leaders[(leaders != ABSENT) & (merits[leaders] > -np.inf)]
    return leaders[np.argsort(-merits[leaders], kind="stable")[:count]]
