"""`compare`: the criteria and two baselines, side by side under the same constraints."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from ..errors import InputError
from ..results import Result, Table
from ..runtime.precision import with_x64
from .covariance.selector import choose
from .criteria import CRITERIA, VarianceReduction
from .criteria.random import RandomPlacement
from .models.matrix import ModelLike, as_model, is_stack
from .plan import Plan
from .problem import Constraints, Problem, require_known
from .search.driver import Driver
from .search.spread import Spread
from .solve import plan_of, solve


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Result):
    """By name: `mi`, `entropy`, refined `variance`, `spread` and `random`.

    One that cannot keep the constraints is left out, and so is `spread` without positions.
    """

    plans: dict[str, Plan]

    exported = ("error",)

    @property
    def error(self) -> dict[str, float]:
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
def compare(model: ModelLike, k: int | None = None, **options: Unpack[Constraints]) -> Comparison:
    """Place k sensors in each of five ways, and give the error that each plan leaves.

    The options are the constraints of `place`. `weights` guide `variance` and `spread`, and count
    in every plan's error.
    """
    require_known(options, Constraints)
    if is_stack(model := as_model(model)):
        raise InputError("compare takes one covariance, not a stack")
    problem = Problem.of(model, k, options)
    covariance = choose(model, problem.solver, problem.sensors, "inverse")
    plans, refusals, baselines = {}, [], {}
    for name, kind in CRITERIA.items():
        try:
            plans[name] = solve(problem, kind(), kind is VarianceReduction, covariance)
        except InputError as refusal:  # at a tight spacing one may run out of room
            refusals.append(refusal)
    if not plans:
        raise refusals[0]
    baselines["spread"] = Spread(problem).best() if model.sites.axis_names else None
    with suppress(InputError):
        baselines["random"] = Driver(RandomPlacement(), covariance, problem).place(False)[0].places
    for name, places in baselines.items():
        if places is not None:
            gains = (criterion := VarianceReduction()).gains(covariance, problem, places)
            plan = plan_of(
                problem, criterion, covariance, places, gains, np.full(problem.k, np.inf)
            )
            plans[name] = replace(plan, notes=(f"These sensors are the {name} baseline.",))
    return Comparison(plans)
