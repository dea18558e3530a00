"""What is asked: the constraints as users give them, and the same aligned with a model."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from ..checks import check_integer, check_positive
from ..errors import InputError, TooLarge
from .models.model import Model
from .sites.base import Sites
from .sites.gis import Region, mask_inside
from .sites.labels import PerSite, align_values
from .sites.lookup import ABSENT
from .sites.packing import most_that_fit
from .sites.subsets import SomeSites, find_sites
from .sites.weights import mean_weights

MAX_SENSORS = 20_000  # The loop's k x k arrays then take 19 GB.
SLACK = 1e-12  # The share by which a limit may be passed, so that three costs of 0.1 fit in 0.3.
_MOST_LISTED = 10_000  # Values for each site that a plan's JSON lists in full.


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


def require_constraints(options: Mapping[str, object]) -> None:
    """Refuse a keyword that is no constraint, as Python would were they all written out."""
    if unknown := sorted(options.keys() - Constraints.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")


@dataclass(frozen=True)
class Problem:
    """A checked problem. Its sites are rows of the model, and its arrays have a value a row.

    Attributes:
        model: the model.
        k: the number of new sensors. With a budget, it is the most that there can be.
        existing: the rows of the sensors that are already built.
        allowed: true where a new sensor may go.
        indices: the site by which to report each row. Of twins, it is the one that the user meant.
        site_weights: each row's weight in a mean over the field. They sum to 1.
        costs: the cost of a sensor at each row.
        budget: the most to spend.
        spacing: the least distance from a new sensor to any other.
        solver: the solver that was asked for.
        weighted: whether the user gave the weights.
    """

    model: Model
    k: int
    existing: np.ndarray
    allowed: np.ndarray
    indices: np.ndarray
    site_weights: np.ndarray
    costs: np.ndarray | None = None
    budget: float | None = None
    spacing: float | None = None
    solver: str = "auto"
    weighted: bool = False

    @property
    def sensors(self) -> int:
        """The most sensors in the whole network."""
        return len(self.existing) + self.k

    def describe(self) -> dict[str, object]:
        """Return the constraints for a plan's JSON. What is given site by site gets a digest."""
        everywhere = np.count_nonzero(self.allowed) + len(self.existing) == len(self.allowed)
        candidates = self.indices[self.allowed].astype(np.int64)
        return {
            "k": self.k,
            "existing": self.indices[self.existing],
            "candidates": None if everywhere else _digest(candidates),
            "costs": None if self.costs is None else _digest(self.costs[self.allowed]),
            "weights": _digest(self.site_weights) if self.weighted else None,
            "budget": self.budget,
            "spacing": self.spacing,
            "solver": self.solver,
        }

    @staticmethod
    def of(model: Model, k: int | None, options: Constraints, *, cap: bool = False) -> "Problem":
        """Check the user's constraints. With `cap`, a k above the free candidates is lowered."""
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
            budget = check_positive("the budget", budget)
            k = min(k or free, _most_affordable(costs[allowed], budget))
            allowed = allowed & (costs <= budget * (1 + SLACK))
            if spacing:  # Memory is reserved for k sensors, so k should be no more than can fit.
                k = min(k, most_that_fit(model.sites.positions(model.support[allowed]), spacing))
        elif k is None:
            raise InputError("give k, the number of sensors, or costs and a budget")
        elif k > free and not cap:
            raise InputError(f"k must be from 1 to {free:,}, the free candidates, not {k:,}")
        if min(k, free) + len(existing) > MAX_SENSORS:
            raise TooLarge(f"a plan holds at most {MAX_SENSORS:,} sensors: give a smaller k")
        weights = options.get("weights")
        return Problem(
            model=model,
            k=min(k, free),
            existing=existing,
            allowed=allowed,
            indices=indices,
            site_weights=mean_weights(model.sites, model.support, weights),
            costs=costs,
            budget=budget,
            spacing=spacing,
            solver=options.get("solver", "auto"),
            weighted=weights is not None,
        )

    @staticmethod
    def given(model: Model, rows: np.ndarray, weights: PerSite | None = None) -> "Problem":
        """Return a problem with nothing to choose, and only some sensors to value."""
        check_integer("the number of sensors", len(rows), 0, MAX_SENSORS)
        nowhere = np.zeros(len(model.support), bool)
        site_weights = mean_weights(model.sites, model.support, weights)
        weighted = weights is not None
        return Problem(model, 0, rows, nowhere, model.support, site_weights, weighted=weighted)


def checked_costs(
    sites: Sites, costs: np.ndarray, indices: np.ndarray, needed: np.ndarray
) -> np.ndarray:
    """Return the costs at some sites, and 0 for those whose cost is not `needed`."""
    costs = np.where(needed, costs[indices], 0)
    if not (costs >= 0).all():
        name = sites.name(indices[np.argmin(costs >= 0)])
        raise InputError(f"the cost of site {name} is missing or negative")
    return costs


def _most_affordable(costs: np.ndarray, budget: float) -> int:
    count = int(np.count_nonzero(np.sort(costs).cumsum() <= budget * (1 + SLACK)))
    if not count:
        raise InputError(
            f"a budget of {budget:g} buys no sensor: the cheapest costs {costs.min():g}"
        )
    return count


def _digest(values: np.ndarray) -> dict[str, object]:
    listed = {"values": values} if len(values) <= _MOST_LISTED else {}
    return {"count": len(values), "sha256": hashlib.sha256(values.tobytes()).hexdigest(), **listed}


def _candidates(
    model: Model, options: Constraints, existing: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Return for each row whether it is allowed, the site that stands for it, and its cost."""
    sites, candidates, given_costs = model.sites, options.get("candidates"), options.get("costs")
    offered = np.full(sites.size, candidates is None)
    if candidates is not None:
        offered[find_sites(sites, "candidates", candidates, strict=False)] = True
    if (region := options.get("within")) is not None:
        offered &= mask_inside(sites, "within", region)
    if (region := options.get("outside")) is not None:
        offered &= ~mask_inside(sites, "outside", region)
    costs = None if given_costs is None else align_values(sites, "costs", given_costs, reach=0.5)

    indices = _cheapest_twins(model, offered, costs)
    allowed = offered[indices]
    allowed[existing] = False
    if not allowed.any():
        raise InputError(
            "no candidate is left: each is masked, ruled out, without data or already a sensor"
        )
    return (
        allowed,
        indices,
        None if costs is None else checked_costs(sites, costs, indices, allowed),
    )


def _cheapest_twins(model: Model, offered: np.ndarray, costs: np.ndarray | None) -> np.ndarray:
    """Return the site for each row: of its twins that are offered, the first of the cheapest."""
    copies = model.sites.twins.copies
    if not len(copies):
        return model.support
    indices, copies = model.support.copy(), copies[offered[copies] & (model.rows(copies) != ABSENT)]
    prices = np.zeros(len(offered)) if costs is None else np.nan_to_num(costs, nan=np.inf)
    for copy, row in zip(copies, model.rows(copies), strict=True):
        if not offered[indices[row]] or prices[copy] < prices[indices[row]]:
            indices[row] = copy
    return indices
