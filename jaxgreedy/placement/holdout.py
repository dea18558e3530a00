"""`holdout`: place on the earlier times, and measure the error on the later ones."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike

from .. import runtime
from ..errors import InputError, amount, whole
from ..results import Result, Table
from .covariance.choose import choose
from .covariance.posterior import Posterior
from .criteria import Entropy, as_criterion
from .criteria.lottery import Lottery
from .models.cells import ABSENT
from .models.choices import find
from .models.empirical import empirical
from .models.model import Model
from .models.readings import as_readings, last_stretch, still_reporting
from .models.sites import Sites, SitesLike
from .plan import Plan
from .problem import Options, Problem, require_known
from .search.driver import Driver
from .solve import solve

_ENTRIES = 2**20  # of the columns that are held at once
_DRAWS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Holdout(Result):
    """`error[name][i]` is the root mean square error with `k[i]` new sensors.

    It runs over every held-out reading, and a sensor's own reading counts as exact.
    """

    k: np.ndarray
    error: dict[str, np.ndarray]  # for the criterion, `entropy` and `random`
    times: int  # held out
    plan: Plan  # made from the other times
    reporting: int  # sites that still had readings when the record ended; only they get sensors
    closed: int  # the others

    exported = ("k", "error", "times", "reporting", "closed")

    def table(self) -> Table:
        return {"k": self.k, **self.error}

    def summary(self) -> list[str]:
        lines = [
            f"Root mean square error on the last {self.times:,} times, in the readings' units."
        ]
        if self.closed:
            lines.append(
                f"Sensors were chosen among the {self.reporting:,} sites that still report; "
                f"{self.closed:,} more have stopped."
            )
        return lines


@runtime.precise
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
    held = round(amount("the held-out fraction", fraction) * len(values))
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
    plan = solve(
        problem, as_criterion(options.get("criterion", "mi")), options.get("refine", False)
    )
    placed, fixed = len(plan.indices), len(problem.existing)
    columns = choose(model, "auto", problem.sensors, inverse=False)

    def error(places: np.ndarray) -> np.ndarray:
        curve = _errors(Posterior(columns, places), anomalies)[fixed : fixed + placed + 1]
        return np.pad(curve, (0, placed + 1 - len(curve)), constant_values=np.nan)

    errors = {plan.criterion: error(plan.places)}
    for baseline in ([Entropy()], [Lottery(seed=seed) for seed in range(_DRAWS)]):
        if baseline[0].name not in errors:
            curves = [np.full(placed + 1, np.nan)]
            for criterion in baseline:
                with suppress(InputError):  # at a tight spacing a baseline may run out of room
                    curves.append(error(Driver(criterion, columns, problem).place(False)[0].places))
            errors[baseline[0].name] = np.ma.masked_invalid(curves).mean(axis=0).filled(np.nan)
    reporting = np.count_nonzero(live[model.support])
    closed = np.count_nonzero((~live & ~np.isnan(train).all(axis=0))[model.support])
    return Holdout(np.arange(placed + 1), errors, held, plan, int(reporting), int(closed))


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
        "existing": built[model.places(built) != ABSENT],
    }
    return Problem.of(model, None if k is None else whole("k", k, 1, sites.size), known, cap=True)


def _errors(posterior: Posterior, anomalies: np.ndarray) -> np.ndarray:
    """The error with none of the sensors, the first, the first two and so on."""
    places, n = posterior.places, anomalies.shape[1]
    squares, run = np.zeros(len(places) + 1), max(1, _ENTRIES // n)
    for times, root in posterior.patterns(anomalies[:, places]):
        unknown, left = ~np.isnan(anomalies[times]), np.nan_to_num(anomalies[times])
        news = left[:, places] @ root.T
        squares[0] += np.vdot(left, left)
        for start in range(0, len(root), run):
            for t, field in enumerate(posterior.fields(root[start : start + run]), start):
                unknown[:, places[t]] = False
                left -= np.outer(news[:, t], field)
                left *= unknown
                squares[t + 1] += np.vdot(left, left)
    return np.sqrt(squares / np.count_nonzero(~np.isnan(anomalies)))
