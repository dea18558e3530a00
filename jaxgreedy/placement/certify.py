"""`certify`: a tighter bound for a plan, at more cost than placing it."""

from dataclasses import replace

import numpy as np

from ..errors import TooLarge
from ..runtime.precision import with_x64
from ..runtime.threads import single_threaded_blas
from .bounds import working_set
from .covariance.selector import choose
from .models.matrix import Matrix, is_stack
from .plan import Plan, checked_bound

MAX_SENSORS = 3000
_EXACT = 8000  # sites, up to which the true inverse is worth some seconds to the local solver
_SECOND = 1.5e10  # operations


@with_x64
def certify(plan: Plan, *, quick: bool = False) -> Plan:
    """The same plan, with the factorisation bound for its `upper_bound` if that is lower.

    It serves `mi` and `entropy`. A `variance` plan already has its best bound.

    Args:
        quick: take fewer rounds, and leave the plan as it is if they would take over a second or
            so. That is judged by its size, so the answer is the same on any machine.
    """
    problem, criterion, n = plan.problem, plan.objective, len(plan.model.support)
    if not criterion.determinantal or (quick and _work(plan) > _SECOND):
        return plan
    if problem.k > MAX_SENSORS:
        raise TooLarge(f"the factorisation bound takes at most {MAX_SENSORS:,} new sensors")
    models = [Matrix(m) for m in plan.model.matrix] if is_stack(plan.model) else [plan.model]
    solver = problem.solver
    if not plan.exact and n <= _EXACT and not quick:
        solver = "dense"

    found = []
    small = working_set.size_for(problem.k) < 1000  # where BLAS's threads get in each other's way
    for model, indices in zip(models, np.atleast_2d(plan.indices), strict=True):
        own = replace(problem, model=model)
        covariance = choose(model, solver, problem.sensors, criterion.uses)
        form = criterion.determinant(covariance, own)
        with single_threaded_blas(small):
            found.append(working_set.bound(covariance, own, form, model.rows(indices), quick))
    bound = np.minimum(np.reshape(found, np.shape(plan.value)), plan.upper_bound)
    gains = np.concatenate([np.asarray(plan.baseline)[..., None], plan.gains], axis=-1)
    bound = checked_bound(bound, gains)
    return replace(plan, upper_bound=bound if np.ndim(bound) else float(bound), certified=not quick)


def _work(plan: Plan) -> float:
    """Eigenvalues on the working set, and a slope at every site, in each round."""
    problem, n = plan.problem, len(plan.model.support)
    size = min(working_set.size_for(problem.k), n)
    each = 40 * size**3 + (size + len(problem.existing)) * n * (problem.sensors + 100) / 4
    return np.size(plan.value) * 3 * each
