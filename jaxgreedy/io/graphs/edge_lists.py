"""Graphs written as a table: rudy, and edge lists with numbers or names."""

import re
import warnings
from collections.abc import Sequence

from ...placement.sites.names import simplified
from ..tables.cells import is_gap, is_number
from ..tables.sheet import Row, Sheet, filled_width
from .edges import Data, Edges, counted, is_mirrored, is_no_weight, named

_ENDS = tuple(
    re.compile(f"({words})(node|vertex)?(id)?")
    for words in (
        "source|from|u|i|node1|vertex1|src|start|head|nodea|id1|origin",
        "target|to|v|j|node2|vertex2|dst|end|tail|nodeb|id2|destination",
    )
)
_UNIX_TIME = re.compile(r"([6-9]|1\d|2[01])\d{8}(\d{3}|\.\d+)?")


def edge_header(sheet: Sheet) -> tuple[Row, list[int], Sheet] | None:
    """The row or comment that names the two ends, their columns, and the rows under it."""
    rows = [(row, at + 1) for at, row in enumerate(sheet.rows[:20])]
    for row, start in rows + [
        (row, 0) for _, row in sheet.remarks if len(row) == len(sheet.rows[0])
    ]:
        ends = [
            [i for i, cell in enumerate(row) if end.fullmatch(simplified(cell))] for end in _ENDS
        ]
        if all(ends) and not any(map(is_number, row)):
            return row[: filled_width(row)], [ends[0][0], ends[1][0]], sheet.below(start)
    return None


def is_matrix(sheet: Sheet) -> bool:
    """Rows of four or more, unless they are too many for a square under a row of names."""
    width = sheet.usual_width()
    if width < 4 or edge_header(sheet):
        return False
    rows = [row for row in sheet.rows if len(row) >= width and is_number(row[width - 1])]
    under_names = len(rows) == width + 1 and rows[2][0] == rows[1][1] and rows[3][0] == rows[1][2]
    return width - 1 <= len(rows) <= width or under_names or width > 8


def from_sheet(sheet: Sheet, format: str | None, weight: str | None) -> Edges:
    if format != "rudy" and (found := edge_header(sheet)):
        header, ends, body = found
        body = body.below(1) if body.rows and all(map(is_gap, body.rows[0])) else body
        if not body.rows:
            raise sheet.error(-1, "there are no edges under the header")
        columns = body.columns(len(header))
        data: Data = {name: columns[i] for i, name in enumerate(header) if i not in ends}
        return named("edge list", body, [columns[i] for i in ends], data, weight)
    width = max(sheet.usual_width(), 2)
    start = _first_edge(sheet, width)
    title, body = sheet.rows[start - 1] if start else (), sheet.below(start)
    if start:
        skipped = " ".join(sheet.rows[0]).strip()[:60]
        warnings.warn(
            f"{sheet.path}: took {start} line(s) as a title, from {skipped!r}", stacklevel=2
        )
    if format == "rudy" or (format is None and _has_counts(body)):
        return with_counts("rudy", body, body.rows[0][:2], body.below(1), weight)
    columns, top = body.columns(width), body.rows[0]
    if width < 3 and not is_number(top[0]) and not set(top) & {*columns[0][1:], *columns[1][1:]}:
        note = (
            f"{sheet.path}: took {top[0]!r} and {top[1]!r} as an edge; a header is source, target"
        )
        warnings.warn(note, stacklevel=2)
    data = _numbered(columns)
    headed = len(title) == width > 2 and all(title)  # with spaces, it may be a title of three words
    if headed and (
        sheet.separator != " " or weight in title or width > 3 or is_no_weight(title[2])
    ):
        data = dict(zip(title[2:], columns[2:], strict=True))
    elif width == 3 and weight is None and all(map(_UNIX_TIME.fullmatch, columns[2])):
        raise body.error(0, "the third column looks like times: give `weight` as none, or as 3")
    return named("edge list", body, columns[:2], data, weight)


def _numbered(columns: Sequence[Sequence[str]]) -> Data:
    return {str(i): cells for i, cells in enumerate(columns[2:], 3)}


def _first_edge(sheet: Sheet, width: int) -> int:
    """Past leading rows of words, where the rows below show that they cannot be edges."""
    later = sheet.rows[len(sheet.rows) // 2 :][:50]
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
    """Whether the first row is rudy's `vertices edges`, and not an edge."""
    top, rest = sheet.rows[0], sheet.rows[1:]
    if len(top) < 2 or not all(cell.isdecimal() and len(cell) < 20 for cell in top[:2]):
        return False
    if filled_width(top) > 2:
        return not is_number(top[2]) and all(is_number(row[-1]) for row in rest[:1] if row[-1])
    if any(filled_width(row) > 2 for row in rest) or not rest:
        return True
    n, m, names = int(top[0]), int(top[1]), {cell for row in rest for cell in row if cell}
    if n == len(names) and len(rest) in (m, 2 * m) and not names >= set(top[:2]):
        return True
    if not all(name.isdecimal() and len(name) < 20 for name in names):
        return False
    return n >= max(map(int, names)) and (m == len(rest) or m > n + 1)


def with_counts(format: str, header: Sheet, counts: Row, body: Sheet, weight: str | None) -> Edges:
    """The edges under a line that gives the numbers of vertices and edges."""
    if len(counts) < 2 or not all(count.isdecimal() and len(count) < 20 for count in counts):
        raise header.error(0, "the numbers of vertices and edges must be whole")
    n, m = map(int, counts)
    if n < 2:
        raise header.error(0, f"as a header this gives {n} vertices, and a cut needs two")
    columns = body.columns(max(body.usual_width(), 2)) if body.rows else [[], []]
    names = {*columns[0], *columns[1]}
    if len(names) == n and not all(x.isdecimal() and len(x) < 20 and int(x) <= n for x in names):
        edges = named(format, body, columns[:2], _numbered(columns), weight)
    else:
        edges = counted(format, body, n, columns[:2], _numbered(columns), weight)
    found = len(body.rows)
    if format == "DIMACS" and m == 2 * found:  # as the DSJC graphs do
        warnings.warn(
            f"{body.path}: the header gives twice the {found} edges that follow", stacklevel=2
        )
    elif found != m and not (found == 2 * m and is_mirrored(edges)):
        cause = (
            f"and {found} follow: is the file cut short?" if found < m else f"but {found} follow."
        )
        raise header.error(
            0,
            f"the header promises {m} edges {cause}"
            + " If it is an edge, `format` is edges" * (format == "rudy"),
        )
    return edges
