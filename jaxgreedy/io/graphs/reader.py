"""Graphs from files. Repeated edges add, and self-loops are never cut; a warning counts both."""

from __future__ import annotations

import re
import warnings
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...maxcut.inputs import UserGraph, as_graph, from_edges
from .. import summary
from ..matrices import BINARY, DenseOrSparse, as_integers_if_exact, parse_square_table, read_binary
from ..source import (
    ReadOptions,
    decode,
    read_bytes,
    reading,
    refuse_unused,
    without_compression_suffix,
)
from ..tables.sheet import Sheet, parse_sheet, read_sheet, read_text
from ..tables.workbooks import WORKBOOKS, refuse_sheet
from . import formats
from .edge_lists import edges_of_sheet, is_matrix
from .edges import Edges, as_undirected

# A file of each format starts so, in lower case and without its empty lines and indentation.
_SIGNATURES = {
    "mtx": r"%+ *matrixmarket",
    "graphml": r"<[\s\S]*?graphml",
    "gml": r"((#|creator|version|comment).*\n)*graph\s*\[",
    "pajek": r"(%.*\n)*\*(vertices|network)",
    "dimacs": r"([c#%].*\n)*p[ \t]+[a-z]+[ \t]+\d+[ \t]+\d+",
    "networkx": r"(#.*\n)*[^\s,;]+[ \t,;]+[^\s,;]+[ \t,;]+\{",
}
_FORMAT_BY_ENDING = {".graphml": "graphml", ".gml": "gml", ".metis": "metis", ".chaco": "metis"}
_SIGNATURE_CHARACTERS = 100_000  # Comments may fill so much of a file before its signature.
_PARSERS = {
    "dimacs": formats.parse_dimacs,
    "gml": formats.parse_gml,
    "graphml": formats.parse_graphml,
    "metis": formats.parse_metis,
    "networkx": formats.parse_networkx,
    "pajek": formats.parse_pajek,
}
FORMATS = ("rudy", "edges", "matrix", "metis", *_SIGNATURES)


@dataclass(frozen=True)
class ReadGraph(UserGraph):
    """A graph from a file, which `cut`, `qubo` and `information` take as it is.

    Attributes:
        matrix: the weights, as a NumPy array or a SciPy sparse one.
        nodes: the vertices' names, or the range of their numbers in the file, or None.
        summary: what was read, in one line.
    """

    summary: str = ""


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
    """Read the graphs in a file, ready for `cut` and `information`.

    A missing weight is 1. Repeated edges add, except that a list with every edge in both
    directions counts each once. Self-loops are never cut. A warning announces the last three.

    Args:
        path: text, which may be compressed, a workbook, or a `.npy`, `.npz` or `.mat` file.
        variable: the array to take from a binary file that holds several.
        format: "rudy", "edges", "matrix", "metis", "mtx", "graphml", "gml", "pajek", "dimacs" or
            "networkx". By default it is recognised from the content or the ending.
        encoding: the encoding of text that is not UTF-8.
        sheet: the sheet of a workbook, or a pattern for the file in a zip archive.
        weight: the column of weights, by its name or its number from 1, or "none" for all 1.
        diagonal: whether to keep each matrix as the file has it, with its diagonal and without
            making it symmetric, as a QUBO needs.

    Returns:
        A graph for each one in the file, with its `matrix`, its `nodes` and a `summary`.

    Raises:
        InputError: if the file is damaged or ambiguous, or holds no graph.
        TooLarge: if the graph does not fit in memory.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "edges.csv")
    ...     _ = path.write_text("source,target,weight\\na,b,2\\nb,c,5\\n")
    ...     (graph,) = read_graphs(path)
    >>> graph.nodes, int(graph.matrix[1, 2])
    (['a', 'b', 'c'], 5)
    """
    options = ReadOptions(format and check_choice("`format`", format, FORMATS), encoding, sheet)
    column = None if weight is None else str(weight)
    with reading(path) as path:
        refuse_sheet([path], sheet)
        if path.suffix.lower() in BINARY:
            other_format = options.format not in (None, "matrix")
            refuse_unused("a binary file", format=other_format, encoding=encoding)
            stack = as_integers_if_exact(read_binary(path, variable))
            matrices = stack if stack.ndim == 3 else [stack]
            return [_from_matrix(path, "matrix", m, None, column, diagonal) for m in matrices]
        refuse_unused("a graph as text", variable=variable)
        graphs = _read_text_or_workbook(path, options, column, diagonal)
        if not graphs:
            raise InputError("it holds no graph")
        return graphs


