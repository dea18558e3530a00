"""The path from a checked problem to a plan."""

from dataclasses import replace

import numpy as np

from ..runtime import backend
from ..runtime.parallel import run_in_background
from .covariance.covariance import Covariance
from .covariance.selector import choose
from .criteria.criterion import Criterion
from .plan import Plan, checked_bound
from .problem import Problem
from .search.driver import Driver, Found
from .search.spread import Spread

Valued = tuple[np.ndarray, np.ndarray]  # places, and the gain of each in turn


def covariance_for(problem: Problem, criterion: Criterion) -> Covariance:
    return choose(problem.model, problem.solver, problem.sensors, criterion.uses)


def solve(
    problem: Problem, criterion: Criterion, refine: bool, covariance: Covariance | None = None
) -> Plan:
    # Independent sites still have an entropy and a variance, but on the Earth they are a slip.
    if criterion.uses == "inverse" or problem.model.sites.lon_lat:
        problem.model.require_informative(problem.k)
    covariance = covariance or covariance_for(problem, criterion)
    driver = Driver(criterion, criterion.view(covariance, problem), problem)
    offset = criterion.offset(covariance, problem)

    def valued(found: Found) -> Valued:
        if found.gains is None or not driver.exact:
            return found.places, criterion.gains(covariance, problem, found.places)
        return found.places, found.gains + offset

    def best(*options: Valued) -> Valued:
        return max(options, key=lambda option: option[1].sum())

    def swapped(view: Covariance, start: Valued) -> Valued:
        own = driver if view is driver.covariance else Driver(criterion, view, problem)
        return best(start, valued(own.swapped(start[0])))

    def evenly() -> np.ndarray | None:
        return Spread(problem).best() if problem.model.sites.axis_names else None

    # Swaps move one sensor at a time, and so may stop short of a plain even spread.
    even = run_in_background(evenly) if refine and criterion.covering else None
    found = best(*map(valued, driver.place(refine)))
    if even:
        places = even.result()
        spread = found if places is None else best(found, valued(Found(places, None)))
        if driver.exact:
            found = found if spread is found else swapped(driver.covariance, spread)
        for fineness in () if driver.exact else (1, 2):  # a sample closes in on the sensors
            found = spread = swapped(covariance.for_variance(problem, spread[0], fineness), spread)
    places, gains = found
    bounds = driver.bounds[: problem.k] + offset * (
        len(problem.existing) + np.arange(problem.k) + 1
    )
    plan = plan_of(problem, criterion, covariance, places, gains, bounds)
    return replace(
        plan, exact=driver.exact, refined=bool(refine), notes=criterion.notes(covariance, problem)
    )


def plan_of(
    problem: Problem,
    criterion: Criterion,
    covariance: Covariance,
    places: np.ndarray,
    gains: np.ndarray,
    bounds: np.ndarray,
) -> Plan:
    fixed = len(problem.existing)
    bounds = np.minimum(bounds, criterion.ceilings(covariance, problem)[fixed:])
    bound = bounds[-1] if problem.budget is None else bounds.max()
    return Plan(
        indices=problem.indices[places[fixed:]],
        gains=gains[fixed:],
        value=float(gains.sum()),
        upper_bound=float(checked_bound(bound, gains, criterion.determinantal)),
        bounds=bounds[: len(places) - fixed],
        solver=covariance.name,
        baseline=float(gains[:fixed].sum()),
        cost=None if problem.costs is None else float(problem.costs[places[fixed:]].sum()),
        device=backend.device_name(),
        objective=criterion,
        problem=problem,
    )
