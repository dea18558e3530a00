"""Graph formats with a grammar of their own. Each function gives the graphs in a file's text."""

import ast
import io
import re
import shlex
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ...errors import InputError
from ...maxcut.inputs import require_vertices
from ..matrices import whole_if_exact
from ..source import misread, parsing
from ..tables.sheet import Row, Sheet, parse_sheet
from .edge_lists import with_counts
from .edges import Edges, as_columns, counted, is_mirrored, named, weights_in


def dimacs(path: Path, text: str, weight: str | None) -> list[Edges]:
    sheet = parse_sheet(path, re.sub(r"(?mi)^[ \t]*[cn].*", "", text), "spaces")
    if len(top := sheet.rows[0]) == 6 and top[1].lower() == "qubo":  # p qubo 0 n diagonal others
        listed = sum(int(count) for count in top[4:] if count.isdecimal())
        return [with_counts("qbsolv", sheet, (top[3], str(listed)), sheet.below(1), weight)]
    if len(sheet.rows[0]) != 4 or sheet.rows[0][0].lower() != "p":
        raise sheet.error(0, "a DIMACS graph starts with 'p edge vertices edges'")
    for i, row in enumerate(sheet.rows[1:], 1):
        if row[0].lower() not in ("e", "a") or len(row) < 3:
            raise sheet.error(i, "an edge is written 'e u v' or 'e u v weight'")
    body = Sheet(path, [row[1:] for row in sheet.rows[1:]], sheet.lines[1:], "")
    return [with_counts("DIMACS", sheet, sheet.rows[0][2:], body, weight)]


