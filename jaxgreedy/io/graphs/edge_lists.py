"""Graphs written as a table: rudy, and edge lists with numbers or names."""

import re
import warnings
from collections.abc import Sequence

from ...placement.sites.names import normalise_name
from ..tables.cells import is_gap, is_number
from ..tables.sheet import Row, Sheet, filled_width
from .edges import (
    SAMPLE_EDGES,
    WEIGHT_NAMES,
    EdgeColumns,
    Edges,
    is_mirrored,
    is_no_weight,
    named_edges,
    numbered_edges,
)

_END_NAMES = tuple(
    re.compile(f"({words})(node|vertex)?(id)?")
    for words in (
        "source|from|u|i|node1|vertex1|src|start|head|nodea|id1|origin",
        "target|to|v|j|node2|vertex2|dst|end|tail|nodeb|id2|destination",
    )
)
# This matches the seconds or milliseconds since 1970 of a time from 1989 to 2039.
_UNIX_TIME = re.compile(r"([6-9]|1\d|2[01])\d{8}(\d{3}|\.\d+)?")

_HEADER_ROWS = 20  # The header is sought among so many rows.
_MOST_COUNT_DIGITS = 19  # No count has more, and Python refuses to convert very long numbers.
_NARROWEST_MATRIX = 4  # A narrower table is an edge list, even if it is square.
_WIDEST_EDGE_LIST = 8  # A wider table without a header is a matrix, even if it is not square.
_SHOWN_CHARACTERS = 60  # A warning quotes so much of a title.


def is_count(cell: str) -> bool:
    """Tell whether a cell could be a number of vertices or edges."""
    return cell.isdecimal() and len(cell) <= _MOST_COUNT_DIGITS


def find_edge_header(sheet: Sheet) -> tuple[Row, list[int], Sheet] | None:
    """Return a header that names the two ends, their columns, and the rows under it, or None."""
    rows = [(row, at + 1) for at, row in enumerate(sheet.rows[:_HEADER_ROWS])]
    comments = [(row, 0) for _, row in sheet.leading_comments if len(row) == len(sheet.rows[0])]
    for row, start in rows + comments:
        ends = [
            [i for i, cell in enumerate(row) if end.fullmatch(normalise_name(cell))]
            for end in _END_NAMES
        ]
        if all(ends) and not any(map(is_number, row)):
            return row[: filled_width(row)], [ends[0][0], ends[1][0]], sheet.from_row(start)
    return None


def is_matrix(sheet: Sheet) -> bool:
    """Tell whether a table is a matrix of weights, perhaps with names, and not an edge list."""
    width = sheet.usual_width()
    if width < _NARROWEST_MATRIX or find_edge_header(sheet):
        return False
    rows = [row for row in sheet.rows if len(row) >= width and is_number(row[width - 1])]
    # One row too many may be numeric names, if the rows under it start as a symmetric matrix does.
    under_names = len(rows) == width + 1 and rows[2][0] == rows[1][1] and rows[3][0] == rows[1][2]
    return width - 1 <= len(rows) <= width or under_names or width > _WIDEST_EDGE_LIST


def edges_of_sheet(sheet: Sheet, format: str | None, weight: str | None) -> Edges:
    """Return the edges of a table in the format "rudy" or "edges", which is inferred if None."""
    found = None if format == "rudy" else find_edge_header(sheet)
    if found:
        header, ends, body = found
        if body.rows and all(map(is_gap, body.rows[0])):  # A rule may underline the header.
            body = body.from_row(1)
        if not body.rows:
            raise sheet.error(-1, "there are no edges under the header")
        columns = body.columns(len(header))
        data = {name: columns[i] for i, name in enumerate(header) if i not in ends}
        return named_edges("edge list", body, [columns[i] for i in ends], data, weight)

    width = max(sheet.usual_width(), 2)
    start = _find_first_edge(sheet, width)
    body, title = sheet.from_row(start), sheet.rows[start - 1] if start else ()
    if start:
        _require_two_ends(sheet.from_row(start - 1), width)
        skipped = " ".join(sheet.rows[0]).strip()[:_SHOWN_CHARACTERS]
        note = f"took {start} line(s) as a title, from {skipped!r}"
        warnings.warn(f"{sheet.path}: {note}", stacklevel=2)
    if format == "rudy" or (format is None and _has_counts(body)):
        return edges_under_counts("rudy", body, body.rows[0][:2], body.from_row(1), weight)
    return _edges_under_title(body, title, width, weight)


def _require_two_ends(sheet: Sheet, width: int) -> None:
    """Refuse a first row that heads each column, and puts the weights where an end would be."""
    header = sheet.rows[0]
    weights = [cell for cell in header[:2] if normalise_name(cell) in WEIGHT_NAMES]
    if weights and filled_width(header) == width:
        raise sheet.error(
            0, f"the column {weights[0]!r} holds no vertices: name the two ends source and target"
        )


