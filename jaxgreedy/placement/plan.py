"""The result of `place`."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .. import __version__
from ..errors import InputError
from ..results import Result, Table, plain
from .criteria import Criterion, Entropy
from .criteria.optional import Determinantal
from .models.model import Model
from .predict import errors_in_turn
from .problem import Problem


@dataclass(frozen=True, repr=False, eq=False)
class Plan(Result):
    """Where to put new sensors, what they are worth, and how near to the best that is.

    Attributes:
        indices: the new sensors' sites, in the order chosen. `sites` has their ids or coordinates.
        gains: what each adds to the criterion.
        value: the criterion for the whole network, which is `baseline + gains.sum()`.
        upper_bound: a proven bound on the value of any plan that keeps the constraints.
        bounds: the same for 1, 2 and so on up to k new sensors. `certify` leaves these alone.
        error: the root of the mean variance left. `error_curve` has it for 0 to k new sensors.
        solver: the solver that was used.
        baseline: the value of the existing sensors alone.
        cost: what the new sensors cost, under a budget.
        device: the device that did the work.
        objective: the `Criterion` that was maximised. `criterion` is its name.
        problem: the model and the constraints.
        exact: whether the picks are those of exact greedy. If not, an MI value is a lower bound.
        refined: whether sensors were swapped afterwards.
        certified: whether `certify` has done all that it can.
        notes: advice for the summary.

    Example:
        >>> import jaxgreedy as jg
        >>> plan = jg.place([[1.0, 0.6, 0.0], [0.6, 1.0, 0.6], [0.0, 0.6, 1.0]], k=1)
        >>> plan.indices.tolist(), round(plan.error, 3), round(plan.fraction, 3)
        ([1], 0.653, 1.0)
    """

    indices: np.ndarray
    gains: np.ndarray
    value: float
    upper_bound: float
    bounds: np.ndarray
    solver: str
    baseline: float
    cost: float | None
    device: str
    objective: Criterion
    problem: Problem
    exact: bool = True
    refined: bool = False
    certified: bool = False
    notes: tuple[str, ...] = ()

    exported = (
        *("indices", "sites", "gains", "value", "upper_bound", "fraction", "error", "peak"),
        *("solver", "criterion", "exact", "existing", "baseline", "cost", "device", "error_curve"),
    )

    @property
    def model(self) -> Model:
        """The model on which the sensors were placed."""
        return self.problem.model

    @property
    def criterion(self) -> str:
        """The criterion's name."""
        return self.objective.name

    @property
    def quantity(self) -> str:
        """What `value` is, in words that start a sentence."""
        if isinstance(self.objective, Entropy) and self.problem.budget is not None:
            return "Entropy above that of noise"
        return self.objective.quantity

    @property
    def sites(self) -> list[Any] | np.ndarray:
        """The new sensors' ids, else their coordinates, else their indices."""
        return self.model.sites.labels(self.indices)

    @property
    def existing(self) -> np.ndarray:
        """The indices of the sensors that were already built."""
        return self.problem.indices[self.problem.existing]

    @property
    def rows(self) -> np.ndarray:
        """The model's rows for all the sensors, the existing ones first."""
        return np.append(self.problem.existing, self.model.rows(self.indices))

    @property
    def error(self) -> float:
        """The root of the mean variance that is left in the field, in the readings' units."""
        return float(self.error_curve[-1])

    @cached_property
    def error_curve(self) -> np.ndarray:
        """The error with no new sensor, and then after each."""
        errors = errors_in_turn(self.model, self.rows, self.problem.site_weights)
        return errors[len(self.problem.existing) :]

    @property
    def error_in_words(self) -> str:
        """What `error` is."""
        mean = "weighted mean" if np.ptp(self.problem.site_weights) else "mean"
        return f"the root of the {mean} variance left in the field, in the readings' units"

    @property
    def curve(self) -> np.ndarray:
        """The value after each new sensor."""
        return self.baseline + self.gains.cumsum()

    @property
    def fraction(self) -> float:
        """The share that the new sensors are sure to add, of the most that any could add."""
        added, most = self.value - self.baseline, self.upper_bound - self.baseline
        if math.isclose(added, most, rel_tol=1e-9):
            return 1.0
        return added / most if added > 0 else 0.0

    @property
    def peak(self) -> int:
        """The number of new sensors at which the value is largest."""
        return int(np.argmax(np.append(0, self.gains).cumsum()))

    @property
    def provenance(self) -> dict[str, object]:
        """How the plan was made, for its JSON."""
        return {
            "model": self.model.describe(),
            "constraints": self.problem.describe(),
            "refined": self.refined,
            "version": __version__,
        }

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values, with how the plan was made."""
        return super().to_dict() | plain(self.provenance)

    def table(self) -> Table:
        return sensor_table(self.model, self.indices, self.gains, self.baseline)

    def summary(self) -> list[str]:
        lines = [self._value_line(), self._certificate_line(sure_percent(self.fraction))]
        if self.criterion == "mi" and self.gains[self.peak :].sum() < -1e-9:
            top = f"{self.baseline + self.gains[: self.peak].sum():.6g} nats"
            lines.append(f"MI peaked at k={self.peak} ({top}): later gains are negative.")
        picks = "exact" if self.exact else "approximate picks"
        return [
            *lines,
            f"Error: {self.error:.4g}, {self.error_in_words}.",
            f"With no new sensor it is {self.error_curve[0]:.4g}.",
            *self.notes,
            f"Solver: {self.solver} ({picks}) on {self.device}.",
        ]

    def _value_line(self) -> str:
        sensors = "1 sensor" if len(self.indices) == 1 else f"{len(self.indices)} sensors"
        line = f"{self.quantity}: {self.value:.6g} {self.objective.unit} from {sensors}"
        if len(self.existing):
            line += f" and {len(self.existing)} existing ({self.baseline:.6g} alone)"
        line += "." if self.cost is None else f", at a cost of {self.cost:g}."
        if not self.exact and self.criterion == "mi":
            line += " This value is a lower bound."
        return line

    def _certificate_line(self, percent: float) -> str:
        if np.isinf(self.upper_bound):
            return "This criterion has no certificate."
        if not len(self.indices):
            return "No new sensor is needed."
        if self.value <= self.baseline:
            claim = f"That is within {self.upper_bound - self.value:.6g}"
        elif len(self.existing):
            claim = f"The new sensors add at least {percent:g}%"
        else:
            claim = f"That is at least {percent:g}%"
        quantity = self.quantity[0].lower() + self.quantity[1:]
        line = f"{claim} of the best possible {quantity}: no plan exceeds {self.upper_bound:.6g}."
        if percent < 90 and isinstance(self.objective, Determinantal) and not self.certified:
            line += " `certify` may prove more."
        return line


def sensor_table(model: Model, indices: np.ndarray, gains: np.ndarray, baseline: float) -> Table:
    """Return a row for each new sensor of a plan."""
    return {
        "rank": np.arange(1, len(indices) + 1),
        "index": indices,
        **model.sites.describe(indices),
        "gain": gains,
        "total": baseline + gains.cumsum(),
    }


def sure_percent(fraction: float) -> float:
    """Return a share as a percentage, rounded down to a tenth so that "at least" stays true."""
    return math.floor(1000 * fraction + 1e-6) / 10


def checked_bound(bound: float, gains: np.ndarray, criterion: Criterion) -> float:
    """Raise a bound to the sum of the gains, if nothing but rounding has left it below that."""
    value = gains.sum()
    rounding = 1e-8 * abs(gains).sum() + 1e-12 * abs(bound)
    if isinstance(criterion, Determinantal):  # The logarithm of a ratio near 1 keeps its rounding.
        rounding += 1e-13 * len(gains)
    if value - bound > rounding:
        raise InputError(
            "rounding has taken the plan's value past its own bound: the covariance is too near "
            "to singular, so add noise"
        )
    return float(np.maximum(value, bound))
