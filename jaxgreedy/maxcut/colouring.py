"""Laying a user's graph out in blocks: colour it, and sort each colour's vertices by degree."""

import math
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jaxtyping import Array, Int
from scipy import sparse

from ..runtime import backend, loops, memory
from ..runtime.compiled import jit, rounded
from ..runtime.selection import get, put
from .blocks import Blocks
from .inputs import UserGraph

_A_LAUNCH = 2**14  # edges that a CPU core sweeps in some 20 microseconds


@dataclass(frozen=True)
class Laid:
    """A graph, and the same in blocks with its weights divided by `scale`."""

    matrix: Any  # in float64, sparse, with no self-loops
    blocks: Blocks
    rows: np.ndarray  # of each vertex in a sweep's state
    size: int  # of that state
    norms: np.ndarray  # how far each vertex's field strays, in units of `scale`
    scale: float
    on_cpu: bool

    def at_home(self, row: int) -> AbstractContextManager[Any]:
        """On the device that it is laid out for, with room for a state of so many bytes a row."""
        if not self.on_cpu:
            size = 2 * self.blocks.ends.nbytes + 2 * row * self.size
            job = f"sweeping a graph of {len(self.rows):,} vertices"
            memory.require(size, job, "run it on the CPU", backend.free_memory())
        return backend.using_cpu(self.on_cpu)

    @property
    def work(self) -> int:
        """Of one sweep, in edges."""
        return self.matrix.nnz + 4 * self.matrix.shape[0]

    def scores(self, spins: np.ndarray) -> np.ndarray:
        """Four times the weight of each column's cut, less a constant."""
        return -np.einsum("vr,vr->r", self.matrix @ spins, spins)


def too_small(graph: UserGraph) -> bool:
    """For a GPU, as far as that shows before it is coloured."""
    return graph.size + (graph.matrix.nnz if graph.sparse else 0) < _A_LAUNCH


def lay(graph: UserGraph) -> Laid:
    matrix = (
        graph.matrix.astype(float, copy=False) if graph.sparse else sparse.csr_array(graph.dense())
    )
    n, degrees = graph.size, np.diff(matrix.indptr)
    largest = abs(matrix.data).max(initial=0) or 1.0
    weights, owners = matrix.data / largest, np.repeat(np.arange(n, dtype=np.int32), degrees)
    sums, squares = (np.bincount(owners, x, n) for x in (weights, weights**2))
    # A weight that all pairs share only keeps the sides level, at a cost of that weight a flip.
    norms = np.sqrt((squares - sums**2 / n + (sums / n) ** 2).clip(0))
    typical = np.median(norms[norms > 0]) if norms.any() else 1.0

    order = np.argsort(-degrees, kind="stable")
    colours = _colours(matrix, order)
    order = order[np.argsort(colours[order], kind="stable")]
    on_cpu = backend.current().on_host
    rows, slices, shape, count = _arranged(order, colours, degrees, on_cpu)
    # A GPU takes a slice at a launch. If slices cannot be large, the CPU is faster.
    if not on_cpu and (on_cpu := bool(matrix.nnz + 4 * n < _A_LAUNCH * slices[count])):
        rows, slices, shape, count = _arranged(order, colours, degrees, on_cpu)
    _, depth, width = shape
    size = (len(slices) - 1) * width
    starts = (
        slices[rows // width] * depth * width + rows % width - matrix.indptr[:-1] * np.int64(width)
    )
    at = np.repeat(starts, degrees) + width * np.arange(matrix.nnz)
    ends, scaled = backend.aligned(shape, np.int32), backend.aligned(shape, np.float32)
    ends.ravel()[at] = rows[matrix.indices]
    scaled.ravel()[at] = (weights / typical).clip(-1e30, 1e30)
    with backend.using_cpu(on_cpu):
        blocks = Blocks(*jax.device_put((ends, scaled, slices.astype(np.int32), np.int32(count))))
    return Laid(matrix, blocks, rows, size, norms / typical, float(largest * typical), on_cpu)


def _arranged(
    order: np.ndarray, colours: np.ndarray, degrees: np.ndarray, on_cpu: bool
) -> tuple[np.ndarray, np.ndarray, tuple[int, int, int], int]:
    """Each vertex's row, each block's first slice, the slices' shape, and the blocks in use."""
    n, members = len(order), np.bincount(colours)
    width, depth = _block(members, degrees.mean(), on_cpu)
    firsts = np.cumsum([0, *(members + -members % width)])
    rows = np.empty(n, np.int32)
    rows[order] = np.arange(n) + np.repeat(firsts[:-1] - members.cumsum() + members, members)
    count = int(firsts[-1]) // width
    size = rounded(count * width, 256, steps=2) if on_cpu else width * rounded(count, steps=2)
    deepest = np.zeros(size, int)
    deepest[rows] = degrees
    slices = np.cumsum([0, *np.maximum(-(-deepest.reshape(-1, width).max(axis=1) // depth), 1)])
    padded = rounded(int(slices[count]), 256 if on_cpu else 1, steps=2)
    return rows, slices, (padded, depth, width), count


def _block(members: np.ndarray, degree: float, on_cpu: bool) -> tuple[int, int]:
    """Its vertices, given those of each colour, and the edges of each vertex in a slice."""
    halves = [rounded(-(-members.max() // 2**k), steps=4) for k in range(32)]
    widths, spare = ([16, 4, 1], 1 / 4) if on_cpu else (halves, 1 / 2)
    width = int(next(w for w in widths if (-members % w).sum() <= spare * members.sum()))
    if on_cpu:
        return width, 2 if degree < 8 else 4 if width > 1 else 8
    return width, rounded(math.ceil(degree), 2, steps=2)


def _colours(matrix: Any, order: np.ndarray) -> np.ndarray:
    n = len(order)
    if matrix.nnz > n * n / 3:
        return np.arange(n)
    size, edges = rounded(n + 1, 4096), rounded(matrix.nnz, 2**14)
    parts = ((order, size), (matrix.indptr, size), (matrix.indices, edges))
    padded = [np.pad(part.astype(np.int32), (0, length - len(part))) for part, length in parts]
    with backend.using_cpu():  # it is one vertex after another
        return np.asarray(_greedily(np.array([n], np.int32), *padded))[0, :n]


@jit(compiler_options=loops.NATIVE)
def _greedily(count: Int[Array, " 1"], *graph: Array) -> Int[Array, "1 n"]:
    """Each vertex in order takes the first colour that no neighbour has."""

    def colour(n: Array, order: Array, offsets: Array, ends: Array) -> Array:
        def one(turn: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
            (colours, seen), v = state, get(order, turn)

            def mark(edge: Array, seen: Array) -> Array:
                return put(seen, get(colours, get(ends, edge)), v)

            seen = lax.fori_loop(get(offsets, v), get(offsets, v + 1), mark, seen)
            free = lax.while_loop(lambda c: get(seen, c) == v, lambda c: c + 1, jnp.int32(0))
            return put(colours, v, free), seen

        none = jnp.full_like(order, len(order) - 1)
        return lax.fori_loop(jnp.int32(0), n, one, (none, jnp.full_like(order, -1)))[0]

    return loops.each(colour, count, shared=graph)
