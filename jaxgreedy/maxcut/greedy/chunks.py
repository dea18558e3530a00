"""Dividing graphs and starts into chunks of few shapes, since each shape is compiled anew."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Int

from ...runtime import backend
from ...runtime.compiled import rounded
from ..algorithms import Algorithm, is_built_in
from ..contraction import ec
from ..graphs import Graph
from ..inputs import UserGraph, require_dense

# These sizes trade compiling against padding, and none of them changes an answer.
_FEW_ENTRIES = 2**16  # So few weights cost next to nothing as padding.
_MANY_ENTRIES = 2**27  # Runs over so many weights repay compiling for a closer fit.
_MOST_STARTS = 4096  # A chunk has at most so many.
_FEW_VERTICES = 2**13  # Shuffles of so many vertices in all cost next to nothing as padding.
_SLOW_EDGES = 2**19  # From here on, refining a sparse graph may take seconds.


class Shape(NamedTuple):
    """The vertices and listed edges to compile for. A dense graph lists none."""

    size: int
    edges: int = 0

    @property
    def entries(self) -> int:
        """The numbers that one graph of this shape holds."""
        return self.size + self.edges if self.edges else self.size**2


class PackedChunk(NamedTuple):
    """A chunk as the kernel takes it, with every axis padded."""

    graphs: Graph  # They are stacked along a first axis.
    sizes: Int[Array, " graphs"]
    starts: Int[Array, " starts"]
    runs: Int[Array, "2 runs"]  # Each run's position in `graphs` and in `starts`.
    used: Int[Array, ""]  # The number of runs that are not padding.


class Chunk(NamedTuple):
    """The runs of some graphs, the `members`, from each of some starts."""

    shape: Shape
    members: Sequence[int]
    starts: Sequence[int]
    slots: tuple[int, int]  # The numbers of graphs and of starts to compile for.

    @property
    def memory(self) -> int:
        """The peak bytes. A CPU makes one run at a time, and a GPU makes all at once."""
        graphs, starts = (1, 1) if backend.current().dynamic_loops else self.slots
        return 8 * self.shape.entries * graphs * (2 + 3 * starts)

    @property
    def slow_to_refine(self) -> bool:
        """Whether refining may take seconds. A dense graph needs far fewer passes."""
        return self.shape.edges > _SLOW_EDGES

    def runs_by_graph(self) -> Iterator[tuple[int, slice]]:
        """Yield each member, and where its runs lie among the chunk's."""
        count = len(self.starts)
        for slot, member in enumerate(self.members):
            yield member, slice(slot * count, (slot + 1) * count)

    def pack(self, graphs: list[UserGraph]) -> PackedChunk:
        """Copy the members' weights into arrays of the compiled shape."""
        (size, edges), (graph_slots, start_slots) = self.shape, self.slots
        members = [graphs[i] for i in self.members]
        if edges:
            padded = [graph.compressed(size, edges) for graph in members]
            padded += padded[:1] * (graph_slots - len(padded))
            stack = jax.tree.map(lambda *parts: np.stack(parts), *padded)
        else:
            stack = backend.aligned((graph_slots, size, size))
            for graph, slot in zip(members, stack, strict=False):
                graph.dense(slot)
        # The slots that are padding repeat the real ones.
        sizes = np.resize([graph.size for graph in members], graph_slots)
        starts = np.resize(self.starts, start_slots)
        used = len(members) * len(self.starts)
        runs = np.divmod(np.arange(graph_slots * start_slots) % used, len(self.starts))
        integers: list[Any] = [np.asarray(part, np.int32) for part in (sizes, starts, runs, used)]
        return PackedChunk(stack, *integers)


def suits_cpu(graphs: list[UserGraph], restarts: int, refine: bool) -> bool:
    """Tell whether these runs are faster on the CPU, even beside a GPU.

    Sparse graphs and refining would have a GPU wait for the host at every edge or flip. A step of a
    few dense runs is over on a CPU before a GPU has launched it.
    """
    too_few = restarts * sum(graph.size for graph in graphs) < backend.current().least_vertices
    return refine or any(graph.sparse for graph in graphs) or too_few


