"""The path from a checked problem to a plan."""

import numpy as np

from .. import runtime
from .covariance.choose import choose
from .covariance.covariance import Covariance
from .criteria.criterion import Criterion
from .plan import Plan, checked_bound
from .problem import Problem
from .search.driver import Driver, Found


def covariance_for(problem: Problem, criterion: Criterion) -> Covariance:
    return choose(problem.model, problem.solver, problem.sensors, inverse=criterion.needs_inverse)


def solve(
    problem: Problem, criterion: Criterion, refine: bool, covariance: Covariance | None = None
) -> Plan:
    covariance = covariance or covariance_for(problem, criterion)
    driver = Driver(criterion, criterion.view(covariance, problem), problem)
    fixed, offset = len(problem.existing), criterion.offset(covariance, problem)

    def valued(found: Found) -> tuple[np.ndarray, np.ndarray]:
        if found.gains is None or not driver.exact:
            return found.places, criterion.gains(covariance, problem, found.places)
        return found.places, found.gains + offset

    places, gains = max(map(valued, driver.place(refine)), key=lambda option: option[1].sum())
    bounds = driver.bounds[: problem.k] + offset * np.arange(fixed + 1, problem.sensors + 1)
    bounds = np.minimum(bounds, criterion.ceilings(covariance, problem)[fixed:])
    bound = bounds[-1] if problem.budget is None else bounds.max()
    return Plan(
        indices=problem.indices[places[fixed:]],
        gains=gains[fixed:],
        value=float(gains.sum()),
        upper_bound=float(checked_bound(bound, gains)),
        bounds=bounds[: len(places) - fixed],
        solver=covariance.name,
        exact=driver.exact,
        baseline=float(gains[:fixed].sum()),
        cost=None if problem.costs is None else float(problem.costs[places[fixed:]].sum()),
        device=runtime.device_name(),
        objective=criterion,
        problem=problem,
    )
