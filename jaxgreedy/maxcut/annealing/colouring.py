"""Greedy graph colouring. Vertices of one colour are not neighbours, so they can flip together."""

import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int
from scipy import sparse

from ...runtime import backend, loops
from ...runtime.compiled import jit, rounded
from ...runtime.selection import get, put

_DENSE = 1 / 3  # Above this density, colours would be so small that each vertex gets its own.


def colour_vertices(matrix: sparse.csr_array, order: np.ndarray) -> np.ndarray:
    """Give each vertex, in this order, the first colour that none of its neighbours has."""
    n = len(order)
    if matrix.nnz > _DENSE * n * n:
        return np.arange(n)
    size, edges = rounded(n + 1, 4096), rounded(matrix.nnz, 2**14)
    parts = (order, size), (matrix.indptr, size), (matrix.indices, edges)
    padded = [np.pad(part.astype(np.int32), (0, length - len(part))) for part, length in parts]
    with backend.using_cpu():  # Each vertex waits for the one before it.
        return np.asarray(_colour(np.array([n], np.int32), *padded))[0, :n]


@jit(compiler_options=loops.NATIVE)
def _colour(count: Int[Array, " 1"], *graph: Array) -> Int[Array, "1 n"]:
    """Colour `count` vertices. It is a batch of one, since that is how a loop becomes native."""

    def colour_all(n: Array, order: Array, offsets: Array, ends: Array) -> Array:
        def colour_one(turn: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            colours, barred_for = state
            v = get(order, turn)

            def bar(edge: Array, barred_for: Array) -> Array:
                return put(barred_for, get(colours, get(ends, edge)), v)

            barred_for = lax.fori_loop(get(offsets, v), get(offsets, v + 1), bar, barred_for)
            free = lax.while_loop(lambda c: get(barred_for, c) == v, lambda c: c + 1, jnp.int32(0))
            return put(colours, v, free), barred_for

        uncoloured = jnp.full_like(order, len(order) - 1)
        return lax.fori_loop(jnp.int32(0), n, colour_one, (uncoloured, jnp.full_like(order, -1)))[0]

    return loops.each(colour_all, count, shared=graph)
