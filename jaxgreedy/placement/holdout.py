"""`holdout`: place on the earlier times, and measure the error on the later ones."""

from collections.abc import Callable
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
from .covariance.posterior import Posterior
from .covariance.selector import choose
from .criteria import CRITERIA, as_criterion
from .criteria.random import RandomPlacement
from .learning.empirical import empirical
from .models.model import Model
from .plan import Plan
from .problem import Options, Problem, require_known
from .reconstruction import score_on
from .search.driver import Driver
from .search.spread import Spread
from .sites.lookup import ABSENT
from .sites.readings import as_readings, last_stretch, still_reporting
from .sites.sites import Sites, SitesLike
from .sites.subsets import find
from .solve import solve

_DRAWS = 10
_SPREADS = 64  # values of k at which the even spread is tried, since each is a plan of its own


@dataclass(frozen=True, repr=False, eq=False)
class Holdout(Result):
    """`error[name][i]` is the root mean square error with `k[i]` new sensors.

    It runs over every held-out reading, and a sensor's own reading counts as exact. `coverage` is
    the share of the other readings that fell inside their 95% intervals.
    """

    k: np.ndarray
    error: dict[str, np.ndarray]  # for mi, entropy, variance, random and, given positions, spread
    coverage: dict[str, np.ndarray]
    times: int  # held out
    plan: Plan  # made from the other times
    reporting: int  # sites that still had readings when the record ended; only they get sensors
    closed: int  # the others

    exported = ("k", "error", "coverage", "times", "reporting", "closed")

    def table(self) -> Table:
        return {"k": self.k, **self.error, "coverage": self.coverage[self.plan.criterion].round(3)}

    def summary(self) -> list[str]:
        lines = [
            f"Root mean square error on the last {self.times:,} times, in the readings' units."
        ]
        lines.append(f"Coverage is that of the 95% intervals of the {self.plan.criterion} plan.")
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
    **options: Unpack[Options],
) -> Holdout:
    """The error on the last `fraction` of the times, against the number of sensors.

    `learn(sites, readings)` makes the model from the earlier times, as `fit` does; the default is
    `empirical`. The options are those of `place`, and bind the baselines too. A site that has
    stopped reporting cannot be tested, so it gets no sensor.
    """
    require_known(options, Options)
    values, sites = as_readings(readings, sites)
    job = f"a holdout on {values.size:,} readings"
    memory.require(64 * values.size, job, "use fewer times or sites")
    held = round(check_positive("the held-out fraction", fraction) * len(values))
    if not 1 <= held <= len(values) - 2:
        raise InputError(
            f"holding out {fraction:g} of {len(values)} times must leave one to test and two to "
            "learn from"
        )
    train = values[:-held]
    model = empirical(train, sites=sites) if learn is None else learn(sites, train)
    anomalies = values[-held:, model.support] - model.mean
    if np.isnan(anomalies).all():
        raise InputError("the held-out times have no readings at the sites that were learnt")
    live = still_reporting(values[-held:], last_stretch(len(values)))
    problem = _among_the_live(model, k, options, live)
    criterion = as_criterion(options.get("criterion", "mi"))
    problem.require_use_of_weights(criterion)
    covariance = choose(model, problem.solver, problem.sensors, "inverse")
    plan = solve(problem, criterion, options.get("refine", False), covariance)
    ks = np.arange(len(plan.indices) + 1)

    def tested(places: np.ndarray, ks: np.ndarray) -> np.ndarray:
        """The error and the coverage with so many new sensors, and NaN for every other k."""
        scores, fixed = np.full((2, len(plan.indices) + 1), np.nan), len(problem.existing)
        ks = ks[fixed + ks <= len(places)]
        scores[:, ks] = score_on(Posterior(covariance, places), problem, anomalies, fixed + ks)
        return scores

    runs = {plan.criterion: [tested(plan.places, ks)]}
    others = [kind() for name, kind in CRITERIA.items() if name != plan.criterion]
    for other in (*others, *(RandomPlacement(seed=seed) for seed in range(_DRAWS))):
        curves = runs.setdefault(other.name, [])
        with suppress(InputError):  # at a tight spacing a baseline may run out of room
            driver = Driver(other, other.view(covariance, problem), problem)
            curves.append(tested(driver.place(refine=False)[0].places, ks))
    if model.sites.axis_names:
        spread = Spread(problem, quick=True)
        some = np.unique(np.linspace(0, ks[-1], _SPREADS).round())
        found = ((k, spread.places(k)) for k in some.astype(int).tolist())
        runs["spread"] = [tested(places, ks[[k]]) for k, places in found if places is not None]
    nothing = np.full((2, len(ks)), np.nan)
    means = {
        name: np.ma.masked_invalid([*runs[name], nothing]).mean(axis=0).filled(np.nan)
        for name in sorted(runs, key=lambda name: name == "random")
    }
    errors, coverage = ({name: mean[row] for name, mean in means.items()} for row in (0, 1))
    reporting = np.count_nonzero(live[model.support])
    closed = np.count_nonzero((~live & ~np.isnan(train).all(axis=0))[model.support])
    return Holdout(ks, errors, coverage, held, plan, int(reporting), int(closed))


def _among_the_live(model: Model, k: int | None, options: Options, live: np.ndarray) -> Problem:
    """A site may have no readings until the held-out times, and so be no part of the model."""
    sites, candidates, existing = model.sites, options.get("candidates"), options.get("existing")
    offered = np.flatnonzero(live)
    if candidates is not None:
        offered = np.intersect1d(offered, find(sites, "candidates", candidates, strict=False))
    built = find(sites, "existing", () if existing is None else existing)
    known: Options = {
        **options,
        "candidates": offered,
        "existing": built[model.rows(built) != ABSENT],
    }
    return Problem.of(
        model, None if k is None else check_integer("k", k, 1, sites.size), known, cap=True
    )
