"""The path from a checked problem to a plan: select a solver, run greedy, refine, and certify."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from ..runtime import backend
from .covariance.covariance import Covariance
from .covariance.selector import select_solver
from .criteria import Criterion, MutualInformation
from .criteria.information import has_become_entropy
from .criteria.optional import Determinantal, HasCeilings, gains_in_turn
from .plan import Plan, checked_bound
from .problem import Problem
from .search.driver import Driver
from .search.network import Network
from .search.refinement import Placement, Refinement
from .search.whole import Outcome

LIKE_ENTROPY = (
    "On sites this dense MI has become entropy, which favours edges. For the least error, use the "
    "variance criterion, refined."
)


def solve(
    problem: Problem, criterion: Criterion, refine: bool, covariance: Covariance | None = None
) -> Plan:
    """Return the plan for a problem. Several plans may share a `covariance`."""
    require_informative(problem, criterion)
    if covariance is None:
        covariance = select_solver(problem.model, problem.solver, problem.sensors, criterion.uses)
    driver = Driver(criterion, covariance, problem)
    refinement = Refinement(criterion, covariance, problem) if refine else None

    network = driver.greedy()
    placement = read_placement(criterion, covariance, driver, network)
    if refinement is None:
        return finish_plan(criterion, covariance, driver, placement)
    placement = refinement.improve(placement, network, driver)
    return replace(finish_plan(criterion, covariance, driver, placement), refined=True)


def read_placement(
    criterion: Criterion, covariance: Covariance, driver: Driver, network: Network | Outcome
) -> Placement:
    """Return the rows of the sensors that greedy has placed, and their true gains."""
    rows, problem = driver.rows(network), driver.problem
    if driver.exact:
        return Placement(rows, driver.gains(network) + _offset(criterion, covariance, problem))
    return Placement(rows, gains_in_turn(criterion, covariance, problem, rows))


def finish_plan(
    criterion: Criterion, covariance: Covariance, driver: Driver, placement: Placement
) -> Plan:
    """Return a placement as a plan, with the certificate that its driver has found."""
    problem = driver.problem
    counts = len(problem.existing) + 1 + np.arange(problem.k)
    bounds = driver.bounds[: problem.k] + _offset(criterion, covariance, problem) * counts
    like_entropy = isinstance(criterion, MutualInformation) and has_become_entropy(covariance)
    return replace(
        make_plan(problem, criterion, covariance, placement, bounds),
        exact=driver.exact,
        notes=(LIKE_ENTROPY,) if like_entropy else (),
    )


def make_plan(
    problem: Problem,
    criterion: Criterion,
    covariance: Covariance,
    placement: Placement,
    bounds: np.ndarray,
) -> Plan:
    """Return a placement as a plan, given bounds for 1, 2 and so on up to k new sensors."""
    if isinstance(criterion, HasCeilings):
        ceilings = criterion.ceilings(covariance, problem)
        bounds = np.minimum(bounds, ceilings[len(problem.existing) :])
    return assemble_plan(problem, criterion, covariance.name, placement, bounds)


def assemble_plan(
    problem: Problem, criterion: Criterion, solver: str, placement: Placement, bounds: np.ndarray
) -> Plan:
    """Do as `make_plan` does, given bounds that are final."""
    (rows, gains), fixed = placement, len(problem.existing)
    bound = bounds[-1] if problem.budget is None else bounds.max()
    return Plan(
        indices=problem.indices[rows[fixed:]],
        gains=gains[fixed:],
        value=float(gains.sum()),
        upper_bound=checked_bound(bound, gains, criterion),
        bounds=bounds[: len(rows) - fixed],
        solver=solver,
        baseline=float(gains[:fixed].sum()),
        cost=None if problem.costs is None else float(problem.costs[rows[fixed:]].sum()),
        device=backend.device_name(),
        objective=criterion,
        problem=problem,
    )


def _offset(criterion: Criterion, covariance: Covariance, problem: Problem) -> float:
    return criterion.offset(covariance, problem) if isinstance(criterion, Determinantal) else 0.0


def require_informative(problem: Problem, criterion: Criterion) -> None:
    """Refuse sites that tell nothing of each other, where that is surely a slip."""
    # Independent sites still have an entropy and a variance, but on the Earth they are a slip.
    if criterion.uses == "inverse" or problem.model.sites.lon_lat:
        problem.model.require_informative(problem.k)


def require_use_of_weights(problem: Problem, criterion: Criterion) -> None:
    """Refuse weights that the criterion would ignore."""
    if problem.weighted and not criterion.weighted:
        raise InputError(
            f"the {criterion.name} criterion cannot use weights: choose variance, or compare"
        )
