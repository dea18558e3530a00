"""`retire`: which stations to close with the least loss."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import __version__
from ..checks import check_integer, check_positive
from ..errors import InputError
from ..results import Result, Table, plain
from ..runtime.precision import with_x64
from .covariance.selector import select_solver
from .covariance.stations import among_stations
from .models.matrix import ModelLike, as_one_model
from .models.model import Model
from .problem import SLACK, Problem, checked_costs
from .search.closing import Closing
from .sites.labels import PerSite, align_values
from .sites.subsets import SomeSites

MAX_STATIONS = 4000  # The time grows as their cube, and is minutes here.


@dataclass(frozen=True, repr=False, eq=False)
class Closures(Result):
    """The stations to close, and what their loss does to the error.

    The error is the root of the mean variance left in the field, in the readings' units.

    Attributes:
        closed: the stations' indices, in the order in which to close them.
        kept: the indices of those that stay.
        error: the error after each closure.
        before: the error with every station.
        saved: the costs of the stations closed so far, after each closure, if costs were given.
        model: the model.
    """

    closed: np.ndarray
    kept: np.ndarray
    error: np.ndarray
    before: float
    saved: np.ndarray | None
    model: Model

    exported = ("closed", "sites", "kept", "error", "loss", "before", "saved")

    @property
    def loss(self) -> np.ndarray:
        """What each closure adds to the error."""
        return np.diff(self.error, prepend=self.before)

    @property
    def sites(self) -> list[Any] | np.ndarray:
        """The closed stations' ids, else their coordinates, else their indices."""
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
    """Choose the stations whose closing adds least to the error.

    The method is backward greedy on the variance, and then swaps until none helps.

    Args:
        model: a model or a covariance matrix, as for `place`.
        existing: the network. By default, the sites that still reported when the record ended.
        count: the number of stations to close.
        keep: stations that must stay.
        costs: what closing each station saves.
        savings: in place of a count, what the closures must save together.
        weights: how much accuracy matters at each site, as for `place`.
        solver: as for `place`.

    Returns:
        `Closures`, with the stations in the order in which to close them.

    Raises:
        InputError: if the count or the savings cannot be met, or there are over 4000 stations.

    Example:
        >>> covariance = [[1.0, 0.9, 0.0], [0.9, 1.0, 0.0], [0.0, 0.0, 1.0]]
        >>> retire(covariance, [0, 1, 2], count=1, keep=[0]).closed.tolist()
        [1]
    """
    model = as_one_model(model, "retire")
    if (existing := model.reporting if existing is None else existing) is None:
        raise InputError("this model has no record to tell its stations by: give existing")
    indices, rows = model.sensors("existing", existing)
    check_integer("the number of stations", len(rows), 1, MAX_STATIONS)
    staying, staying_rows = model.sensors("keep", keep)
    if (strays := staying[~np.isin(staying_rows, rows)]).size:
        raise InputError(f"keep: site {model.sites.name(strays[0])} is not an existing station")
    closable, prices = ~np.isin(rows, staying_rows), None
    if costs is not None:
        by_site = align_values(model.sites, "costs", costs, reach=0.5)
        prices = checked_costs(model.sites, by_site, indices, closable)
    if (count is None) == (savings is None) or (savings is not None and prices is None):
        raise InputError("give either the number of stations to close, or costs and the savings")
    if savings is None:
        count = check_integer("the number to close", count, 1, int(closable.sum()))
    elif prices is not None and check_positive("savings", savings) > prices.sum() * (1 + SLACK):
        raise InputError(f"closing every station that may close saves only {prices.sum():g}")
    if model.sites.lon_lat:
        model.require_informative(len(rows))

    problem = Problem.given(model, rows, weights)
    covariance = select_solver(model, solver, len(rows), "columns")
    field, site_weights = covariance.for_averaging(problem.site_weights, rows)
    closing = Closing(among_stations(field, rows, site_weights), problem, closable, prices, savings)
    closed, losses = closing.close(count)
    before = site_weights @ field.field_variances() - closing.explained
    errors = np.sqrt(np.maximum(before + np.cumsum([0, *losses]), 0))
    saved = None if prices is None else prices[closed].cumsum()
    kept = np.delete(indices, closed)
    return Closures(indices[closed], kept, errors[1:], float(errors[0]), saved, model)
