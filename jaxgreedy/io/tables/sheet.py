"""Delimited, fixed-width and Excel files as rows of text that remember their lines."""

from __future__ import annotations

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...runtime import memory
from ..source import FileError, ReadOptions, choose_one, decode, file_error, read_bytes
from .workbooks import WORKBOOKS, read_workbook

SEPARATORS = {"csv": ",", "tsv": "\t", "semicolons": ";", "bars": "|", "spaces": " "}
FORMATS = ("auto", *SEPARATORS, "fixed", "workbook")
SAMPLE_ROWS = 60  # So many rows decide the separator, the width and the header.
_MEMORY_PER_CHARACTER = 40  # Each cell becomes a Python string, which takes 50 bytes or more.
_MOST_SLIPS = 3  # If more than one name in so many differs from another in case, that is meant.
COMMENT_MARKS = ("#", "%", "//")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_END_COMMENT = re.compile(r"\s(#|%|//)(?!N/A).*")
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_RULE = re.compile(r"\s*[-=]{2,}( +[-=]+)*\s*")
_NUMBERS_AND_SPACES = re.compile(r"[-+]?\d+([.,]\d+)?( +[-+]?\d+([.,]\d+)?)+")

Row: TypeAlias = tuple[str, ...]  # A million lists would keep the garbage collector busy.


@dataclass(frozen=True)
class Sheet:
    """Rows of stripped cells. Empty rows, empty columns and comment lines are gone.

    Attributes:
        path: the file.
        rows: the cells.
        lines: the line of the file on which each row starts.
        separator: what stood between the cells. It is empty for a workbook or fixed widths.
        leading_comments: the line and the cells of each comment above the first row.
        paths: each row's own file, where several files are stacked.
    """

    path: Path
    rows: list[Row]
    lines: Sequence[int]
    separator: str
    leading_comments: Sequence[tuple[int, Row]] = ()
    paths: Sequence[Path] = ()

    def error(self, row: int | np.integer, cause: str) -> FileError:
        """Return an error that names a row's file and line."""
        path = self.paths[int(row)] if self.paths else self.path
        return file_error(path, self.lines[int(row)], cause)

    def from_row(self, row: int) -> Sheet:
        """Return the sheet from this row on."""
        return replace(self, rows=self.rows[row:], lines=self.lines[row:])

    def take(self, kept: Sequence[int]) -> Sheet:
        """Return the sheet with only these rows. One under a `Table` has lines but no rows."""
        return replace(
            self,
            rows=[self.rows[row] for row in kept] if self.rows else [],
            lines=[self.lines[row] for row in kept],
            paths=[self.paths[row] for row in kept] if self.paths else (),
        )

    def usual_width(self) -> int:
        """Return the commonest width of the first rows. Rows of one cell, such as titles, lose."""
        widths = Counter(map(filled_width, self.rows[:SAMPLE_ROWS]))
        return max(widths, key=lambda width: (width > 1, widths[width], width))

    def columns(self, width: int) -> list[Sequence[str]]:
        """Return the first `width` columns. No row may be shorter, or have anything beyond."""
        if set(map(len, self.rows)) != {width}:
            for number, row in enumerate(self.rows):
                if len(row) < width or filled_width(row) > width:
                    raise self._width_error(number, width)
        return [[row[i] for row in self.rows] for i in range(width)]

    def _width_error(self, row: int, width: int) -> FileError:
        found = len(self.rows[row])
        hint = "is the file cut short?" if found < width else "is a separator unquoted?"
        if self.separator == " ":
            hint += " If the columns are aligned, `format` is fixed"
        return self.error(row, f"{found} values where {width} belong: {hint}")


def normalise_label(name: str) -> str:
    """Return an id without what a spreadsheet or a typist may change: case, spacing, leading zeros.

    >>> normalise_label(" New  York"), normalise_label("007")
    ('new york', '7')
    """
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return (plain.lstrip("0") or "0") if plain.isdigit() else plain


