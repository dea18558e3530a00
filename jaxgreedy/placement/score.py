"""The value of any set of sensors, from their k x k blocks."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..errors import InputError
from ..runtime.precision import with_x64
from .batch.members import naming, split_models
from .covariance.selector import select_solver
from .criteria import as_criterion
from .criteria.criterion import Criterion
from .criteria.optional import gains_in_turn
from .models.matrix import ModelLike
from .models.model import Model
from .problem import Problem
from .sites.labels import PerSite
from .sites.subsets import SomeSites
from .solve import require_use_of_weights


@with_x64
def score(
    model: ModelLike | Sequence[ModelLike],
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
        model: a model, a covariance matrix, or a list or a stack of them, as for `place`.
        indices: the sensors, named in any way that `place` takes. A batch may have a row for each.
        criterion: "mi", "entropy", "variance" or a `Criterion`.
        solver: as for `place`.
        weights: how much accuracy matters at each site, for "variance".

    Returns:
        The value, or for a batch an array with one for each member.

    Raises:
        InputError: if a site is unknown or repeated, or the covariance is singular.

    Example:
        >>> round(score([[1.0, 0.6], [0.6, 1.0]], [0]), 4)  # -1/2 log(1 - 0.6^2)
        0.2231
    """
    (noun, models), criterion = split_models(model), as_criterion(criterion)
    if noun is None:
        return _score_one(models[0], indices, criterion, solver, weights)
    given: Any = indices
    networks = given if np.ndim(given) == 2 else [given] * len(models)
    if len(networks) != len(models):
        raise InputError(f"there are {len(networks)} sets of sites for a batch of {len(models)}")
    values = np.empty(len(models))
    for position, (one, network) in enumerate(zip(models, networks, strict=True)):
        with naming(noun, position):
            values[position] = _score_one(one, network, criterion, solver, weights)
    return values


def _score_one(
    model: Model, indices: SomeSites, criterion: Criterion, solver: str, weights: PerSite | None
) -> float:
    problem = Problem.given(model, model.sensors("indices", indices)[1], weights)
    require_use_of_weights(problem, criterion)
    if not problem.sensors:
        return 0.0
    covariance = select_solver(model, solver, problem.sensors, criterion.uses)
    return float(gains_in_turn(criterion, covariance, problem, problem.existing).sum())
