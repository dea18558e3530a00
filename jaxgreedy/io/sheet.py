"""CSV, TSV, plain text and Excel files as rows of text that remember their lines."""

import csv
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from .. import memory
from ..errors import InputError
from .source import Misread, misread, parsing

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_SAMPLE = 60  # rows that decide the separator and the width
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_COMMENT_MARKS = ("#", "%", "//")
_COMMENT = re.compile(r"(^|\s)(#|%|//).*")
_NUMBERS_AND_SPACES = re.compile(r"[-+]?\d+([.,]\d+)?( +[-+]?\d+([.,]\d+)?)+")

Row = tuple[str, ...]  # a million lists would keep the garbage collector busy


@dataclass(frozen=True)
class Sheet:
    """Rows of stripped cells. Empty rows, empty columns and comment lines are gone."""

    path: Path
    rows: list[Row]
    lines: list[int]
    separator: str

    def error(self, row: int, cause: str) -> Misread:
        return misread(self.path, self.lines[row], cause)

    def below(self, row: int) -> "Sheet":
        """From this row on."""
        return Sheet(self.path, self.rows[row:], self.lines[row:], self.separator)

    def usual_width(self) -> int:
        widths = Counter(map(filled_width, self.rows[:_SAMPLE]))
        return max(widths, key=lambda width: (width > 1, widths[width], width))

    def columns(self, width: int) -> list[Sequence[str]]:
        """The first `width` columns. No row may be shorter, or have anything beyond."""
        if set(map(len, self.rows)) != {width}:
            for number, row in enumerate(self.rows):
                if len(row) < width or filled_width(row) > width:
                    hint = (
                        "is the file cut short?" if len(row) < width else "is a separator unquoted?"
                    )
                    raise self.error(number, f"{len(row)} values where {width} belong: {hint}")
        return [[row[i] for row in self.rows] for i in range(width)]

    def table(self, is_header: Callable[[Row], bool]) -> "Table":
        """The columns under the first row that is a header, else under the first full row."""
        head, width = self.rows[:_SAMPLE], self.usual_width()
        full = [i for i, row in enumerate(head) if len(row) >= width and all(row[1:width])]
        at = next((i for i, row in enumerate(head) if is_header(row)), full[0] if full else 0)
        names, body = self.rows[at][: filled_width(self.rows[at])], self.below(at + 1)
        if not body.rows:
            raise self.error(at, "there are no rows under the header")
        name, count = Counter(filter(None, names)).most_common(1)[0]
        if count > 1:
            raise self.error(at, f"two columns are named {name!r}")
        names = tuple(name or f"unnamed {i + 1}" for i, name in enumerate(names))
        return Table(body, dict(zip(names, body.columns(len(names)), strict=True)), self.lines[at])


@dataclass(frozen=True)
class Table:
    body: Sheet
    columns: dict[str, Sequence[str]]
    header_line: int

    def error(self, cause: str) -> Misread:
        return misread(self.body.path, self.header_line, cause)

    def named(self, name: str) -> str:
        """The column of this name, in any letter case."""
        alike = [known for known in self.columns if known.casefold() == name.casefold()]
        if name not in self.columns and len(alike) != 1:
            raise self.error(f"no column is named {name!r}; there are {listed(self.columns)}")
        return name if name in self.columns else alike[0]


def listed(names: Any) -> str:
    names = list(names)
    return ", ".join(map(repr, names[:12])) + ", ..." * (len(names) > 12)


def loosely(name: str) -> str:
    """A name as a spreadsheet or a typist may leave it: any case or spacing, no leading zeros."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return (plain.lstrip("0") or "0") if plain.isdigit() else plain


def filled_width(row: Row) -> int:
    return len(row) if row[-1] else max(i + 1 for i, cell in enumerate(row) if cell)


def read_sheet(path: Path, limit: int | None = None) -> Sheet:
    """The file's rows, or those of its first `limit` lines."""
    memory.require(40 * path.stat().st_size, "reading it", "save it as netCDF or .npy")
    if path.suffix.lower() in WORKBOOKS:
        separator, numbered = "", enumerate(_workbook_rows(path), 1)
    else:
        separator, numbered = _text_rows(path)
    rows, lines = [], []
    for line, row in islice(numbered, limit):
        if any(row) and not (row[0].startswith(_COMMENT_MARKS) and not any(row[1:])):
            rows.append(row)
            lines.append(line)
    if not rows:
        raise InputError("the file holds no data")
    while separator != " " and (blank := _blank_column(rows)) is not None:
        rows = [row[:blank] + row[blank + 1 :] for row in rows]
    return Sheet(path, rows, lines, separator)


def _blank_column(rows: list[Row]) -> int | None:
    widest = max(map(len, rows[:_SAMPLE]))
    return next((i for i in range(widest) if not any(any(row[i : i + 1]) for row in rows)), None)


def _text_rows(path: Path) -> tuple[str, Any]:
    try:
        text = path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise misread(path, line, "this is not UTF-8 text: save the file as UTF-8") from None
    lines = unicodedata.normalize("NFC", text).split("\n")
    data = (line.strip(" ") for line in lines if line.strip() and line[0] not in "#%")
    separator = _separator(list(islice(data, _SAMPLE)))
    if separator == " ":
        if any(mark in text for mark in _COMMENT_MARKS):
            lines = [_COMMENT.sub("", line) for line in lines]
        return " ", enumerate(map(tuple, map(str.split, lines)), 1)
    return separator, _delimited(path, lines, separator)


def _delimited(path: Path, lines: list[str], separator: str) -> Any:
    """Two more lines follow the file's own. Only a quote that is never closed can join them."""
    ended = (f"{line}\n" for line in [*lines, "", ""])
    reader = csv.reader(ended, delimiter=separator, skipinitialspace=True)
    start = 1
    try:
        for row in reader:
            if start <= len(lines) < reader.line_num:
                raise csv.Error("it runs to the end of the file")
            yield start, tuple(map(str.strip, row))
            start = reader.line_num + 1
    except csv.Error as error:
        raise misread(path, start, f"a quote is never closed: {error}") from None


def _separator(sample: list[str]) -> str:
    """The first mark in most of the later lines. A comma comes last: it may be a decimal mark."""
    sample = _QUOTED.sub("q", "\n".join(sample)).split("\n")
    later = sample[len(sample) // 2 :]
    if 2 * sum(bool(_NUMBERS_AND_SPACES.fullmatch(line.strip())) for line in later) > len(later):
        return " "
    return next((m for m in "\t;|," if 2 * sum(m in line for line in later) > len(later)), " ")


def _workbook_rows(path: Path) -> list[Row]:
    from python_calamine import CalamineWorkbook

    with parsing("a workbook"):
        book = CalamineWorkbook.from_path(path)
        sheets = {
            n: book.get_sheet_by_name(n, load_merged_cells=False).to_python(skip_empty_area=False)
            for n in book.sheet_names
        }
    tables = {name: rows for name, rows in sheets.items() if len(rows) > 1 and len(rows[0]) > 1}
    if len(tables) != 1:
        raise InputError(
            f"one sheet must hold a table, and {len(tables)} do: {listed(tables or sheets)}"
        )
    return [tuple(map(_cell_text, row)) for row in tables.popitem()[1]]


def _cell_text(cell: Any) -> str:
    """Whole numbers lose their '.0', so that an id typed as a number is the same text."""
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16
    return str(int(cell) if whole else cell).strip()
