"""Named columns: finding a sheet's header, reading a long body quickly, and stacking files."""

from __future__ import annotations

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...runtime import memory
from ..source import FileError, ReadOptions, file_error, format_names
from .cells import GAP_WORDS, CategoricalColumn, NumericColumn, factorise, is_gap, is_number
from .sheet import (
    COMMENT_MARKS,
    SAMPLE_ROWS,
    Row,
    Sheet,
    filled_width,
    is_workbook,
    parse_sheet,
    read_sheet,
    read_text,
)

if TYPE_CHECKING:
    import pandas as pd

HEAD_ROWS = 1000  # A column's role is inferred from no more than its first so many rows.
_LONG_TEXT = 2**21  # From so many characters on, pandas repays the time to import it.
_HEAD_CHARACTERS = 2**20  # The header of a long text is sought among so many characters.
_TAIL_CHARACTERS = 99  # Empty lines at its end are sought among so many, which spares a copy.
_BYTES_PER_STACKED_CELL = 24  # This leaves room for three references to each cell.
_DTYPE_ROWS = 9  # A number among so many rows keeps a column from being read as categories.
_STARTS_LIKE_NUMBER = re.compile(r"(^|\s)[-+.]?\d|^[NSEW]\d")
# In USGS's RDB files, a row of formats such as 15s follows the header, and the name of a column of
# readings starts with a series number that differs from site to site.
_RDB_FORMAT = re.compile(r"\d+[sdn]")
_RDB_SERIES = re.compile(r"^\d+_(?=\d{5}(_|$))")

IsHeader: TypeAlias = Callable[[Row], bool]


@dataclass(frozen=True)
class Table:
    """Named columns of text.

    Attributes:
        body: the sheet under the header, which is kept only for each row's file and line.
        columns: the cells of each column. Without a header, the names are "1", "2" and so on.
        header_line: the header's line, or None if there is none.
        units: each column's unit, if a row under the header gave them.
    """

    body: Sheet
    columns: dict[str, Sequence[str]]
    header_line: int | None
    units: dict[str, str] = field(default_factory=dict)

    def error(self, cause: str) -> FileError:
        """Return an error that names the file and the header's line."""
        return file_error(self.body.path, self.header_line, cause)

    def find(self, names: str | None) -> list[str]:
        """Return the columns that names with commas mean, in any case, or none if one fails."""
        if names is None or names in self.columns:
            return [names] if names else []
        spelled = {name.casefold(): name for name in self.columns}
        parts = [names] if names.casefold() in spelled else map(str.strip, names.split(","))
        found = [
            part if part in self.columns else spelled.get(part.casefold(), "") for part in parts
        ]
        return found if all(found) else []

    def require(self, names: str) -> list[str]:
        """Return what `find` does, but refuse a name that is no column's."""
        if not (found := self.find(names)):
            raise self.error(
                f"no column is named {names!r}; there are {format_names(self.columns)}"
            )
        return found

    def require_one(self, name: str) -> str:
        """Return the column of this name. Only an id or a time may take several."""
        first, *others = self.require(name)
        if others:
            raise self.error(f"{name!r} names {1 + len(others)} columns, and only one can be used")
        return first

    def column(self, name: str) -> Sequence[str]:
        """Return the cells of the column of this name."""
        return self.columns[self.require_one(name)]

    def join_columns(self, names: list[str], glue: str | None = None) -> Sequence[str]:
        """Return one key for each row. Codes of fixed widths run together, as agencies' do."""
        parts = [self.columns[name] for name in names]
        if len(parts) == 1:
            return parts[0]
        if glue is None:
            fixed_widths = all(len(set(map(len, part))) <= 1 for part in parts)
            glue = "" if fixed_widths else "-"
        return list(map(glue.join, zip(*parts, strict=True)))

    def take(self, rows: Sequence[int]) -> Table:
        """Return the table with only these rows."""
        columns = {name: [cells[i] for i in rows] for name, cells in self.columns.items()}
        return replace(self, body=self.body.take(rows), columns=dict(columns))


def read_table(
    path: Path, options: ReadOptions, is_header: IsHeader, wanted: Callable[[Sheet], bool]
) -> Table:
    """Read a file's named columns.

    Args:
        path: the file.
        options: what the user says of it.
        is_header: tells whether a row is the header.
        wanted: tells whether a workbook's sheet could be the table, if the user names none.
    """
    if is_workbook(path, options):
        return as_table(read_sheet(path, options, wanted), is_header)
    text = read_text(path, options)
    if len(text) > _LONG_TEXT:
        with suppress(ValueError, TypeError):  # An irregular body is read row by row.
            return _read_with_pandas(path, text, options, is_header)
    return as_table(parse_sheet(path, text, options.format), is_header)


