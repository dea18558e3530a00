"""As few sensors as bring the error down to a limit."""

from dataclasses import replace

import numpy as np

from ..errors import InputError
from .criteria import Criterion
from .plan import Plan
from .problem import Problem
from .search.driver import NoRoom
from .solve import solve

# The cap where the user gives no k. A limit that is out of reach is then refused within minutes.
DEFAULT_CAP = 2000
_FIRST_TRY = 63  # So many sensors, and a spare slot, fill the smallest arrays of the loop.


def solve_for_error(problem: Problem, criterion: Criterion, refine: bool, max_error: float) -> Plan:
    """Return the shortest start of the greedy plan that is accurate enough, or a refined plan.

    Raises:
        InputError: if `problem.k` sensors, or all that the constraints allow, are too few.
    """
    longer = _long_enough(problem, criterion, max_error)
    count = int(np.argmax(longer.error_curve <= max_error))
    # On very many sites the error is averaged over a sample, which depends on the sensors.
    while (best := _first(longer, count)).error > max_error:
        count += 1
    if not refine:
        return best

    too_few, enough = 0, count + 1
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        refined = solve(replace(problem, k=middle), criterion, refine=True)
        if refined.error <= max_error:
            best, enough = refined, middle
        else:
            too_few = middle
    return best


def _long_enough(problem: Problem, criterion: Criterion, max_error: float) -> Plan:
    """Double the sensors until they reach the error. Greedy's first picks stay the same."""
    k, most = min(_FIRST_TRY, problem.k), problem.k
    while True:
        try:
            plan = solve(replace(problem, k=k), criterion, refine=False)
        except NoRoom as refusal:
            if not refusal.placed:
                raise
            k = most = refusal.placed
            continue
        if plan.error <= max_error:
            return plan
        if k == most or len(plan.indices) < k:
            raise InputError(_out_of_reach(plan, problem, max_error))
        k = min(2 * k + 1, most)


def _out_of_reach(plan: Plan, problem: Problem, max_error: float) -> str:
    count = len(plan.indices)
    if count == np.count_nonzero(problem.allowed):
        limit = "with a sensor at every candidate"
    elif count == problem.k and problem.budget is None:
        limit = f"with k={count:,}, so give a larger k"
    else:
        limit = f"with the {count:,} sensors that greedy fits within the constraints"
    return f"an error of {max_error:g} is out of reach: the least is {plan.error:.4g}, {limit}"


def _first(plan: Plan, count: int) -> Plan:
    """Return the plan of the first few of a plan's new sensors."""
    if count == len(plan.indices):
        return plan
    problem, indices, gains = plan.problem, plan.indices[:count], plan.gains[:count]
    value, bounds = plan.baseline + float(gains.sum()), plan.bounds[:count]
    # Under a budget a rival plan may have fewer sensors.
    rivals = bounds[-1:] if problem.budget is None else bounds
    return replace(
        plan,
        indices=indices,
        gains=gains,
        value=value,
        upper_bound=float(rivals.max(initial=value)),
        bounds=bounds,
        cost=None
        if problem.costs is None
        else float(problem.costs[plan.model.rows(indices)].sum()),
        problem=replace(problem, k=count),
    )
