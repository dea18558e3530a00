"""Graphs from files. Repeated edges add, and self-loops are never cut; a warning counts both."""

import warnings
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..maxcut.inputs import UserGraph, as_graph, as_graphs, require_vertices
from .edge_lists import from_sheet, listed_graph
from .matrices import BINARY, read_binary, whole_if_exact
from .sheet import read_sheet
from .source import parsing, reading


def read_graphs(path: str | Path, variable: str | None = None) -> list[UserGraph]:
    """The graphs in a file, ready for `cut` and `information`. Only a stack has more than one."""
    with reading(path) as path:
        with path.open("rb") as file:
            start = file.read(1024).lower()
        if path.suffix.lower() in BINARY:
            return as_graphs(whole_if_exact(read_binary(path, variable)))[0]
        if b"%%matrixmarket" in start:
            return [_matrix_market(path)]
        if path.suffix.lower() == ".graphml" or b"<graphml" in start:
            return [_graphml(path)]
        return [from_sheet(read_sheet(path))]


def _matrix_market(path: Path) -> UserGraph:
    from scipy.io import mminfo, mmread

    with parsing("Matrix Market"):
        rows, columns, entries, _, _, symmetry = mminfo(path)
        if rows != columns:
            raise InputError(f"a graph's matrix must be square, not {rows} x {columns}")
        require_vertices(rows, entries)
        matrix = whole_if_exact(mmread(path, spmatrix=False))
    if symmetry == "general" and hasattr(matrix, "row"):
        upper, lower = (matrix.row < matrix.col).any(), (matrix.row > matrix.col).any()
        matrix = matrix if upper and lower else matrix + matrix.T
    if loops := np.count_nonzero(matrix.diagonal()):
        warnings.warn(f"{path}: {loops} self-loop(s) can never be cut", stacklevel=2)
    return UserGraph(as_graph(matrix).matrix, range(1, rows + 1))


def _graphml(path: Path) -> UserGraph:
    import networkx as nx

    with parsing("GraphML"):
        graph = nx.read_graphml(path, force_multigraph=True)
        defaults = graph.graph.get("edge_default", {})
        edges = [(u, v, defaults | data) for u, v, data in graph.edges(data=True)]
        measures = {
            k for _, _, data in edges for k, v in data.items() if isinstance(v, int | float)
        }
        named = {k for _, _, data in edges for k in data if k.casefold() == "weight"}
        if measures and not named:
            warnings.warn(f"{path}: no edge data is named weight, so all weigh 1", stacklevel=2)
        key = min(named, default=None)
        weights = whole_if_exact(np.array([data.get(key, 1) for _, _, data in edges], float))
    index = {node: i for i, node in enumerate(graph)}
    first, second = (np.array([index[edge[end]] for edge in edges], int) for end in (0, 1))
    return listed_graph(path, list(index), first, second, weights)