def _edges_under_title(body: Sheet, title: Row, width: int, weight: str | None) -> Edges:
    """Return edges whose ends are the first two columns. A title may name the others."""
    columns, top = body.columns(width), body.rows[0]
    if width < 3 and not is_number(top[0]) and not set(top) & {*columns[0][1:], *columns[1][1:]}:
        note = f"took {top[0]!r} and {top[1]!r} as an edge; a header is source, target"
        warnings.warn(f"{body.path}: {note}", stacklevel=2)

    names_columns = len(title) == width > 2 and all(title)
    if names_columns and body.separator == " " and width == 3:
        # Three words may be just a title, so the last has to be known as a column's name.
        names_columns = weight in title or is_no_weight(title[2])
    data = _unnamed_columns(columns)
    if names_columns:
        data = dict(zip(title[2:], columns[2:], strict=True))
    elif width == 3 and weight is None and all(map(_UNIX_TIME.fullmatch, columns[2])):
        raise body.error(0, "the third column looks like times: give `weight` as none, or as 3")
    return named_edges("edge list", body, columns[:2], data, weight)


def _unnamed_columns(columns: Sequence[Sequence[str]]) -> EdgeColumns:
    return {str(i): cells for i, cells in enumerate(columns[2:], 3)}


def _find_first_edge(sheet: Sheet, width: int) -> int:
    """Return the first row after any words that, by the rows below, cannot be edges."""
    later = sheet.rows[len(sheet.rows) // 2 :][:SAMPLE_EDGES]
    numeric = [i for i in range(width) if all(i < len(row) and is_number(row[i]) for row in later)]
    for at, row in enumerate(sheet.rows):
        counts = len(row) > 1 and row[0].isdigit() and row[1].isdigit()
        fits = filled_width(row) == width and (
            not numeric or any(is_number(row[i]) for i in numeric)
        )
        if counts or (fits and all(is_number(row[i]) for i in numeric if i < 2)):
            return at
    return 0


def _has_counts(sheet: Sheet) -> bool:
    """Tell whether the first row is rudy's numbers of vertices and edges, and not an edge."""
    top, rest = sheet.rows[0], sheet.rows[1:]
    if len(top) < 2 or not all(map(is_count, top[:2])):
        return False
    if filled_width(top) > 2:  # A remark may follow the counts, but a weight may not.
        return not is_number(top[2]) and all(is_number(row[-1]) for row in rest[:1] if row[-1])
    if any(filled_width(row) > 2 for row in rest) or not rest:
        return True
    # Every row has two cells, so only the numbers themselves can tell.
    n, m = int(top[0]), int(top[1])
    names = {cell for row in rest for cell in row if cell}
    if n == len(names) and len(rest) in (m, 2 * m) and not names >= set(top[:2]):
        return True
    if not all(map(is_count, names)):
        return False
    return n >= max(map(int, names)) and (m == len(rest) or m > n + 1)


def edges_under_counts(
    format: str, header: Sheet, counts: Row, body: Sheet, weight: str | None
) -> Edges:
    """Return the edges under a line that gives the numbers of vertices and edges, and check those.

    Args:
        format: the format's name.
        header: a sheet that starts with that line, for a message.
        counts: the two numbers, as text.
        body: a row for each edge.
        weight: the user's choice of the column of weights.
    """
    if len(counts) < 2 or not all(map(is_count, counts)):
        raise header.error(0, "the numbers of vertices and edges must be whole")
    n, m = map(int, counts)
    if n < 2:
        raise header.error(0, f"as a header this gives {n} vertices, and a cut needs two")
    columns = body.columns(max(body.usual_width(), 2)) if body.rows else [[], []]
    names = {*columns[0], *columns[1]}
    if len(names) == n and not all(is_count(name) and int(name) <= n for name in names):
        edges = named_edges(format, body, columns[:2], _unnamed_columns(columns), weight)
    else:
        edges = numbered_edges(format, body, n, columns[:2], _unnamed_columns(columns), weight)
    found = len(body.rows)
    if format == "DIMACS" and m == 2 * found:  # The DSJC graphs count each edge twice.
        warnings.warn(
            f"{body.path}: the header gives twice the {found} edges that follow", stacklevel=2
        )
    elif found != m and not (found == 2 * m and is_mirrored(edges)):
        cause = (
            f"and {found} follow: is the file cut short?" if found < m else f"but {found} follow."
        )
        hint = " If it is an edge, `format` is edges" if format == "rudy" else ""
        raise header.error(0, f"the header promises {m} edges {cause}{hint}")
    return edges