def metis(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Under `n m [flags [ncon]]`, a line for each vertex: its own weights, then its neighbours."""
    lines = [
        (n, line.split())
        for n, line in enumerate(text.rstrip().split("\n"), 1)
        if line[:1] not in ("%", "#")
    ]
    while lines and not lines[0][1]:
        del lines[0]
    top = lines[0][1] if lines else []
    if not 2 <= len(top) <= 4 or not all(word.isdecimal() and len(word) < 20 for word in top):
        raise InputError("a METIS graph starts with its numbers of vertices and edges")
    n, m, flags, ncon = map(int, top + ["0", "1"][len(top) - 2 :])
    skip, step = (flags // 100 > 0) + ncon * (flags // 10 % 10 > 0), 1 + (flags % 10 > 0)
    rows, at = [], []
    for vertex, (line, words) in enumerate(lines[1:], 1):
        rows += (
            own := [(str(vertex), *words[i : i + step]) for i in range(skip, len(words), step)]
        )
        at += [line] * len(own)
    if len(rows) != 2 * m:
        raise misread(
            path,
            lines[0][0],
            f"the header promises {m} edges, and the lists hold {len(rows) / 2:g}",
        )
    columns = (body := Sheet(path, rows, at, "")).columns(1 + step)
    edges = counted(
        "METIS", body, n, columns[:2], {"weight": columns[2]} if step > 1 else {}, weight
    )
    if not is_mirrored(edges):
        raise InputError("in METIS each edge is listed at both its ends, with one weight")
    once = edges.first <= edges.second
    return [
        edges._replace(
            first=edges.first[once], second=edges.second[once], weights=edges.weights[once]
        )
    ]


def pajek(path: Path, text: str, weight: str | None) -> list[Edges]:
    """Not by networkx, which drops a weight that it cannot read and merges equal labels."""
    section, count, labels = "", 0, {}
    rows: list[Row] = []
    at: list[int] = []
    for n, line in enumerate(text.split("\n"), 1):
        words = line.split()
        if not words or words[0].startswith("%"):
            continue
        with parsing(f"Pajek on line {n}"):
            if words[0].startswith("*"):
                section = words[0].lower()
                count = int(words[1]) if section == "*vertices" else count
                continue
            if section == "*vertices":
                labels[int(words[0])] = shlex.split(line.replace("'", "\u2019"))[:2][-1].replace(
                    "\u2019", "'"
                )
            elif section in ("*edges", "*arcs"):
                rows.append(
                    (words[0], words[1], words[2] if words[2:] and not words[2].isalpha() else "1")
                )
            elif section in ("*edgeslist", "*arcslist"):
                rows += [(words[0], other, "1") for other in words[1:]]
            else:
                raise misread(
                    path,
                    n,
                    f"only *Vertices, *Edges, *Arcs and their lists are read, not {section!r}",
                )
        at += [n] * (len(rows) - len(at))
    columns = (body := Sheet(path, rows, at, "")).columns(3)
    edges = counted("Pajek", body, count, columns[:2], {"weight": columns[2]}, weight)
    names = [labels.get(i, str(i)) for i in edges.nodes] if labels else []
    return [edges._replace(nodes=names) if len(set(names)) == count else edges]


def networkx(path: Path, text: str, weight: str | None) -> list[Edges]:
    """What `write_edgelist` writes: two names and a dictionary."""
    lines = [(n, line) for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in "#"]
    rows, data = [], []
    for n, line in lines:
        ends, brace, rest = line.partition("{")
        rows.append(tuple(re.split(r"[\s,;]+", ends.strip(" \t,;"))))
        with parsing(f"a networkx edge list on line {n}"):
            data.append(
                dict(ast.literal_eval(re.sub(r"np\.\w+\(", "(", brace + rest).strip() or "{}"))
            )
    body = Sheet(path, rows, [n for n, _ in lines], "")
    return [named("networkx edge list", body, body.columns(2), as_columns(data), weight)]


def gml(path: Path, text: str, weight: str | None) -> list[Edges]:
    import networkx as nx

    with parsing("GML"):  # as a multigraph, it may repeat an edge without saying so
        graph = nx.parse_gml(re.sub(r"\bgraph\s*\[", "graph [ multigraph 1 ", text, count=1), None)
    labels = [str(label) for _, label in graph.nodes(data="label", default="")]
    edges = _declared("GML", path, list(graph), list(graph.edges(data=True)), weight)
    return [edges._replace(nodes=labels) if len(set(labels) - {""}) == len(graph) else edges]


def graphml(path: Path, text: str | bytes, weight: str | None) -> list[Edges]:
    """Not by networkx, which passes over nested graphs and the defaults of keys `for="all"`."""
    with parsing("GraphML"):
        root = ElementTree.fromstring(text.lstrip())
    if root.find(".//{*}hyperedge") is not None:
        raise InputError("it has hyperedges, and a cut needs edges between two vertices")
    keys = [key for key in root.iterfind("{*}key") if key.get("for", "all") in ("edge", "all")]
    names = {key.get("id"): key.get("attr.name", key.get("id")) for key in keys}
    defaults = {names[k.get("id")]: d for k in keys if (d := k.findtext("{*}default")) is not None}

    def described(edge: ElementTree.Element) -> tuple[Any, ...]:
        data = {names.get(d.get("key"), d.get("key")): d.text for d in edge.iterfind("{*}data")}
        return edge.get("source"), edge.get("target"), defaults | data

    return [
        _declared(
            "GraphML",
            path,
            [node.get("id") for node in graph.iterfind(".//{*}node")],
            [*map(described, graph.iterfind(".//{*}edge"))],
            weight,
        )
        for graph in root.iterfind("{*}graph")
    ]


def _declared(
    format: str, path: Path, nodes: list[Any], edges: list[Any], weight: str | None
) -> Edges:
    nodes = list(dict.fromkeys([*nodes, *(end for edge in edges for end in edge[:2])]))
    if None in nodes:
        raise InputError("a node lacks its id, or an edge one of its ends")
    index = {node: i for i, node in enumerate(nodes)}
    first, second = (np.array([index[edge[end]] for edge in edges], int) for end in (0, 1))
    weights = weights_in(
        Sheet(path, [], [0] * len(edges), ""), as_columns([edge[2] for edge in edges]), weight
    )
    return Edges(format, nodes, first, second, *weights)


def matrix_market(path: Path, text: str) -> Any:
    """The whole matrix. SciPy would read a number only as far as it understands it."""
    from scipy.io import mminfo, mmread

    banner, _, body = text.lstrip().partition("\n")
    words = banner.lower().lstrip("% ").split()[1:5]
    body = re.sub(r"(?m)^%.*", "%", body).replace("D", "e").replace("d", "e")
    if odd := re.search(r"[^-+.\deE\s%]", body):
        raise misread(
            path,
            body.count("\n", 0, odd.start()) + 2,
            f"{odd[0]!r} is no part of a Matrix Market number",
        )
    half = words[1:2] == ["coordinate"] and words[3:] == ["symmetric"]
    banner = " ".join([*words[:3], "general"] if half else words)
    banner = banner.replace("integer", "real") if re.search("[.eE]", body) else banner
    data = f"%%MatrixMarket {banner}\n{body}\n".encode()
    with parsing("Matrix Market"):
        rows, columns, entries, *_ = mminfo(io.BytesIO(data))
        if rows != columns:
            raise InputError(f"a graph's matrix must be square, not {rows} x {columns}")
        require_vertices(rows, entries)
        matrix = whole_if_exact(mmread(io.BytesIO(data), spmatrix=False))
    return mirrored(matrix) if half else matrix


def mirrored(matrix: Any) -> Any:
    """A sparse matrix that holds each pair once, with the other half filled in."""
    from scipy import sparse

    apart = sparse.triu(matrix, 1) + sparse.tril(matrix, -1)
    return matrix if apart.astype(bool).multiply(apart.T.astype(bool)).nnz else matrix + apart.T
