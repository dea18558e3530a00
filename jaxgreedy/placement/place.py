"""`place`: from a model and constraints to a plan."""

from __future__ import annotations

from ..runtime.precision import with_x64
from .criteria import Criterion, as_criterion
from .models.matrix import ModelLike, as_model, is_stack
from .plan import Plan
from .problem import Constraints, Problem
from .sites.gis import Region
from .sites.labels import PerSite
from .sites.subsets import SomeSites
from .solve import require_use_of_weights, solve
from .stack import place_stack


@with_x64
def place(
    model: ModelLike,
    k: int | None = None,
    criterion: str | Criterion = "mi",
    candidates: SomeSites | None = None,
    existing: SomeSites | None = (),
    costs: PerSite | None = None,
    budget: float | None = None,
    spacing: float | None = None,
    refine: bool = False,
    solver: str = "auto",
    *,
    weights: PerSite | None = None,
    within: Region | None = None,
    outside: Region | None = None,
) -> Plan:
    """Choose k new sensors greedily, and certify how near to the best they are.

    Each step adds the site that raises the criterion most. For mutual information that is
    Algorithm 1 of Krause, Singh and Guestrin (2008), which adds the site y with the largest

        variance of y given the sensors / variance of y given all the other sites.

    Sites are named by index, by id, by coordinates or with a mask. A value for each site may be one
    number, an array, a dict, a Series or a DataArray. Whatever has labels is aligned by them.

    Args:
        model: a `GaussianProcess`, a model from `empirical` or `fit`, a covariance matrix with the
            noise included, or a stack of such matrices.
        k: the number of new sensors. With a budget it is an optional cap.
        criterion: "mi" for mutual information, "entropy", "variance" for the least error, or a
            `Criterion` of your own.
        candidates: where sensors may go. The other sites are still predicted.
        existing: sensors that are already built. They are free, and count in the value.
        costs: the cost of a sensor at each site.
        budget: the most that the new sensors may cost together.
        spacing: the least distance from a new sensor to any other. On the Earth it is in km.
        refine: whether to swap sensors afterwards, until no swap helps.
        solver: "auto", "dense", "kronecker", "lowrank" or "local".
        weights: how much accuracy matters at each site, for "variance". By default the cells of a
            longitude and latitude grid weigh their area, and other sites weigh the same.
        within: polygons that new sensors must keep inside.
        outside: polygons that new sensors must keep out of.

    Returns:
        A `Plan`, with the sensors in the order chosen, their value, the error that they leave, and
        an upper bound on the value of any other plan.

    Raises:
        InputError: if the input is inconsistent, or the constraints leave no plan.
        TooLarge: if the job is past a limit or the memory at hand.

    Example:
        >>> import numpy as np
        >>> import jaxgreedy as jg
        >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
        >>> plan = jg.place(line, k=5)
        >>> round(plan.value, 3), plan.value <= plan.upper_bound
        (5.473, True)
    """
    model, criterion = as_model(model), as_criterion(criterion)
    constraints = Constraints(
        candidates=candidates,
        existing=existing,
        costs=costs,
        budget=budget,
        spacing=spacing,
        solver=solver,
        weights=weights,
        within=within,
        outside=outside,
    )
    problem = Problem.of(model, k, constraints)
    require_use_of_weights(problem, criterion)
    if is_stack(model):
        return place_stack(problem, criterion, refine)
    return solve(problem, criterion, refine)
