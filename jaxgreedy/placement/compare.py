"""`compare`: the criteria and two baselines, side by side under the same constraints."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from ..errors import InputError
from ..results import Result, Table
from ..runtime.precision import with_x64
from .covariance.selector import select_solver
from .criteria import CRITERIA, VarianceReduction
from .criteria.random import RandomPlacement
from .models.matrix import ModelLike, as_one_model
from .plan import Plan
from .problem import Constraints, Problem, require_constraints
from .search.driver import Driver
from .search.even_spread import EvenSpread
from .search.refinement import Placement
from .solve import make_plan, solve


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """The plans of three criteria and two baselines, under the same constraints.

    Attributes:
        plans: by name, "mi", "entropy", refined "variance", an even "spread" and one "random" draw.
            One that cannot keep the constraints is left out, as is "spread" without positions.
    """

    plans: dict[str, Plan]

    exported = ("error",)

    @property
    def error(self) -> dict[str, float]:
        """The error that each plan leaves, by name."""
        return {name: plan.error for name, plan in self.plans.items()}

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {"plans": {n: plan.to_dict() for n, plan in self.plans.items()}}

    def table(self) -> Table:
        plans, least = self.plans.values(), min(self.error.values())
        costs = [plan.cost for plan in plans]
        return {
            "plan": list(self.plans),
            "sensors": [len(plan.indices) for plan in plans],
            **({} if None in costs else {"cost": costs}),
            "error": list(self.error.values()),
            "above least": [f"{e / least - 1:.1%}" if least else "" for e in self.error.values()],
        }

    def summary(self) -> list[str]:
        best = min(self.error, key=self.error.__getitem__)
        return [
            f"Error is {self.plans[best].error_in_words}. The least is that of {best}.",
            "variance is refined, spread is the centres of k-means, and random is one draw.",
        ]


@with_x64
def compare(
    model: ModelLike, k: int | None = None, **constraints: Unpack[Constraints]
) -> Comparison:
    """Place k sensors in each of five ways, and give the error that each plan leaves.

    Args:
        model: a model or a covariance matrix, as for `place`.
        k: the number of new sensors. With a budget it is an optional cap.
        **constraints: those of `place`, which bind every plan. `weights` guide "variance" and
            "spread", and count in every plan's error.

    Returns:
        A `Comparison`, with the plans and their errors by name.

    Raises:
        InputError: if no criterion can keep the constraints.

    Example:
        >>> shown = compare([[1.0, 0.6, 0.0], [0.6, 1.0, 0.6], [0.0, 0.6, 1.0]], k=1)
        >>> shown.plans["variance"].indices.tolist(), round(shown.error["variance"], 3)
        ([1], 0.653)
    """
    require_constraints(constraints)
    model = as_one_model(model, "compare")
    problem = Problem.of(model, k, constraints)
    covariance = select_solver(model, problem.solver, problem.sensors, "inverse")
    plans, refusals, baselines = {}, [], {}
    for name, kind in CRITERIA.items():
        try:
            plans[name] = solve(problem, kind(), kind is VarianceReduction, covariance)
        except InputError as refusal:  # At a tight spacing one may run out of room.
            refusals.append(refusal)
    if not plans:
        raise refusals[0]

    baselines["spread"] = EvenSpread(problem).best() if model.sites.axis_names else None
    with suppress(InputError):
        driver = Driver(RandomPlacement(), covariance, problem)
        baselines["random"] = driver.rows(driver.greedy())
    variance, unbounded = VarianceReduction(), np.full(problem.k, np.inf)
    for name, rows in baselines.items():
        if rows is not None:
            placement = Placement(rows, variance.gains(covariance, problem, rows))
            plan = make_plan(problem, variance, covariance, placement, unbounded)
            plans[name] = replace(plan, notes=(f"These sensors are the {name} baseline.",))
    return Comparison(plans)
