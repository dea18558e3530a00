"""Edge contraction (EC): backward greedy."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from ..runtime import backend, loops
from ..runtime.selection import argmin, get, lazy_argmin, ordered, put, replace
from .graphs import Size, any_matrix, no_pair
from .traces import Contraction


@any_matrix
def ec(
    graph: Float[Array, "n n"],
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: loops.Watch | None = None,
) -> Contraction:
    """Contract the lightest pair until two super vertices remain. Their weights add.

    With `restart`, vertices 0 and 1, which a shuffle has made a random pair, are contracted first.
    Vertices from `n` on are padding, and their steps merge vertex 0 with itself. So do the steps
    after a `watch`, which sees each pair, has ended the run.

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
    def step(state: tuple[Any, ...], t: Array) -> tuple[tuple[Any, ...], Array]:
        weights, gone, floors, i, merged = state
        weights = put(put(weights, i, merged), i, merged, axis=1)
        if backend.current().dynamic_loops:  # about three rows a step need reading
            keys = ordered(merged)
            floors = replace(jnp.minimum(floors, keys), i, keys.min())
            floors, i, j = lazy_argmin(floors, lambda v: get(weights, v) + gone)
        else:  # a loop of unknown length would wait for the host
            i, j = jnp.divmod(argmin((weights + gone[None] + gone[:, None]).ravel()), size)
        gone = replace(gone, j, jnp.inf)
        floors = replace(floors, j, ordered(jnp.array(jnp.inf, graph.dtype)))
        merged = get(weights, i) + get(weights, j) + gone
        return (weights, gone, floors, i, merged), jnp.where(t < steps, jnp.stack([i, j]), 0)

    state: tuple[Any, ...]
    state = graph, jnp.zeros(size, graph.dtype), ordered(graph).min(axis=1), jnp.int32(0), graph[0]
    return Contraction(loops.scan(step, state, size - 2, jnp.int32(steps), watch)[1])
