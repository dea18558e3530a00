"""From columns of ends and weights to a graph, whatever the format that held them."""

import re
import warnings
from collections.abc import Hashable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from ...maxcut.inputs import require_vertices
from ...placement.sites.names import normalise_name
from ..matrices import LARGEST_EXACT_INTEGER, as_integers_if_exact
from ..source import file_error, format_names
from ..tables.cells import factorise, is_gap, is_number, to_numbers
from ..tables.sheet import Sheet, refuse_respellings

# A column of one of the first names holds the weights. One of the second does if it is alone.
WEIGHT_NAMES = ("weight", "weights", "w", "wt", "edgeweight", "value", "cost")
_MEASURE_NAMES = {"rating", "score", "count", "strength", "capacity", "distance", "length", "sign"}
_NON_WEIGHT_NAME = re.compile(
    r"time|date|^(ts|t|when|year|day|epoch|unix|key|kind|layer|edge)$"
    r"|(type|id|label|name|class|index)$|^$"
)
_INTEGER_AS_FLOAT = re.compile(r"\d{1,15}(\.0*)?|\d(\.\d+)?[eE]\+(0\d|1[0-4])")

_LARGEST_INTEGER_WEIGHT = 2**62  # This is safely inside int64, even after rounding to a float.
_MOST_VERTEX_DIGITS = 18  # A longer number does not fit in int64, so it is a name.
SAMPLE_EDGES = 50  # So many rows show whether a column holds numbers.

EdgeColumns: TypeAlias = Mapping[str, Sequence[str]]
"""The columns beside the two ends, by name. Those that have none are numbered from "3"."""


class Edges(NamedTuple):
    """A graph's edges as the file lists them, with any self-loops and repeats.

    Attributes:
        format: the name of the file's format, for the summary.
        nodes: the vertices' names. A range only numbers them as the file did.
        first: the index of each edge's first vertex.
        second: the index of its second.
        weights: its weight.
        weight_source: where the weights were found, in words, or None if there were none.
    """

    format: str
    nodes: Sequence[Hashable]
    first: np.ndarray
    second: np.ndarray
    weights: np.ndarray
    weight_source: str | None


def read_weights(
    body: Sheet, data: EdgeColumns, wanted: str | None
) -> tuple[np.ndarray, str | None]:
    """Return the edges' weights, and the column that gave them in words. Without one, all are 1."""
    name = _find_weight_column(body, data, wanted)
    if name is None:
        return np.ones(len(body.lines), int), None
    cells = data[name]
    source = f"column {name}" if name.isdecimal() else repr(name)
    weights = to_numbers(body, [cells])[:, 0]
    beyond_floats = LARGEST_EXACT_INTEGER <= abs(weights).max(initial=0) < _LARGEST_INTEGER_WEIGHT
    if beyond_floats and all(cell.lstrip("+-").isdecimal() for cell in cells):
        return np.array([int(cell) for cell in cells]), source
    return as_integers_if_exact(weights), source


def _find_weight_column(body: Sheet, data: EdgeColumns, wanted: str | None) -> str | None:
    """Return the column of weights, or None if there is none. Ask if that is unclear."""

    def ask(cause: str) -> Exception:
        choices = format_names([*data, "none"])
        return file_error(body.path, None, f"{cause}: `weight` takes {choices}")

    if wanted is not None:
        found = [name for name in data if name.casefold() == wanted.casefold()]
        if not found and wanted.lower() != "none":
            raise ask(f"the edges have no column {wanted!r}")
        return found[0] if found else None
    if usual := [name for word in WEIGHT_NAMES for name in data if normalise_name(name) == word]:
        return usual[0]
    numeric = [
        name
        for name, cells in data.items()
        if any(map(is_number, cells[:SAMPLE_EDGES])) and not is_no_weight(name)
    ]
    if numeric == ["3"]:
        return "3"
    if data.get("3") or len(numeric) > 1 or {*map(normalise_name, numeric)} - _MEASURE_NAMES:
        raise ask("it is unclear which column holds the weights")
    return numeric[0] if numeric else None


