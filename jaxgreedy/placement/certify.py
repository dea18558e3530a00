"""`certify`: a tighter bound for a plan, at more cost than placing it."""

from __future__ import annotations

from dataclasses import replace
from typing import TypeVar

import numpy as np

from ..errors import TooLarge
from ..runtime.precision import with_x64
from ..runtime.threads import single_threaded_blas
from .batch.members import naming
from .batch.plans import Plans
from .bounds import working_set
from .covariance.selector import select_solver
from .criteria.optional import Determinantal
from .plan import Plan, checked_bound

MAX_SENSORS = 3000  # A round's eigenvalues then take minutes.
_EXACT_SITES = 8000  # Up to here, the true inverse is worth some seconds to a plan from `local`.
_QUICK_OPERATIONS = 1.5e10  # Two CPU cores do these in about a second.
_THREADED_SIZE = 1000  # On a smaller working set, BLAS's threads get in each other's way.

PlanOrPlans = TypeVar("PlanOrPlans", Plan, Plans, Plan | Plans)


@with_x64
def certify(plan: PlanOrPlans, *, quick: bool = False) -> PlanOrPlans:
    """Prove a tighter bound on how much any other plan could be worth.

    The bound is the factorisation bound of Nikolov (2015), as augmented by Li (2025). It serves
    "mi" and "entropy". A "variance" plan already has its best bound, and is returned as it is.

    Args:
        plan: what `place` returned, for one problem or for a batch.
        quick: whether to take fewer rounds, and to leave the plan as it is if even those would take
            over a second or so. That is judged by its size, so the answer is the same anywhere.

    Returns:
        The same plan, with the lesser of the two bounds as its `upper_bound`.

    Raises:
        TooLarge: if the plan has over 3000 new sensors.

    Example:
        >>> import numpy as np
        >>> import jaxgreedy as jg
        >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
        >>> plan = jg.place(line, k=8)
        >>> bool(jg.certify(plan).fraction > plan.fraction)
        True
    """
    plans = list(plan) if isinstance(plan, Plans) else [plan]
    if quick and sum(map(_operations, plans)) > _QUICK_OPERATIONS:
        return plan
    if not isinstance(plan, Plans):
        return _certify_one(plan, quick)
    for position, one in enumerate(plans):
        with naming(plan.members.noun, position):
            plans[position] = _certify_one(one, quick)
    return plan.with_plans(plans)


def _certify_one(plan: Plan, quick: bool) -> Plan:
    problem, criterion, model = plan.problem, plan.objective, plan.model
    if not isinstance(criterion, Determinantal) or not problem.k:
        return plan
    if problem.k > MAX_SENSORS:
        raise TooLarge(f"the factorisation bound takes at most {MAX_SENSORS:,} new sensors")
    wants_inverse = not plan.exact and len(model.support) <= _EXACT_SITES and not quick
    solver = "dense" if wants_inverse else problem.solver
    covariance = select_solver(model, solver, problem.sensors, criterion.uses)
    form, rows = criterion.determinant(covariance, problem), model.rows(plan.indices)
    with single_threaded_blas(working_set.size_for(problem.k) < _THREADED_SIZE):
        found = working_set.factorisation_bound(covariance, problem, form, rows, quick)
    gains = np.append(plan.baseline, plan.gains)
    bound = checked_bound(np.minimum(found, plan.upper_bound), gains, criterion)
    return replace(plan, upper_bound=bound, certified=not quick)


def _operations(plan: Plan) -> float:
    """Each of three rounds finds eigenvalues on the working set, and a gradient at every site."""
    problem, n = plan.problem, len(plan.model.support)
    size = min(working_set.size_for(problem.k), n)
    each = 40 * size**3 + (size + len(problem.existing)) * n * (problem.sensors + 100) / 4
    return 3 * each
