"""Graphs written as text: rudy, DIMACS, edge lists with numbers or names, and plain matrices."""

import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..maxcut.inputs import UserGraph, as_graph, from_edges, require_vertices
from ..placement.models.names import simplified
from .cells import is_number, to_numbers
from .matrices import square_table, whole_if_exact
from .sheet import Row, Sheet, filled_width, loosely

_ROLES = (
    {"source", "from", "u", "i", "node1", "vertex1", "src", "start", "head", "nodea"},
    {"target", "to", "v", "j", "node2", "vertex2", "dst", "end", "tail", "nodeb"},
    {"weight", "w", "value", "wt", "cost"},
)


def from_sheet(sheet: Sheet) -> UserGraph:
    if sheet.separator in " \t" and (problem := _dimacs_problem(sheet)) is not None:
        return _dimacs(sheet, problem)
    for at, row in enumerate(sheet.rows[:20]):
        roles = [[i for i, cell in enumerate(row) if simplified(cell) in role] for role in _ROLES]
        if roles[0] and roles[1] and not any(map(is_number, row)) and at + 1 < len(sheet.rows):
            body = sheet.below(at + 1)
            columns = body.columns(filled_width(row))
            if not roles[2] and len(columns) == 3:
                roles[2] = list({0, 1, 2} - {roles[0][0], roles[1][0]})
            elif not roles[2] and len(columns) > 3:
                warnings.warn(
                    f"{sheet.path}: no column is named weight, so all weigh 1", stacklevel=2
                )
            return _named(body, [columns[role[0]] for role in roles if role])

    width = sheet.usual_width()
    if width > 3:
        matrix, names = square_table(sheet)
        return UserGraph(as_graph(whole_if_exact(matrix)).matrix, names)
    sheet = _without_title(sheet, width)
    if _has_counts(sheet, width):
        return _counted(sheet, sheet.rows[0][:2], sheet.below(1))
    columns, top = sheet.columns(max(width, 2)), sheet.rows[0]
    if width < 3 and not is_number(top[0]) and not set(top) & {*columns[0][1:], *columns[1][1:]}:
        message = (
            f"{sheet.path}: took {top[0]!r} and {top[1]!r} as an edge; a header is source, target"
        )
        warnings.warn(message, stacklevel=2)
    return _named(sheet, columns)


