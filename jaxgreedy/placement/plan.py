"""The result of `place`."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from ..results import Result, Table, plain
from .criteria.criterion import Criterion
from .models.matrix import Matrix, is_stack
from .models.model import Model
from .predict import error_left
from .problem import Problem


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Result):
    """New sensors in the order chosen. For a stack, arrays and values gain a leading axis."""

    indices: np.ndarray
    gains: np.ndarray
    value: Any  # of the whole network: `baseline + gains.sum()`
    upper_bound: Any  # on the value of any plan that keeps the constraints
    bounds: np.ndarray  # the same for 1, 2 .. k new sensors, which `certify` leaves alone
    solver: str
    baseline: Any  # the value of the existing sensors alone
    cost: float | None
    device: str
    objective: Criterion
    problem: Problem
    exact: bool = True  # if not, picks are approximate and an MI value is a lower bound
    refined: bool = False
    certified: bool = False  # whether `certify` has done all that it can
    notes: tuple[str, ...] = ()

    exported = (
        *("indices", "sites", "gains", "value", "upper_bound", "fraction", "error", "peak"),
        *("solver", "criterion", "exact", "existing", "baseline", "cost", "device"),
    )

    @property
    def model(self) -> Model:
        return self.problem.model

    @property
    def criterion(self) -> str:
        return self.objective.name

    @property
    def existing(self) -> np.ndarray:
        return self.problem.indices[self.problem.existing]

    @property
    def places(self) -> np.ndarray:
        """Of all the sensors in the model's support, the existing ones first."""
        return np.append(self.problem.existing, self.model.rows(self.indices))

    @cached_property
    def error(self) -> Any:
        """The root of the mean variance that is left in the field, in the readings' units."""
        if is_stack(self.model):
            pairs = zip(self.model.matrix, self.indices, strict=True)
            places = ((Matrix(m), np.append(self.existing, picks)) for m, picks in pairs)
            return np.array([error_left(*each, self.problem.site_weights) for each in places])
        return error_left(self.model, self.places, self.problem.site_weights)

    @property
    def error_in_words(self) -> str:
        mean = "weighted mean" if np.ptp(self.problem.site_weights) else "mean"
        return f"the root of the {mean} variance left in the field, in the readings' units"

    @property
    def curve(self) -> np.ndarray:
        """The value after each new sensor."""
        return np.asarray(self.baseline)[..., None] + self.gains.cumsum(axis=-1)

    @property
    def fraction(self) -> Any:
        """The new sensors are sure to add this share of the most that any could add."""
        added, most = self.value - self.baseline, self.upper_bound - self.baseline
        with np.errstate(divide="ignore", invalid="ignore"):
            share = np.where(added > 0, np.divide(added, most), 0)
        return np.where(np.isclose(added, most, rtol=1e-9, atol=0), 1, share)[()]

    @property
    def peak(self) -> Any:
        """The number of new sensors at which the value is largest."""
        return np.argmax(np.insert(self.gains, 0, 0, axis=-1).cumsum(axis=-1), axis=-1)

    @property
    def sites(self) -> Any:
        """The picks' ids, else their coordinates, else their indices."""
        return self.model.sites.labels(self.indices)

    def to_dict(self) -> dict[str, Any]:
        """With what is needed to tell how the plan was made."""
        made = {"model": self.model.describe(), "constraints": self.problem.describe()}
        return super().to_dict() | plain(made) | {"refined": self.refined, "version": __version__}

    def table(self) -> Table:
        indices, k = self.indices.ravel(), self.indices.shape[-1]
        matrix, rank = np.divmod(np.arange(len(indices)), k)
        return {
            **({"matrix": matrix} if self.indices.ndim == 2 else {}),
            "rank": rank + 1,
            "index": indices,
            **self.model.sites.describe(indices),
            "gain": self.gains.ravel(),
            "total": self.curve.ravel(),
        }

    def summary(self) -> list[str]:
        name, unit = self.objective.described(self.problem), self.objective.unit
        k, percent = self.indices.shape[-1], math.floor(1000 * np.min(self.fraction) + 1e-6) / 10
        picks = "exact" if self.exact else "approximate picks"
        ran = f"Solver: {self.solver} ({picks}) on {self.device}."
        left = f"Error: {np.mean(self.error):.4g}, {self.error_in_words}."
        if self.indices.ndim == 2:
            mean = f"{name}: {np.mean(self.value):.6g} {unit} on average"
            return [f"{mean}, each at least {percent:g}% of the best possible.", left, ran]
        lines = [f"{name}: {self.value:.6g} {unit} from {k} sensor{'s' * (k > 1)}"]
        if len(self.existing):
            lines[0] += f" and {len(self.existing)} existing ({self.baseline:.6g} alone)"
        lines[0] += "." if self.cost is None else f", at a cost of {self.cost:g}."
        if not self.exact and self.criterion == "mi":
            lines[0] += " This value is a lower bound."
        subject = "The new sensors add" if len(self.existing) else "That is"
        quantity = name[0].lower() + name[1:]
        gap = self.upper_bound - self.value
        ceiling = f"no plan exceeds {self.upper_bound:.6g}"
        lines.append(
            "This criterion has no certificate."
            if np.isinf(gap)
            else f"{subject} at least {percent:g}% of the best possible {quantity}: {ceiling}."
            if self.value > self.baseline
            else f"That is within {gap:.6g} of the best possible {quantity}: {ceiling}."
        )
        if percent < 90 and self.objective.determinantal and not self.certified:
            lines[-1] += " `certify` may prove more."
        if self.criterion == "mi" and self.gains[self.peak :].sum() < -1e-9:
            top = self.baseline + self.gains[: self.peak].sum()
            lines.append(f"MI peaked at k={self.peak} ({top:.6g} nats): later gains are negative.")
        return [*lines, left, *self.notes, ran]


def checked_bound(bound: Any, gains: np.ndarray, in_nats: bool = True) -> Any:
    """A bound that is no less than the sum of the gains, if it was so but for rounding."""
    value = gains.sum(axis=-1)
    slack = 1e-13 * gains.shape[-1] * in_nats  # The logarithm of a ratio near 1 has this rounding.
    if np.any(value - bound > 1e-8 * abs(gains).sum(axis=-1) + 1e-12 * abs(bound) + slack):
        raise InputError(
            "rounding has taken the plan's value past its own bound: the covariance is too near "
            "to singular, so add noise"
        )
    return np.maximum(value, bound)
