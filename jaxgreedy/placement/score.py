"""The value of any set of sensors, from their k x k blocks."""

from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.precision import with_x64
from .covariance.selector import choose
from .criteria import as_criterion
from .criteria.criterion import Criterion
from .models.matrix import ModelLike, as_model, is_stack
from .problem import Problem
from .sites.labels import PerSite
from .sites.subsets import SomeSites


@with_x64
def score(
    model: ModelLike,
    indices: SomeSites,
    criterion: str | Criterion = "mi",
    solver: str = "auto",
    *,
    weights: PerSite | None = None,
) -> float | np.ndarray:
    """The criterion's value for sensors at `indices`, as `place` reports it.

    MI is 1/2 logdet S[A,A] + 1/2 logdet P[A,A]; from the `local` solver it is a lower bound.
    A stack of covariances gives one value each, for one set of sites or a row of them each.

    >>> round(score([[1.0, 0.6], [0.6, 1.0]], [0]), 4)  # -1/2 log(1 - 0.6^2)
    0.2231
    """
    model, criterion = as_model(model), as_criterion(criterion)
    if is_stack(model):
        given: Any = indices
        rows = given if np.ndim(given) == 2 else [given] * len(model.matrix)
        if len(rows) != len(model.matrix):
            raise InputError(
                f"there are {len(rows)} sets of sites for {len(model.matrix)} matrices"
            )
        pairs = zip(model.matrix, rows, strict=True)
        return np.array(
            [score(matrix, row, criterion, solver, weights=weights) for matrix, row in pairs]
        )
    problem = Problem.given(model, model.sensors("indices", indices)[1], weights)
    problem.require_use_of_weights(criterion)
    if not problem.sensors:
        return 0.0
    covariance = choose(model, solver, problem.sensors, criterion.uses)
    return float(criterion.gains(covariance, problem, problem.existing).sum())
