"""Sums over every cut of small graphs, a block of cuts at a time."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ..errors import TooLarge
from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from .pairs.batch import Batch
from .pairs.limits import COPIES
from .trials import Estimator, chunk_size

MAX_VERTICES = 30  # They have half a billion cuts.
_ROW_VERTICES = 10  # The cuts come in rows, along which the sides of so many vertices vary.
_CALL_ROWS = 2**11  # Nothing can interrupt a call, so it takes only so many rows of a pair.

# This takes the gaps between some cuts and each graph's best, the graphs, and a parameter's values.
# It returns those cuts' part of a sum.
Terms = Callable[[Float[Array, "g cuts"], Float[Array, "g n n"], Array], Array]


def enumerating_estimator(count: Callable[[Batch], np.ndarray], n: int, graphs: int) -> Estimator:
    """Return an estimator that goes over every cut of so many graphs for each pair."""
    if n > MAX_VERTICES:
        raise TooLarge(f"all cuts can be enumerated on at most {MAX_VERTICES} vertices, not {n}")
    block = (_row_numbers(n).shape[2] + n) * 2 ** min(_ROW_VERTICES, n - 1)
    size = chunk_size(max(2 ** (n - 1), n * n))
    return Estimator(count, size, 8 * (3 * graphs * block + COPIES * n * n))


def heaviest_cuts(graphs: Array | np.ndarray) -> Float[np.ndarray, "pairs g"]:
    """Return the weight of each graph's heaviest cut."""
    parts = _row_numbers(graphs.shape[-1])
    return np.max([checkpoint(_heaviest(graphs, part)) for part in parts], axis=0)


def sum_over_cuts(
    terms: Terms, graphs: Array | np.ndarray, best: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Sum some terms over all cuts, for each pair and each of a parameter's values."""
    parts = _row_numbers(graphs.shape[-1])
    return np.sum([checkpoint(_sum(terms, graphs, best, values, p)) for p in parts], axis=0)


def _row_numbers(n: int) -> np.ndarray:
    """Arrange the rows by call and by block. A block fills a CPU's cache, or a GPU's cores."""
    rows = 2 ** max(n - 1 - _ROW_VERTICES, 0)
    block = min(rows, backend.current().cut_rows, _CALL_ROWS)
    return np.arange(rows).reshape(max(rows // _CALL_ROWS, 1), -1, block)


@jit(compiler_options=loops.FUSED)
def _heaviest(graphs: Array, rows: Array) -> Float[Array, "pairs g"]:
    def one(graphs: Array) -> Array:
        weights = _cut_weights(graphs)
        return lax.map(lambda numbers: weights(numbers).max(axis=1), rows).max(axis=0)

    return jax.vmap(one)(graphs.astype(float))


@jit(static_argnums=0, compiler_options=loops.FUSED)
def _sum(terms: Terms, graphs: Array, best: Array, values: Array, rows: Array) -> Array:
    def one(graphs: Array, best: Array) -> Array:
        weights = _cut_weights(graphs)

        def block(numbers: Array) -> Array:
            return terms(best[:, None] - weights(numbers), graphs, values)

        zero = jnp.zeros_like(jax.eval_shape(block, rows[0]))
        return lax.scan(lambda total, numbers: (total + block(numbers), None), zero, rows)[0]

    return jax.vmap(one)(graphs.astype(float), best)


def _cut_weights(graphs: Float[Array, "g n n"]) -> Callable[[Array], Float[Array, "g cuts"]]:
    """Return a function from the numbers of some rows to the weights of all their cuts."""
    count, n, _ = graphs.shape
    low = min(_ROW_VERTICES, n - 1)

    def sides(numbers: Array, shift: int) -> Array:
        return ((numbers[:, None] << shift >> np.arange(n)[None]) & 1).astype(float)[None]

    def cut(sides: Array) -> Array:
        return (sides @ graphs * (1 - sides)).sum(axis=2)

    # The last vertex stays out of S. With S in two parts, cut(S) = cut(A) + cut(B) - 2 w(A, B).
    inner = sides(jnp.arange(2**low), 0)
    inner_cuts, inner_fields = cut(inner), graphs @ inner.mT

    def weights(numbers: Array) -> Float[Array, "g cuts"]:
        outer = sides(numbers, low)
        total = cut(outer)[:, :, None] + inner_cuts[:, None] - 2 * outer @ inner_fields
        trivial = (numbers[:, None] == 0) & (jnp.arange(2**low)[None] == 0)
        return jnp.where(trivial[None], -jnp.inf, total).reshape(count, -1)

    return weights
