"""`holdout`: place on the earlier times, and measure the error on the later ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..checks import check_integer, check_positive
from ..errors import InputError
from ..results import Result, Table
from ..runtime import memory
from ..runtime.precision import with_x64
from .covariance.covariance import Covariance
from .covariance.selector import select_solver
from .criteria import CRITERIA, Criterion, as_criterion
from .criteria.random import RandomPlacement
from .learning.empirical import empirical
from .models.model import Model
from .plan import Plan
from .problem import Constraints, Problem, require_constraints
from .reconstruction import Reconstruction
from .search.driver import Driver
from .search.even_spread import EvenSpread
from .sites.base import Sites
from .sites.lookup import ABSENT
from .sites.points import SitesLike
from .sites.readings import as_readings, last_stretch, still_reporting
from .sites.subsets import find_sites
from .solve import require_use_of_weights, solve

_RANDOM_PLANS = 10  # Their mean has a third of one plan's scatter.
_SPREADS = 64  # The most values of k at which the even spread is tried. Each is a plan of its own.


@dataclass(frozen=True, repr=False, eq=False)
class Holdout(Result):
    """The error on held-out times against the number of sensors, for several ways of placing them.

    The ways are "mi", "entropy", "variance", "random" and, if the sites have positions, "spread".
    An entry is NaN where a way has no plan with that many sensors.

    Attributes:
        k: the numbers of new sensors, from 0.
        error: for each way, the root mean square error over every held-out reading at each k. A
            sensor's own reading counts as exact.
        coverage: for each way, the share of the other readings inside their 95% intervals.
        times: the number of times that were held out.
        plan: the plan that was made from the other times.
        reporting: the number of sites that still had readings at the end. Only they get sensors.
        closed: the number of sites that had stopped.
    """

    k: np.ndarray
    error: dict[str, np.ndarray]
    coverage: dict[str, np.ndarray]
    times: int
    plan: Plan
    reporting: int
    closed: int

    exported = ("k", "error", "coverage", "times", "reporting", "closed")

    def table(self) -> Table:
        return {"k": self.k, **self.error, "coverage": self.coverage[self.plan.criterion].round(3)}

    def summary(self) -> list[str]:
        lines = [
            f"Root mean square error on the last {self.times:,} times, in the readings' units.",
            f"Coverage is that of the 95% intervals of the {self.plan.criterion} plan.",
        ]
        if self.closed:
            lines.append(
                f"Sensors were chosen among the {self.reporting:,} sites that still report; "
                f"{self.closed:,} more have stopped."
            )
        return lines


@with_x64
def holdout(
    readings: ArrayLike,
    k: int | None = None,
    fraction: float = 0.3,
    *,
    sites: SitesLike | None = None,
    learn: Callable[[Sites, np.ndarray], Model] | None = None,
    criterion: str | Criterion = "mi",
    refine: bool = False,
    **constraints: Unpack[Constraints],
) -> Holdout:
    """Learn and place on the earlier times, and rebuild the later ones from the sensors alone.

    Args:
        readings: a (time, site) array, DataFrame or DataArray, with NaN for gaps.
        k: the most new sensors to try.
        fraction: the share of the times that is held out, from the end of the record.
        sites: the sites' coordinates, unless the readings carry them.
        learn: a function from the sites and the earlier readings to a model, such as `fit`. By
            default the model is that of `empirical`.
        criterion: the criterion of the main plan, as for `place`.
        refine: whether to refine the main plan.
        **constraints: those of `place`, which bind the baselines too. A site that has stopped
            reporting cannot be tested, so it gets no sensor.

    Returns:
        A `Holdout`, with the error and the coverage for each number of sensors.

    Raises:
        InputError: if the split leaves too little to learn from or to test on.
        TooLarge: if the record is too large for the memory at hand.

    Example:
        >>> import numpy as np
        >>> random = np.random.default_rng(0)
        >>> readings = random.normal(size=(40, 1)) + random.normal(0, 0.1, (40, 6))
        >>> held = holdout(readings, k=2)
        >>> bool(held.error["mi"][1] < held.error["mi"][0] / 3)
        True
    """
    require_constraints(constraints)
    values, sites = as_readings(readings, sites)
    job = f"a holdout on {values.size:,} readings"
    memory.require(64 * values.size, job, "use fewer times or sites")
    held = round(check_positive("the held-out fraction", fraction) * len(values))
    if not 1 <= held <= len(values) - 2:
        raise InputError(
            f"holding out {fraction:g} of {len(values)} times must leave one to test and two to "
            "learn from"
        )
    train, test = values[:-held], values[-held:]
    model = empirical(train, sites=sites) if learn is None else learn(sites, train)
    anomalies = test[:, model.support] - model.mean
    if np.isnan(anomalies).all():
        raise InputError("the held-out times have no readings at the sites that were learnt")
    live = still_reporting(test, last_stretch(len(values)))
    problem, criterion = _among_the_live(model, k, constraints, live), as_criterion(criterion)
    require_use_of_weights(problem, criterion)
    memory.require(36 * problem.sensors * len(model.support), job, "lower k")
    covariance = select_solver(model, problem.solver, problem.sensors, "inverse")
    plan = solve(problem, criterion, refine, covariance)

    fixed, ks = len(problem.existing), np.arange(len(plan.indices) + 1)
    reconstruction = Reconstruction(covariance, problem, anomalies)
    scores: dict[str, list[np.ndarray]] = {name: [] for name in _ways(plan)}
    for name, rows, fewest in _plans(plan, covariance):
        rows, scored = rows[: fixed + ks[-1]], np.full((2, len(ks)), np.nan)
        scored[:, fewest : len(rows) - fixed + 1] = reconstruction.score(rows, fixed + fewest)
        scores[name].append(scored)
    nothing = np.full((2, len(ks)), np.nan)
    means = {
        name: np.ma.masked_invalid([*scored, nothing]).mean(axis=0).filled(np.nan)
        for name, scored in scores.items()
    }
    stopped = ~live & ~np.isnan(train).all(axis=0)
    return Holdout(
        k=ks,
        error={name: mean[0] for name, mean in means.items()},
        coverage={name: mean[1] for name, mean in means.items()},
        times=held,
        plan=plan,
        reporting=int(np.count_nonzero(live[model.support])),
        closed=int(np.count_nonzero(stopped[model.support])),
    )


def _ways(plan: Plan) -> list[str]:
    spread = ["spread"] if plan.model.sites.axis_names else []
    return [plan.criterion, *CRITERIA, *spread, RandomPlacement.name]


def _plans(plan: Plan, covariance: Covariance) -> Iterator[tuple[str, np.ndarray, int]]:
    """Yield each plan's way, its rows, and the fewest of its new sensors that are a plan too."""
    problem = plan.problem
    yield plan.criterion, plan.rows, 0
    others = [kind() for name, kind in CRITERIA.items() if name != plan.criterion]
    for other in (*others, *(RandomPlacement(seed=seed) for seed in range(_RANDOM_PLANS))):
        with suppress(InputError):  # At a tight spacing a baseline may run out of room.
            driver = Driver(other, covariance, problem)
            yield other.name, driver.rows(driver.greedy()), 0
    if problem.model.sites.axis_names:
        spread = EvenSpread(problem, quick=True)
        for k in np.unique(np.linspace(0, len(plan.indices), _SPREADS).round().astype(int)):
            if (rows := spread.rows(int(k))) is not None:
                yield "spread", rows, k


def _among_the_live(model: Model, k: int | None, given: Constraints, live: np.ndarray) -> Problem:
    """A site may have no readings until the held-out times, and so be no part of the model."""
    sites, candidates, existing = model.sites, given.get("candidates"), given.get("existing")
    offered = np.flatnonzero(live)
    if candidates is not None:
        offered = np.intersect1d(offered, find_sites(sites, "candidates", candidates, strict=False))
    built = find_sites(sites, "existing", () if existing is None else existing)
    built = built[model.rows(built) != ABSENT]
    k = None if k is None else check_integer("k", k, 1, sites.size)
    return Problem.of(model, k, {**given, "candidates": offered, "existing": built}, cap=True)
