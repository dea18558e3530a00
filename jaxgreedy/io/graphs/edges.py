"""From columns of ends and weights to a graph, whatever the format that held them."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ...maxcut.inputs import require_vertices
from ...placement.sites.names import simplified
from ..matrices import whole_if_exact
from ..source import listed, misread
from ..tables.cells import factorised, is_gap, is_number, to_numbers
from ..tables.sheet import Sheet, refuse_respellings

_WEIGHTS = ("weight", "weights", "w", "wt", "edgeweight", "value", "cost")
_MEASURES = {"rating", "score", "count", "strength", "capacity", "distance", "length", "sign"}
_NO_WEIGHT = re.compile(
    r"time|date|^(ts|t|when|year|day|epoch|unix|key|kind|layer|edge)$|(type|id|label|name|class|index)$|^$"
)
_WHOLE = re.compile(r"\d{1,15}(\.0*)?|\d(\.\d+)?[eE]\+(0\d|1[0-4])")

Data = Mapping[str, Sequence[str]]  # the columns beside the two ends


class Edges(NamedTuple):
    """As the file lists them."""

    format: str
    nodes: Any
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    source: str | None  # of the weights, in words


def weights_in(body: Sheet, data: Data, wanted: str | None) -> tuple[np.ndarray, str | None]:
    """The weights, and the column that gave them. Unnamed columns are numbered from 3."""
    name = _weight_column(body, data, wanted)
    if name is None:
        return np.ones(len(body.lines), int), None
    cells, source = data[name], f"column {name}" if name.isdecimal() else repr(name)
    weights = to_numbers(body, [cells])[:, 0]
    if 2**53 <= abs(weights).max(initial=0) < 2**62 and all(
        c.lstrip("+-").isdecimal() for c in cells
    ):
        return np.array([int(cell) for cell in cells]), source
    return whole_if_exact(weights), source


def _weight_column(body: Sheet, data: Data, wanted: str | None) -> str | None:
    def ask(cause: str) -> Exception:
        return misread(body.path, None, f"{cause}: `weight` takes {listed([*data, 'none'])}")

    if wanted is not None:
        found = [name for name in data if name.casefold() == wanted.casefold()]
        if not found and wanted.lower() != "none":
            raise ask(f"the edges have no column {wanted!r}")
        return found[0] if found else None
    if named := [name for usual in _WEIGHTS for name in data if simplified(name) == usual]:
        return named[0]
    numeric = [
        n for n, cells in data.items() if any(map(is_number, cells[:50])) and not is_no_weight(n)
    ]
    if numeric == ["3"]:
        return "3"
    if data.get("3") or len(numeric) > 1 or {*map(simplified, numeric)} - _MEASURES:
        raise ask("it is unclear which column holds the weights")
    return numeric[0] if numeric else None


def is_no_weight(name: str) -> bool:
    return bool(_NO_WEIGHT.search(simplified(name)))


def counted(
    format: str,
    body: Sheet,
    count: int,
    ends: Sequence[Sequence[str]],
    data: Data,
    weight: str | None,
) -> Edges:
    """Vertices are numbered from 1, or from 0 if a 0 occurs."""
    require_vertices(count, len(body.lines))
    numbers = to_numbers(body, ends).reshape(-1, 2)
    base = 0 if (numbers == 0).any() else 1
    if (bad := ((numbers % 1 != 0) | (numbers < 0) | (numbers >= count + base)).any(axis=1)).any():
        raise body.error(
            bad.argmax(), f"vertices must be whole numbers from {base} to {count + base - 1}"
        )
    first, second = numbers.astype(int).T - base
    return Edges(format, range(base, count + base), first, second, *weights_in(body, data, weight))


def named(
    format: str, body: Sheet, ends: Sequence[Sequence[str]], data: Data, weight: str | None
) -> Edges:
    """Vertices come in numerical order if all are numbers, else in order of first mention."""
    mentions = [name for pair in zip(*ends, strict=True) for name in pair]
    if "" in mentions:
        raise body.error(mentions.index("") // 2, "an edge needs two vertices")
    spellings, places = factorised(mentions)
    floats = not all(map(str.isdecimal, spellings)) and all(map(_WHOLE.fullmatch, spellings))
    if floats and all(float(name).is_integer() for name in spellings):
        spellings = [f"{float(name):.0f}" for name in spellings]  # as NumPy saves them
    nodes: Any = list(dict.fromkeys(spellings))
    if (
        (words := [n for n in nodes if not n.isdecimal()]) != nodes
        and words
        and all(map(is_gap, words))
    ):
        raise body.error(mentions.index(words[0]) // 2, f"{words[0]!r} is a gap, not a vertex")
    if numbered := all(name.isdecimal() and len(name) < 19 for name in nodes):
        nodes.sort(key=int)
    refuse_respellings(body, nodes, mentions, "vertex")
    index = {name: i for i, name in enumerate(nodes)}
    first, second = np.array([index[name] for name in spellings], int)[places].reshape(-1, 2).T
    if nodes and numbered and nodes == [str(int(nodes[0]) + i) for i in range(len(nodes))]:
        nodes = range(int(nodes[0]), int(nodes[-1]) + 1)
    return Edges(format, nodes, first, second, *weights_in(body, data, weight))


def as_columns(rows: Sequence[Mapping[str, Any]]) -> Data:
    """From each edge's own attributes. One that an edge lacks is 1, as a missing weight is."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {str(name): [str(row.get(name, 1)).strip() for row in rows] for name in names}


def is_mirrored(edges: Edges) -> bool:
    """Whether every edge is listed in both directions with one weight, as adjacency lists do."""
    first, second, weights = edges.first, edges.second, edges.weights
    if np.count_nonzero(first < second) != np.count_nonzero(first > second):
        return False
    forward, back = np.lexsort((weights, second, first)), np.lexsort((weights, first, second))
    sides = (first, second), (second, first), (weights, weights)
    return all(np.array_equal(a[forward], b[back]) for a, b in sides)


def undirected(path: Any, edges: Edges) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The ends and weights that count, with a warning of what was left out or added up."""
    notes, keep = [], edges.first != edges.second
    if not keep.all():
        notes.append(f"{np.count_nonzero(~keep)} self-loop(s) can never be cut; `qubo` counts them")
    if keep.any() and is_mirrored(edges):
        notes.append("every edge is listed in both directions, and counts once")
        keep = edges.first < edges.second
    first, second = edges.first[keep].astype(int), edges.second[keep].astype(int)
    pairs = np.minimum(first, second) * len(edges.nodes) + np.maximum(first, second)
    if repeats := np.count_nonzero(np.diff(np.sort(pairs)) == 0):
        notes.append(f"{repeats} repeated edge(s) add their weights")
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return first, second, edges.weights[keep]