def plan_chunks(
    graphs: list[UserGraph], algorithm: Algorithm, restarts: int, shuffle: bool
) -> list[Chunk]:
    """Divide the runs into chunks, in which each graph's starts come in their order."""
    counts = Counter(graph.size for graph in graphs)

    @cache
    def shape_of(n: int, edges: int) -> Shape:
        return _shape(n, edges, algorithm, counts[n], restarts, only_size=len(counts) == 1)

    shapes = [shape_of(graph.size, graph.sparse and graph.matrix.nnz + 1) for graph in graphs]
    require_dense(max((shape.size for shape in shapes if not shape.edges), default=0))
    skips_padding = backend.current().dynamic_loops and is_built_in(algorithm)
    chunks: list[Chunk] = []
    # Start 0 is compiled apart from the restarts, since it begins differently.
    for starts in filter(None, (range(1), range(1, restarts))):
        # The graphs of a chunk share their shuffles, which takes one true size.
        groups: dict[Shape, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for i, (graph, shape) in enumerate(zip(graphs, shapes, strict=True)):
            groups[shape][graph.size if shuffle or starts[0] else 0].append(i)
        for shape, by_size in groups.items():
            chunks += _chunks(shape, list(by_size.values()), starts, skips_padding)
    return chunks


def _shape(
    n: int, edges: int, algorithm: Algorithm, count: int, restarts: int, only_size: bool
) -> Shape:
    """Choose the shape for `count` graphs of n vertices. More work gets less padding.

    Many sizes share a coarse shape, and few share a fine one. `only_size` says that the batch has
    no graphs of another size.
    """
    if not is_built_in(algorithm):  # It would take the padding for vertices.
        return Shape(n)
    if edges and n > 128 and algorithm is not ec:
        coarse = Shape(rounded(n, 4096), rounded(edges, 2**14))
        fine = Shape(rounded(n, steps=8), rounded(edges))
        large = coarse.size > 2**20
    elif n > 4096:  # Padding could decide whether the matrix fits in memory.
        return Shape(n)
    else:
        coarse = Shape(rounded(n, 128))
        fine = Shape(16 * rounded(-(-n // 16), steps=8))
        large = coarse.size > 1024
    runs = count * restarts
    busy = runs * coarse.entries > _MANY_ENTRIES or (only_size and (count >= 16 or runs >= 128))
    if busy and count >= 512:
        return fine._replace(size=n)
    return fine if busy or large else coarse


def _chunks(
    shape: Shape, groups: list[list[int]], starts: range, skips_padding: bool
) -> Iterator[Chunk]:
    """Divide the runs of one shape. Only graphs of one group may share a chunk."""
    most_runs = max(1, backend.current().graph_entries // shape.entries)
    split_starts = _split(starts, min(most_runs, _MOST_STARTS))
    most_starts, largest_group = len(split_starts[0]), max(map(len, groups))
    if skips_padding:
        # Empty slots then cost only memory, so one small and one large shape serve every batch.
        least_starts = max(1, _FEW_VERTICES // shape.size) if starts[0] else 1
        start_slots = min(most_runs, rounded(most_starts, least_starts))
        most_graphs = max(1, most_runs // most_starts)
        graph_slots = max(1, _FEW_ENTRIES // shape.entries)
        if largest_group > graph_slots:
            graph_slots = max(graph_slots, min(most_runs, rounded(most_graphs)))
    else:
        start_slots = min(most_runs, rounded(most_starts, steps=4))
        most_graphs = max(1, most_runs // start_slots)
        graph_slots = min(most_graphs, rounded(largest_group, steps=4))
    for group in groups:
        for members in _split(group, min(most_graphs, graph_slots)):
            for some_starts in split_starts:
                yield Chunk(shape, members, some_starts, (graph_slots, start_slots))


def _split(items: Sequence[int], most: int) -> list[Sequence[int]]:
    """Split into as few parts as will do, and evenly, so that the cores finish together."""
    length = -(-len(items) // -(-len(items) // most))
    return [items[at : at + length] for at in range(0, len(items), length)]
