"""D2Greedy, RDGreedy, SG and SG3: at each step, one vertex joins S or the other side.

Each algorithm is a rule that names the next vertex and its side, and `label` is their common loop.
They are pure functions for `jit` and `vmap`, with one signature.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from ..runtime import loops
from ..runtime.loops import Watch
from ..runtime.selection import get
from . import queue
from .graphs import Graph, Size, Vertex, add_row, any_matrix, degrees, heaviest_edge, mark, zeros
from .traces import Labelling


class SideWeights(NamedTuple):
    """Each vertex's weight to either side. `labelled` is infinite once it has a side itself."""

    s: Float[Array, " n"]
    other: Float[Array, " n"]
    labelled: Float[Array, " n"]

    def prefers_s(self, v: Vertex) -> Bool[Array, ""]:
        """Tell whether v cuts at least as much by joining S."""
        return get(self.s, v) <= get(self.other, v)


# A rule takes the step, the weights to each side, the last vertex and a memory of its own.
# It returns that memory, the next vertex, and whether the vertex joins S.
Rule = Callable[[Array, SideWeights, Vertex, Any], tuple[Any, Vertex, Bool[Array, ""]]]


@any_matrix
def d2greedy(
    graph: Graph,
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Put each vertex in turn on the side to which it has less weight.

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: unused, since the algorithm is deterministic.
        restart: unused, since no first pair is chosen.
        n: the number of real vertices, if the rest are padding.
        watch: sees each vertex and its side, and may end the run.

    Returns:
        The order in which the vertices were labelled, and the side of each.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> d2greedy(jnp.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])).side.tolist()
        [True, False, False]
    """

    def rule(v: Array, weight_to: SideWeights, last: Vertex, _: None) -> tuple[None, Vertex, Array]:
        return None, v, weight_to.prefers_s(v)

    return label(graph, rule, n, watch)


@any_matrix
def rdgreedy(
    graph: Graph,
    key: PRNGKeyArray,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Put each vertex in S with probability a+ / (a+ + b+) (Buchbinder et al. 2012).

    Here a is the gain of adding the vertex to S. b is the gain of removing it from T, which holds
    all the vertices that are not yet on the other side.

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: the source of the coin tosses.
        restart: unused, since no first pair is chosen.
        n: the number of real vertices, if the rest are padding.
        watch: sees each vertex and its side, and may end the run.

    Returns:
        The order in which the vertices were labelled, and the side of each.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> side = rdgreedy(jnp.array([[0, 1], [1, 0]]), jax.random.key(0)).side
        >>> bool(side[0] != side[1])
        True
    """
    degree = degrees(graph, n)
    coins = jax.random.uniform(key, degree.shape, jnp.float32).astype(degree.dtype)

    def rule(v: Array, weight_to: SideWeights, last: Vertex, _: None) -> tuple[None, Vertex, Array]:
        a = jnp.maximum(get(degree, v) - 2 * get(weight_to.s, v), 0)
        b = jnp.maximum(get(degree, v) - 2 * get(weight_to.other, v), 0)
        return None, v, (b == 0) | (get(coins, v) * (a + b) < a)

    return label(graph, rule, n, watch)


@any_matrix
def sg(
    graph: Graph,
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Cut the heaviest edge, then go on as D2Greedy does (Sahni and Gonzalez).

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: unused, since the algorithm is deterministic.
        restart: start from vertices 0 and 1, which a shuffle has made a random pair.
        n: the number of real vertices, if the rest are padding.
        watch: sees each vertex and its side, and may end the run.

    Returns:
        The order in which the vertices were labelled, and the side of each.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> sg(jnp.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])).order.tolist()
        [0, 2, 1]
    """
    i, j = _first_pair(graph, restart, n)

    def rule(t: Array, weight_to: SideWeights, last: Vertex, _: None) -> tuple[None, Vertex, Array]:
        # The other vertices follow in order, skipping i and j.
        v = jnp.where(t - 2 >= i, t - 1, t - 2)
        v = jnp.where(v >= j, v + 1, v)
        return None, *_pair_first(i, j, t, v, weight_to)

    return label(graph, rule, n, watch)


@any_matrix
def sg3(
    graph: Graph,
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Cut the heaviest edge, then always take the vertex whose side matters most.

    Args:
        graph: a symmetric matrix of any real type. Its diagonal is ignored.
        key: unused, since the algorithm is deterministic.
        restart: start from vertices 0 and 1, which a shuffle has made a random pair.
        n: the number of real vertices, if the rest are padding.
        watch: sees each vertex and its side, and may end the run.

    Returns:
        The order in which the vertices were labelled, and the side of each.

    Raises:
        InputError: if the graph is not a real square matrix of two vertices or more.

    Example:
        >>> sg3(jnp.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])).side.tolist()
        [True, True, False]
    """
    i, j = _first_pair(graph, restart, n)

    def rule(
        t: Array, weight_to: SideWeights, last: Vertex, floors: queue.Floors
    ) -> tuple[queue.Floors, Vertex, Array]:
        def costs(part: Callable[[Array], Array]) -> Array:
            return part(weight_to.labelled) - abs(part(weight_to.s) - part(weight_to.other))

        floors, v = queue.cheapest(graph, floors, last, costs)
        return floors, *_pair_first(i, j, t, v, weight_to)

    return label(graph, rule, n, watch, queue.initial_floors(graph))


def label(graph: Graph, rule: Rule, n: Size, watch: Watch | None, memory: Any = None) -> Labelling:
    """Label every vertex by a rule.

    A step applies the last decision and then makes the next. Arrays are thus read only after they
    are written, which lets XLA update them in place.
    """
    zero = zeros(graph)

    def step(state: tuple[Any, ...], t: Array) -> tuple[tuple[Any, ...], tuple[Vertex, Array]]:
        weight_to, memory, sides, last, side = state
        weight_to = SideWeights(
            add_row(graph, weight_to.s, last, (t > 0) & side),
            add_row(graph, weight_to.other, last, (t > 0) & ~side),
            mark(graph, weight_to.labelled, last, jnp.where(t > 0, jnp.inf, 0)),
        )
        memory, v, side = rule(t, weight_to, last, memory)
        return (weight_to, memory, mark(graph, sides, v, side), v, side), (v, side)

    state = SideWeights(zero, zero, zero), memory, zero != 0, jnp.int32(0), jnp.array(True)
    state, (order, _) = loops.scan(step, state, len(zero), n, watch)
    return Labelling(order, state[2])


def _first_pair(graph: Graph, restart: bool, n: Size) -> tuple[Vertex, Vertex]:
    return (jnp.int32(0), jnp.int32(1)) if restart else heaviest_edge(graph, n)


def _pair_first(
    i: Vertex, j: Vertex, t: Array, v: Vertex, weight_to: SideWeights
) -> tuple[Vertex, Array]:
    """Put i in S and j opposite at steps 0 and 1. At later steps, put v where it cuts more."""
    vertex = jnp.where(t == 0, i, jnp.where(t == 1, j, v))
    return vertex, jnp.where(t < 2, t == 0, weight_to.prefers_s(vertex))