def _read_with_pandas(path: Path, text: str, options: ReadOptions, is_header: IsHeader) -> Table:
    """Find the layout from a long text's first lines, and let pandas read the body.

    Raises:
        ValueError: if the body is not so regular that pandas reads it as `parse_sheet` would.
    """
    import pandas as pd

    lines = text[:_HEAD_CHARACTERS].split("\n", 5 * SAMPLE_ROWS)
    head = as_table(parse_sheet(path, "\n".join(lines[:-1]), options.format), is_header)
    first_line, separator = head.body.lines[0], head.body.separator
    start = sum(len(line) + 1 for line in lines[: first_line - 1])
    tail = text[-_TAIL_CHARACTERS:]
    body = text[start : len(text) - len(tail) + len(tail.rstrip("\n"))]
    has_comments = any(mark[0] in body and re.search(f"\n *{mark}", body) for mark in COMMENT_MARKS)
    if not separator.strip(" ") or has_comments:
        raise ValueError
    data = body.encode()
    padded = " " in body or (separator != "\t" and "\t" in body)

    def read(dtype: Any, **extra: Any) -> list[pd.Series]:
        frame = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            header=None,
            dtype=dtype,
            keep_default_na=False,
            skipinitialspace=True,
            **extra,
        )
        return [column for _, column in frame.items()]

    @cache
    def read_as_text(rows: int | None = None) -> list[Sequence[str]]:
        return [_as_text_column(one, padded) for one in read(object, nrows=rows, na_filter=False)]

    def text_of(index: int) -> Sequence[str]:
        return read_as_text()[index]

    dtypes = {
        index: _choose_dtype(cells[:SAMPLE_ROWS], index)
        for index, cells in enumerate(head.columns.values())
    }
    words = [*GAP_WORDS, *map(str.upper, GAP_WORDS), "NaN"]
    gaps = {index: words for index, dtype in dtypes.items() if dtype is float}
    try:
        columns = [
            NumericColumn(one.to_numpy(), read_as_text(HEAD_ROWS)[index], partial(text_of, index))
            if index in gaps
            else _as_text_column(one, padded)
            for index, one in enumerate(read(dtypes, na_values=gaps))
        ]
    except ValueError:  # A gap or a number is spelled in a way that pandas does not know.
        columns = read_as_text()

    first_cells, _ = factorise(columns[0])
    has_blank_or_header = "" in first_cells or next(iter(head.columns)) in first_cells
    if has_blank_or_header or not _is_rectangular(data, separator, columns):
        raise ValueError
    rows = replace(head.body, rows=[], lines=range(first_line, first_line + len(columns[0])))
    return replace(head, body=rows, columns=dict(zip(head.columns, columns, strict=True)))


def _is_rectangular(data: bytes, separator: str, columns: list[Sequence[str]]) -> bool:
    """Tell whether every line gave a full row. pandas pads a short one, and skips an empty one."""
    rows, quoted = len(columns[0]), 0
    if b'"' in data:
        texts = [cells for cells in columns if not isinstance(cells, NumericColumn)]
        quoted = sum("".join(cells).count(separator) for cells in texts)
    characters = np.frombuffer(data, np.uint8)
    separators = np.count_nonzero(characters == ord(separator))
    line_ends = np.count_nonzero(characters == ord("\n"))
    return bool(separators == rows * (len(columns) - 1) + quoted and line_ends == rows - 1)


def _choose_dtype(first: Sequence[str], index: int) -> type | str:
    """Return pandas's type for a column. Integers may be ids, so they must stay as text."""
    if index and any(re.fullmatch(r"[-+]?\d*\.\d+", cell) for cell in first):
        return float
    return object if any(map(is_number, first[:_DTYPE_ROWS])) or not any(first) else "category"


def _as_text_column(column: pd.Series, padded: bool) -> Sequence[str]:
    """Return a column of objects or categories as stripped text."""
    if column.dtype == object:
        return list(map(str.strip, column.tolist())) if padded else column.tolist()
    if not all(isinstance(name, str) for name in column.cat.categories.tolist()):
        raise ValueError
    # Stripping may merge categories, and the rest are put in the order of their first mention.
    labels, merged = factorise(list(map(str.strip, column.cat.categories.tolist())))
    order = np.array(factorise(merged[column.cat.codes.unique()].tolist())[0])
    return CategoricalColumn(
        [labels[i] for i in order.tolist()], np.argsort(order)[merged][column.cat.codes]
    )


