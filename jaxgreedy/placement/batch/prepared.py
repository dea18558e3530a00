"""Problems that their own solver prepares, and that are then searched together by shape."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ...runtime import loops
from ...runtime.compiled import jit, rounded
from ...runtime.threads import one_at_a_time
from ..covariance.covariance import Covariance
from ..covariance.selector import select_solver
from ..criteria import CRITERIA, Criterion
from ..plan import Plan
from ..search.driver import Driver, require_a_plan
from ..search.whole import Outcome, Task, search_greedily
from ..solve import finish_plan, read_placement, require_informative
from .members import Members, naming


class Prepared(NamedTuple):
    """A member that is ready for the loop. Its task is flat, so that it can be stacked."""

    position: int
    covariance: Covariance
    driver: Driver
    leaves: list[Any]
    form: Any


def solve_together(members: Members, positions: Sequence[int], criterion: Criterion) -> list[Plan]:
    """Return the plans of as many members as fit in memory at once."""
    groups: dict[Hashable, list[Prepared]] = defaultdict(list)
    for position in positions:
        with naming(members.noun, position):
            one = _prepare(members, position, criterion)
        groups[_key_of_shape(one)].append(one)

    plans = {}
    for shape, group in groups.items():
        outcomes = [None] * len(group) if shape is None else _search_group(group, criterion)
        for one, outcome in zip(group, outcomes, strict=True):
            with naming(members.noun, one.position):
                plans[one.position] = _finish(one, outcome, criterion)
    return [plans[position] for position in positions]


def _prepare(members: Members, position: int, criterion: Criterion) -> Prepared:
    problem = members.problem(position)
    require_informative(problem, criterion)
    covariance = select_solver(problem.model, problem.solver, problem.sensors, criterion.uses)
    driver = Driver(criterion, covariance, problem)
    task = Task(driver.search, driver.layout.cells[problem.existing].astype(int), problem.k)
    return Prepared(position, covariance, driver, *jax.tree.flatten(task))


def _key_of_shape(one: Prepared) -> Hashable:
    """Lazy evaluation and approximate gains need the host, so such a member has no key."""
    if one.driver.layout.tile or not one.driver.exact:
        return None
    return one.form, one.driver.covariance.slots, *map(jnp.shape, one.leaves)


def _search_group(group: list[Prepared], criterion: Criterion) -> list[Outcome]:
    form, slots = group[0].form, group[0].driver.covariance.slots
    steps = max(one.driver.problem.k for one in group)
    if len(group) == 1:
        return [jax.device_get(_search_one(group[0].leaves, steps, form, slots))]
    padded = group + group[-1:] * (rounded(len(group), 4) - len(group))
    leaves = [jnp.stack(each) for each in zip(*(one.leaves for one in padded), strict=True)]
    # A user's own criterion may call LAPACK.
    kernel = _search_each if type(criterion) in CRITERIA.values() else one_at_a_time(_search_each)
    found = jax.device_get(kernel(leaves, steps, form, slots))
    return [Outcome(*(array[number] for array in found)) for number in range(len(group))]


def _search(leaves: list[Array], steps: Array, form: Any, slots: int) -> Outcome:
    return search_greedily(form.unflatten(leaves), steps, slots, certify=True)


_compile = jit(static_argnames=("form", "slots"), compiler_options=loops.SERIAL_WIDE)
_search_one = _compile(_search)


@_compile
def _search_each(leaves: list[Array], steps: Array, form: Any, slots: int) -> Outcome:
    return jax.vmap(lambda own: _search(own, steps, form, slots))(leaves)


def _finish(one: Prepared, outcome: Outcome | None, criterion: Criterion) -> Plan:
    """Make a member's plan. One that no group has searched is searched by its own driver."""
    driver = one.driver
    if outcome is not None:
        driver.bounds = np.asarray(outcome.bounds)
        require_a_plan(driver.problem, driver.gains(outcome))
    placement = read_placement(criterion, one.covariance, driver, outcome or driver.greedy())
    return finish_plan(criterion, one.covariance, driver, placement)
