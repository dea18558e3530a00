"""The few things that an algorithm asks of a graph, answered for dense and for sparse ones."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float, Int

from ..errors import InputError
from ..runtime import loops
from ..runtime.selection import argmin, gather, get, ordered, put, replace, unordered
from ..runtime.summation import pairwise_sum

State = TypeVar("State")
Steps = TypeVar("Steps")
Vertex = Int[Array, ""]
# How many vertices are real, if isolated ones follow so that graphs of many sizes share a shape.
# Nothing may depend on that padding, not even the order in which floats are added.
Size = Int[Array, ""] | None


class Sparse(NamedTuple):
    """Vertex v has the edges from `start[v]` to `stop[v]`. Each edge is listed at both ends."""

    start: Int[Array, " n"]
    stop: Int[Array, " n"]
    ends: Int[Array, " m"]
    weights: Float[Array, " m"]
    degrees: Float[Array, " n"]  # The total weight at each vertex.
    heaviest: Float[Array, " n"]  # The largest weight at each vertex. A missing edge weighs 0.


Graph = Float[Array, "n n"] | Sparse  # A matrix is symmetric, with a zero diagonal.


def any_matrix(algorithm: Callable[..., Steps]) -> Callable[..., Steps]:
    """Let an algorithm take weights of any real type, with any diagonal.

    Its sums would overflow or round in a narrow type, and it marks vertices with infinities.
    """

    @functools.wraps(algorithm)
    def run(graph: Any, *args: Any, **kwargs: Any) -> Steps:
        if not isinstance(graph, Sparse):
            shape = jnp.shape(graph)
            if len(shape) != 2 or not 2 <= shape[0] == shape[1] or jnp.iscomplexobj(graph):
                raise InputError(
                    f"{algorithm.__name__} takes a real (n, n) matrix with n of 2 or more, "
                    f"not {graph.dtype} of shape {shape}"
                )
            short = jnp.issubdtype(graph.dtype, jnp.floating) and graph.dtype.itemsize <= 4
            weights = jnp.asarray(graph, jnp.float32 if short else float)
            graph = jnp.where(jnp.eye(len(graph), dtype=bool), 0, weights)
        return algorithm(graph, *args, **kwargs)

    return run


def zeros(graph: Graph) -> Float[Array, " n"]:
    """Return a zero for each vertex, in the type of the weights."""
    return jnp.zeros_like(graph.degrees if isinstance(graph, Sparse) else graph[0])


def degrees(graph: Graph, n: Size = None) -> Float[Array, " n"]:
    """Return the total weight at each vertex."""
    if isinstance(graph, Sparse):
        return graph.degrees
    return pairwise_sum(graph) if n is None else product(graph, zeros(graph) + 1, n)


def isolated(graph: Graph) -> Bool[Array, " n"]:
    """Tell which vertices have no edges."""
    if isinstance(graph, Sparse):
        return graph.start == graph.stop
    return ordered(abs(graph)).max(axis=1) == 0


def fold_edges(
    graph: Sparse, v: Vertex, visit: Callable[[State, Vertex, Array], State], state: State
) -> State:
    """Call `visit(state, neighbour, weight)` for each edge at v."""

    def edge(e: Array, state: State) -> State:
        return visit(state, get(graph.ends, e), get(graph.weights, e))

    return lax.fori_loop(get(graph.start, v), get(graph.stop, v), edge, state)


def add_row(graph: Graph, totals: Float[Array, " n"], v: Vertex, times: Array | float) -> Array:
    """Add a multiple of the weights at v to each neighbour's total."""
    times = jnp.asarray(times, totals.dtype)
    if not isinstance(graph, Sparse):
        return totals + times * get(graph, v)
    return fold_edges(
        graph, v, lambda totals, u, w: put(totals, u, get(totals, u) + times * w), totals
    )


def mark(graph: Graph, vector: Array, v: Vertex, value: Array | float) -> Array:
    """Set v's entry. A step on a dense graph goes over every vertex anyway."""
    return (put if isinstance(graph, Sparse) else replace)(vector, v, value)


def product(graph: Graph, vector: Float[Array, " n"], n: Size = None) -> Float[Array, " n"]:
    """Return `graph @ vector`. It is added row by row, so padding cannot change its rounding."""

    def add(total: Array, v: Vertex) -> tuple[Array, None]:
        return add_row(graph, total, v, get(vector, v)), None

    return loops.scan(add, zeros(graph), len(vector), n)[0]


def no_pair(u: Array, v: Array, n: Size) -> Bool[Array, "..."]:
    """Tell whether u and v are the same vertex, or either is padding."""
    return u == v if n is None else (u == v) | (jnp.maximum(u, v) >= n)


def heaviest_edge(graph: Graph, n: Size = None) -> tuple[Vertex, Vertex]:
    """Return the ends of the heaviest edge, and of equal ones the first in row-major order."""
    vertices = jnp.arange(len(zeros(graph)), dtype=jnp.int32)
    if isinstance(graph, Sparse):
        heaviest = graph.heaviest
    else:
        others = jnp.where(no_pair(vertices[:, None], vertices[None], n), -jnp.inf, graph)
        heaviest = unordered(ordered(others).max(axis=1))
    i = argmin(_negated(heaviest))
    row = add_row(graph, zeros(graph), i, 1)
    return i, argmin(jnp.where(no_pair(vertices, i, n), jnp.inf, _negated(row)))


def _negated(weights: Array) -> Array:
    """Negate the weights, but never to -0.0, which `argmin` would put before 0.0."""
    return jnp.where(weights == 0, 0, -weights)


def relabel(graph: Graph, order: Int[Array, " n"], rank: Int[Array, " n"] | None = None) -> Any:
    """Return the graph whose vertex v is the old `order[v]`.

    A sparse graph also needs the inverse permutation, `rank`.
    """
    if not isinstance(graph, Sparse):
        return gather(gather(graph, order).T, order)  # Whole rows move faster than single entries.
    assert rank is not None
    start, stop, ends, weights, degrees, heaviest = graph
    return Sparse(start[order], stop[order], rank[ends], weights, degrees[order], heaviest[order])
