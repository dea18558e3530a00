"""A user's graph made ready for sweeps: coloured, and packed into blocks of one colour each."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

import jax
import numpy as np
from scipy import sparse

from ...runtime import backend, memory
from ...runtime.compiled import rounded
from ..inputs import UserGraph
from .blocks import Blocks
from .colouring import colour_vertices

_VERTEX_COST = 4  # Updating a vertex takes about as long as reading so many edges.
_LARGEST_WEIGHT = 1e30  # Sums of scaled weights must stay finite in float32.


@dataclass(frozen=True)
class ColouredGraph:
    """A graph in the form that annealing and the relaxation sweep.

    Attributes:
        matrix: the weights in float64, with no self-loops.
        blocks: the same weights divided by `scale`, on the device that sweeps them.
        rows: each vertex's row in a sweep's state.
        size: the rows of that state, padding included.
        field_scales: the root mean square of each vertex's local field, in units of `scale`.
        scale: the median of those root mean squares, in the units of the weights.
        on_cpu: whether the CPU sweeps it, as it may even beside a GPU.
    """

    matrix: sparse.csr_array
    blocks: Blocks
    rows: np.ndarray
    size: int
    field_scales: np.ndarray
    scale: float
    on_cpu: bool

    @property
    def sweep_cost(self) -> int:
        """The work of one sweep, in edges."""
        return _sweep_cost(self.matrix)

    def using_device(self, row_bytes: int) -> AbstractContextManager[object]:
        """Work on the device that holds the blocks, if it has room for a state with such rows."""
        if not self.on_cpu:
            size = 2 * self.blocks.ends.nbytes + 2 * row_bytes * self.size
            job = f"sweeping a graph of {len(self.rows):,} vertices"
            memory.require(size, job, "run it on the CPU", backend.free_memory())
        return backend.using_cpu(self.on_cpu)

    def scores(self, spins: np.ndarray) -> np.ndarray:
        """Return four times the weight of each column's cut, less a constant."""
        return -np.einsum("vr,vr->r", self.matrix @ spins, spins)


class _Packing(NamedTuple):
    rows: np.ndarray  # Each vertex's row in the state.
    offsets: np.ndarray  # Each block's first slice.
    shape: tuple[int, int, int]  # The slices, their depth and their width.
    used: int  # The blocks that are not padding.


def colour_graph(graph: UserGraph) -> ColouredGraph:
    """Colour a graph, and pack it for the device that will sweep it faster."""
    _require_memory(graph)
    if graph.sparse:
        matrix = graph.matrix.astype(float, copy=False)
    else:
        matrix = sparse.csr_array(graph.dense())
    degrees = np.diff(matrix.indptr)
    largest = abs(matrix.data).max(initial=0) or 1.0
    weights = matrix.data / largest
    field_scales = _field_scales(weights, degrees)
    typical = np.median(field_scales[field_scales > 0]) if field_scales.any() else 1.0

    # Within a colour the vertices go by degree, so that those of a block need as many slices.
    order = np.argsort(-degrees, kind="stable")
    colours = colour_vertices(matrix, order)
    order = order[np.argsort(colours[order], kind="stable")]
    on_cpu = backend.current().on_host
    packing = _pack(order, colours, degrees, on_cpu)
    # A GPU takes one slice at a launch. If the slices cannot be large, the CPU is faster.
    if _sweep_cost(matrix) < backend.current().least_edges * packing.offsets[packing.used]:
        on_cpu = True
        packing = _pack(order, colours, degrees, on_cpu)

    with backend.using_cpu(on_cpu):
        blocks = _fill(packing, matrix, (weights / typical).clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT))
    size = (len(packing.offsets) - 1) * packing.shape[-1]
    scale = float(largest * typical)
    return ColouredGraph(matrix, blocks, packing.rows, size, field_scales / typical, scale, on_cpu)


def _require_memory(graph: UserGraph) -> None:
    edges = graph.matrix.nnz if graph.sparse else graph.size**2
    if edges > 2**17:  # Small graphs come in thousands, and asking takes time.
        job = f"annealing or bounding a graph of {graph.size:,} vertices and {edges // 2:,} edges"
        memory.require(100 * edges + 700 * graph.size, job, "cut it greedily")


def _sweep_cost(matrix: sparse.csr_array) -> int:
    return matrix.nnz + _VERTEX_COST * matrix.shape[0]


def _field_scales(weights: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Return the root mean square of each local field, when the two sides are nearly level.

    A weight that all pairs share only keeps the sides level, at a cost of that weight a flip.
    """
    n = len(degrees)
    sources = np.repeat(np.arange(n, dtype=np.int32), degrees)
    sums, squares = np.bincount(sources, weights, n), np.bincount(sources, weights**2, n)
    return np.sqrt((squares - sums**2 / n + (sums / n) ** 2).clip(0))


def _pack(order: np.ndarray, colours: np.ndarray, degrees: np.ndarray, on_cpu: bool) -> _Packing:
    """Give the vertices rows in this order, padding each colour to whole blocks."""
    n, members = len(order), np.bincount(colours)
    width, depth = _slice_shape(members, degrees.mean(), on_cpu)
    first_rows = np.cumsum([0, *(members + -members % width)])
    padding_before = first_rows[:-1] - members.cumsum() + members
    rows = np.empty(n, np.int32)
    rows[order] = np.arange(n) + np.repeat(padding_before, members)

    used = int(first_rows[-1]) // width
    size = rounded(used * width, 256, steps=2) if on_cpu else width * rounded(used, steps=2)
    row_degrees = np.zeros(size, int)
    row_degrees[rows] = degrees
    block_degrees = row_degrees.reshape(-1, width).max(axis=1)
    offsets = np.cumsum([0, *np.maximum(-(-block_degrees // depth), 1)])
    slices = rounded(int(offsets[used]), 256 if on_cpu else 1, steps=2)
    return _Packing(rows, offsets, (slices, depth, width), used)


def _slice_shape(members: np.ndarray, mean_degree: float, on_cpu: bool) -> tuple[int, int]:
    """Choose the vertices of a block, and the edges of each vertex in a slice.

    A CPU wants slices that fit its registers, and a GPU wants as few as can be. The shape moves the
    vertices' rows and so their random numbers: changing it changes the answer of every seed.
    """

    def widest(widths: list[int], most_padding: float) -> int:
        return int(next(w for w in widths if (-members % w).sum() <= most_padding * members.sum()))

    if not on_cpu:
        halvings = [rounded(-(-members.max() // 2**k), steps=4) for k in range(32)]
        return widest(halvings, 1 / 2), rounded(math.ceil(mean_degree), 2, steps=2)
    width = widest([16, 4, 1], 1 / 4)
    if mean_degree < 8:
        return width, 2
    return width, 4 if width > 1 else 8


def _fill(packing: _Packing, matrix: sparse.csr_array, weights: np.ndarray) -> Blocks:
    """Write each edge into its slice, and put the slices on the device."""
    rows, offsets, shape, used = packing
    _, depth, width = shape
    # In the flat array, a vertex's edges lie `width` apart, from its column of its first slice on.
    first_entries = offsets[rows // width] * depth * width + rows % width
    shifts = first_entries - matrix.indptr[:-1] * np.int64(width)
    entries = np.repeat(shifts, np.diff(matrix.indptr)) + width * np.arange(matrix.nnz)
    ends, packed = backend.aligned(shape, np.int32), backend.aligned(shape, np.float32)
    ends.ravel()[entries] = rows[matrix.indices]
    packed.ravel()[entries] = weights
    return Blocks(*jax.device_put((ends, packed, offsets.astype(np.int32), np.int32(used))))