def is_no_weight(name: str) -> bool:
    """Tell whether a column is named like a time, a type or an id, which is never a weight."""
    return bool(_NON_WEIGHT_NAME.search(normalise_name(name)))


def numbered_edges(
    format: str,
    body: Sheet,
    count: int,
    ends: Sequence[Sequence[str]],
    data: EdgeColumns,
    weight: str | None,
) -> Edges:
    """Return edges between `count` vertices that are numbered from 1, or from 0 if a 0 occurs."""
    require_vertices(count, len(body.lines))
    numbers = to_numbers(body, ends).reshape(-1, 2)
    base = 0 if (numbers == 0).any() else 1
    bad = ((numbers % 1 != 0) | (numbers < 0) | (numbers >= count + base)).any(axis=1)
    if bad.any():
        raise body.error(
            bad.argmax(), f"vertices must be whole numbers from {base} to {count + base - 1}"
        )
    first, second = numbers.astype(int).T - base
    nodes = range(base, count + base)
    return Edges(format, nodes, first, second, *read_weights(body, data, weight))


def named_edges(
    format: str, body: Sheet, ends: Sequence[Sequence[str]], data: EdgeColumns, weight: str | None
) -> Edges:
    """Return edges between vertices that are known only by their mentions.

    The vertices come in numerical order if all are numbers, and else in order of first mention.
    """
    mentions = [name for pair in zip(*ends, strict=True) for name in pair]
    if "" in mentions:
        raise body.error(mentions.index("") // 2, "an edge needs two vertices")
    spellings, codes = factorise(mentions)
    if _are_integers_as_floats(spellings):
        spellings = [f"{float(name):.0f}" for name in spellings]
    names = list(dict.fromkeys(spellings))
    words = [name for name in names if not name.isdecimal()]
    if 0 < len(words) < len(names) and all(map(is_gap, words)):
        raise body.error(mentions.index(words[0]) // 2, f"{words[0]!r} is a gap, not a vertex")
    numbered = not words and all(len(name) <= _MOST_VERTEX_DIGITS for name in names)
    if numbered:
        names.sort(key=int)
    refuse_respellings(body, names, mentions, "vertex")

    index_of = {name: index for index, name in enumerate(names)}
    vertices = np.array([index_of[name] for name in spellings], int)[codes]
    first, second = vertices.reshape(-1, 2).T
    nodes: Sequence[Hashable] = names
    if names and numbered:
        consecutive = range(int(names[0]), int(names[0]) + len(names))
        if names == [str(number) for number in consecutive]:
            nodes = consecutive
    return Edges(format, nodes, first, second, *read_weights(body, data, weight))


def _are_integers_as_floats(names: list[str]) -> bool:
    """Tell whether vertices are spelled like 1.000e+00, which is how NumPy saves them."""
    if all(map(str.isdecimal, names)):
        return False
    return all(_INTEGER_AS_FLOAT.fullmatch(name) and float(name).is_integer() for name in names)


def as_columns(rows: Sequence[Mapping[str, object]]) -> EdgeColumns:
    """Return the edges' attributes as columns. One that an edge lacks is 1, as a weight is."""
    names = dict.fromkeys(name for row in rows for name in row)
    return {str(name): [str(row.get(name, 1)).strip() for row in rows] for name in names}


def is_mirrored(edges: Edges) -> bool:
    """Tell whether every edge is listed in both directions with one weight."""
    first, second, weights = edges.first, edges.second, edges.weights
    if np.count_nonzero(first < second) != np.count_nonzero(first > second):
        return False
    forward, back = np.lexsort((weights, second, first)), np.lexsort((weights, first, second))
    pairs = (first, second), (second, first), (weights, weights)
    return all(np.array_equal(a[forward], b[back]) for a, b in pairs)


def as_undirected(path: Path, edges: Edges) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the ends and weights that count, and warn of what is left out or added up."""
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
