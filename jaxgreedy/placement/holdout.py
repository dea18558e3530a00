"""`holdout`: place on the earlier times, and measure the error on the later ones."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import jax
import numpy as np

from .. import runtime
from ..errors import InputError, amount, one_of, whole
from ..results import Result, Table
from .covariance.posterior import Posterior
from .criteria.criterion import CRITERIA, Lottery
from .models.empirical import empirical
from .models.model import Model
from .models.readings import as_readings
from .place import solve
from .plan import Plan
from .score import solver_for
from .search.driver import search
from .search.rules import Request, checked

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

    exported = ("k", "error", "times")

    def table(self) -> Table:
        return {"k": self.k, **self.error}

    def summary(self) -> list[str]:
        return [f"Root mean square error on the last {self.times:,} times, in the readings' units."]


@runtime.precise
def holdout(
    readings: Any,
    k: int | None = None,
    fraction: float = 0.3,
    *,
    sites: Any = None,
    learn: Callable[[Any, np.ndarray], Model] | None = None,
    criterion: str = "mi",
    candidates: Any = None,
    existing: Any = (),
    costs: Any = None,
    budget: float | None = None,
    spacing: float | None = None,
    refine: bool = False,
    solver: str = "auto",
) -> Holdout:
    """The error on the last `fraction` of the times, against the number of sensors.

    `learn(sites, readings)` makes the model from the earlier times, as `fit` does; the default is
    `empirical`. The other arguments are those of `place`, and bind the two baselines too.
    """
    values, sites = as_readings(readings, sites)
    held = round(amount("the held-out fraction", fraction) * len(values))
    if not 1 <= held <= len(values) - 2:
        raise InputError(
            f"holding out {fraction:g} of {len(values)} times must leave one to test and two to "
            "learn from"
        )
    train = values[:-held]
    model = empirical(train, sites=sites) if learn is None else learn(sites, train)
    test = values[-held:, model.support]
    if np.isnan(test).all():
        raise InputError("the held-out times have no readings at the sites that were learnt")
    known = np.intersect1d(sites.find("existing", existing), model.support)
    if k is not None:  # a site may have no readings until the held-out times
        k = whole("k", k, 1, sites.size)
        k = min(k, checked(model, 1, candidates, known, None, None, None).allowed.sum())
    request = checked(model, k, candidates, known, costs, budget, spacing)
    plan = solve(model, request, one_of("criterion", criterion, CRITERIA), refine, solver)
    placed, fixed = len(plan.indices), len(request.existing)
    columns = solver_for(model, "auto", request.slots, columns_only=True)

    def error(chosen: np.ndarray) -> np.ndarray:
        curve = _errors(Posterior(columns, chosen), test - model.mean)[fixed : fixed + placed + 1]
        return np.pad(curve, (0, placed + 1 - len(curve)), constant_values=np.nan)

    def of(plan: Plan) -> np.ndarray:
        return np.searchsorted(model.support, [*plan.existing, *plan.indices])

    errors = {plan.criterion: error(of(plan))}
    runs: dict[str, list[np.ndarray]] = {"entropy": [], "random": []}
    # At a tight spacing a baseline may run out of room, and then has no error to show.
    if plan.criterion != "entropy":
        with suppress(InputError):
            runs["entropy"].append(error(of(solve(model, request, "entropy", False, solver))))
    for seed in range(_DRAWS):
        with suppress(InputError):
            runs["random"].append(error(_random(model, request, seed)))
    for name, curves in runs.items():
        draws = np.ma.masked_invalid([*curves, np.full(placed + 1, np.nan)])
        errors.setdefault(name, draws.mean(axis=0).filled(np.nan))
    return Holdout(np.arange(placed + 1), errors, held, plan)


def _random(model: Model, request: Request, seed: int) -> np.ndarray:
    tickets = jax.device_put(1 + np.random.default_rng(seed).random(len(model.support)))
    return search(Lottery(tickets), request.rules(model), request, request.existing)[0].sites


def _errors(posterior: Posterior, anomalies: np.ndarray) -> np.ndarray:
    """The error with none of the sensors, the first, the first two and so on."""
    sites = posterior.sites
    squares = np.zeros(len(sites) + 1)
    for times, root in posterior.patterns(anomalies[:, sites]):
        unknown, left = ~np.isnan(anomalies[times]), np.nan_to_num(anomalies[times])
        news = left[:, sites] @ root.T
        squares[0] += np.vdot(left, left)
        for t, field in enumerate(posterior.fields(root)):
            unknown[:, sites[t]] = False
            left = (left - np.outer(news[:, t], field)) * unknown
            squares[t + 1] += np.vdot(left, left)
    return np.sqrt(squares / np.count_nonzero(~np.isnan(anomalies)))
