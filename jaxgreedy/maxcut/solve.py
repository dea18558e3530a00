"""Running an algorithm over many graphs and many starts, in chunks."""

from collections import defaultdict
from itertools import product
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from .. import runtime
from ..compiled import jit
from ..progress import progress
from .algorithms import Algorithm, built_in, traced
from .contraction import ec
from .graphs import Graph, Sparse, relabel
from .inputs import UserGraph
from .refine import climb, measure


def solve_all(
    graphs: list[UserGraph],
    algorithm: Algorithm,
    restarts: int,
    refine: bool,
    shuffle: bool,
    key: Array,
) -> list[np.ndarray]:
    """The best side found for each graph. Start 0 is the algorithm itself, and ties go to it."""
    labels = built_in(algorithm) and algorithm is not ec
    pad = labels and restarts == 1 and not shuffle and len({g.size for g in graphs}) > 1
    groups = defaultdict(list)
    for number, graph in enumerate(graphs):
        groups[_layout(graph, labels, pad)].append(number)

    chunks = []
    for layout, members in groups.items():
        fits = max(1, (2**20 if runtime.on_cpu() else 2**27) // _entries(*layout))
        for starts in (range(1), range(1, restarts)):
            for some_starts in _even_chunks(starts, min(fits, 4096)):
                for some in _even_chunks(members, max(1, fits // len(some_starts))):
                    chunks.append((layout, some, some_starts))

    def run(chunk: Any) -> tuple[Array, Array]:
        (size, edges), some, starts = chunk
        laid = [graphs[i].compressed(size, edges) if edges else graphs[i].dense(size) for i in some]
        batch = jax.tree.map(lambda *parts: np.stack(parts), *laid)
        restart = bool(starts[0])
        return _best(algorithm, refine, shuffle or restart, restart, batch, key, starts)

    largest = 40 * max(_entries(*layout) for layout in groups)
    best: list[Any] = [(-np.inf, None)] * len(graphs)
    with progress("cutting", len(chunks)) as report:
        for done, (sides, scores) in enumerate(runtime.in_parallel(run, chunks, largest)):
            for i, side, score in zip(chunks[done][1], sides, scores, strict=True):
                if score > best[i][0]:
                    best[i] = score, side[: graphs[i].size].copy()
            report(done + 1)
    return [side for _, side in best]


def _layout(graph: UserGraph, labels: bool, pad: bool) -> tuple[int, int]:
    """The vertices and listed edges (0 if dense) to compile for, rounded up so that graphs share.

    Isolated vertices at the end change no labelling, provided that some edge outweighs them.
    """
    size = graph.size
    if pad and graph.matrix.max() > max(graph.matrix.diagonal().max(), 0):
        size = 2 ** max(size - 1, 31).bit_length()
    if labels and graph.sparse and size > 128:
        return size, 2 ** graph.matrix.nnz.bit_length()
    return size, 0


def _entries(size: int, edges: int) -> int:
    return size + edges if edges else size**2


def _even_chunks(items: Any, most: int) -> np.ndarray:
    """Rows of one length, so that one compilation serves. The last repeats its end to fill up."""
    count = -(-len(items) // most)
    size = -(-len(items) // max(count, 1))
    places = np.minimum(np.arange(count * size), len(items) - 1)
    return np.asarray(items)[places].reshape(count, size)


@jit(static_argnums=(0, 1, 2, 3), compiler_options=runtime.NATIVE)
def _best(
    algorithm: Algorithm,
    refine: bool,
    shuffle: bool,
    restart: bool,
    graphs: Graph,
    key: PRNGKeyArray,
    starts: Int[Array, " starts"],
) -> tuple[Bool[Array, "graphs n"], Float[Array, " graphs"]]:
    count, n = (graphs.start if isinstance(graphs, Sparse) else graphs).shape[:2]
    keys = jax.vmap(lambda start: jax.random.split(jax.random.fold_in(key, start)))(starts)
    orders = ranks = None
    if shuffle:
        orders = jax.vmap(jax.random.permutation, (0, None))(keys[:, 1], n).astype(jnp.int32)
        ranks = jnp.argsort(orders, axis=1).astype(jnp.int32)

    def one(
        which: Array, start: Array, graphs: Graph, keys: Array, orders: Any, ranks: Any
    ) -> tuple[Array, Array]:
        graph = jax.tree.map(lambda part: part[which], graphs)
        if shuffle:
            graph = relabel(graph, orders[start], ranks[start])
        if built_in(algorithm):
            trace = algorithm(graph, keys[start, 0], restart)
        else:
            trace = traced(algorithm, graph, keys[start, 0])
        sides = measure(graph, jnp.where(trace.side, 1.0, -1.0))
        spins, _, score = climb(graph, sides) if refine else sides
        return (spins[ranks[start]] if shuffle else spins) > 0, score

    pairs = np.array(list(product(range(count), range(len(starts)))), np.int32)
    sides, scores = runtime.each(
        one, *pairs.T, shared=(graphs, keys, orders, ranks), native=built_in(algorithm)
    )
    scores = scores.reshape(count, -1)
    return sides.reshape(count, -1, n)[np.arange(count), scores.argmax(axis=1)], scores.max(axis=1)
