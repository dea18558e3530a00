"""Sums over every cut of small graphs, a block of cuts at a time."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Float

from ..errors import TooLarge
from ..runtime import backend, loops
from ..runtime.compiled import jit
from ..runtime.parallel import checkpoint
from .noise import COPIES
from .pairs import Batch
from .trials import Estimator, chunk_size

MAX_VERTICES = 30
_LOW = 10  # vertices whose sides vary along a row of cuts
_AT_ONCE = 2**11  # rows of a pair in one call, which nothing can interrupt

# From how far some cuts fall short of each graph's best, the graphs and a parameter's values: sums.
Terms = Callable[[Float[Array, "g cuts"], Float[Array, "g n n"], Array], Array]


def enumerating(count: Callable[[Batch], Any], n: int, graphs: int) -> Estimator:
    """An estimator that goes over every cut of so many graphs a pair."""
    if n > MAX_VERTICES:
        raise TooLarge(f"all cuts can be enumerated on at most {MAX_VERTICES} vertices, not {n}")
    block = (_parts(n).shape[2] + n) * 2 ** min(_LOW, n - 1)
    size = chunk_size(max(2 ** (n - 1), n * n))
    return Estimator(count, size, 8 * (3 * graphs * block + COPIES * n * n))


def heaviest(graphs: Any) -> Float[np.ndarray, "pairs g"]:
    """The weight of each graph's best cut."""
    parts = _parts(graphs.shape[-1])
    return np.max([checkpoint(_best(graphs, part)) for part in parts], axis=0)


def summed(terms: Terms, graphs: Any, best: np.ndarray, values: np.ndarray) -> np.ndarray:
    parts = _parts(graphs.shape[-1])
    return np.sum([checkpoint(_sum(terms, graphs, best, values, p)) for p in parts], axis=0)


def _parts(n: int) -> np.ndarray:
    """The rows' numbers, by call and by block. A block fills a CPU's cache, or a GPU's cores."""
    rows = 2 ** max(n - 1 - _LOW, 0)
    block = min(rows, backend.current().cut_rows, _AT_ONCE)
    return np.arange(rows).reshape(max(rows // _AT_ONCE, 1), -1, block)


@jit(compiler_options=loops.FUSED)
def _best(graphs: Array, rows: Array) -> Float[Array, "pairs g"]:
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
    """A function from the numbers of some rows to the weights of all their cuts."""
    count, n, _ = graphs.shape
    low = min(_LOW, n - 1)

    def sides(numbers: Array, shift: int) -> Array:
        return ((numbers[:, None] << shift >> np.arange(n)[None]) & 1).astype(float)[None]

    def cut(sides: Array) -> Array:
        return (sides @ graphs * (1 - sides)).sum(axis=2)

    # The last vertex stays out of S. With S in two parts, cut(S) = cut(A) + cut(B) - 2 w(A, B).
    near = sides(jnp.arange(2**low), 0)
    near_cuts, near_pull = cut(near), graphs @ near.mT

    def weights(numbers: Array) -> Float[Array, "g cuts"]:
        far = sides(numbers, low)
        total = cut(far)[:, :, None] + near_cuts[:, None] - 2 * far @ near_pull
        trivial = (numbers[:, None] == 0) & (jnp.arange(2**low)[None] == 0)
        return jnp.where(trivial[None], -jnp.inf, total).reshape(count, -1)

    return weights
