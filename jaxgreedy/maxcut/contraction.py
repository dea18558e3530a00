"""Edge contraction (EC), the backward greedy algorithm."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from ..runtime import loops
from ..runtime.selection import get, ordered, put, replace
from .graphs import Size, Vertex, any_matrix, no_pair
from .traces import Contraction


class _State(NamedTuple):
    weights: Float[Array, "n n"]
    gone: Float[Array, " n"]  # It is infinite at vertices that were merged away, and else 0.
    floors: Int[Array, " n"]  # No weight in a row is under its floor.
    survivor: Vertex  # The last merge kept this vertex.
    merged: Float[Array, " n"]  # The survivor's new row, which is not in `weights` yet.


@any_matrix
def ec(
    graph: Float[Array, "n n"],
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: loops.Watch | None = None,
) -> Contraction:
    """Contract the lightest pair until two super vertices remain. Parallel edges add up.

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: unused, since the algorithm is deterministic.
        restart: first contract vertices 0 and 1, which a shuffle has made a random pair.
        n: the number of real vertices, if the rest are padding.
        watch: sees each contracted pair, and may end the run.

    Returns:
        The merges in order. Steps that are padding, or were not taken, merge vertex 0 with itself.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> ec(jnp.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])).merges.tolist()
        [[0, 1]]
    """
    size = len(graph)
    steps = (size if n is None else n) - 2
    vertices = jnp.arange(size, dtype=jnp.int32)
    if restart:
        pair = vertices[:, None] + vertices[None] == 1
        graph = jnp.where(pair, jnp.finfo(graph.dtype).min, graph)
    graph = jnp.where(no_pair(vertices[:, None], vertices[None], n), jnp.inf, graph)

    # The merged row is written at the start of the next step. The matrix is thus read only after
    # it is written, which lets XLA update it in place.
    def step(state: _State, t: Array) -> tuple[_State, Array]:
        weights, gone, floors, i, merged = state
        weights = put(put(weights, i, merged), i, merged, axis=1)
        keys = ordered(merged)
        floors = replace(jnp.minimum(floors, keys), i, keys.min())
        floors, i, j = loops.matrix_argmin(
            floors,
            row=lambda v: get(weights, v) + gone,
            whole=lambda: weights + gone[None] + gone[:, None],
        )
        gone = replace(gone, j, jnp.inf)
        floors = replace(floors, j, ordered(jnp.array(jnp.inf, graph.dtype)))
        merged = get(weights, i) + get(weights, j) + gone
        pair = jnp.where(t < steps, jnp.stack([i, j]), 0)
        return _State(weights, gone, floors, i, merged), pair

    floors = ordered(graph).min(axis=1)
    start = _State(graph, jnp.zeros(size, graph.dtype), floors, jnp.int32(0), graph[0])
    return Contraction(loops.scan(step, start, size - 2, jnp.int32(steps), watch)[1])
