"""Named columns: finding a sheet's header, reading a long body quickly, and stacking files."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...runtime import memory
from ..source import Form, Misread, listed, misread
from .cells import GAP_WORDS, Coded, Parsed, factorised, is_gap, is_number
from .sheet import (
    COMMENT_MARKS,
    SAMPLE,
    Row,
    Sheet,
    filled_width,
    is_workbook,
    parse_sheet,
    read_sheet,
    read_text,
)

_LONG = 2**21  # characters, from which pandas repays the time to import it
_HEAD = 1000  # rows, which is as far as a column is sampled
_DATA = re.compile(r"(^|\s)[-+.]?\d|^[NSEW]\d")
_RDB_FORMAT = re.compile(r"\d+[sdn]")
_RDB_SERIES = re.compile(r"^\d+_(?=\d{5}(_|$))")  # differs by site, before a parameter's code

IsHeader = Callable[[Row], bool]


@dataclass(frozen=True)
class Table:
    body: Sheet  # for its lines only
    columns: dict[str, Sequence[str]]
    header_line: int | None  # without a header, the columns are named 1, 2 and so on
    units: dict[str, str] = field(default_factory=dict)

    def error(self, cause: str) -> Misread:
        return misread(self.body.path, self.header_line, cause)

    def find(self, names: str | None) -> list[str]:
        """The column of this name, in any letter case, or those of several with commas between."""
        if names is None or names in self.columns:
            return [names] if names else []
        spelled = {name.casefold(): name for name in self.columns}
        parts = [names] if names.casefold() in spelled else map(str.strip, names.split(","))
        found = [
            part if part in self.columns else spelled.get(part.casefold(), "") for part in parts
        ]
        return found if all(found) else []

    def named(self, names: str) -> list[str]:
        if not (found := self.find(names)):
            raise self.error(f"no column is named {names!r}; there are {listed(self.columns)}")
        return found

    def one_named(self, name: str) -> str:
        """Return the column of this name. Only an id or a time may take several."""
        first, *others = self.named(name)
        if others:
            raise self.error(f"{name!r} names {1 + len(others)} columns, and only one can be used")
        return first

    def column(self, name: str) -> Sequence[str]:
        return self.columns[self.one_named(name)]

    def joined(self, names: list[str], glue: str | None = None) -> Sequence[str]:
        """One key from several columns. Codes of fixed widths run together, as agencies' do."""
        parts = [self.columns[name] for name in names]
        if len(parts) == 1:
            return parts[0]
        glue = glue or "-" * any(len(set(map(len, part))) > 1 for part in parts)
        return list(map(glue.join, zip(*parts, strict=True)))

    def only(self, rows: Sequence[int]) -> "Table":
        columns = {name: [cells[i] for i in rows] for name, cells in self.columns.items()}
        return replace(self, body=self.body.only(rows), columns=dict(columns))


def read_table(
    path: Path, form: Form, is_header: IsHeader, wanted: Callable[[Sheet], bool]
) -> Table:
    if is_workbook(path, form):
        return as_table(read_sheet(path, form, wanted), is_header)
    text = read_text(path, form)
    if len(text) > _LONG:
        with suppress(ValueError, TypeError):  # an irregular body is read row by row
            return _regular_table(path, text, form, is_header)
    return as_table(parse_sheet(path, text, form.format), is_header)


def _regular_table(path: Path, text: str, form: Form, is_header: IsHeader) -> Table:
    """The first lines show the layout, and pandas reads the body."""
    import pandas as pd

    lines = text[: 2**20].split("\n", 5 * SAMPLE)
    head = as_table(parse_sheet(path, "\n".join(lines[:-1]), form.format), is_header)
    start, mark = head.body.lines[0], head.body.separator
    end = len(text) - len(tail := text[-99:]) + len(tail.rstrip("\n"))
    body = text[sum(map(len, lines[: start - 1])) + start - 1 : end]
    if not mark.strip(" ") or any(
        c[0] in body and re.search(f"\n *{c}", body) for c in COMMENT_MARKS
    ):
        raise ValueError
    data = body.encode()
    padded = " " in body or (mark != "\t" and "\t" in body)

    def read(dtype: Any, **options: Any) -> list[Any]:
        fixed = {"sep": mark, "header": None, "keep_default_na": False, "skipinitialspace": True}
        frame = pd.read_csv(io.BytesIO(data), dtype=dtype, **fixed, **options)
        return [column for _, column in frame.items()]

    @cache
    def as_text(rows: int | None = None) -> list[Sequence[str]]:
        return [_cells(column, padded) for column in read(object, nrows=rows, na_filter=False)]

    kinds = {i: _kind(column[:SAMPLE], i) for i, column in enumerate(head.columns.values())}
    gaps = {i: [*GAP_WORDS, *map(str.upper, GAP_WORDS), "NaN"] for i in kinds if kinds[i] is float}
    try:
        cells = [
            Parsed(column.to_numpy(), as_text(_HEAD)[i], lambda i=i: as_text()[i])  # type: ignore[misc]
            if i in gaps
            else _cells(column, padded)
            for i, column in enumerate(read(kinds, na_values=gaps))
        ]
    except ValueError:  # a mark or a spelling that pandas does not know
        cells = as_text()
    worded = (column for column in cells if not isinstance(column, Parsed))
    quoted, count = sum("".join(c).count(mark) for c in worded) if '"' in body else 0, len(cells[0])
    # pandas pads a short row and skips an empty one, so count what it should have met.
    counts = [np.count_nonzero(np.frombuffer(data, np.uint8) == ord(c)) for c in (mark, "\n")]
    whole = counts == [count * (len(cells) - 1) + quoted, count - 1]
    if not whole or {"", next(iter(head.columns))} & set(factorised(cells[0])[0]):
        raise ValueError
    rows = replace(head.body, rows=[], lines=range(start, start + count))
    return replace(head, body=rows, columns=dict(zip(head.columns, cells, strict=True)))


