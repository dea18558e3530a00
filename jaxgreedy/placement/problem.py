"""What is asked: the options as users give them, and the same checked and aligned with a model."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from ..errors import InputError, TooLarge, amount, whole
from .models.cells import ABSENT
from .models.choices import SomeSites, find
from .models.labels import PerSite, per_site
from .models.model import Model

if TYPE_CHECKING:
    from .criteria.criterion import Criterion

MAX_SENSORS = 20_000
SLACK = 1e-12  # so that three costs of 0.1 fit a budget of 0.3


class Constraints(TypedDict, total=False):
    """The arguments of `place` that bind any plan, however it is found."""

    candidates: SomeSites | None
    existing: SomeSites | None
    costs: PerSite | None
    budget: float | None
    spacing: float | None
    solver: str


class Options(Constraints, total=False):
    criterion: "str | Criterion"
    refine: bool


def require_known(options: Constraints, kind: type) -> None:
    if unknown := sorted(options.keys() - kind.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


@dataclass(frozen=True)
class Problem:
    """Sites are places in the model's support."""

    model: Model
    k: int  # new sensors; with a budget, the most there can be
    existing: np.ndarray
    allowed: np.ndarray
    indices: np.ndarray  # by which to report each place: of twins, the one that the user meant
    costs: np.ndarray | None = None
    budget: float | None = None
    spacing: float | None = None
    solver: str = "auto"

    @property
    def sensors(self) -> int:
        return len(self.existing) + self.k

    @cached_property
    def share(self) -> np.ndarray:
        """Each place's weight in a mean over the field."""
        return np.broadcast_to(1 / len(self.allowed), len(self.allowed))

    @staticmethod
    def of(model: Model, k: int | None, options: Constraints, *, cap: bool = False) -> "Problem":
        """With `cap`, a k above the number of free candidates is lowered to it."""
        given, budget = options.get("existing"), options.get("budget")
        if (options.get("costs") is None) != (budget is None):
            raise InputError("costs and a budget go together: give both or neither")
        built, existing = model.sensors("existing", () if given is None else given)
        allowed, indices, costs = _candidates(model, options, existing)
        if len(model.sites.twins.copies):
            indices[existing] = built

        if (spacing := options.get("spacing")) is not None:
            spacing = amount("spacing", spacing, zero=True) or None
            if spacing and not model.sites.axis_names:
                raise InputError("spacing needs the sites' coordinates, and this model has none")
        k, free = None if k is None else whole("k", k, 1), int(np.count_nonzero(allowed))
        if costs is not None:
            budget, cheapest = amount("the budget", budget), np.sort(costs[allowed])
            affordable = int((cheapest.cumsum() <= budget * (1 + SLACK)).sum())
            if not affordable:
                raise InputError(
                    f"a budget of {budget:g} buys no sensor: the cheapest costs {cheapest[0]:g}"
                )
            k, allowed = min(k or affordable, affordable), allowed & (costs <= budget * (1 + SLACK))
        elif k is None:
            raise InputError("give k, the number of sensors, or costs and a budget")
        elif k > free and not cap:
            raise InputError(f"k must be from 1 to {free:,}, the free candidates, not {k:,}")
        if (k := min(k, free)) + len(existing) > MAX_SENSORS:
            raise TooLarge(f"a plan holds at most {MAX_SENSORS:,} sensors: give a smaller k")
        solver = options.get("solver", "auto")
        return Problem(model, k, existing, allowed, indices, costs, budget, spacing, solver)

    @staticmethod
    def given(model: Model, places: np.ndarray) -> "Problem":
        """Nothing to choose: only some sensors to value."""
        whole("the number of sensors", len(places), 0, MAX_SENSORS)
        return Problem(model, 0, places, np.zeros(len(model.support), bool), model.support)


def _candidates(
    model: Model, options: Constraints, existing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """For each place: whether it is allowed, its index and its cost."""
    sites, support, (copies, _) = model.sites, model.support, model.sites.twins
    given, prices = options.get("candidates"), options.get("costs")
    offered = np.full(sites.size, given is None)
    if given is not None:
        offered[find(sites, "candidates", given, strict=False)] = True
    prices = None if prices is None else per_site(sites, "costs", prices)

    indices = support.copy() if len(copies) else support
    copies = copies[offered[copies] & (model.places(copies) != ABSENT)]
    for copy, place in zip(copies, model.places(copies), strict=True):
        cheaper = prices is not None and prices[copy] < np.nan_to_num(
            prices[indices[place]], nan=np.inf
        )
        if cheaper or not offered[indices[place]]:
            indices[place] = copy
    allowed = offered[indices]
    allowed[existing] = False
    if not allowed.any():
        raise InputError("no candidate is left: each is masked, without data or already a sensor")
    if prices is None:
        return allowed, indices, None
    costs = np.where(allowed, prices[indices], 0)
    if not (costs >= 0).all():
        name = sites.name(indices[np.argmin(costs >= 0)])
        raise InputError(f"the cost of site {name} is missing or negative")
    return allowed, indices, costs
