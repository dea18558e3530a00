"""A lazy priority queue, for steps that change only the costs of one vertex's neighbours.

On a dense graph it reads every cost. On a sparse one it keeps a lower bound, or floor, for each
block of about sqrt(n) vertices, and reads only the blocks whose floors are lowest.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Float, Int

from ..runtime.selection import argmin, get, lazy_argmin, ordered, put
from .graphs import Graph, Sparse, Vertex, fold_edges, zeros

# Given a function that selects part of any array over the vertices, this returns that part's costs.
Costs = Callable[[Callable[[Array], Array]], Float[Array, "..."]]
Floors = Int[Array, " blocks"] | None


def initial_floors(graph: Graph) -> Floors:
    """Return floors that hold for any costs. A dense graph needs none."""
    if not isinstance(graph, Sparse):
        return None
    return ordered(zeros(graph)[:: _block_size(graph)] - jnp.inf)


def cheapest(graph: Graph, floors: Floors, changed: Vertex, costs: Costs) -> tuple[Floors, Vertex]:
    """Return the new floors and the first vertex of least cost.

    Since the last call, only the neighbours of `changed` may have become cheaper.
    """
    if floors is None:
        return None, argmin(costs(lambda array: array))
    assert isinstance(graph, Sparse)
    size, n = _block_size(graph), len(graph.start)

    def lower(floors: Array, u: Vertex, _: Array) -> Array:
        block, cost = lax.div(u, jnp.int32(size)), ordered(costs(lambda array: get(array, u)))
        return put(floors, block, jnp.minimum(get(floors, block), cost))

    def head(block: Array) -> Array:
        return jnp.minimum(block * size, n - size)

    def row(block: Array) -> Array:
        return costs(lambda array: lax.dynamic_slice_in_dim(array, head(block), size))

    floors, block, offset = lazy_argmin(fold_edges(graph, changed, lower, floors), row)
    return floors, head(block) + offset


def _block_size(graph: Sparse) -> int:
    return 2 ** ((len(graph.start) - 1).bit_length() // 2)
