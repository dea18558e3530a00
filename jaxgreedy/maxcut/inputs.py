"""Graphs as users hold them, checked, and laid out for the kernels."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import check_numbers, check_symmetric
from ..errors import InputError, TooLarge
from ..labelled import align_square, as_pandas
from ..runtime import backend, memory
from .graphs import Sparse

MAX_VERTICES = 50_000_000
_LARGEST_TOTAL = 1e300


@dataclass(frozen=True)
class UserGraph:
    """A symmetric NumPy or SciPy matrix in the user's own number type, and the vertices' names."""

    matrix: Any
    nodes: Sequence[Any] | None = None  # a range only numbers them as their file did

    @property
    def size(self) -> int:
        return self.matrix.shape[-1]

    @property
    def named(self) -> bool:
        return isinstance(self.nodes, list)

    @property
    def sparse(self) -> bool:
        return not isinstance(self.matrix, np.ndarray)

    def dense(self, out: np.ndarray | None = None) -> np.ndarray:
        """In float64 without self-loops. It fills the first corner of `out`, if that is given."""
        if out is None:
            require_dense(self.size)
            out = np.zeros((self.size, self.size))
        out[: self.size, : self.size] = self.matrix.toarray() if self.sparse else self.matrix
        np.fill_diagonal(out, 0)
        return out

    def compressed(self, size: int, edges: int) -> Sparse:
        """A sparse matrix for the kernels, padded to so many vertices and listed edges."""
        matrix, more = self.matrix.astype(float), size - self.size
        counts, heaviest = np.diff(matrix.indptr), np.zeros(self.size)
        if matrix.nnz:
            stored = np.maximum.reduceat(matrix.data, matrix.indptr[:-1][counts > 0])
            complete = counts[counts > 0] == self.size - 1
            heaviest[counts > 0] = np.where(complete, stored, np.maximum(stored, 0))
        offsets = np.pad(matrix.indptr, (0, more), mode="edge").astype(np.int32)
        parts: tuple[Any, ...] = (
            offsets[:-1],
            offsets[1:],
            np.pad(matrix.indices, (0, edges - matrix.nnz)).astype(np.int32),
            np.pad(matrix.data, (0, edges - matrix.nnz)),
            np.pad(matrix.sum(axis=1), (0, more)),
            np.pad(heaviest, (0, more), constant_values=-np.inf),
        )
        return Sparse(*parts)

    def order_of(self, other: "UserGraph") -> np.ndarray | None:
        """Where each vertex of a graph of the same size is in this one, or None if in its place."""
        if not (self.named or other.named):
            return None
        place = {node: i for i, node in enumerate(self.nodes or range(self.size))}
        nodes = other.nodes or range(other.size)
        if missing := [node for node in nodes if node not in place]:
            raise InputError(
                f"the vertex {missing[0]!r} is in one graph of a pair and not the other"
            )
        if len(place) < self.size or len(set(nodes)) < self.size:
            raise InputError("two vertices of a graph have one name, so the pair cannot be aligned")
        return np.array([place[node] for node in nodes])

    def side(self, given: Any) -> np.ndarray:
        """From true and false, 1 and 0 or 1 and -1, by vertex. A dict or a Series goes by name."""
        if hasattr(given := as_pandas(given), "keys"):
            nodes, given = self.nodes or range(self.size), dict(given)
            if missing := [node for node in nodes if node not in given]:
                raise InputError(f"the start has no side for the vertex {missing[0]!r}")
            given = [given[node] for node in nodes]
        side = check_numbers("the start", given)
        if side.shape != (self.size,) or not np.isin(side, (-1, 0, 1)).all():
            raise InputError(f"the start must be true or false for each of {self.size} vertices")
        return side > 0

    def value(self, side: np.ndarray) -> Any:
        """The weight of a cut, exact for integers of any size."""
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
    """The graphs in `weights`, and whether it is a batch of them."""
    if isinstance(weights, list | tuple) and len(weights) and _is_graph(weights[0]):
        return [as_graph(graph) for graph in weights], True
    if _is_graph(weights):
        return [as_graph(weights)], False
    if getattr(weights, "ndim", 0) == 3 and hasattr(weights, "dims") and len(weights):
        return [as_graph(graph) for graph in weights], True
    return [UserGraph(matrix) for matrix in _checked_array(weights)], True


def as_graph(graph: Any) -> UserGraph:
    if isinstance(graph, UserGraph):
        return graph
    if hasattr(graph, "is_directed"):
        return _from_networkx(graph)
    if hasattr(graph, "tocsr"):
        return UserGraph(_checked_sparse(graph))
    matrix, nodes = align_square("the weight matrix", graph)
    matrix = _checked_array(matrix)
    if matrix.ndim != 2:
        raise InputError(f"one graph is needed here, not a stack of {len(matrix)}")
    return UserGraph(matrix, nodes)


def require_vertices(count: int, edges: int = 0) -> None:
    if count < 2:
        raise InputError(f"a cut needs two vertices or more, not {count}")
    if count > MAX_VERTICES:
        raise TooLarge(f"a graph can have at most {MAX_VERTICES:,} vertices, not {count:,}")
    room = memory.on_host()
    job, fits = f"a graph of {count:,} vertices and {edges:,} edges", room // 300
    memory.require(150 * (count + edges), job, f"{fits:,} of each would fit", room)


def require_dense(count: int, copies: int = 5) -> None:
    if copies * count**2 > 5_000_000:  # smaller ones come in thousands, and asking takes time
        room = min(memory.on_host(), backend.free_memory())
        remedy = f"{int((room / 8 / copies) ** 0.5):,} vertices would fit"
        memory.require(8 * copies * count**2, f"a full matrix of {count:,} vertices", remedy, room)


def _is_graph(thing: Any) -> bool:
    if isinstance(thing, UserGraph) or hasattr(thing, "is_directed") or hasattr(thing, "tocsr"):
        return True
    try:
        return np.ndim(thing) == 2
    except ValueError:  # ragged
        return False


def _checked_array(weights: Any) -> np.ndarray:
    matrix = check_symmetric("the weight matrix", weights)
    if matrix.shape[-1] < 2:
        require_vertices(matrix.shape[-1])
    _check_total(matrix)
    original = np.asarray(weights)
    whole = original.dtype.kind in "biu" or (
        original.dtype == object and all(isinstance(w, int) for w in original.flat)
    )
    return original if whole else matrix


def _checked_sparse(matrix: Any) -> Any:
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
    off = abs(matrix - matrix.T).tocoo()
    if off.nnz and off.data.max() > 1e-10 * abs(matrix.data).max():
        i, j = off.row[off.data.argmax()], off.col[off.data.argmax()]
        raise InputError(
            f"the weight matrix is not symmetric: [{i}, {j}] is {matrix[i, j]} but [{j}, {i}] is "
            f"{matrix[j, i]}; if it holds one triangle, add its transpose"
        )
    return matrix


def from_edges(count: int, first: Any, second: Any, weights: Any, nodes: Any = None) -> UserGraph:
    """An undirected graph from its edges. Repeated ones add, and self-loops are never cut."""
    from scipy import sparse

    require_vertices(count, len(first))
    weights = np.asarray(weights)
    if weights.dtype.kind not in "biu":
        weights = check_numbers("the edges' weights", weights)
    ends = np.concatenate([first, second]).astype(int), np.concatenate([second, first]).astype(int)
    return UserGraph(
        _checked_sparse(sparse.coo_array((np.tile(weights, 2), ends), (count,) * 2)), nodes
    )


def _from_networkx(graph: Any) -> UserGraph:
    if graph.is_directed():
        raise InputError("the graph is directed and a cut is not: call its to_undirected() first")
    index = {node: i for i, node in enumerate(graph)}
    edges = [(index[u], index[v], w) for u, v, w in graph.edges(data="weight", default=1)]
    first, second, weights = zip(*edges, strict=True) if edges else ((), (), np.zeros(0, int))
    return from_edges(len(index), first, second, weights, list(index))


def _check_total(weights: np.ndarray) -> None:
    ordinary = weights.size > 2**20 and np.isfinite(np.vdot(weights, weights))  # one quick pass
    if not ordinary and abs(weights).max(initial=0) > _LARGEST_TOTAL / max(weights.size, 1):
        raise InputError("the weights are so large that their sum overflows: scale them down")
