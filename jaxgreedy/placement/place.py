"""`place`: from a model and constraints to a plan."""

from ..runtime.precision import with_x64
from .criteria import as_criterion
from .criteria.criterion import Criterion
from .models.matrix import ModelLike, as_model, is_stack
from .plan import Plan
from .problem import Constraints, Problem
from .sites.gis import Region
from .sites.labels import PerSite
from .sites.subsets import SomeSites
from .solve import solve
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

    Args:
        model: a model, a covariance matrix with the noise included, or a stack of those.
        k: the number of new sensors. With a budget it is an optional cap.
        criterion: `mi` (Krause et al. 2008), `entropy`, `variance` or a `Criterion`.
        candidates: where sensors may go, as indices, ids, coordinates or a mask. The rest is
            still predicted.
        existing: sensors already built. They are free, and count in the value.
        costs: one for each site, to keep within `budget`.
        spacing: the least distance from a new sensor to any other, in km on the Earth.
        refine: afterwards, swap sensors until no swap helps.
        solver: `auto`, `dense`, `kronecker`, `lowrank` or `local`.
        weights: how much accuracy matters at each site, for `variance`. By default the cells of a
            longitude and latitude grid weigh their area.
        within, outside: polygons that new sensors must keep inside, and out of.

    >>> import jaxgreedy as jg, numpy as np
    >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    >>> round(place(line, k=5).value, 6)
    5.473493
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
    problem.require_use_of_weights(criterion)
    if is_stack(model):
        return place_stack(problem, criterion, refine)
    return solve(problem, criterion, refine)
