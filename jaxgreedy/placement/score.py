"""The value of any set of sensors, from their k x k blocks."""

import math
from typing import Any

import jax
import numpy as np

from .. import runtime
from ..errors import InputError, one_of, whole
from .covariance.choose import Solver, choose
from .covariance.elimination import Shifted
from .covariance.posterior import Posterior
from .criteria.criterion import CRITERIA
from .models.model import Matrix, Model, as_model
from .search.rules import MAX_SENSORS

_pivots = jax.jit(Shifted.pivots)


@runtime.precise
def score(model: Any, indices: Any, criterion: str = "mi", solver: str = "auto") -> Any:
    """The criterion's value for sensors at `indices`, as `place` reports it.

    MI is 1/2 logdet S[A,A] + 1/2 logdet P[A,A]; from the `local` solver it is a lower bound.
    A stack of covariances gives one value each, for one set of sites or a row of them each.

    >>> round(score([[1.0, 0.6], [0.6, 1.0]], [0]), 4)  # -1/2 log(1 - 0.6^2)
    0.2231
    """
    model, criterion = as_model(model), one_of("criterion", criterion, CRITERIA)
    if isinstance(model, Matrix) and model.matrix.ndim == 3:
        rows = indices if np.ndim(indices) == 2 else [indices] * len(model.matrix)
        if len(rows) != len(model.matrix):
            raise InputError(
                f"there are {len(rows)} sets of sites for {len(model.matrix)} matrices"
            )
        pairs = zip(model.matrix, rows, strict=True)
        return np.array([score(matrix, row, criterion, solver) for matrix, row in pairs])
    sites = model.locate("indices", indices)
    if not whole("the number of sensors", len(sites), 0, MAX_SENSORS):
        return 0.0
    chosen = solver_for(model, solver, len(sites), columns_only=criterion != "mi")
    return float(gains_in_turn(chosen, criterion, sites).sum())


def solver_for(model: Model, name: str, slots: int, *, columns_only: bool) -> Solver:
    """A solver whose covariance is known to be positive definite."""
    solver = choose(model, name, slots, columns_only=columns_only and model.noise > 0)
    if not model.noise:
        _ = solver.diagonals
    return solver


def gains_in_turn(solver: Solver, criterion: str, sites: np.ndarray) -> np.ndarray:
    """What each sensor adds to those before it."""
    if criterion == "variance":
        posterior = Posterior(solver, sites)
        return posterior.explained(posterior.root())[1]
    s = np.asarray(_pivots(solver.covariance, sites))
    if criterion == "entropy":
        p: Any = 2 * math.pi * math.e
    elif solver.name == "local":
        p = solver.neighbourhoods.pivots(sites)
    else:
        _ = solver.diagonals
        p = np.asarray(_pivots(solver.precision, sites))
    if not (s * p > 0).all():
        raise InputError("the sensors' covariance is not positive definite: add noise")
    return np.log(s * p) / 2