def _without_title(sheet: Sheet, width: int) -> Sheet:
    """Drop leading rows of words, where the rows below show that they cannot be edges."""
    later = sheet.rows[len(sheet.rows) // 2 :][:50]
    numeric = [i for i in range(width) if all(i < len(row) and is_number(row[i]) for row in later)]
    for at, row in enumerate(sheet.rows):
        counts = len(row) > 1 and row[0].isdigit() and row[1].isdigit()
        fits = filled_width(row) == width and (
            not numeric or any(is_number(row[i]) for i in numeric)
        )
        if counts or (fits and all(is_number(row[i]) for i in numeric if i < 2)):
            if at:
                skipped = " ".join(sheet.rows[0]).strip()
                message = f"{sheet.path}: took {at} line(s) as a title, from {skipped[:60]!r}"
                warnings.warn(message, stacklevel=2)
            return sheet.below(at)
    return sheet


def _has_counts(sheet: Sheet, width: int) -> bool:
    """Whether the first row is rudy's `vertices edges`, and not an edge."""
    top, rest = sheet.rows[0], sheet.rows[1:]
    if len(top) < 2 or not (top[0].isdecimal() and top[1].isdecimal()):
        return False
    if filled_width(top) > 2:
        return not is_number(top[2])
    if any(filled_width(row) > 2 for row in rest) or not rest:
        return True
    if not all(cell.isdecimal() for row in rest for cell in row if cell):
        return False
    largest = max(int(cell) for row in rest for cell in row if cell)
    return int(top[0]) >= largest and (int(top[1]) == len(rest) or int(top[1]) > int(top[0]) + 1)


def _dimacs_problem(sheet: Sheet) -> int | None:
    at, row = next(((i, row) for i, row in enumerate(sheet.rows) if row[0].lower() != "c"), (0, ()))
    return at if len(row) == 4 and row[0].lower() == "p" else None


def _dimacs(sheet: Sheet, problem: int) -> UserGraph:
    kept = [
        i for i in range(problem + 1, len(sheet.rows)) if sheet.rows[i][0].lower() not in ("c", "n")
    ]
    for i in kept:
        if sheet.rows[i][0].lower() not in ("e", "a") or len(sheet.rows[i]) < 3:
            raise sheet.error(i, "an edge is written 'e u v' or 'e u v weight'")
    body = Sheet(sheet.path, [sheet.rows[i][1:] for i in kept], [sheet.lines[i] for i in kept], " ")
    return _counted(sheet.below(problem), sheet.rows[problem][2:], body)


def _counted(header: Sheet, counts: Row, body: Sheet) -> UserGraph:
    """Vertices are numbered from 1, or from 0 if a 0 occurs."""
    if not all(count.isdecimal() and len(count) < 20 for count in counts):
        raise header.error(0, "the numbers of vertices and edges must be whole")
    n, m = map(int, counts)
    if n < 2:
        raise header.error(0, f"as a header this gives {n} vertices, and a cut needs two")
    require_vertices(n, len(body.rows))
    columns = body.columns(min(max(body.usual_width(), 2), 3)) if body.rows else [[], []]
    ends = to_numbers(body, columns[:2]).reshape(-1, 2)
    base = 0 if (ends == 0).any() else 1
    if (bad := ((ends % 1 != 0) | (ends < 0) | (ends >= n + base)).any(axis=1)).any():
        raise body.error(
            int(bad.argmax()), f"vertices must be whole numbers from {base} to {n + base - 1}"
        )
    first, second = ends.astype(int).T - base
    weights = _weights(body, columns)
    if len(first) != m and not (len(first) == 2 * m and _is_mirrored(first, second, weights)):
        raise header.error(
            0,
            f"the header promises {m} edges and {len(first)} follow: is the file cut short?"
            if len(first) < m
            else f"the header promises {m} edges, but {len(first)} follow",
        )
    return listed_graph(header.path, range(base, n + base), first, second, weights)


def _named(body: Sheet, columns: list[Sequence[str]]) -> UserGraph:
    """Vertices come in numerical order if all are numbers, else in order of first mention."""
    mentions = [name for pair in zip(columns[0], columns[1], strict=True) for name in pair]
    if "" in mentions:
        raise body.error(mentions.index("") // 2, "an edge needs two vertices")
    nodes: Any = list(dict.fromkeys(mentions))
    if numbered := all(name.isdecimal() and len(name) < 19 for name in nodes):
        nodes.sort(key=int)
    _refuse_respellings(body, nodes, mentions)
    index = {name: i for i, name in enumerate(nodes)}
    first, second = np.array([index[name] for name in mentions]).reshape(-1, 2).T
    if numbered and nodes == [str(int(nodes[0]) + i) for i in range(len(nodes))]:
        nodes = range(int(nodes[0]), int(nodes[-1]) + 1)
    return listed_graph(body.path, nodes, first, second, _weights(body, columns))


def _refuse_respellings(body: Sheet, nodes: list[str], mentions: list[str]) -> None:
    """A few names that differ only in case may be slips. Where many do, the difference is meant."""
    first: dict[str, str] = {}
    twins = [name for name in nodes if first.setdefault(loosely(name), name) != name]
    if 0 < 3 * len(twins) <= len(nodes):
        raise body.error(
            mentions.index(twins[0]) // 2,
            f"are {twins[0]!r} and {first[loosely(twins[0])]!r} one vertex? Spell them alike, or "
            "rename one",
        )


def _weights(body: Sheet, columns: Sequence[Sequence[str]]) -> np.ndarray:
    if len(columns) < 3:
        return np.ones(len(columns[0]), int)
    weights = to_numbers(body, columns[2:3])[:, 0]
    if 2**53 <= abs(weights).max() < 2**62 and all(c.lstrip("+-").isdecimal() for c in columns[2]):
        return np.array([int(cell) for cell in columns[2]])
    return whole_if_exact(weights)


def _is_mirrored(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> bool:
    """Whether every edge is listed in both directions with one weight, as adjacency lists do."""
    if np.count_nonzero(first < second) != np.count_nonzero(first > second):
        return False
    forward, back = np.lexsort((weights, second, first)), np.lexsort((weights, first, second))
    sides = (first, second), (second, first), (weights, weights)
    return all(np.array_equal(a[forward], b[back]) for a, b in sides)


def listed_graph(
    path: Path, nodes: Any, first: np.ndarray, second: np.ndarray, weights: np.ndarray
) -> UserGraph:
    notes, keep = [], first != second
    if not keep.all():
        notes.append(f"{np.count_nonzero(~keep)} self-loop(s) can never be cut")
    if keep.any() and _is_mirrored(first, second, weights):
        notes.append("every edge is listed in both directions, and counts once")
        keep = first < second
    first, second, weights = first[keep], second[keep], weights[keep]
    pairs = np.minimum(first, second) * len(nodes) + np.maximum(first, second)
    if repeats := np.count_nonzero(np.diff(np.sort(pairs)) == 0):
        notes.append(f"{repeats} repeated edge(s) add their weights")
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return from_edges(len(nodes), first, second, weights, nodes)
