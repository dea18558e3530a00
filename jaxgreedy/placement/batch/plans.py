"""The result of `place` on a batch."""

from __future__ import annotations

import operator
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from ...results import Result, Table, plain
from ..criteria import Criterion
from ..models.model import Model
from ..plan import Plan, sensor_table, sure_percent
from ..sites.base import Sites
from .members import Members

# A row for each plan. They make one array if they are equally long, and a list otherwise.
Rows = np.ndarray | list[np.ndarray]


class Group(Protocol):
    """Some members that were solved together. Its arrays have a row for each."""

    @property
    def positions(self) -> list[int]: ...
    @property
    def indices(self) -> Rows: ...
    @property
    def gains(self) -> Rows: ...
    @property
    def baseline(self) -> np.ndarray: ...
    def plan(self, number: int) -> Plan: ...


class Finished(NamedTuple):
    """A `Group` whose plans are whole already."""

    positions: list[int]
    plans: list[Plan]

    @property
    def indices(self) -> Rows:
        return _stacked([plan.indices for plan in self.plans])

    @property
    def gains(self) -> Rows:
        return _stacked([plan.gains for plan in self.plans])

    @property
    def baseline(self) -> np.ndarray:
        return np.array([plan.baseline for plan in self.plans])

    def plan(self, number: int) -> Plan:
        return self.plans[number]


def _each(name: str) -> Any:
    """Declare an attribute that holds every plan's attribute of this name."""
    return cached_property(lambda plans: _stacked([getattr(plan, name) for plan in plans]))


def _shared(name: str) -> Any:
    """Declare an attribute that the plans mostly agree on, and that is a list if they do not."""

    def gather(plans: Plans) -> Any:
        first, *others = values = [getattr(plan, name) for plan in plans]
        return first if all(np.array_equal(first, other) for other in others) else values

    return cached_property(gather)