def _read_text_or_workbook(
    path: Path, options: ReadOptions, weight: str | None, diagonal: bool
) -> list[ReadGraph]:
    ending = without_compression_suffix(path).suffix.lower()
    format = options.format or _FORMAT_BY_ENDING.get(ending)
    if path.suffix.lower() in WORKBOOKS:
        sheet = read_sheet(path, options._replace(format=None))
        return [_from_sheet(sheet, format, weight, diagonal)]
    if format == "graphml":  # XML states its own encoding, so its parser gets the bytes.
        data = read_bytes(path, options.sheet)
        xml = decode(path, data, options.encoding) if options.encoding else data
        graphs = formats.parse_graphml(path, xml, weight)
        return [_from_edge_list(path, edges, diagonal) for edges in graphs]

    text = read_text(path, options)
    format = format or _recognise_format(path, text)
    if format == "mtx":
        matrix = formats.parse_matrix_market(path, text)
        if _is_triangle(matrix) and not diagonal:
            matrix = formats.mirror_triangle(matrix)
        nodes = range(1, matrix.shape[0] + 1)
        return [_from_matrix(path, "Matrix Market", matrix, nodes, weight, diagonal)]
    if format in _PARSERS:
        graphs = _PARSERS[format](path, text, weight)
        return [_from_edge_list(path, edges, diagonal) for edges in graphs]
    return [_from_sheet(parse_sheet(path, text), format, weight, diagonal)]


def _recognise_format(path: Path, text: str) -> str | None:
    """Return the format of a text, or None if it is some kind of table."""
    lines = text[:_SIGNATURE_CHARACTERS].lower().split("\n")
    start = "\n".join(line.strip() for line in lines if line.strip())
    for format, signature in _SIGNATURES.items():
        if re.match(signature, start):
            return format
    return "metis" if _is_metis(path, text) else None


def _from_sheet(sheet: Sheet, format: str | None, weight: str | None, diagonal: bool) -> ReadGraph:
    """Return the graph of a table, which is a matrix or a list of edges."""
    if format == "matrix" or (format is None and weight in (None, "none") and is_matrix(sheet)):
        try:
            matrix, names = parse_square_table(sheet)
            matrix = as_integers_if_exact(matrix)
            return _from_matrix(sheet.path, "matrix", matrix, names, weight, diagonal)
        except InputError as error:
            raise type(error)(f"{error}. If its rows are edges, `format` is edges") from None
    return _from_edge_list(sheet.path, edges_of_sheet(sheet, format, weight), diagonal)


def _is_metis(path: Path, text: str) -> bool:
    """Tell whether a text parses as METIS. Nothing marks that format, but little else is valid."""
    top = re.search(r"(?m)^ *(\d{1,9})\s", text)
    if top is None:
        return False
    # METIS has a line for each vertex, so a longer file need not be parsed at all.
    lines_after_first = text.rstrip().count("\n") - text.count("%") - text.count("#")
    if lines_after_first > int(top[1]) + 1:
        return False
    try:
        (edges,) = formats.parse_metis(path, text, None)
    except InputError:
        return False
    if not len(edges.first):
        return False
    # A ring has two neighbours on each line, which could be edges too. Only a triangle is alike.
    all_pairs = all(len(line.split()) == 2 for line in text[top.start() :].strip().split("\n"))
    ending = without_compression_suffix(path).suffix.lower()
    if all_pairs and len(edges.nodes) > 3 and ending != ".graph":
        raise InputError("it is a valid graph both as METIS and as rudy: give `format`")
    return True


def _is_triangle(matrix: DenseOrSparse) -> bool:
    """Tell whether a sparse matrix has entries on just one side of its diagonal."""
    if not hasattr(matrix, "tocoo"):
        return False
    rows, columns = matrix.tocoo().coords
    return not ((rows < columns).any() and (rows > columns).any())


def _from_matrix(
    path: Path,
    format: str,
    matrix: DenseOrSparse,
    nodes: Sequence[Hashable] | None,
    weight: str | None,
    diagonal: bool,
) -> ReadGraph:
    if weight is not None:
        refuse_unused("a matrix, unless it is none", weight=weight.lower() != "none")
        matrix = (matrix != 0).astype(int)
    if diagonal and (matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]):
        raise InputError(f"the matrix must be square, not {matrix.shape}")
    if not diagonal:
        as_given, matrix = matrix, as_graph(matrix).matrix
        if loops := np.count_nonzero(as_given.diagonal()):
            note = f"{loops} self-loop(s) can never be cut; `qubo` counts them"
            warnings.warn(f"{path}: {note}", stacklevel=2)
    return _with_summary(path, format, matrix, nodes, None if weight else "its entries", diagonal)


def _from_edge_list(path: Path, edges: Edges, diagonal: bool) -> ReadGraph:
    from scipy import sparse

    count = len(edges.nodes)
    if diagonal:
        matrix = sparse.csr_array((edges.weights, (edges.first, edges.second)), (count, count))
    else:
        matrix = from_edges(count, *as_undirected(path, edges)).matrix
    return _with_summary(path, edges.format, matrix, edges.nodes, edges.weight_source, diagonal)


def _with_summary(
    path: Path,
    format: str,
    matrix: DenseOrSparse,
    nodes: Sequence[Hashable] | None,
    weight_source: str | None,
    diagonal: bool,
) -> ReadGraph:
    entries = matrix.tocoo().data if hasattr(matrix, "tocoo") else matrix[matrix != 0]
    edges = (len(entries) - np.count_nonzero(matrix.diagonal())) // 2
    size = f"{len(entries):,} entries" if diagonal else f"{edges:,} edges"
    weights = "no weights"
    if weight_source and len(entries):
        weights = f"weights {summary.describe_range(entries)}, in {weight_source}"
    line = f"{path}: {format}; {matrix.shape[0]:,} vertices, {size}; {weights}"
    return ReadGraph(matrix, nodes, summary=line)
