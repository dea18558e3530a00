"""Graphs from files. Repeated edges add, and self-loops are never cut; a warning counts both."""

import re
import warnings
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...maxcut.inputs import UserGraph, as_graph, from_edges
from .. import summary
from ..matrices import BINARY, read_binary, square_table, whole_if_exact
from ..source import Form, decoded, read_bytes, reading, refuse_unused, uncompressed
from ..tables.sheet import parse_sheet, read_sheet, read_text
from ..tables.workbooks import WORKBOOKS, refuse_sheet
from . import formats
from .edge_lists import from_sheet, is_matrix
from .edges import Edges, undirected

_SIGNATURES = {  # how each format starts
    "mtx": r"%+ *matrixmarket",
    "graphml": r"<[\s\S]*?graphml",
    "gml": r"((#|creator|version|comment).*\n)*graph\s*\[",
    "pajek": r"(%.*\n)*\*(vertices|network)",
    "dimacs": r"([c#%].*\n)*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+",
    "networkx": r"(#.*\n)*[^\s,;]+[ \t,;]+[^\s,;]+[ \t,;]+\{",
}
_ENDINGS = {".graphml": "graphml", ".gml": "gml", ".metis": "metis", ".chaco": "metis"}
FORMATS = ("rudy", "edges", "matrix", "metis", *_SIGNATURES)


@dataclass(frozen=True)
class ReadGraph(UserGraph):
    summary: str = ""  # what was read


def read_graphs(
    path: str | Path,
    variable: str | None = None,
    *,
    format: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    weight: str | int | None = None,
    diagonal: bool = False,
) -> list[ReadGraph]:
    """The graphs in a file, ready for `cut` and `information`.

    `weight` names or numbers the column of weights, or is "none". With `diagonal`, each `matrix`
    is the file's as it stands, with its self-loops and without being made symmetric.
    """
    form = Form(format and check_choice("`format`", format, FORMATS), encoding, sheet)
    column = None if weight is None else str(weight)
    with reading(path) as path:
        refuse_sheet([path], sheet)
        if path.suffix.lower() in BINARY:
            refuse_unused(
                "a binary file", format=form.format not in (None, "matrix"), encoding=encoding
            )
            stack = whole_if_exact(read_binary(path, variable))
            matrices = stack if stack.ndim == 3 else [stack]
            return [_of_matrix(path, "matrix", m, None, column, diagonal) for m in matrices]
        refuse_unused("a graph as text", variable=variable)
        if not (graphs := _of_text(path, form, column, diagonal)):
            raise InputError("it holds no graph")
        return graphs


def _of_text(path: Path, form: Form, weight: str | None, diagonal: bool) -> list[ReadGraph]:
    format = form.format or _ENDINGS.get(uncompressed(path).suffix.lower())
    if path.suffix.lower() in WORKBOOKS:
        table = read_sheet(path, form._replace(format=None))
    elif format == "graphml":  # XML states its own encoding
        data = read_bytes(path, form.sheet)
        xml = decoded(path, data, form.encoding) if form.encoding else data
        return [_of_edges(path, e, diagonal) for e in formats.graphml(path, xml, weight)]
    else:
        text = read_text(path, form)
        start = "\n".join(filter(None, map(str.strip, text[:100_000].lower().split("\n"))))
        format = format or next(
            (f for f, sign in _SIGNATURES.items() if re.match(sign, start)), None
        )
        format = format or _metis_if_valid(path, text)
        if format == "mtx":
            matrix = formats.matrix_market(path, text)
            matrix = formats.mirrored(matrix) if _is_triangle(matrix) and not diagonal else matrix
            return [
                _of_matrix(
                    path, "Matrix Market", matrix, range(1, matrix.shape[0] + 1), weight, diagonal
                )
            ]
        if format in ("metis", *_SIGNATURES):
            found = getattr(formats, format or "")(path, text, weight)
            return [_of_edges(path, edges, diagonal) for edges in found]
        table = parse_sheet(path, text)
    if format == "matrix" or (format is None and weight in (None, "none") and is_matrix(table)):
        try:
            matrix, names = square_table(table)
            return [_of_matrix(path, "matrix", whole_if_exact(matrix), names, weight, diagonal)]
        except InputError as error:
            raise type(error)(f"{error}. If its rows are edges, `format` is edges") from None
    return [_of_edges(path, from_sheet(table, format, weight), diagonal)]


def _metis_if_valid(path: Path, text: str) -> str | None:
    """Nothing marks a METIS file, but little else has lists that agree so."""
    top = re.search(r"(?m)^ *(\d{1,9})\s", text)
    if (
        top is None
        or text.rstrip().count("\n") - text.count("%") - text.count("#") > int(top[1]) + 1
    ):
        return None
    edges = None
    with suppress(InputError):
        (edges,) = formats.metis(path, text, None)
    if edges is None or not len(edges.first):
        return None
    pairs = all(len(line.split()) == 2 for line in text[top.start() :].strip().split("\n"))
    if pairs and len(edges.nodes) > 3 and uncompressed(path).suffix.lower() != ".graph":
        raise InputError("it is a valid graph both as METIS and as rudy: give `format`")
    return "metis"


def _is_triangle(matrix: Any) -> bool:
    if not hasattr(matrix, "tocoo"):
        return False
    rows, columns = matrix.tocoo().coords
    return not ((rows < columns).any() and (rows > columns).any())


def _of_matrix(
    path: Path, format: str, matrix: Any, nodes: Any, weight: str | None, diagonal: bool
) -> ReadGraph:
    if weight is not None:
        refuse_unused("a matrix, unless it is none", weight=weight.lower() != "none")
        matrix = (matrix != 0).astype(int)
    if diagonal and (matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]):
        raise InputError(f"the matrix must be square, not {matrix.shape}")
    if not diagonal:
        whole, matrix = matrix, as_graph(matrix).matrix
        if loops := np.count_nonzero(whole.diagonal()):
            warnings.warn(
                f"{path}: {loops} self-loop(s) can never be cut; `qubo` counts them",
                stacklevel=2,
            )
    return _described(path, format, matrix, nodes, None if weight else "its entries", diagonal)


def _of_edges(path: Path, edges: Edges, diagonal: bool) -> ReadGraph:
    from scipy import sparse

    count = len(edges.nodes)
    if diagonal:
        matrix = sparse.csr_array((edges.weights, (edges.first, edges.second)), (count, count))
    else:
        matrix = from_edges(count, *undirected(path, edges)).matrix
    return _described(path, edges.format, matrix, edges.nodes, edges.source, diagonal)


def _described(
    path: Path, format: str, matrix: Any, nodes: Any, source: str | None, diagonal: bool
) -> ReadGraph:
    entries = matrix.tocoo().data if hasattr(matrix, "tocoo") else matrix[matrix != 0]
    edges = (len(entries) - np.count_nonzero(matrix.diagonal())) // 2
    size = f"{len(entries):,} entries" if diagonal else f"{edges:,} edges"
    weights = (
        f"weights {summary.span(entries)}, in {source}" if source and len(entries) else "no weights"
    )
    return ReadGraph(
        matrix, nodes, f"{path}: {format}; {matrix.shape[0]:,} vertices, {size}; {weights}"
    )
