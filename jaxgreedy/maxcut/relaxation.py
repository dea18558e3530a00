"""The semidefinite relaxation of MaxCut, in low rank: a unit vector at each vertex.

Each vector in turn points against its field, which lowers trace(V'WV). Any vectors give a bound.
With y[i] = (WV)[i].V[i] and m the least eigenvalue of W - diag(y), every choice of spins s has
s'Ws >= sum(y) + n m, and its cut weighs (sum(W) - s'Ws) / 4.
"""

import math
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import linalg, sparse

from ..runtime import loops
from ..runtime.compiled import jit
from .blocks import Blocks, sweep
from .colouring import Laid

RANK = 32
_MOMENTUM = 0.85
_SWEEPS, _MOST_EDGES = 1500, 1e9  # a larger graph gets fewer sweeps, and a looser bound
_AT_ONCE = 50  # sweeps in one call
_WHOLE = 500  # vertices, up to which all the eigenvalues are found
_CHANCE = 1e-15  # that a Lanczos value with its margin is above the least eigenvalue


def vectors(laid: Laid, seed: int, sweeps: int | None = None) -> np.ndarray:
    """A row a vertex."""
    state = np.random.default_rng(seed).standard_normal((1, laid.size, RANK), np.float32)
    state /= np.linalg.norm(state, axis=2, keepdims=True)
    sweeps = int(np.clip(_MOST_EDGES / laid.work, 60, _SWEEPS)) if sweeps is None else sweeps
    size = int(np.clip(2e7 // laid.work, 1, _AT_ONCE)) if laid.on_cpu else _AT_ONCE
    last = state
    for done in range(0, sweeps, size):
        with laid.at_home(8 * RANK):
            count = np.array([min(size, sweeps - done)], np.int32)
            state = np.asarray(_descend(state, count, laid.blocks))
        if abs(state - last).max() < 1e-4:
            break
        last = state
    return state[0, laid.rows].astype(float)


@jit(compiler_options=loops.WIDE)
def _descend(state: Float[Array, "1 n r"], count: Int[Array, " 1"], blocks: Blocks) -> Array:
    def unit(rows: Array) -> Array:
        return rows / jnp.sqrt(jnp.sum(rows**2, axis=1, keepdims=True) + 1e-30)

    def turn(first: Array, own: Array, field: Array) -> Array:
        return unit(-(1 + _MOMENTUM) * unit(field) - _MOMENTUM * own)

    def sweeps(state: Array, count: Array, blocks: Blocks) -> Array:
        def once(state: Array, _: Array) -> tuple[Array, None]:
            return sweep(blocks, state, turn), None

        return loops.scan(once, state, _AT_ONCE, count, small=False)[0]

    return loops.each(sweeps, state, count, shared=(blocks,))


def upper_bound(laid: Laid, found: np.ndarray, seed: int) -> float:
    """On the weight of every cut, whatever the vectors."""
    matrix = laid.matrix / laid.scale
    y, degrees = np.einsum("vr,vr->v", matrix @ found, found), abs(matrix).sum(axis=1)
    # Scaled by the degrees, a hub does not widen the spectrum, and m is paid by the degree.
    roots = sparse.diags_array(np.divide(1, np.sqrt(degrees), 0 * y, where=degrees > 0))
    least = _least_eigenvalue((roots @ (matrix - sparse.diags_array(y)) @ roots).tocsr(), seed)
    relaxed = (matrix.sum() - y.sum() - (min(least, 0) - 1e-11) * degrees.sum()) / 4
    return float(min(relaxed * laid.scale, laid.matrix.data.clip(0).sum() / 2 * (1 + 1e-12)))


def _least_eigenvalue(matrix: Any, seed: int) -> float:
    """A lower bound on it.

    After k Lanczos steps from a random start, the chance that the estimate is off by more than a
    share e of the spectrum's width is under 1.648 sqrt(n) exp(-sqrt(e) (2k - 1)) (Kuczynski and
    Wozniakowski 1992).
    """
    n = matrix.shape[0]
    if n <= _WHOLE:
        return float(linalg.eigvalsh(matrix.toarray(), subset_by_index=(0, 0))[0])
    steps = int(np.clip(2e9 / (matrix.nnz + 4 * n), 200, 2000))
    now, before = np.random.default_rng([seed, 1]).normal(size=n), np.zeros(n)
    now /= np.linalg.norm(now)
    diagonal, beside = [], [0.0]
    for _ in range(steps):
        step = matrix @ now - beside[-1] * before
        diagonal.append(np.einsum("v,v", step, now))
        step -= diagonal[-1] * now
        beside.append(math.sqrt(np.einsum("v,v", step, step)))
        if beside[-1] < 1e-13:  # it has found every eigenvalue
            break
        now, before = step / beside[-1], now
    low, high = linalg.eigvalsh_tridiagonal(diagonal, beside[1:-1], lapack_driver="sterf")[[0, -1]]
    share = (math.log(1.648 * math.sqrt(n) / _CHANCE) / (2 * steps - 1)) ** 2
    return float(low - (high - low) * share / (1 - 2 * share))


def hyperplanes(laid: Laid, found: np.ndarray, count: int, seed: int) -> np.ndarray:
    """The spins of the best of some random hyperplanes (Goemans and Williamson 1995)."""
    random = np.random.default_rng([seed, 2])
    best: list[Any] = []
    for done in range(0, count, RANK):
        normals = random.normal(size=(min(RANK, count - done), RANK))
        spins = np.where(found @ normals.T >= 0, 1.0, -1.0)
        scores = laid.scores(spins)
        best = max(best, [scores.max(), -done, spins[:, scores.argmax()]])
    return best[-1]
