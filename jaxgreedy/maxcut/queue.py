"""The vertex of least cost, when a step changes only the costs of one vertex's neighbours.

A dense graph reads them all. A sparse one keeps a floor for each block of about sqrt(n) vertices.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ..runtime.selection import argmin, get, lazy_argmin, ordered, put
from .graphs import Graph, Sparse, Vertex, fold_edges, zeros

# Given a function that takes part of any per-vertex array, returns the costs of that part.
Costs = Callable[[Callable[[Array], Array]], Float[Array, "..."]]
Floors = Int[Array, " blocks"] | None


def start(graph: Graph) -> Floors:
    if not isinstance(graph, Sparse):
        return None
    return ordered(zeros(graph)[:: _block(graph)] - jnp.inf)


def cheapest(graph: Graph, floors: Floors, changed: Vertex, costs: Costs) -> tuple[Floors, Vertex]:
    """The first vertex of least cost. Only the neighbours of `changed` may have become cheaper."""
    if floors is None:
        return None, argmin(costs(lambda array: array))
    assert isinstance(graph, Sparse)
    size, n = _block(graph), len(graph.start)

    def lower(floors: Array, u: Vertex, _: Array) -> Array:
        block, cost = lax.div(u, jnp.int32(size)), ordered(costs(lambda array: get(array, u)))
        return put(floors, block, jnp.minimum(get(floors, block), cost))

    def head(block: Array) -> Array:
        return jnp.minimum(block * size, n - size)

    def row(block: Array) -> Array:
        return costs(lambda array: lax.dynamic_slice_in_dim(array, head(block), size))

    floors, block, offset = lazy_argmin(fold_edges(graph, changed, lower, floors), row)
    return floors, head(block) + offset


def _block(graph: Sparse) -> int:
    return 2 ** ((len(graph.start) - 1).bit_length() // 2)
