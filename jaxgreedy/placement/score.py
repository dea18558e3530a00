"""The value of any set of sensors, from their k x k blocks."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.precision import with_x64
from .covariance.selector import select_solver
from .criteria import as_criterion
from .criteria.criterion import Criterion
from .criteria.optional import gains_in_turn
from .models.matrix import ModelLike, as_model, is_stack
from .problem import Problem
from .sites.labels import PerSite
from .sites.subsets import SomeSites
from .solve import require_use_of_weights


@with_x64
def score(
    model: ModelLike,
    indices: SomeSites,
    criterion: str | Criterion = "mi",
    solver: str = "auto",
    *,
    weights: PerSite | None = None,
) -> float | np.ndarray:
    """Return the criterion's value for sensors at any sites, as `place` would report it.

    With S the covariance of the readings and P its inverse, the mutual information of sites A is
    1/2 logdet S[A,A] + 1/2 logdet P[A,A]. From the "local" solver it is a lower bound.

    Args:
        model: a model, a covariance matrix or a stack of them, as for `place`.
        indices: the sensors, named in any way that `place` takes. A stack may have a row for each.
        criterion: "mi", "entropy", "variance" or a `Criterion`.
        solver: as for `place`.
        weights: how much accuracy matters at each site, for "variance".

    Returns:
        The value, or for a stack an array with one for each matrix.

    Raises:
        InputError: if a site is unknown or repeated, or the covariance is singular.

    Example:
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
    require_use_of_weights(problem, criterion)
    if not problem.sensors:
        return 0.0
    covariance = select_solver(model, solver, problem.sensors, criterion.uses)
    return float(gains_in_turn(criterion, covariance, problem, problem.existing).sum())