def refuse_respellings(body: Sheet, names: list[str], mentions: Sequence[str], kind: str) -> None:
    """Refuse a few names that differ only as slips would. Where many do, the difference is meant.

    Args:
        body: the rows, for the line in a message.
        names: the distinct names.
        mentions: the names as the rows have them, with equally many from each row.
        kind: what they name, for a message.
    """
    first: dict[str, str] = {}
    respelled = [name for name in names if first.setdefault(normalise_label(name), name) != name]
    if 0 < _MOST_SLIPS * len(respelled) <= len(names):
        name, original = respelled[0], first[normalise_label(respelled[0])]
        raise body.error(
            mentions.index(name) * len(body.lines) // len(mentions),
            f"are {name!r} and {original!r} one {kind}? Spell them alike, or rename one",
        )


def filled_width(row: Row) -> int:
    """Return a row's width without the empty cells at its end."""
    return len(row) if row[-1] else max(i + 1 for i, cell in enumerate(row) if cell)


def is_workbook(path: Path, options: ReadOptions) -> bool:
    """Tell whether a file is a workbook, by the user's format or else its ending."""
    chosen = check_choice("`format`", options.format or "auto", FORMATS)
    return chosen == "workbook" or (chosen == "auto" and path.suffix.lower() in WORKBOOKS)


def read_text(path: Path, options: ReadOptions) -> str:
    """Return a file's text, with one spelling for each accented letter."""
    return unicodedata.normalize(
        "NFC", decode(path, read_bytes(path, options.sheet), options.encoding)
    )


def read_sheet(path: Path, options: ReadOptions, wanted: Callable[[Sheet], bool] = bool) -> Sheet:
    """Read a file's rows. Of a workbook's sheets, take the named one, or else the `wanted` one."""
    if not is_workbook(path, options):
        return parse_sheet(path, read_text(path, options), options.format)
    sheets = {}
    for name, rows in read_workbook(path, options.sheet).items():
        numbered = list(enumerate(rows, 1))
        comments = {
            n: (row[0].lstrip("#%/ "), *row[1:]) for n, row in numbered if _is_comment(row[0])
        }
        sheets[name] = _build_sheet(
            path, (pair for pair in numbered if pair[0] not in comments), comments, ""
        )
    fitting = [name for name, sheet in sheets.items() if wanted(sheet)]
    return sheets[choose_one("sheet", fitting or list(sheets), None)]


def parse_sheet(path: Path, text: str, format: str | None = None) -> Sheet:
    """Split a file's text into rows, in one of the `FORMATS`, which is inferred by default."""
    memory.require(_MEMORY_PER_CHARACTER * len(text), "reading it", "save it as netCDF or .npy")
    lines, format = text.split("\n"), (format or "auto").lower()
    notes = {}
    has_marks = any(mark in text for mark in COMMENT_MARKS)
    if has_marks:
        notes = {n: line.lstrip("#%/ ") for n, line in enumerate(lines, 1) if _is_comment(line)}
        lines = ["" if n in notes else line for n, line in enumerate(lines, 1)]
    sample = list(islice((line.strip(" ") for line in lines if line.strip()), SAMPLE_ROWS))
    separator = SEPARATORS.get(format) or _infer_separator(sample)
    rows: Iterable[tuple[int, Row]]
    has_rule = separator == " " and any(map(_RULE.fullmatch, sample[1:-1]))
    if format == "fixed" or (format == "auto" and has_rule):
        separator, rows = "", _split_fixed_width(path, lines)
    elif separator != " ":
        rows = _split_delimited(path, lines, separator)
    else:
        if has_marks:
            lines = [_END_COMMENT.sub("", line) for line in lines]
        split = _split_words if '"' in text else str.split
        rows = enumerate(map(tuple, map(split, lines)), 1)
    # A comment may be the header, so it is split into cells too.
    mark = separator.strip(" ") or None
    comments = {
        n: tuple(cell.strip('" ') for cell in note.split(mark)) for n, note in notes.items()
    }
    return _build_sheet(path, rows, comments, separator)


def _is_comment(line: str) -> bool:
    return line.lstrip(" ").startswith(COMMENT_MARKS) and not _CELL_ERROR.match(line)


