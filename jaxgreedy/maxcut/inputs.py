"""Graphs as users hold them: checking them, and converting them for the kernels."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ..checks import ASYMMETRY, check_numbers, check_symmetric
from ..errors import InputError, TooLarge
from ..labelled import align_square, as_pandas
from ..runtime import backend, memory
from .graphs import Sparse

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd
    import xarray as xr
    from scipy.sparse import sparray, spmatrix

GraphLike: TypeAlias = (
    "ArrayLike | sparray | spmatrix | nx.Graph | pd.DataFrame | xr.DataArray | UserGraph"
)
Graphs: TypeAlias = "GraphLike | Sequence[GraphLike]"

MAX_VERTICES = 50_000_000
_LARGEST_TOTAL = 1e300  # Scores are a few times the total weight, and must stay finite.


@dataclass(frozen=True)
class UserGraph:
    """A checked graph.

    Attributes:
        matrix: a symmetric NumPy array or SciPy CSR array. Integers stay integers.
        nodes: a list of the vertices' names, or a range that numbers them as their file did.
    """

    matrix: Any
    nodes: Sequence[Any] | None = None

    @property
    def size(self) -> int:
        """The number of vertices."""
        return self.matrix.shape[-1]

    @property
    def named(self) -> bool:
        """Whether the vertices have names, by which answers are then given."""
        return isinstance(self.nodes, list)

    @property
    def sparse(self) -> bool:
        """Whether the matrix is SciPy's."""
        return not isinstance(self.matrix, np.ndarray)

    def dense(self, out: np.ndarray | None = None) -> np.ndarray:
        """Return the matrix in float64 without self-loops, in the first corner of any `out`."""
        if out is None:
            require_dense(self.size)
            out = np.zeros((self.size, self.size))
        out[: self.size, : self.size] = self.matrix.toarray() if self.sparse else self.matrix
        np.fill_diagonal(out, 0)
        return out

    def compressed(self, size: int, edges: int) -> Sparse:
        """Return a sparse graph as the kernels take it, padded to so many vertices and edges."""
        matrix, padding = self.matrix.astype(float), size - self.size
        counts, heaviest = np.diff(matrix.indptr), np.zeros(self.size)
        if matrix.nnz:
            stored = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][counts > 0])
            # Unless a vertex has every possible edge, a missing one counts with a weight of 0.
            complete = counts[counts > 0] == self.size - 1
            heaviest[counts > 0] = np.where(complete, stored, np.maximum(stored, 0))
        offsets = np.pad(matrix.indptr, (0, padding), mode="edge").astype(np.int32)
        parts: tuple[Any, ...] = (
            offsets[:-1],
            offsets[1:],
            np.pad(matrix.indices, (0, edges - matrix.nnz)).astype(np.int32),
            np.pad(matrix.data, (0, edges - matrix.nnz)),
            np.pad(matrix.sum(axis=1), (0, padding)),
            np.pad(heaviest, (0, padding), constant_values=-np.inf),
        )
        return Sparse(*parts)

    def order_of(self, other: UserGraph) -> np.ndarray | None:
        """Find each vertex of another graph in this one. Return None if neither has names."""
        if not (self.named or other.named):
            return None
        position = {node: i for i, node in enumerate(self.nodes or range(self.size))}
        nodes = other.nodes or range(other.size)
        if missing := [node for node in nodes if node not in position]:
            raise InputError(
                f"the vertex {missing[0]!r} is in one graph of a pair and not the other"
            )
        if len(position) < self.size or len(set(nodes)) < self.size:
            raise InputError("two vertices of a graph have one name, so the pair cannot be aligned")
        return np.array([position[node] for node in nodes])

    def check_side(self, given: Any) -> np.ndarray:
        """Return sides given as true and false, 1 and 0, or 1 and -1, as an array of booleans.

        A dict or a Series is matched to the vertices by name.
        """
        if hasattr(given := as_pandas(given), "keys"):
            nodes, given = self.nodes or range(self.size), dict(given)
            if missing := [node for node in nodes if node not in given]:
                raise InputError(f"the start has no side for the vertex {missing[0]!r}")
            given = [given[node] for node in nodes]
        side = check_numbers("the start", given)
        if side.shape != (self.size,) or not np.isin(side, (-1, 0, 1)).all():
            raise InputError(f"the start must be true or false for each of {self.size} vertices")
        return side > 0

    def by_name(self, side: np.ndarray) -> np.ndarray | dict[Hashable, bool]:
        """Return the sides as a dict if the vertices have names, and else as they are."""
        return dict(zip(self.nodes or (), side.tolist(), strict=True)) if self.named else side

    def cut_weight(self, side: np.ndarray) -> int | float:
        """Return the weight of a cut, exactly for integers of any size."""
        if self.sparse:
            rows = np.repeat(side, np.diff(self.matrix.indptr))
            crossing = self.matrix.data[rows & ~side[self.matrix.indices]]
        elif self.matrix.dtype.kind == "f":
            return float(side.astype(float) @ self.matrix @ (~side).astype(float))
        else:
            crossing = self.matrix[side].compress(~side, axis=1)
        if crossing.dtype.kind == "f":
            return float(crossing.sum(dtype=float))
        safe = not crossing.size or abs(crossing.astype(float)).max() * crossing.size < 2**62
        return int(crossing.sum(dtype=np.int64 if safe else object))


