"""`place`: from a model and constraints to a plan."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from .. import memory, runtime
from ..errors import InputError, one_of
from .covariance import dense
from .covariance.choose import require_definite
from .covariance.elimination import Shifted
from .criteria.criterion import CRITERIA, MutualInformation
from .criteria.objective import OBJECTIVES
from .models.model import DENSE_BYTES, Matrix, Model, as_model
from .plan import Plan
from .score import gains_in_turn, solver_for
from .search.driver import search
from .search.greedy import greedy
from .search.rules import Request, Rules, checked


@runtime.precise
def place(
    model: Any,
    k: int | None = None,
    criterion: str = "mi",
    candidates: Any = None,
    existing: Any = (),
    costs: Any = None,
    budget: float | None = None,
    spacing: float | None = None,
    refine: bool = False,
    solver: str = "auto",
) -> Plan:
    """Choose k new sensors greedily, and certify how near to the best they are.

    Args:
        model: a model, a covariance matrix with the noise included, or a stack of those.
        k: the number of new sensors. With a budget it is an optional cap.
        criterion: `mi` (Krause et al. 2008), `entropy` or `variance`.
        candidates: where sensors may go, as indices, ids or a mask. The rest is still predicted.
        existing: sensors already built. They are free, and count in the value.
        costs: one for each site, to keep within `budget`.
        spacing: the least distance from a new sensor to any other, in km on the Earth.
        refine: afterwards, swap sensors until no swap helps.
        solver: `auto`, `dense`, `kronecker`, `lowrank` or `local`.

    >>> import jaxgreedy as jg
    >>> line = jg.GaussianProcess(np.linspace(0, 1, 60), jg.RBF(length=0.1), noise=0.1)
    >>> round(place(line, k=5).value, 6)
    5.473493
    """
    model, criterion = as_model(model), one_of("criterion", criterion, CRITERIA)
    request = checked(model, k, candidates, existing, costs, budget, spacing)
    if isinstance(model, Matrix) and model.matrix.ndim == 3:
        return _place_stack(model, request, criterion, refine, solver)
    return solve(model, request, criterion, refine, solver)


def solve(model: Model, request: Request, criterion: str, refine: bool, name: str) -> Plan:
    solver = solver_for(model, name, request.slots, columns_only=criterion == "entropy")
    objective = OBJECTIVES[criterion](solver, request)
    places, fixed = objective.places, len(request.existing)
    existing = request.existing if places is None else np.searchsorted(places, request.existing)
    rules = request.rules(model, places)
    options = []
    for sites, found, bounds in search(
        objective.criterion, rules, request, existing, refine=refine, exact=objective.exact
    ):
        sites = sites if places is None else places[sites]
        if found is not None and objective.exact:
            gains = found + objective.offset
        else:
            gains = gains_in_turn(solver, criterion, sites)
        options.append((sites, gains, bounds))
    sites, gains, bounds = max(options, key=lambda option: option[1].sum())

    if objective.bounds is not None:
        bounds = objective.bounds
    bounds = bounds + objective.offset * np.arange(fixed + 1, request.slots + 1)
    value = float(gains.sum())
    return Plan(
        indices=model.support[sites[fixed:]],
        gains=gains[fixed:],
        value=value,
        upper_bound=max(value, float(bounds[-1] if request.budget is None else bounds.max())),
        bounds=bounds[: len(sites) - fixed],
        solver=solver.name,
        criterion=criterion,
        exact=objective.exact,
        existing=model.support[request.existing],
        baseline=float(gains[:fixed].sum()),
        cost=None if request.costs is None else float(request.costs[sites[fixed:]].sum()),
        device=runtime.device_name(),
        model=model,
    )


def _place_stack(model: Matrix, request: Request, criterion: str, refine: bool, name: str) -> Plan:
    if request.budget is not None:
        raise InputError("a budget gives plans of different lengths: place each matrix on its own")
    stack = model.matrix
    if criterion != "mi" or refine or len(request.existing) or name not in ("auto", "dense"):
        plans = [solve(Matrix(matrix), request, criterion, refine, name) for matrix in stack]
        fields = ("indices", "gains", "bounds", "baseline")
        sites, gains, bounds, baseline = (np.array([getattr(p, f) for p in plans]) for f in fields)
    else:
        sites, gains, bounds = _greedy_stack(stack, request)
        baseline = np.zeros(len(stack))
    value = baseline + gains.sum(axis=1)
    return Plan(
        indices=sites,
        gains=gains,
        value=value,
        upper_bound=np.maximum(value, bounds[:, -1]),
        bounds=bounds,
        solver="dense",
        criterion=criterion,
        exact=True,
        existing=request.existing,
        baseline=baseline,
        cost=None,
        device=runtime.device_name(),
        model=model,
    )


def _greedy_stack(stack: np.ndarray, request: Request) -> list[np.ndarray]:
    each = DENSE_BYTES * stack[0].size + 48 * request.k**2
    room = memory.on_device()
    memory.require(each, f"a covariance of {stack.shape[1]:,} sites", "place each alone", room)
    size = min(len(stack), max(1, min(room // 2, 2**24 if runtime.on_cpu() else 2**32) // each))

    def chunk(start: int) -> Any:
        some = stack[np.arange(start, start + size) % len(stack)]
        return jax.device_get(_greedy_each(some, Rules(jax.device_put(request.allowed)), request.k))

    parts = zip(*(chunk(start) for start in range(0, len(stack), size)), strict=True)
    variances, precisions, *found = (np.concatenate(part)[: len(stack)] for part in parts)
    require_definite(variances, precisions)
    return found


@jax.jit(static_argnames="k")
def _greedy_each(stack: jax.Array, rules: Rules, k: int) -> tuple[jax.Array, ...]:
    def one(matrix: jax.Array) -> tuple[jax.Array, ...]:
        covariance = Shifted(dense.Dense(matrix), jnp.zeros(1))
        precision = Shifted(dense.gram(dense.inverse_root(matrix, jnp.zeros(1))), jnp.zeros(1))
        diagonals = covariance.diagonal(), precision.diagonal()
        found = greedy(MutualInformation(covariance, precision, *diagonals), rules, k)
        return *diagonals, found.sites[:k], found.gains[:k], found.bounds

    return jax.vmap(one)(stack)
