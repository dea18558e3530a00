"""Graph formats with a grammar of their own.

Each parser takes a file's path, its text and the user's choice of weights, and returns its graphs.
"""

from __future__ import annotations

import ast
import io
import re
import shlex
from collections.abc import Hashable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError
from ...maxcut.inputs import require_vertices
from ..matrices import DenseOrSparse, as_integers_if_exact
from ..source import file_error, parsing
from ..tables.sheet import Row, Sheet, parse_sheet
from .edge_lists import edges_under_counts, is_count
from .edges import Edges, as_columns, is_mirrored, named_edges, numbered_edges, read_weights


def parse_dimacs(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Parse DIMACS's `p edge n m` and `e u v [weight]`, or a QUBO in qbsolv's kindred format."""
    sheet = parse_sheet(path, re.sub(r"(?mi)^[ \t]*[cn].*", "", text), "spaces")
    top = sheet.rows[0]
    # qbsolv's header is "p qubo 0", the size, and the entries on the diagonal and off it.
    if len(top) == 6 and top[1].lower() == "qubo":
        entries = sum(int(count) for count in top[4:] if count.isdecimal())
        return [
            edges_under_counts("qbsolv", sheet, (top[3], str(entries)), sheet.from_row(1), weight)
        ]
    if len(top) != 4 or top[0].lower() != "p":
        raise sheet.error(0, "a DIMACS graph starts with 'p edge vertices edges'")
    for i, row in enumerate(sheet.rows[1:], 1):
        if row[0].lower() not in ("e", "a") or len(row) < 3:
            raise sheet.error(i, "an edge is written 'e u v' or 'e u v weight'")
    body = Sheet(path, [row[1:] for row in sheet.rows[1:]], sheet.lines[1:], "")
    return [edges_under_counts("DIMACS", sheet, top[2:], body, weight)]


def parse_metis(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Parse METIS: `n m [flags [ncon]]`, then each vertex's own weights and its neighbours."""
    lines = [
        (number, line.split())
        for number, line in enumerate(text.rstrip().split("\n"), 1)
        if line[:1] not in ("%", "#")
    ]
    while lines and not lines[0][1]:  # A later empty line is a vertex without neighbours.
        del lines[0]
    top = lines[0][1] if lines else []
    if not 2 <= len(top) <= 4 or not all(map(is_count, top)):
        raise InputError("a METIS graph starts with its numbers of vertices and edges")
    defaults = ["0", "1"]
    n, m, flags, weights_per_vertex = map(int, top + defaults[len(top) - 2 :])
    # The flags' three digits say whether there are vertex sizes, vertex weights and edge weights.
    has_sizes, has_vertex_weights = flags // 100 > 0, flags // 10 % 10 > 0
    has_edge_weights = flags % 10 > 0
    skipped = has_sizes + (weights_per_vertex if has_vertex_weights else 0)
    step = 2 if has_edge_weights else 1

    rows: list[Row] = []
    line_of_row: list[int] = []
    for vertex, (number, words) in enumerate(lines[1:], 1):
        own = [(str(vertex), *words[i : i + step]) for i in range(skipped, len(words), step)]
        rows += own
        line_of_row += [number] * len(own)
    if len(rows) != 2 * m:
        cause = f"the header promises {m} edges, and the lists hold {len(rows) / 2:g}"
        raise file_error(path, lines[0][0], cause)

    body = Sheet(path, rows, line_of_row, "")
    columns = body.columns(1 + step)
    data = {"weight": columns[2]} if has_edge_weights else {}
    edges = numbered_edges("METIS", body, n, columns[:2], data, weight)
    if not is_mirrored(edges):
        raise InputError("in METIS each edge is listed at both its ends, with one weight")
    once = edges.first <= edges.second
    first, second, weights = edges.first[once], edges.second[once], edges.weights[once]
    return [edges._replace(first=first, second=second, weights=weights)]


def parse_pajek(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Parse Pajek. networkx would drop a weight that it cannot read, and merge equal labels."""
    section, count = "", 0
    labels: dict[Hashable, str] = {}
    rows: list[Row] = []
    line_of_row: list[int] = []
    for number, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words or words[0].startswith("%"):
            continue
        with parsing(f"Pajek on line {number}"):
            if words[0].startswith("*"):
                section = words[0].lower()
                count = int(words[1]) if section == "*vertices" else count
            elif section == "*vertices":
                labels[int(words[0])] = _pajek_label(line)
            elif section in ("*edges", "*arcs"):
                has_weight = (
                    len(words) > 2 and not words[2].isalpha()
                )  # A style may follow instead.
                rows.append((words[0], words[1], words[2] if has_weight else "1"))
            elif section in ("*edgeslist", "*arcslist"):
                rows += [(words[0], other, "1") for other in words[1:]]
            else:
                cause = f"only *Vertices, *Edges, *Arcs and their lists are read, not {section!r}"
                raise file_error(path, number, cause)
        line_of_row += [number] * (len(rows) - len(line_of_row))

    body = Sheet(path, rows, line_of_row, "")
    columns = body.columns(3)
    edges = numbered_edges("Pajek", body, count, columns[:2], {"weight": columns[2]}, weight)
    names = [labels.get(node, str(node)) for node in edges.nodes] if labels else []
    return [edges._replace(nodes=names) if len(set(names)) == count else edges]


def _pajek_label(line: str) -> str:
    """Return a vertex's label, which may be in double quotes, or else its number."""
    # An apostrophe is hidden from shlex, for which it would open a quote.
    words = shlex.split(line.replace("'", "\u2019"))
    return words[:2][-1].replace("\u2019", "'")


def parse_networkx(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Parse what networkx's `write_edgelist` writes: two names and a dictionary on each line."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in "#"]
    rows, data = [], []
    for n, line in lines:
        ends, brace, rest = line.partition("{")
        rows.append(tuple(re.split(r"[\s,;]+", ends.strip(" \t,;"))))
        with parsing(f"a networkx edge list on line {n}"):
            # NumPy's scalars print as calls, such as np.float64(2.0), which are no literals.
            literal = re.sub(r"np\.\w+\(", "(", brace + rest).strip()
            data.append(dict(ast.literal_eval(literal or "{}")))
    body = Sheet(path, rows, [n for n, _ in lines], "")
    return [named_edges("networkx edge list", body, body.columns(2), as_columns(data), weight)]


def parse_gml(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Parse GML. The vertices' labels name them if they are all there and distinct."""
    import networkx as nx

    # Declaring a multigraph lets a file repeat an edge without saying so itself.
    text = re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1)
    with parsing("GML"):
        graph = nx.parse_gml(text, label=None)
    labels = [str(label) for _, label in graph.nodes(data="label", default="")]
    edges = _declared_edges("GML", path, list(graph), list(graph.edges(data=True)), weight)
    return [edges._replace(nodes=labels) if len(set(labels) - {""}) == len(graph) else edges]


def parse_graphml(path: Path, text: str | bytes, weight: str | None) -> list[Edges]:
    """Parse GraphML. networkx would pass over nested graphs, and defaults that are `for="all"`."""
    with parsing("GraphML"):
        root = ElementTree.fromstring(text.lstrip())
    if root.find(".//{*}hyperedge") is not None:
        raise InputError("it has hyperedges, and a cut needs edges between two vertices")
    keys = [key for key in root.iterfind("{*}key") if key.get("for", "all") in ("edge", "all")]
    names = {key.get("id"): key.get("attr.name", key.get("id")) for key in keys}
    defaults = {names[k.get("id")]: d for k in keys if (d := k.findtext("{*}default")) is not None}

    def read_edge(edge: ElementTree.Element) -> tuple[Any, ...]:
        data = {names.get(d.get("key"), d.get("key")): d.text for d in edge.iterfind("{*}data")}
        return edge.get("source"), edge.get("target"), defaults | data

    graphs = []
    for graph in root.iterfind("{*}graph"):
        nodes: list[Hashable] = [node.get("id") for node in graph.iterfind(".//{*}node")]
        edges = [read_edge(edge) for edge in graph.iterfind(".//{*}edge")]
        graphs.append(_declared_edges("GraphML", path, nodes, edges, weight))
    return graphs


def _declared_edges(
    format: str, path: Path, nodes: list[Hashable], edges: list[tuple[Any, ...]], weight: str | None
) -> Edges:
    """Return edges given as (source, target, attributes). The declared vertices come first."""
    nodes = list(dict.fromkeys([*nodes, *(end for edge in edges for end in edge[:2])]))
    if None in nodes:
        raise InputError("a node lacks its id, or an edge one of its ends")
    index = {node: i for i, node in enumerate(nodes)}
    first, second = (np.array([index[edge[end]] for edge in edges], int) for end in (0, 1))
    without_lines = Sheet(path, [], [0] * len(edges), "")
    weights = read_weights(without_lines, as_columns([edge[2] for edge in edges]), weight)
    return Edges(format, nodes, first, second, *weights)


def parse_matrix_market(path: Path, text: str) -> DenseOrSparse:
    """Parse Matrix Market. A matrix that is declared symmetric comes with both its triangles."""
    from scipy.io import mminfo, mmread

    banner, _, body = text.lstrip().partition("\n")
    words = banner.lower().lstrip("% ").split()[1:5]
    body = re.sub(r"(?m)^%.*", "%", body)
    body = body.replace("D", "e").replace("d", "e")  # Fortran writes its exponents so.
    # SciPy would silently read a number only as far as it understands it.
    if odd := re.search(r"[^-+.\deE\s%]", body):
        raise file_error(
            path,
            body.count("\n", 0, odd.start()) + 2,
            f"{odd[0]!r} is no part of a Matrix Market number",
        )
    # Some files that are declared symmetric list both triangles, which SciPy would add up.
    symmetric = words[1:2] == ["coordinate"] and words[3:] == ["symmetric"]
    banner = " ".join([*words[:3], "general"] if symmetric else words)
    banner = banner.replace("integer", "real") if re.search("[.eE]", body) else banner
    data = f"%%MatrixMarket {banner}\n{body}\n".encode()
    with parsing("Matrix Market"):
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        if rows != columns:
            raise InputError(f"a graph's matrix must be square, not {rows} x {columns}")
        require_vertices(rows, entries)
        matrix = as_integers_if_exact(mmread(io.BytesIO(data), spmatrix=False))
    return mirror_triangle(matrix) if symmetric else matrix


def mirror_triangle(matrix: DenseOrSparse) -> DenseOrSparse:
    """Fill in the other half of a sparse matrix, if it holds each pair of vertices just once."""
    from scipy import sparse

    off_diagonal = sparse.triu(matrix, 1) + sparse.tril(matrix, -1)
    has_both_halves = off_diagonal.astype(bool).multiply(off_diagonal.T.astype(bool)).nnz > 0
    return matrix if has_both_halves else matrix + off_diagonal.T