def _split_words(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def _build_sheet(
    path: Path, numbered: Iterable[tuple[int, Row]], comments: dict[int, Row], separator: str
) -> Sheet:
    """Return a sheet from rows and comments by line, without empty rows and columns."""
    rows, lines = [], []
    for line, row in numbered:
        if any(row) and not (row[0][:1] == "#" and not any(row[1:])):
            rows.append(row)
            lines.append(line)
    if not rows:
        raise InputError("the file holds no data" + (", only comments" if comments else ""))
    # A comment among the rows that has their shape is probably one of them.
    commented_out = [
        n
        for n, row in comments.items()
        if n > lines[0]
        and len(row) == len(rows[-1])
        and all(row)
        and any(cell[-1].isdigit() for cell in row)
    ]
    if commented_out:
        warnings.warn(
            f"{path}: left out {len(commented_out)} row(s) that are commented out, from line "
            f"{commented_out[0]}; quote a name that starts with #",
            stacklevel=2,
        )
    leading = [(n, row) for n, row in comments.items() if n < lines[0] and any(row)]
    while separator != " " and (at := _find_blank_column(rows)) is not None:
        rows = [row[:at] + row[at + 1 :] for row in rows]
        leading = [(n, row[:at] + row[at + 1 :]) for n, row in leading]
    return Sheet(path, rows, lines, separator, leading)


def _find_blank_column(rows: list[Row]) -> int | None:
    widest = max(map(len, rows[:SAMPLE_ROWS]))
    return next((i for i in range(widest) if not any(any(row[i : i + 1]) for row in rows)), None)


def _split_fixed_width(path: Path, lines: list[str]) -> list[tuple[int, Row]]:
    """Split lines wherever all are blank. A header over a rule need not line up with them."""
    numbered = [(n, line) for n, line in enumerate(lines, 1) if line.strip()]
    rules = [i for i, (_, line) in enumerate(numbered[1:SAMPLE_ROWS]) if _RULE.fullmatch(line)]
    rows = [(n, line) for n, line in numbered[min(rules, default=0) :] if not _RULE.fullmatch(line)]
    header, *body = [line for _, line in rows] or [""]
    spans = _filled_spans([header, *body])
    names = [header[span].strip() for span in spans]
    if rules and len(spans) < len(numbered[rules[0] + 1][1].split()):
        names, spans = header.split(), _filled_spans(body)
    # The spaces inside a column of names may line up by chance, which splits it in two.
    for i in reversed(range(1, len(spans))):
        left, right = spans[i - 1 : i + 1]
        lacks_name = len(spans) > len(names) or not names[i]
        if (
            lacks_name
            and right.start == left.stop + 1
            and all(any(line[s][:1].isalpha() for line in body) for s in (left, right))
        ):
            names = names if len(spans) > len(names) else names[:i] + names[i + 1 :]
            spans[i - 1 : i + 1] = [slice(left.start, right.stop)]
    if len(spans) != len(names):
        raise file_error(
            path, rows[0][0], f"{len(names)} names are over {len(spans)} aligned columns"
        )
    cells = [tuple(names), *(tuple(line[span].strip() for span in spans) for line in body)]
    return [(n, row) for (n, _), row in zip(rows, cells, strict=False)]


def _filled_spans(lines: list[str]) -> list[slice]:
    """Return the runs of character offsets at which some line is not blank."""
    by_offset = zip_longest(*lines, fillvalue=" ")
    outline = "".join(" " if set(characters) == {" "} else "x" for characters in by_offset)
    return [slice(*run.span()) for run in re.finditer("x+", outline)]


def _split_delimited(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, Row]]:
    """Yield the first line and the cells of each row. A quoted cell may span several lines."""
    # Two empty lines follow the file's own. Only a quote that is never closed can join them.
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
        raise file_error(path, start, f"a quote is never closed: {error}") from None


def _infer_separator(sample: list[str]) -> str:
    """Return the mark that most of the later lines have. The earlier ones may be a title."""
    sample = _QUOTED.sub("q", "\n".join(sample)).split("\n")
    later = sample[len(sample) // 2 :]
    if 2 * sum(bool(_NUMBERS_AND_SPACES.fullmatch(line.strip())) for line in later) > len(later):
        return " "
    for mark in "\t;|,":  # The comma comes last, since it may be a decimal mark.
        if 2 * sum(mark in line for line in later) > len(later):
            return mark
    return " "
