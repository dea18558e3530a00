"""`certify`: a tighter bound for a plan, at more cost than placing it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..errors import TooLarge
from ..runtime.precision import with_x64
from ..runtime.threads import single_threaded_blas
from .bounds import working_set
from .covariance.selector import select_solver
from .criteria.optional import Determinantal
from .models.matrix import Matrix, is_stack
from .plan import Plan, checked_bound

MAX_SENSORS = 3000  # A round's eigenvalues then take minutes.
_EXACT_SITES = 8000  # Up to here, the true inverse is worth some seconds to a plan from `local`.
_QUICK_OPERATIONS = 1.5e10  # Two CPU cores do these in about a second.
_THREADED_SIZE = 1000  # On a smaller working set, BLAS's threads get in each other's way.


@with_x64
def certify(plan: Plan, *, quick: bool = False) -> Plan:
    """Prove a tighter bound on how much any other plan could be worth.

    The bound is the factorisation bound of Nikolov (2015), as augmented by Li (2025). It serves
    "mi" and "entropy". A "variance" plan already has its best bound, and is returned as it is.

    Args:
        plan: what `place` returned.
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
    problem, criterion, n = plan.problem, plan.objective, len(plan.model.support)
    if not isinstance(criterion, Determinantal) or (
        quick and _operations(plan) > _QUICK_OPERATIONS
    ):
        return plan
    if problem.k > MAX_SENSORS:
        raise TooLarge(f"the factorisation bound takes at most {MAX_SENSORS:,} new sensors")
    models = [Matrix(m) for m in plan.model.matrix] if is_stack(plan.model) else [plan.model]
    solver = "dense" if not plan.exact and n <= _EXACT_SITES and not quick else problem.solver

    found = []
    for model, indices in zip(models, np.atleast_2d(plan.indices), strict=True):
        own, rows = replace(problem, model=model), model.rows(indices)
        covariance = select_solver(model, solver, problem.sensors, criterion.uses)
        form = criterion.determinant(covariance, own)
        with single_threaded_blas(working_set.size_for(problem.k) < _THREADED_SIZE):
            found.append(working_set.factorisation_bound(covariance, own, form, rows, quick))
    bound = np.minimum(np.reshape(found, np.shape(plan.value)), plan.upper_bound)
    gains = np.concatenate([np.asarray(plan.baseline)[..., None], plan.gains], axis=-1)
    bound = checked_bound(bound, gains, criterion)
    return replace(plan, upper_bound=bound if np.ndim(bound) else float(bound), certified=not quick)


def _operations(plan: Plan) -> float:
    """Each of three rounds finds eigenvalues on the working set, and a gradient at every site."""
    problem, n = plan.problem, len(plan.model.support)
    size = min(working_set.size_for(problem.k), n)
    each = 40 * size**3 + (size + len(problem.existing)) * n * (problem.sensors + 100) / 4
    return np.size(plan.value) * 3 * each
