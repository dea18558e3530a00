"""Dividing graphs and starts into chunks of few shapes, since each shape is compiled anew."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from ..runtime import backend
from ..runtime.compiled import rounded
from .algorithms import Algorithm, built_in
from .contraction import ec
from .graphs import Graph
from .inputs import UserGraph, require_dense

_FEW_ENTRIES = 2**16  # so few cost next to nothing as padding
_A_LAUNCH = 2**17  # vertices that a CPU core goes over in some 20 microseconds
_MOST_STARTS = 4096
_LONG_EDGES = 2**19


class Shape(NamedTuple):
    """The vertices and listed edges to compile for. A dense graph lists none."""

    size: int
    edges: int = 0

    @property
    def entries(self) -> int:
        return self.size + self.edges if self.edges else self.size**2


class Runs(NamedTuple):
    """A chunk as the kernel takes it, with every axis padded."""

    graphs: Graph  # stacked
    sizes: Int[Array, " graphs"]
    starts: Int[Array, " starts"]
    pairs: Int[Array, "2 runs"]  # each run's place in `graphs` and in `starts`
    used: Int[Array, ""]  # the runs that are not padding


class Chunk(NamedTuple):
    """Each of some graphs from each of some starts."""

    shape: Shape
    members: Sequence[int]
    starts: Sequence[int]
    slots: tuple[int, int]  # the graphs and the starts to compile for

    @property
    def memory(self) -> int:
        """A CPU makes one run at a time, and a GPU all at once."""
        graphs, starts = (1, 1) if backend.current().dynamic_loops else self.slots
        return 8 * self.shape.entries * graphs * (2 + 3 * starts)

    @property
    def long(self) -> bool:
        """Whether refining may take seconds. A dense graph needs far fewer passes."""
        return self.shape.edges > _LONG_EDGES

    def runs(self, graphs: list[UserGraph]) -> Runs:
        (size, edges), (graph_slots, start_slots) = self.shape, self.slots
        members = [graphs[i] for i in self.members]
        if edges:
            laid = [graph.compressed(size, edges) for graph in members]
            laid += laid[:1] * (graph_slots - len(laid))
            stack = jax.tree.map(lambda *parts: np.stack(parts), *laid)
        else:
            stack = backend.aligned((graph_slots, size, size))
            for graph, slot in zip(members, stack, strict=False):
                graph.dense(slot)
        used = len(members) * len(self.starts)
        pairs = np.divmod(np.arange(graph_slots * start_slots) % used, len(self.starts))
        sizes = np.resize([graph.size for graph in members], graph_slots)
        parts: Any = sizes, np.resize(self.starts, start_slots), pairs, used
        parts = [np.asarray(part, np.int32) for part in parts]
        return Runs(stack, *parts)


def suits_cpu(graphs: list[UserGraph], restarts: int, refine: bool) -> bool:
    """Sparse graphs and refining would have a GPU wait for the host at every edge or flip.

    A step of a few dense runs is over on a CPU before a GPU has launched it.
    """
    vertices = restarts * sum(graph.size for graph in graphs)
    return refine or any(graph.sparse for graph in graphs) or vertices < _A_LAUNCH


def plan(
    graphs: list[UserGraph], algorithm: Algorithm, restarts: int, shuffle: bool
) -> list[Chunk]:
    """Chunks that hold each graph's starts in their order."""
    counts = Counter(graph.size for graph in graphs)
    shape_of = cache(
        lambda n, edges: _shape(n, edges, algorithm, counts[n], restarts, len(counts) == 1)
    )
    shapes = [shape_of(graph.size, graph.sparse and graph.matrix.nnz + 1) for graph in graphs]
    require_dense(max((shape.size for shape in shapes if not shape.edges), default=0))
    skips = backend.current().dynamic_loops and built_in(algorithm)
    chunks: list[Chunk] = []
    for starts in filter(None, (range(1), range(1, restarts))):
        # The graphs of a chunk share their shuffles, which takes one true size.
        groups: dict[Shape, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for i, (graph, shape) in enumerate(zip(graphs, shapes, strict=True)):
            groups[shape][graph.size if shuffle or starts[0] else 0].append(i)
        for shape, by_size in groups.items():
            chunks += _chunks(shape, list(by_size.values()), starts, skips)
    return chunks


def _shape(
    n: int, edges: int, algorithm: Algorithm, count: int, restarts: int, alone: bool
) -> Shape:
    """The more work a size brings, the less it is padded. `count` graphs have this one."""
    runs = count * restarts
    if not built_in(algorithm):  # it would take the padding for vertices
        return Shape(n)
    if edges and n > 128 and algorithm is not ec:
        coarse = Shape(rounded(n, 4096), rounded(edges, 2**14))
        fine = Shape(rounded(n, steps=8), rounded(edges))
    else:
        coarse, fine = Shape(rounded(n, 128)), Shape(16 * rounded(-(-n // 16), steps=8))
    if not fine.edges and n > 4096:  # padding would take memory that may decide whether it fits
        return Shape(n)
    busy = runs * coarse.entries > 2**27 or (alone and (count >= 16 or runs >= 128))
    if busy and count >= 512:
        return fine._replace(size=n)
    return fine if busy or coarse.size > (2**20 if coarse.edges else 1024) else coarse


def _chunks(shape: Shape, groups: list[list[int]], starts: range, skips: bool) -> Iterator[Chunk]:
    """Where the kernel `skips` empty slots they cost only memory, and two shapes serve."""
    fits = max(1, backend.current().graph_entries // shape.entries)
    few, most = max(1, _FEW_ENTRIES // shape.entries), max(map(len, groups))
    some_starts = _split(starts, min(fits, _MOST_STARTS))
    longest = len(some_starts[0])
    least = 2**13 // shape.size if skips and starts[0] else 1
    start_slots = min(fits, rounded(longest, max(least, 1), steps=1 if skips else 4))
    if skips:
        at_once = max(1, fits // longest)
        graph_slots = few if most <= few else max(few, min(fits, rounded(at_once)))
    else:
        at_once = max(1, fits // start_slots)
        graph_slots = min(at_once, rounded(most, steps=4))
    for members in groups:
        for some in _split(members, min(at_once, graph_slots)):
            yield from (Chunk(shape, some, s, (graph_slots, start_slots)) for s in some_starts)


def _split(items: Sequence[int], most: int) -> list[Sequence[int]]:
    """As few parts as will do, and even, so that the cores finish together."""
    length = -(-len(items) // -(-len(items) // most))
    return [items[at : at + length] for at in range(0, len(items), length)]
