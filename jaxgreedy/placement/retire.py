"""`retire`: which stations to close with the least loss."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import __version__
from ..checks import check_integer, check_positive
from ..errors import InputError
from ..results import Result, Table, plain
from ..runtime.precision import with_x64
from .covariance.selector import choose
from .covariance.stations import among
from .models.matrix import ModelLike, as_model, is_stack
from .models.model import Model
from .problem import SLACK, Problem
from .search.closing import Closing
from .sites.labels import PerSite, per_site
from .sites.subsets import SomeSites

MAX_STATIONS = 4000


@dataclass(frozen=True, repr=False, eq=False)
class Closures(Result):
    """`error` is the root of the mean variance left in the field, after each closure."""

    closed: np.ndarray  # indices, in the order in which to close them
    kept: np.ndarray
    error: np.ndarray
    before: float  # with every station
    saved: np.ndarray | None  # the costs of those closed so far
    model: Model

    exported = ("closed", "sites", "kept", "error", "loss", "before", "saved")

    @property
    def loss(self) -> np.ndarray:
        """What each closure adds to the error."""
        return np.diff(self.error, prepend=self.before)

    @property
    def sites(self) -> Any:
        return self.model.sites.labels(self.closed)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"model": plain(self.model.describe()), "version": __version__}

    def table(self) -> Table:
        return {
            "rank": np.arange(1, len(self.closed) + 1),
            "index": self.closed,
            **self.model.sites.describe(self.closed),
            "loss": self.loss,
            "error": self.error,
            **({} if self.saved is None else {"saved": self.saved}),
        }

    def summary(self) -> list[str]:
        closing = f"Closing {len(self.closed):,} of {len(self.closed) + len(self.kept):,} stations"
        saving = "" if self.saved is None else f" saves {self.saved[-1]:g} and"
        return [
            f"{closing}{saving} takes the error from {self.before:.4g} to {self.error[-1]:.4g}.",
            "Error is the root of the mean variance left in the field, in the readings' units.",
        ]


@with_x64
def retire(
    model: ModelLike,
    existing: SomeSites | None = None,
    count: int | None = None,
    *,
    keep: SomeSites = (),
    costs: PerSite | None = None,
    savings: float | None = None,
    weights: PerSite | None = None,
    solver: str = "auto",
) -> Closures:
    """Choose stations to close: backward greedy on the variance, then swaps until none helps.

    Args:
        existing: the network. By default, the sites that still reported when the record ended.
        count: the number to close.
        keep: stations that must stay.
        costs: what closing each saves. With `savings`, close enough to save that, not a count.
        weights: where accuracy matters, as for `place`.

    >>> retire([[1.0, 0.9, 0.0], [0.9, 1.0, 0.0], [0.0, 0.0, 1.0]], [0, 1, 2], 1, keep=[0]).closed
    array([1])
    """
    if is_stack(model := as_model(model)):
        raise InputError("retire takes one covariance, not a stack")
    if (existing := model.reporting if existing is None else existing) is None:
        raise InputError("this model has no record to tell its stations by: give existing")
    indices, places = model.sensors("existing", existing)
    check_integer("the number of stations", len(places), 1, MAX_STATIONS)
    staying = model.sensors("keep", keep)
    if (strays := staying[0][~np.isin(staying[1], places)]).size:
        raise InputError(f"keep: site {model.sites.name(strays[0])} is not an existing station")
    closable = ~np.isin(places, staying[1])
    prices = None if costs is None else _prices(model, costs, indices, closable)
    if (count is None) == (savings is None) or (savings is not None and prices is None):
        raise InputError("give either the number of stations to close, or costs and the savings")
    if savings is None:
        count = check_integer("the number to close", count, 1, int(closable.sum()))
    elif prices is not None and check_positive("savings", savings) > prices.sum() * (1 + SLACK):
        raise InputError(f"closing every station that may close saves only {prices.sum():g}")

    if model.sites.lon_lat:
        model.require_informative(len(places))
    problem = Problem.given(model, places, weights)
    covariance = choose(model, solver, len(places), "columns")
    field, share = covariance.for_mean(problem.site_weights, places)
    closing = Closing(among(field, places, share), problem, closable, prices, savings)
    closed, losses = closing.close(count)
    prior = share @ field.field_variances()
    left = np.maximum(prior - closing.explained + np.cumsum([0, *losses]), 0)
    saved = None if prices is None else prices[closed].cumsum()
    kept, errors = np.delete(indices, closed), np.sqrt(left)
    return Closures(indices[closed], kept, errors[1:], float(errors[0]), saved, model)


def _prices(model: Model, costs: PerSite, indices: np.ndarray, closable: np.ndarray) -> np.ndarray:
    prices = np.where(closable, per_site(model.sites, "costs", costs, reach=0.5)[indices], 0)
    if not (prices >= 0).all():
        name = model.sites.name(indices[np.argmin(prices >= 0)])
        raise InputError(f"the cost of site {name} is missing or negative")
    return prices
