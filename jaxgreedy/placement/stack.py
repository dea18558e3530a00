"""Placing on a stack of covariance matrices. Plain greedy MI is one vmapped kernel."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Bool, Float

from ..errors import InputError
from ..runtime import backend, memory
from ..runtime.compiled import jit
from ..runtime.threads import one_at_a_time
from .covariance import dense
from .covariance.covariance import require_definite
from .covariance.elimination import Shifted
from .criteria.criterion import Criterion
from .criteria.information import MutualInformation
from .models.matrix import Matrix
from .plan import Plan, checked_bound
from .problem import Problem
from .search.greedy import Greedy
from .search.network import Network, Search
from .search.rules import Rules
from .solve import solve


def greedy(
    matrix: Float[Array, "n n"], allowed: Bool[Array, " n"], k: int
) -> tuple[Array, Array, Array, Array]:
    """Run Algorithm 1 of Krause et al. (2008) on one covariance matrix.

    It is pure, for `jit` and `vmap`, and needs 64-bit mode. It checks nothing: a matrix that is not
    positive definite gives NaN.

    Args:
        matrix: the covariance S of the readings, noise included.
        allowed: true for the sites that may take a sensor.
        k: the number of sensors, which is static.

    Returns:
        The picks; their gains; bounds on the MI of any 1, 2 and so on up to k sensors; and
        S[y,y] P[y,y] at each site, where P is the inverse, which shows how ill-conditioned S is.

    Example:
        >>> matrix = np.array([[1.0, 0.6, 0.0], [0.6, 1.0, 0.6], [0.0, 0.6, 1.0]])
        >>> with jax.enable_x64(True):
        ...     jax.jit(greedy, static_argnums=2)(matrix, np.ones(3, bool), 1)[0].tolist()
        [1]
    """
    inverse = dense.gram(dense.inverse_factor(matrix, jnp.zeros(1)))
    s, p = (Shifted(dense.Stored(m), m.diagonal()) for m in (matrix, inverse))
    search = Search(MutualInformation(matrix=s, precision=p, ceiling=p.diagonal), Rules(allowed))

    def step(carried: tuple[Network, Array], _: None) -> tuple[tuple[Network, Array], None]:
        network = Greedy().step(search, carried[0], None, True)[0]
        return (network, search.tighten(network, carried[1])), None

    network = search.empty(k)
    bounds = search.tighten(network, jnp.full(k, jnp.inf))
    network, bounds = lax.scan(step, (network, bounds), length=k)[0]
    return network.cells, network.gains, bounds, s.diagonal * p.diagonal


def place_stack(problem: Problem, criterion: Criterion, refine: bool) -> Plan:
    """Return the plans for a stack as one, with a leading axis."""
    if problem.budget is not None:
        raise InputError("a budget gives plans of different lengths: place each matrix on its own")
    assert isinstance(problem.model, Matrix)
    stack, plain = problem.model.matrix, type(criterion) is MutualInformation and not refine
    if plain and not len(problem.existing) and problem.solver in ("auto", "dense"):
        sites, gains, bounds = _all_at_once(stack, problem.allowed, problem.k)
        baseline = np.zeros(len(stack))
    else:
        plans = [solve(replace(problem, model=Matrix(m)), criterion, refine) for m in stack]
        fields = ("indices", "gains", "bounds", "baseline")
        sites, gains, bounds, baseline = (np.array([getattr(p, f) for p in plans]) for f in fields)
    return Plan(
        indices=sites,
        gains=gains,
        value=baseline + gains.sum(axis=1),
        upper_bound=checked_bound(bounds[:, -1], np.c_[baseline, gains], criterion),
        bounds=bounds,
        solver="dense",
        exact=True,
        refined=bool(refine),
        baseline=baseline,
        cost=None,
        device=backend.device_name(),
        objective=criterion,
        problem=problem,
    )


def _all_at_once(stack: np.ndarray, allowed: np.ndarray, k: int) -> list[np.ndarray]:
    each, room = 40 * stack[0].size + 48 * k**2, backend.free_memory()
    size = min(len(stack), max(1, min(room // 2, backend.current().stack_bytes) // each))
    memory.require(
        size * each, f"a covariance of {stack.shape[1]:,} sites", "place each alone", room
    )

    def chunk(start: int) -> tuple[np.ndarray, ...]:
        return jax.device_get(
            _greedy_on_each(stack[np.arange(start, start + size) % len(stack)], allowed, k)
        )

    parts = zip(*(chunk(start) for start in range(0, len(stack), size)), strict=True)
    *found, condition = (np.concatenate(part)[: len(stack)] for part in parts)
    require_definite(condition)
    return found


@one_at_a_time
@jit(static_argnames="k")
def _greedy_on_each(stack: Array, allowed: Array, k: int) -> tuple[Array, ...]:
    return jax.vmap(lambda matrix: greedy(matrix, allowed, k))(stack)