def _kind(first: Sequence[str], position: int) -> Any:
    """Whole numbers stay text, as ids must: as categories, pandas would convert them."""
    if position and any(re.fullmatch(r"[-+]?\d*\.\d+", cell) for cell in first):
        return float
    return object if any(map(is_number, first[:9])) or not any(first) else "category"


def _cells(column: Any, padded: bool) -> Sequence[str]:
    if column.dtype == object:
        return list(map(str.strip, column.tolist())) if padded else column.tolist()
    if not all(isinstance(name, str) for name in column.cat.categories.tolist()):
        raise ValueError
    labels, same = factorised(list(map(str.strip, column.cat.categories.tolist())))
    order = np.array(factorised(same[column.cat.codes.unique()].tolist())[0])  # of first mention
    return Coded([labels[i] for i in order.tolist()], np.argsort(order)[same][column.cat.codes])


def as_table(sheet: Sheet, is_header: IsHeader) -> Table:
    """Under the first row or comment that is a header, else under the first full row."""
    head, width = sheet.rows[:SAMPLE], sheet.usual_width()
    wide = [i for i, row in enumerate(head) if len(row) >= width]
    top = next((i for i in wide if all(head[i][1:width])), 0)
    if not any(map(is_number, head[top])):  # numbers under a row of words are data, not ids
        wide = [i for i in wide if i <= top or not is_number(head[i][0])]
    headers = [(sheet.lines[i], head[i], i + 1) for i in wide if is_header(head[i])]
    remarks = [(n, row, 0) for n, row in sheet.remarks if len(row) == len(head[0])]
    headers += [remark for remark in remarks if is_header(remark[1])]
    if not headers and any(is_number(cell) and not cell.isalnum() for cell in head[top]):
        headers = [remark for remark in remarks[-1:] if not any(map(is_number, remark[1]))]
        if not headers:
            numbered = enumerate((body := sheet.below(top)).columns(width), 1)
            return Table(body, {str(i): cells for i, cells in numbered}, None)
    line, names, start = headers[0] if headers else (sheet.lines[top], head[top], top + 1)
    names, body, units = _plain(names[: filled_width(names)]), sheet.below(start), {}
    if body.rows and all(map(_RDB_FORMAT.fullmatch, formats := body.rows[0])):
        kept = [
            i
            for i, row in enumerate(body.rows)
            if row != formats and (row[0] != names[0] or _plain(row) != names)
        ]
        body = body.only(kept)  # each site's block repeats the two
    elif len(body.rows) > 1 and _holds_units(body.rows[0], body.rows[1]):
        warnings.warn(f"{sheet.path}: took line {body.lines[0]} as units", stacklevel=2)
        units, body = dict(zip(names, body.rows[0], strict=False)), body.below(1)
    if not body.rows:
        raise misread(sheet.path, line, "there are no rows under the header")
    name, count = Counter(filter(None, names)).most_common(1)[0]
    if count > 1:
        raise misread(sheet.path, line, f"two columns are named {name!r}")
    names = tuple(name or f"unnamed {i + 1}" for i, name in enumerate(names))
    columns = dict(zip(names, body.columns(len(names)), strict=True))
    return Table(replace(body, rows=[]), columns, line, units)


def _plain(names: Row) -> Row:
    short = tuple(_RDB_SERIES.sub("", name) for name in names)
    return short if names[0] == "agency_cd" and len(set(short)) == len(short) else names


def _holds_units(row: Row, below: Row) -> bool:
    """Words over the numbers. A row of gaps is data if it has a name."""
    over = [cell for cell, under in zip(row, below, strict=False) if is_number(under)]
    worded = any(cell in ("m", "mm") or not is_gap(cell) for cell in over)
    return bool(over) and not any(map(_DATA.search, row)) and (worded or is_gap(row[0]))


def stacked(tables: list[Table]) -> Table:
    """One under another. A column that a file lacks is empty there."""
    if len(tables) == 1:
        return tables[0]
    names = dict.fromkeys(name for table in tables for name in table.columns)
    lines = [line for table in tables for line in table.body.lines]
    memory.require(24 * len(names) * len(lines), "stacking the files", "give them the same columns")
    paths = [table.body.path for table in tables for _ in table.body.lines]
    columns: dict[str, Sequence[str]] = {
        name: list(chain(*(t.columns.get(name) or [""] * len(t.body.lines) for t in tables)))
        for name in names
    }
    body = replace(tables[0].body, lines=lines, paths=paths)
    return replace(tables[0], body=body, columns=columns)
