"""The semidefinite relaxation of MaxCut, in low rank: a unit vector at each vertex.

Each vector in turn points against its field, which lowers trace(V'WV). Any vectors give a bound.
With y[i] = (WV)[i].V[i] and m the least eigenvalue of W - diag(y), every choice of spins s has
s'Ws >= sum(y) + n m, and its cut weighs (sum(W) - s'Ws) / 4.
"""

import math

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int
from scipy import linalg, sparse

from ...runtime import loops
from ...runtime.compiled import jit
from .blocks import Blocks, sweep
from .coloured import ColouredGraph
from .effort import STAGE_EDGES

# The bound holds whatever these are. They are empirical, and decide how tight it is.
RANK = 32  # The coordinates of each vector. So many match annealing's lanes.
_MOMENTUM = 0.85  # Each vector overshoots by this much, which speeds up convergence.
_SWEEPS = 60, 1500
_TOTAL_EDGES = 1e9  # The sweeps read about so many edges, within the range above.
_CONVERGED = 1e-4  # The sweeps end once a call moves no coordinate this far.
_CALL_SWEEPS = 50
_LANCZOS_STEPS = 200, 2000
_LANCZOS_EDGES = 2e9  # The steps read about so many edges, within the range above.
_DENSE_VERTICES = 500  # Up to so many, a dense eigensolver is quicker than Lanczos.

_RISK = 1e-15  # The chance that a Lanczos value, with its margin, is above the least eigenvalue.
_ROUNDING = 1e-11  # A margin for the rounding of that eigenvalue, in a spectrum of width about 1.


def solve(graph: ColouredGraph, seed: int, sweeps: int | None = None) -> np.ndarray:
    """Return a unit vector for each vertex, by coordinate descent from a random start."""
    state = np.random.default_rng(seed).standard_normal((1, graph.size, RANK), np.float32)
    state /= np.linalg.norm(state, axis=2, keepdims=True)
    if sweeps is None:
        sweeps = int(np.clip(_TOTAL_EDGES / graph.sweep_cost, *_SWEEPS))
    call_length = _CALL_SWEEPS
    if graph.on_cpu:  # Nothing can interrupt a call, so a large graph gets short ones.
        call_length = int(np.clip(STAGE_EDGES // graph.sweep_cost, 1, _CALL_SWEEPS))
    for done in range(0, sweeps, call_length):
        count = np.array([min(call_length, sweeps - done)], np.int32)
        with graph.using_device(row_bytes=8 * RANK):
            previous, state = state, np.asarray(_descend(state, count, graph.blocks))
        if abs(state - previous).max() < _CONVERGED:
            break
    return state[0, graph.rows].astype(float)


@jit(compiler_options=loops.WIDE)
def _descend(state: Float[Array, "1 n r"], count: Int[Array, " 1"], blocks: Blocks) -> Array:
    """Make `count` sweeps. It is a batch of one, since that is how a loop becomes native."""

    def unit(rows: Array) -> Array:
        return rows / jnp.sqrt(jnp.sum(rows**2, axis=1, keepdims=True) + 1e-30)

    def oppose_field(first: Array, own: Array, field: Array) -> Array:
        return unit(-(1 + _MOMENTUM) * unit(field) - _MOMENTUM * own)

    def sweeps(state: Array, count: Array, blocks: Blocks) -> Array:
        def once(state: Array, _: Array) -> tuple[Array, None]:
            return sweep(blocks, state, oppose_field), None

        return loops.scan(once, state, _CALL_SWEEPS, count, small=False)[0]

    return loops.each(sweeps, state, count, shared=(blocks,))


def upper_bound(graph: ColouredGraph, vectors: np.ndarray, seed: int) -> float:
    """Bound the weight of every cut. Any vectors give a true bound, and good ones a tight one."""
    matrix = graph.matrix / graph.scale
    y = np.einsum("vr,vr->v", matrix @ vectors, vectors)
    # Scaled by the degrees, a hub does not widen the spectrum, and m is paid by the degree.
    degrees = abs(matrix).sum(axis=1)
    scaling = sparse.diags_array(np.divide(1, np.sqrt(degrees), 0 * y, where=degrees > 0))
    slack = scaling @ (matrix - sparse.diags_array(y)) @ scaling
    least = min(_least_eigenvalue(slack.tocsr(), seed), 0) - _ROUNDING
    relaxed = (matrix.sum() - y.sum() - least * degrees.sum()) / 4
    every_positive_edge = graph.matrix.data.clip(0).sum() / 2 * (1 + 1e-12)
    return float(min(relaxed * graph.scale, every_positive_edge))


def _least_eigenvalue(matrix: sparse.csr_array, seed: int) -> float:
    """Return a lower bound on a symmetric matrix's least eigenvalue.

    After k Lanczos steps from a random start, the chance that the estimate is off by more than a
    share e of the spectrum's width is under 1.648 sqrt(n) exp(-sqrt(e) (2k - 1)) (Kuczynski and
    Wozniakowski 1992).
    """
    n = matrix.shape[0]
    if n <= _DENSE_VERTICES:
        return float(linalg.eigvalsh(matrix.toarray(), subset_by_index=(0, 0))[0])
    steps = int(np.clip(_LANCZOS_EDGES / (matrix.nnz + 4 * n), *_LANCZOS_STEPS))
    current, previous = np.random.default_rng([seed, 1]).normal(size=n), np.zeros(n)
    current /= np.linalg.norm(current)
    diagonal, off_diagonal = [], [0.0]
    for _ in range(steps):
        step = matrix @ current - off_diagonal[-1] * previous
        diagonal.append(np.einsum("v,v", step, current))
        step -= diagonal[-1] * current
        off_diagonal.append(math.sqrt(np.einsum("v,v", step, step)))
        if off_diagonal[-1] < 1e-13:  # It has found every eigenvalue.
            break
        current, previous = step / off_diagonal[-1], current
    ritz_values = linalg.eigvalsh_tridiagonal(diagonal, off_diagonal[1:-1], lapack_driver="sterf")
    low, high = ritz_values[0], ritz_values[-1]
    share = (math.log(1.648 * math.sqrt(n) / _RISK) / (2 * steps - 1)) ** 2
    return float(low - (high - low) * share / (1 - 2 * share))


def round_by_hyperplanes(
    vectors: np.ndarray, count: int, random: np.random.Generator
) -> np.ndarray:
    """Cut the vectors by random hyperplanes (Goemans and Williamson 1995), a row of sides each."""
    normals = random.standard_normal((count, vectors.shape[1]), vectors.dtype)
    return normals @ vectors.T > 0


def best_rounding(graph: ColouredGraph, vectors: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return the sides of the first of the heaviest cuts that `count` hyperplanes make."""
    random = np.random.default_rng([seed, 2])
    best_score = -np.inf
    # They come a few at a time, so that the cuts take no more memory than the vectors.
    for done in range(0, count, RANK):
        sides = round_by_hyperplanes(vectors, min(RANK, count - done), random)
        scores = graph.scores(np.where(np.ascontiguousarray(sides.T), 1.0, -1.0))
        if scores.max() > best_score:
            best_score, best = scores.max(), sides[scores.argmax()]
    return best