class Plans(Result):
    """The plans for a batch. `plans[i]` is the `Plan` that problem i gets on its own.

    The attributes are those of a `Plan`, with a leading axis. Where the plans differ in length, as
    they may under a budget, an attribute with a value for each sensor is a list of arrays.

    Attributes:
        indices: each plan's new sensors. `sites` has their ids or coordinates.
        gains: what each sensor adds. `curve` has the value after each.
        value: each plan's value, and `baseline` that of its existing sensors.
        upper_bound: each plan's certificate, with `bounds` and `fraction`.
        error: the error that each plan leaves, and `error_curve` that after each sensor.
        cost: what each plan costs, or None without a budget.
        solver: the solver, or a list if the plans' differ. So are `exact` and `existing`.
        models: each plan's model.
        objective: the `Criterion` that was maximised. `criterion` is its name.

    Example:
        >>> import numpy as np
        >>> import jaxgreedy as jg
        >>> line = np.linspace(0, 1, 30)
        >>> plans = jg.place([jg.GaussianProcess(line, jg.RBF(x), 0.1) for x in (0.1, 0.3)], k=3)
        >>> len(plans), plans.indices.shape, plans[1].solver
        (2, (2, 3), 'dense')
    """

    exported = Plan.exported

    sites = _each("sites")
    curve = _each("curve")
    peak = _each("peak")
    upper_bound = _each("upper_bound")
    bounds = _each("bounds")
    fraction = _each("fraction")
    error = _each("error")
    error_curve = _each("error_curve")
    solver = _shared("solver")
    exact = _shared("exact")
    existing = _shared("existing")
    refined = _shared("refined")
    certified = _shared("certified")
    device = _shared("device")
    quantity = _shared("quantity")

    def __init__(self, members: Members, objective: Criterion, groups: Sequence[Group]) -> None:
        self.members, self.objective, self._groups = members, objective, groups
        self._plans: dict[int, Plan] = {}

    def with_plans(self, plans: list[Plan]) -> Plans:
        """Return the same batch with other plans."""
        return Plans(self.members, self.objective, [Finished(list(range(len(self))), plans)])

    def __len__(self) -> int:
        return len(self.members)

    def __getitem__(self, position: int) -> Plan:
        if not -len(self) <= operator.index(position) < len(self):
            raise IndexError(f"there is no plan {position} in a batch of {len(self)}")
        position %= len(self)
        if position not in self._plans:
            group, number = self._homes[position]
            self._plans[position] = group.plan(number)
        return self._plans[position]

    def __iter__(self) -> Iterator[Plan]:
        return (self[position] for position in range(len(self)))

    @property
    def models(self) -> Sequence[Model]:
        return self.members.models

    @property
    def criterion(self) -> str:
        return self.objective.name

    @cached_property
    def indices(self) -> Rows:
        return self._in_order([group.indices for group in self._groups])

    @cached_property
    def gains(self) -> Rows:
        return self._in_order([group.gains for group in self._groups])

    @cached_property
    def baseline(self) -> np.ndarray:
        return np.asarray(self._in_order([group.baseline for group in self._groups]))

    @cached_property
    def value(self) -> np.ndarray:
        if isinstance(self.gains, list):
            return self.baseline + [gains.sum() for gains in self.gains]
        return self.baseline + self.gains.sum(axis=1)

    @cached_property
    def cost(self) -> np.ndarray | None:
        if self.members.templates[0].budget is None:
            return None
        return np.array([plan.cost for plan in self])

    @property
    def common_sites(self) -> Sites | None:
        """The first model's sites, if all the models have their axes and coordinate system."""
        first, *others = (model.sites for model in self.models)
        frame = first.axis_names, first.coordinate_system
        alike = all((sites.axis_names, sites.coordinate_system) == frame for sites in others)
        return first if alike else None

    def table(self) -> Table:
        tables = []
        for position, label in enumerate(self.labels):
            sensors = sensor_table(
                self.models[position],
                self.indices[position],
                self.gains[position],
                self.baseline[position],
            )
            tables.append({self.members.noun: [label] * len(sensors["rank"]), **sensors})
        # Models on other kinds of site have other columns, and leave each other's blank.
        widest_first = sorted(tables, key=len, reverse=True)
        names = dict.fromkeys(name for table in widest_first for name in table)
        return {
            name: [cell for one in tables for cell in one.get(name, [None] * len(one["rank"]))]
            for name in names
        }

    def shown(self) -> Table:
        """Return a row for each plan."""
        return {
            self.members.noun: self.labels,
            "sensors": [len(indices) for indices in self.indices],
            **({} if self.cost is None else {"cost": self.cost}),
            "value": self.value,
            "upper_bound": self.upper_bound,
            "error": self.error,
        }

    def summary(self) -> list[str]:
        line = f"{self[0].quantity}: {self.value.mean():.6g} {self.objective.unit} on average"
        if np.isfinite(self.upper_bound).all():
            line += f", each at least {sure_percent(self.fraction.min()):g}% of the best possible"
        solvers = " and ".join(dict.fromkeys(plan.solver for plan in self))
        picks = "exact" if np.all(self.exact) else "approximate picks"
        return [
            f"{line}.",
            f"Error: {self.error.mean():.4g} on average, {self[0].error_in_words}.",
            *dict.fromkeys(note for plan in self for note in plan.notes),
            f"Solver: {solvers} ({picks}) on {self[0].device}.",
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the attributes as plain values, with how the plans were made."""
        made = {}
        for name in ("model", "constraints", "refined", "version"):
            first, *others = values = [plain(plan.provenance[name]) for plan in self]
            made[name] = first if all(other == first for other in others) else values
        return super().to_dict() | made

    @property
    def labels(self) -> Sequence[float | None]:
        """What tells the members apart: their budgets, or else their positions."""
        if self.members.noun == "budget":
            return [template.budget for template in self.members.templates]
        return range(len(self))

    @cached_property
    def _homes(self) -> dict[int, tuple[Group, int]]:
        """For each position, its group and its number there."""
        return {
            position: (group, number)
            for group in self._groups
            for number, position in enumerate(group.positions)
        }

    def _in_order(self, by_group: list[Rows]) -> Rows:
        if len(by_group) == 1:
            return by_group[0]
        rows = [row for own in by_group for row in own]
        positions = np.concatenate([group.positions for group in self._groups])
        return _stacked([rows[number] for number in np.argsort(positions)])


def _stacked(values: list[Any]) -> Any:
    """Return numbers, or arrays of one shape, as one array. Lists of ids stay as they are."""
    if any(isinstance(value, list) for value in values) or len(set(map(np.shape, values))) > 1:
        return values
    return np.array(values)
