"""What is asked: the options as users give them, and the same checked and aligned with a model."""

import hashlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypedDict

import numpy as np

from ..checks import check_integer, check_positive
from ..errors import InputError, TooLarge
from .models.model import Model
from .sites.gis import Region, inside
from .sites.labels import PerSite, per_site
from .sites.lookup import ABSENT
from .sites.packing import most_that_fit
from .sites.subsets import SomeSites, find
from .sites.weights import mean_weights

if TYPE_CHECKING:
    from .criteria.criterion import Criterion

MAX_SENSORS = 20_000
_MOST_LISTED = 10_000
SLACK = 1e-12  # so that three costs of 0.1 fit a budget of 0.3


class Constraints(TypedDict, total=False):
    """The arguments of `place` that bind any plan, however it is found."""

    candidates: SomeSites | None
    existing: SomeSites | None
    costs: PerSite | None
    budget: float | None
    spacing: float | None
    solver: str
    weights: PerSite | None
    within: Region | None
    outside: Region | None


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
    site_weights: np.ndarray  # each place's weight in a mean over the field
    costs: np.ndarray | None = None
    budget: float | None = None
    spacing: float | None = None
    solver: str = "auto"
    weighted: bool = False  # whether the user set the shares

    @property
    def sensors(self) -> int:
        return len(self.existing) + self.k

    def describe(self) -> dict[str, object]:
        """For a plan's record. What is given site by site may be huge, so it gets a digest."""
        everywhere = np.count_nonzero(self.allowed) + len(self.existing) == len(self.allowed)
        offered = self.indices[self.allowed]
        return {
            "k": self.k,
            "existing": self.indices[self.existing],
            "candidates": None if everywhere else _in_short(offered.astype(np.int64)),
            "costs": None if self.costs is None else _in_short(self.costs[self.allowed]),
            "weights": _in_short(self.site_weights) if self.weighted else None,
            "budget": self.budget,
            "spacing": self.spacing,
            "solver": self.solver,
        }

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
            spacing = check_positive("spacing", spacing, zero=True) or None
            if spacing and not model.sites.axis_names:
                raise InputError("spacing needs the sites' coordinates, and this model has none")
        k, free = None if k is None else check_integer("k", k, 1), int(np.count_nonzero(allowed))
        if costs is not None:
            budget, cheapest = check_positive("the budget", budget), np.sort(costs[allowed])
            affordable = int((cheapest.cumsum() <= budget * (1 + SLACK)).sum())
            if not affordable:
                raise InputError(
                    f"a budget of {budget:g} buys no sensor: the cheapest costs {cheapest[0]:g}"
                )
            k, allowed = min(k or affordable, affordable), allowed & (costs <= budget * (1 + SLACK))
            if spacing:  # Memory is reserved for k sensors, so k should be no more than can fit.
                k = min(k, most_that_fit(model.sites.positions(model.support[allowed]), spacing))
        elif k is None:
            raise InputError("give k, the number of sensors, or costs and a budget")
        elif k > free and not cap:
            raise InputError(f"k must be from 1 to {free:,}, the free candidates, not {k:,}")
        if (k := min(k, free)) + len(existing) > MAX_SENSORS:
            raise TooLarge(f"a plan holds at most {MAX_SENSORS:,} sensors: give a smaller k")
        solver, weights = options.get("solver", "auto"), options.get("weights")
        rest = (
            mean_weights(model.sites, model.support, weights),
            costs,
            budget,
            spacing,
            solver,
            weights is not None,
        )
        return Problem(model, k, existing, allowed, indices, *rest)

    @staticmethod
    def given(model: Model, places: np.ndarray, weights: PerSite | None = None) -> "Problem":
        """Nothing to choose: only some sensors to value."""
        check_integer("the number of sensors", len(places), 0, MAX_SENSORS)
        none, share = (
            np.zeros(len(model.support), bool),
            mean_weights(model.sites, model.support, weights),
        )
        return Problem(model, 0, places, none, model.support, share, weighted=weights is not None)

    def require_use_of_weights(self, criterion: "Criterion") -> None:
        if self.weighted and not criterion.weighted:
            raise InputError(
                f"the {criterion.name} criterion cannot use weights: choose variance, or compare"
            )


def _in_short(values: np.ndarray) -> dict[str, object]:
    listed = {"values": values} if len(values) <= _MOST_LISTED else {}
    return {"count": len(values), "sha256": hashlib.sha256(values.tobytes()).hexdigest(), **listed}


def _candidates(
    model: Model, options: Constraints, existing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """For each place: whether it is allowed, its index and its cost."""
    sites, support, (copies, _) = model.sites, model.support, model.sites.twins
    given, prices = options.get("candidates"), options.get("costs")
    offered = np.full(sites.size, given is None)
    if given is not None:
        offered[find(sites, "candidates", given, strict=False)] = True
    if (region := options.get("within")) is not None:
        offered &= inside(sites, "within", region)
    if (region := options.get("outside")) is not None:
        offered &= ~inside(sites, "outside", region)
    prices = None if prices is None else per_site(sites, "costs", prices, reach=0.5)

    indices = support.copy() if len(copies) else support
    copies = copies[offered[copies] & (model.rows(copies) != ABSENT)]
    for copy, place in zip(copies, model.rows(copies), strict=True):
        cheaper = prices is not None and prices[copy] < np.nan_to_num(
            prices[indices[place]], nan=np.inf
        )
        if cheaper or not offered[indices[place]]:
            indices[place] = copy
    allowed = offered[indices]
    allowed[existing] = False
    if not allowed.any():
        raise InputError(
            "no candidate is left: each is masked, ruled out, without data or already a sensor"
        )
    if prices is None:
        return allowed, indices, None
    costs = np.where(allowed, prices[indices], 0)
    if not (costs >= 0).all():
        name = sites.name(indices[np.argmin(costs >= 0)])
        raise InputError(f"the cost of site {name} is missing or negative")
    return allowed, indices, costs
