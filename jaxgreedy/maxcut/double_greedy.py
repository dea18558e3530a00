"""D2Greedy, RDGreedy, SG and SG3: one vertex takes its side at each step.

Each is a pure function of a graph and a random key. With `restart`, SG and SG3 start from vertices
0 and 1, which a shuffle has made a random pair, and not from the heaviest edge. Vertices from `n`
on are padding. A `watch` sees each vertex and its side, and may end the run.
"""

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


class Pull(NamedTuple):
    """w(v, S) and w(v, other side) for every v, and infinity in `done` once v is labelled."""

    s: Float[Array, " n"]
    other: Float[Array, " n"]
    done: Float[Array, " n"]

    def prefers_s(self, v: Vertex) -> Bool[Array, ""]:
        return get(self.s, v) <= get(self.other, v)


# From the step, the pulls, the last vertex and its own memory: that memory, a vertex and its side.
Rule = Callable[[Array, Pull, Vertex, Any], tuple[Any, Vertex, Bool[Array, ""]]]


@any_matrix
def d2greedy(
    graph: Graph,
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Each vertex in turn joins the side that it is tied to less.

    >>> d2greedy(jnp.array([[0.0, 1, 3], [1, 0, 2], [3, 2, 0]])).side.tolist()
    [True, False, False]
    """
    return label(graph, lambda t, pull, last, _: (None, t, pull.prefers_s(t)), n, watch)


@any_matrix
def rdgreedy(
    graph: Graph,
    key: PRNGKeyArray,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """Each vertex joins S with probability a+ / (a+ + b+) (Buchbinder et al. 2012).

    a is the gain of adding it to S, and b that of removing it from T, all but the other side.
    """
    degree = degrees(graph, n)
    coins = jax.random.uniform(key, degree.shape, jnp.float32).astype(degree.dtype)

    def rule(v: Array, pull: Pull, last: Vertex, _: None) -> tuple[None, Vertex, Array]:
        a = jnp.maximum(get(degree, v) - 2 * get(pull.s, v), 0)
        b = jnp.maximum(get(degree, v) - 2 * get(pull.other, v), 0)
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
    """Sahni and Gonzalez: cut the heaviest edge, then go on as D2Greedy does."""
    i, j = _first_pair(graph, restart, n)

    def rule(t: Array, pull: Pull, last: Vertex, _: None) -> tuple[None, Vertex, Array]:
        v = jnp.where(t - 2 >= i, t - 1, t - 2)
        v = jnp.where(v >= j, v + 1, v)
        return None, *_after(i, j, t, v, pull)

    return label(graph, rule, n, watch)


@any_matrix
def sg3(
    graph: Graph,
    key: PRNGKeyArray | None = None,
    restart: bool = False,
    n: Size = None,
    watch: Watch | None = None,
) -> Labelling:
    """As SG, but the next vertex is the one whose side matters most."""
    i, j = _first_pair(graph, restart, n)

    def rule(t: Array, pull: Pull, last: Vertex, floors: Any) -> tuple[Any, Vertex, Array]:
        def costs(part: Callable[[Array], Array]) -> Array:
            return part(pull.done) - abs(part(pull.s) - part(pull.other))

        floors, v = queue.cheapest(graph, floors, last, costs)
        return floors, *_after(i, j, t, v, pull)

    return label(graph, rule, n, watch, queue.start(graph))


def label(graph: Graph, rule: Rule, n: Size, watch: Watch | None, memory: Any = None) -> Labelling:
    """Label every vertex by a rule.

    A step applies the last decision and then makes the next. Arrays are thus read only after they
    are written, which lets XLA update them in place.
    """
    zero = zeros(graph)

    def step(state: tuple[Any, ...], t: Array) -> tuple[tuple[Any, ...], tuple[Vertex, Array]]:
        pull, memory, sides, last, side = state
        pull = Pull(
            add_row(graph, pull.s, last, (t > 0) & side),
            add_row(graph, pull.other, last, (t > 0) & ~side),
            mark(graph, pull.done, last, jnp.where(t > 0, jnp.inf, 0)),
        )
        memory, v, side = rule(t, pull, last, memory)
        return (pull, memory, mark(graph, sides, v, side), v, side), (v, side)

    state = Pull(zero, zero, zero), memory, zero != 0, jnp.int32(0), jnp.array(True)
    state, (order, _) = loops.scan(step, state, len(zero), n, watch)
    return Labelling(order, state[2])


def _first_pair(graph: Graph, restart: bool, n: Size) -> tuple[Vertex, Vertex]:
    return (jnp.int32(0), jnp.int32(1)) if restart else heaviest_edge(graph, n)


def _after(i: Vertex, j: Vertex, t: Array, v: Vertex, pull: Pull) -> tuple[Vertex, Array]:
    """Steps 0 and 1 put i in S and j opposite. Later ones put v where it cuts more."""
    vertex = jnp.where(t == 0, i, jnp.where(t == 1, j, v))
    return vertex, jnp.where(t < 2, t == 0, pull.prefers_s(vertex))