def as_graphs(weights: Any) -> tuple[list[UserGraph], bool]:
    """Check the graphs in `weights`. Return them, and whether they came as a batch."""
    if isinstance(weights, list | tuple) and len(weights) and _is_graph(weights[0]):
        return [as_graph(graph) for graph in weights], True
    if _is_graph(weights):
        return [as_graph(weights)], False
    if getattr(weights, "ndim", 0) == 3 and hasattr(weights, "dims") and len(weights):
        return [as_graph(graph) for graph in weights], True
    return [UserGraph(matrix) for matrix in _check_array(weights)], True


def as_graph(graph: Any) -> UserGraph:
    """Check one graph, in any of the forms of `GraphLike`."""
    if isinstance(graph, UserGraph):
        return graph
    if hasattr(graph, "is_directed"):
        return _from_networkx(graph)
    if hasattr(graph, "tocsr"):
        return UserGraph(_check_sparse(graph))
    matrix, nodes = align_square("the weight matrix", graph)
    matrix = _check_array(matrix)
    if matrix.ndim != 2:
        raise InputError(f"one graph is needed here, not a stack of {len(matrix)}")
    return UserGraph(matrix, nodes)


def require_vertices(count: int, edges: int = 0) -> None:
    """Refuse a sparse graph that has too few vertices, or is too large for the memory."""
    if count < 2:
        raise InputError(f"a cut needs two vertices or more, not {count}")
    if count > MAX_VERTICES:
        raise TooLarge(f"a graph can have at most {MAX_VERTICES:,} vertices, not {count:,}")
    room = memory.on_host()
    job, fits = f"a graph of {count:,} vertices and {edges:,} edges", room // 300
    memory.require(150 * (count + edges), job, f"{fits:,} of each would fit", room)


def require_dense(count: int, copies: int = 5) -> None:
    """Refuse a graph of `count` vertices unless so many copies of its full matrix fit."""
    if copies * count**2 > 5_000_000:  # Smaller ones come in thousands, and asking takes time.
        room = min(memory.on_host(), backend.free_memory())
        remedy = f"{int((room / 8 / copies) ** 0.5):,} vertices would fit"
        memory.require(8 * copies * count**2, f"a full matrix of {count:,} vertices", remedy, room)


def _is_graph(thing: Any) -> bool:
    if isinstance(thing, UserGraph) or hasattr(thing, "is_directed") or hasattr(thing, "tocsr"):
        return True
    try:
        return np.ndim(thing) == 2
    except ValueError:  # The lists are ragged.
        return False


def _check_array(weights: Any) -> np.ndarray:
    matrix = check_symmetric("the weight matrix", weights)
    if matrix.shape[-1] < 2:
        require_vertices(matrix.shape[-1])
    _check_total(matrix)
    original = np.asarray(weights)
    integral = original.dtype.kind in "biu" or (
        original.dtype == object and all(isinstance(w, int) for w in original.flat)
    )
    return original if integral else matrix


def _check_sparse(matrix: Any) -> Any:
    from scipy import sparse

    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"the weight matrix must be square, not {matrix.shape}")
    require_vertices(matrix.shape[0], matrix.nnz // 2)
    edges = sparse.coo_array(matrix)
    weights = check_numbers("the edges' weights", edges.data)
    _check_total(weights)
    if edges.dtype.kind in "biu" and abs(weights).max(initial=0) < 2**63:
        weights = edges.data.astype(np.int64)
    keep = edges.row != edges.col
    matrix = sparse.csr_array((weights[keep], (edges.row[keep], edges.col[keep])), edges.shape)
    matrix.eliminate_zeros()
    asymmetry = abs(matrix - matrix.T).tocoo()
    if asymmetry.nnz and asymmetry.data.max() > ASYMMETRY[8] * abs(matrix.data).max():
        worst = asymmetry.data.argmax()
        i, j = asymmetry.row[worst], asymmetry.col[worst]
        raise InputError(
            f"the weight matrix is not symmetric: [{i}, {j}] is {matrix[i, j]} but [{j}, {i}] is "
            f"{matrix[j, i]}; if it holds one triangle, add its transpose"
        )
    return matrix


def from_edges(count: int, first: Any, second: Any, weights: Any, nodes: Any = None) -> UserGraph:
    """Build an undirected graph from its edges. Repeated ones add, and self-loops are dropped."""
    from scipy import sparse

    require_vertices(count, len(first))
    weights = np.asarray(weights)
    if weights.dtype.kind not in "biu":
        weights = check_numbers("the edges' weights", weights)
    ends = np.concatenate([first, second]).astype(int), np.concatenate([second, first]).astype(int)
    matrix = sparse.coo_array((np.tile(weights, 2), ends), (count, count))
    return UserGraph(_check_sparse(matrix), nodes)


def _from_networkx(graph: Any) -> UserGraph:
    if graph.is_directed():
        raise InputError("the graph is directed and a cut is not: call its to_undirected() first")
    index = {node: i for i, node in enumerate(graph)}
    edges = [(index[u], index[v], w) for u, v, w in graph.edges(data="weight", default=1)]
    first, second, weights = zip(*edges, strict=True) if edges else ((), (), np.zeros(0, int))
    return from_edges(len(index), first, second, weights, list(index))


def _check_total(weights: np.ndarray) -> None:
    # If the sum of squares is finite, which one quick pass shows, the total is far from overflow.
    ordinary = weights.size > 2**20 and np.isfinite(np.vdot(weights, weights))
    if not ordinary and abs(weights).max(initial=0) > _LARGEST_TOTAL / max(weights.size, 1):
        raise InputError("the weights are so large that their sum overflows: scale them down")
