"""`place`: from a model and constraints to a plan."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast, overload

from ..checks import check_positive
from ..runtime.precision import with_x64
from .batch.members import Budgets, Members, is_list, split_models
from .batch.plans import Plans
from .batch.solve import solve_batch, solve_in_turn
from .criteria import Criterion, as_criterion
from .fewest import DEFAULT_CAP, solve_for_error
from .models.matrix import ModelLike
from .models.model import Model
from .plan import Plan
from .problem import Constraints, Problem
from .sites.gis import Region
from .sites.labels import PerSite
from .sites.subsets import SomeSites
from .solve import require_use_of_weights, solve


@overload
def place(
    model: Model,
    k: int | None = ...,
    criterion: str | Criterion = ...,
    candidates: SomeSites | None = ...,
    existing: SomeSites | None = ...,
    costs: PerSite | None = ...,
    budget: float | None = ...,
    spacing: float | None = ...,
    refine: bool = ...,
    solver: str = ...,
    *,
    weights: PerSite | None = ...,
    within: Region | None = ...,
    outside: Region | None = ...,
    max_error: float | None = ...,
) -> Plan: ...
@overload
def place(
    model: ModelLike | Sequence[ModelLike],
    k: int | None = ...,
    criterion: str | Criterion = ...,
    candidates: SomeSites | None = ...,
    existing: SomeSites | None = ...,
    costs: PerSite | None = ...,
    budget: Budgets = ...,
    spacing: float | None = ...,
    refine: bool = ...,
    solver: str = ...,
    *,
    weights: PerSite | None = ...,
    within: Region | None = ...,
    outside: Region | None = ...,
    max_error: float | None = ...,
) -> Plan | Plans: ...
@with_x64
def place(
    model: ModelLike | Sequence[ModelLike],
    k: int | None = None,
    criterion: str | Criterion = "mi",
    candidates: SomeSites | None = None,
    existing: SomeSites | None = (),
    costs: PerSite | None = None,
    budget: Budgets = None,
    spacing: float | None = None,
    refine: bool = False,
    solver: str = "auto",
    *,
    weights: PerSite | None = None,
    within: Region | None = None,
    outside: Region | None = None,
    max_error: float | None = None,
) -> Plan | Plans:
    """Choose k new sensors greedily, and certify how near to the best they are.

    Each step adds the site that raises the criterion most. For mutual information that is
    Algorithm 1 of Krause, Singh and Guestrin (2008), which adds the site y with the largest

        variance of y given the sensors / variance of y given all the other sites.

    Sites are named by index, by id, by coordinates or with a mask. A value for each site may be one
    number, an array, a dict, a Series or a DataArray. Whatever has labels is aligned by them.

    Args:
        model: a `GaussianProcess`, a model from `empirical` or `fit`, a covariance matrix with the
            noise included, or for a batch a list of any of these or a stack of matrices.
        k: the number of new sensors. With a budget it is an optional cap.
        criterion: "mi" for mutual information, "entropy", "variance" for the least error, or a
            `Criterion` of your own.
        candidates: where sensors may go. The other sites are still predicted.
        existing: sensors that are already built. They are free, and count in the value.
        costs: the cost of a sensor at each site.
        budget: the most that the new sensors may cost together. A list of budgets is a batch.
        spacing: the least distance from a new sensor to any other. On the Earth it is in km.
        refine: whether to improve the plan afterwards, by swaps, and for "variance" with a kernel
            by gradient. The sensors are then ranked greedily again.
        solver: "auto", "dense", "kronecker", "lowrank" or "local".
        weights: how much accuracy matters at each site, for "variance". By default the cells of a
            longitude and latitude grid weigh their area, and other sites weigh the same.
        within: polygons that new sensors must keep inside.
        outside: polygons that new sensors must keep out of.
        max_error: the error to reach with as few sensors as it takes. `k` is then a cap, and by
            default 2000.

    Returns:
        A `Plan`, with the sensors in the order chosen, their value, the error that they leave, and
        an upper bound on the value of any other plan. A batch gives `Plans`, in which each is the
        plan that its problem gets on its own.

    Raises:
        InputError: if the input is inconsistent, or the constraints leave no plan. A member of a
            batch is named by its position.
        TooLarge: if the job is past a limit or the memory at hand.

    Example:
        >>> import numpy as np
        >>> import jaxgreedy as jg
        >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
        >>> plan = jg.place(line, k=5)
        >>> round(plan.value, 3), plan.value <= plan.upper_bound
        (5.473, True)
    """
    (noun, models), criterion = split_models(model), as_criterion(criterion)
    constraints = Constraints(
        candidates=candidates,
        existing=existing,
        costs=costs,
        spacing=spacing,
        solver=solver,
        weights=weights,
        within=within,
        outside=outside,
    )
    solve_one: Callable[[Problem], Plan] = partial(solve, criterion=criterion, refine=refine)
    if capped := max_error is not None:
        limit, k = check_positive("max_error", max_error), DEFAULT_CAP if k is None else k
        solve_one = partial(solve_for_error, criterion=criterion, refine=refine, max_error=limit)

    if noun is None and not is_list(budget):
        problem = Problem.of(
            models[0], k, {**constraints, "budget": cast("float | None", budget)}, cap=capped
        )
        require_use_of_weights(problem, criterion)
        return solve_one(problem)
    members = Members.of(noun, models, k, budget, constraints, cap=capped)
    require_use_of_weights(members.templates[0], criterion)
    if refine or capped:
        return solve_in_turn(members, criterion, solve_one)
    return solve_batch(members, criterion)
