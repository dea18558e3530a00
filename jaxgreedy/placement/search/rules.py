"""Which sites may be chosen: candidates, existing sensors, costs with a budget, and spacing."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from ...errors import InputError, TooLarge, amount, numbers, whole
from ...runtime import Pytree
from ..covariance.elimination import Site
from ..models.model import Model
from ..models.sites import Grid

MAX_SENSORS = 20_000
_SLACK = 1e-12  # so that three costs of 0.1 fit a budget of 0.3


class Rules(Pytree):
    """The constraints as the loop sees them. What is None costs the loop nothing."""

    allowed: Bool[Array, " n"]
    axes: tuple[Float[Array, "..."], ...] = ()  # the sites' positions; they broadcast to n
    spacing: float | None = None
    costs: Float[Array, " n"] | None = None
    budget: float | None = None
    per_cost: bool = False

    def squared_distances(self, site: Site) -> Float[Array, " n"]:
        shape = jnp.broadcast_shapes(*(axis.shape for axis in self.axes))
        cell = jnp.unravel_index(site, shape)
        offsets = (axis - jnp.broadcast_to(axis, shape)[cell] for axis in self.axes)
        return jnp.ravel(jnp.asarray(sum(offset**2 for offset in offsets)))

    def crowd(self, crowded: Array, site: Site, change: Array) -> Array:
        """Update the count, for each site, of the sensors that are on it or too near it."""
        if self.spacing is None:
            return crowded.at[site].add(change.astype(crowded.dtype))
        near = self.squared_distances(site) < (self.spacing * (1 - _SLACK)) ** 2
        return crowded + jnp.where(near, change.astype(crowded.dtype), 0)

    def cost(self, site: Site) -> Array | float:
        return 0.0 if self.costs is None else self.costs[site]

    def open(self, crowded: Array, spent: Array) -> Bool[Array, " n"]:
        free = self.allowed & (crowded == 0)
        if self.costs is None or self.budget is None:
            return free
        return free & (spent + self.costs <= self.budget)

    def per_unit_cost(self, gains: Array) -> Array:
        assert self.costs is not None and self.budget is not None
        return gains / jnp.maximum(self.costs, _SLACK * self.budget)


@dataclass(frozen=True)
class Request:
    """The constraints, checked. Sites are places in the model's support."""

    k: int  # new sensors; with a budget, the most there can be
    existing: np.ndarray
    allowed: np.ndarray
    costs: np.ndarray | None
    budget: float | None
    spacing: float | None

    @property
    def slots(self) -> int:
        return len(self.existing) + self.k

    def rules(self, model: Model, places: np.ndarray | None = None) -> Rules:
        """The rules for the model's support, or for some places in it."""
        some = slice(None) if places is None else places
        sites, support = model.sites, model.support[some]
        if isinstance(sites, Grid) and len(support) == sites.size and not sites.lon_lat:
            axes = tuple(np.meshgrid(*sites.axes, indexing="ij", sparse=True))
        else:
            axes = tuple(sites.positions(support))
        costs = None if self.costs is None else self.costs[some]
        budget = None if self.budget is None else self.budget * (1 + _SLACK)
        return Rules(*jax.device_put((self.allowed[some], axes, self.spacing, costs, budget)))


def checked(
    model: Model, k: Any, candidates: Any, existing: Any, costs: Any, budget: Any, spacing: Any
) -> Request:
    existing = model.locate("existing", () if existing is None else existing)
    if candidates is None:
        allowed = np.ones(len(model.support), bool)
    else:
        allowed = np.isin(model.support, model.sites.find("candidates", candidates))
    allowed[existing] = False
    if not allowed.any():
        raise InputError("no candidate is left: each is masked, without data or already a sensor")

    if spacing is not None:
        spacing = amount("spacing", spacing, zero=True) or None
        if spacing and not model.sites.axis_names:
            raise InputError("spacing needs the sites' coordinates, and this model has none")

    if (costs is None) != (budget is None):
        raise InputError("costs and a budget go together: give both or neither")
    if k is not None:
        k = whole("k", k, 1)
    if budget is not None:
        budget, costs = amount("the budget", budget), _costs(model, costs, allowed)
        cheapest = np.sort(costs[allowed])
        affordable = int((cheapest.cumsum() <= budget * (1 + _SLACK)).sum())
        if not affordable:
            raise InputError(
                f"a budget of {budget:g} buys no sensor: the cheapest costs {cheapest[0]:g}"
            )
        k = min(k or affordable, affordable)
    elif k is None:
        raise InputError("give k, the number of sensors, or costs and a budget")
    elif k > allowed.sum():
        raise InputError(f"k must be from 1 to {allowed.sum():,}, the free candidates, not {k:,}")
    if k + len(existing) > MAX_SENSORS:
        raise TooLarge(f"a plan holds at most {MAX_SENSORS:,} sensors: give a smaller k")
    return Request(k, existing, allowed, costs, budget, spacing)


def _costs(model: Model, given: Any, allowed: np.ndarray) -> np.ndarray:
    sites = model.sites
    by_id = (
        hasattr(given, "keys")
        and sites.ids
        and set(map(str, given.keys())) & set(map(str, sites.ids))
    )
    if by_id or isinstance(given, Mapping):
        costs = np.full(sites.size, np.nan)
        keys, values = zip(*given.items(), strict=True)
        places = sites.find("costs", list(map(str, keys)) if by_id else keys)
        costs[places] = numbers("costs", values, gaps=True)
    else:
        costs = numbers("costs", given, gaps=True)
        if costs.shape not in ((), sites.shape, (sites.size,)):
            raise InputError(
                f"costs must be one number or {sites.size}, not of shape {costs.shape}"
            )
    costs = np.where(allowed, np.broadcast_to(costs.ravel(), sites.size)[model.support], 0)
    if not (costs >= 0).all():
        site = model.support[np.argmin(costs >= 0)]
        raise InputError(
            f"the cost of site {sites.ids[site] if sites.ids else site} is missing or negative"
        )
    return costs