def as_table(sheet: Sheet, is_header: IsHeader) -> Table:
    """Return the columns under a sheet's header, or numbered columns if it has none."""
    line, header, start = _find_header(sheet, is_header)
    body = sheet.from_row(start)
    if line is None:
        numbered = enumerate(body.columns(sheet.usual_width()), 1)
        return Table(body, {str(number): cells for number, cells in numbered}, None)

    names, units = _without_series_numbers(header[: filled_width(header)]), {}
    if body.rows and all(map(_RDB_FORMAT.fullmatch, body.rows[0])):
        body = _without_rdb_headers(body, names)
    elif len(body.rows) > 1 and _holds_units(body.rows[0], body.rows[1]):
        warnings.warn(f"{sheet.path}: took line {body.lines[0]} as units", stacklevel=2)
        units, body = dict(zip(names, body.rows[0], strict=False)), body.from_row(1)
    if not body.rows:
        raise file_error(sheet.path, line, "there are no rows under the header")
    commonest, count = Counter(filter(None, names)).most_common(1)[0]
    if count > 1:
        raise file_error(sheet.path, line, f"two columns are named {commonest!r}")
    names = tuple(name or f"unnamed {number}" for number, name in enumerate(names, 1))
    columns = dict(zip(names, body.columns(len(names)), strict=True))
    return Table(replace(body, rows=[]), columns, line, units)


def _find_header(sheet: Sheet, is_header: IsHeader) -> tuple[int | None, Row, int]:
    """Return the header's line and cells, and the first row under it. Without one, no line.

    It is the first row or comment that `is_header` accepts, or else the first full row.
    """
    head, width = sheet.rows[:SAMPLE_ROWS], sheet.usual_width()
    wide = [i for i, row in enumerate(head) if len(row) >= width]
    top = next((i for i in wide if all(head[i][1:width])), 0)
    if not any(map(is_number, head[top])):  # Numbers under a row of words are data, not ids.
        wide = [i for i in wide if i <= top or not is_number(head[i][0])]
    for i in wide:
        if is_header(head[i]):
            return sheet.lines[i], head[i], i + 1
    comments = [(line, row) for line, row in sheet.leading_comments if len(row) == len(head[0])]
    for line, row in comments:
        if is_header(row):
            return line, row, 0

    # Stations may be named by integers, but a sign or a decimal mark shows a row of data.
    if not any(is_number(cell) and not cell.isalnum() for cell in head[top]):
        return sheet.lines[top], head[top], top + 1
    if comments and not any(map(is_number, comments[-1][1])):
        return *comments[-1], 0
    return None, (), top


def _without_rdb_headers(body: Sheet, names: Row) -> Sheet:
    """Drop the row of formats, and the two rows of header that start each later site's block."""
    formats = body.rows[0]
    kept = [
        number
        for number, row in enumerate(body.rows)
        if row != formats and (row[0] != names[0] or _without_series_numbers(row) != names)
    ]
    return body.take(kept)


def _without_series_numbers(names: Row) -> Row:
    """Return an RDB header's names as all sites share them. Other headers stay as they are."""
    short = tuple(_RDB_SERIES.sub("", name) for name in names)
    return short if names[0] == "agency_cd" and len(set(short)) == len(short) else names


def _holds_units(row: Row, below: Row) -> bool:
    """Tell whether a row has words over the numbers. A row of gaps is data if it has a name."""
    # The letters m and mm are units here, although elsewhere they mark a gap.
    over = [cell for cell, under in zip(row, below, strict=False) if is_number(under)]
    worded = any(cell in ("m", "mm") or not is_gap(cell) for cell in over)
    return (
        bool(over) and not any(map(_STARTS_LIKE_NUMBER.search, row)) and (worded or is_gap(row[0]))
    )


def stack_tables(tables: list[Table]) -> Table:
    """Put tables one under another. A column that a file lacks is empty there."""
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    lines = [line for table in tables for line in table.body.lines]
    size = _BYTES_PER_STACKED_CELL * len(names) * len(lines)
    memory.require(size, "stacking the files", "give them the same columns")
    paths = [table.body.path for table in tables for _ in table.body.lines]
    columns: dict[str, Sequence[str]] = {
        name: list(chain(*(t.columns.get(name) or [""] * len(t.body.lines) for t in tables)))
        for name in names
    }
    body = replace(tables[0].body, lines=lines, paths=paths)
    return replace(tables[0], body=body, columns=columns)
