"""Delimited, fixed-width and Excel files as rows of text that remember their lines."""

import csv
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from ...checks import check_choice
from ...errors import InputError
from ...runtime import memory
from ..source import Form, Misread, decoded, misread, read_bytes, the_one
from .workbooks import WORKBOOKS, read_workbook

SEPARATORS = {"csv": ",", "tsv": "\t", "semicolons": ";", "bars": "|", "spaces": " "}
FORMATS = ("auto", *SEPARATORS, "fixed", "workbook")
SAMPLE = 60  # rows that decide the separator, the width and the header
COMMENT_MARKS = ("#", "%", "//")
_QUOTED = re.compile(r'(?<![^\s,;|])"(?:[^"]|"")*"')
_WORD = re.compile(r'"([^"]*)"(?!\S)|(\S+)')
_END_COMMENT = re.compile(r"\s(#|%|//)(?!N/A).*")
_CELL_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_RULE = re.compile(r"\s*[-=]{2,}( +[-=]+)*\s*")
_NUMBERS_AND_SPACES = re.compile(r"[-+]?\d+([.,]\d+)?( +[-+]?\d+([.,]\d+)?)+")

Row = tuple[str, ...]  # a million lists would keep the garbage collector busy


@dataclass(frozen=True)
class Sheet:
    """Rows of stripped cells. Empty rows, empty columns and comment lines are gone."""

    path: Path
    rows: list[Row]
    lines: Sequence[int]
    separator: str
    remarks: Sequence[tuple[int, Row]] = ()  # comments above the first row, where a header may be
    paths: Sequence[Path] = ()  # each row's own, where several files are stacked

    def error(self, row: Any, cause: str) -> Misread:
        return misread(self.paths[row] if self.paths else self.path, self.lines[row], cause)

    def below(self, row: int) -> "Sheet":
        """From this row on."""
        return replace(self, rows=self.rows[row:], lines=self.lines[row:])

    def only(self, kept: Sequence[int]) -> "Sheet":
        rows, lines, paths = (
            x and [x[i] for i in kept] for x in (self.rows, self.lines, self.paths)
        )
        return replace(self, rows=rows, lines=lines, paths=paths)  # type: ignore[arg-type]

    def usual_width(self) -> int:
        widths = Counter(map(filled_width, self.rows[:SAMPLE]))
        return max(widths, key=lambda width: (width > 1, widths[width], width))

    def columns(self, width: int) -> list[Sequence[str]]:
        """The first `width` columns. No row may be shorter, or have anything beyond."""
        if set(map(len, self.rows)) != {width}:
            for number, row in enumerate(self.rows):
                if len(row) < width or filled_width(row) > width:
                    hint = (
                        "is the file cut short?" if len(row) < width else "is a separator unquoted?"
                    )
                    hint += " If the columns are aligned, `format` is fixed" * (
                        self.separator == " "
                    )
                    raise self.error(number, f"{len(row)} values where {width} belong: {hint}")
        return [[row[i] for row in self.rows] for i in range(width)]


def loosely(name: str) -> str:
    """A name as a spreadsheet or a typist may leave it: any case or spacing, no leading zeros."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
    return (plain.lstrip("0") or "0") if plain.isdigit() else plain


def refuse_respellings(body: Sheet, names: list[str], mentions: Sequence[str], kind: str) -> None:
    """A few names that differ only in case may be slips. Where many do, the difference is meant."""
    first: dict[str, str] = {}
    twins = [name for name in names if first.setdefault(loosely(name), name) != name]
    if 0 < 3 * len(twins) <= len(names):
        raise body.error(
            mentions.index(twins[0]) * len(body.lines) // len(mentions),
            f"are {twins[0]!r} and {first[loosely(twins[0])]!r} one {kind}? Spell them alike, or "
            "rename one",
        )


def filled_width(row: Row) -> int:
    return len(row) if row[-1] else max(i + 1 for i, cell in enumerate(row) if cell)


def is_workbook(path: Path, form: Form) -> bool:
    chosen = check_choice("`format`", form.format or "auto", FORMATS)
    return chosen == "workbook" or (chosen == "auto" and path.suffix.lower() in WORKBOOKS)


def read_text(path: Path, form: Form) -> str:
    return unicodedata.normalize("NFC", decoded(path, read_bytes(path, form.sheet), form.encoding))


def read_sheet(path: Path, form: Form, wanted: Callable[[Sheet], bool] = bool) -> Sheet:
    """Of a workbook's several tables, it is the one that is named, or else `wanted`."""
    if not is_workbook(path, form):
        return parse_sheet(path, read_text(path, form), form.format)
    sheets = {}
    for name, rows in read_workbook(path, form.sheet).items():
        numbered = list(enumerate(rows, 1))
        comments = {
            n: (row[0].lstrip("#%/ "), *row[1:]) for n, row in numbered if _is_comment(row[0])
        }
        sheets[name] = _tidied(
            path, (pair for pair in numbered if pair[0] not in comments), comments, ""
        )
    fitting = [name for name, sheet in sheets.items() if wanted(sheet)]
    return sheets[the_one("sheet", fitting or list(sheets), None)]


def parse_sheet(path: Path, text: str, format: str | None = None) -> Sheet:
    memory.require(40 * len(text), "reading it", "save it as netCDF or .npy")
    lines, notes, format = text.split("\n"), {}, (format or "auto").lower()
    if marked := any(mark in text for mark in COMMENT_MARKS):
        notes = {n: line.lstrip("#%/ ") for n, line in enumerate(lines, 1) if _is_comment(line)}
        lines = ["" if n in notes else line for n, line in enumerate(lines, 1)]
    sample = list(islice((line.strip(" ") for line in lines if line.strip()), SAMPLE))
    separator = SEPARATORS.get(format) or _separator(sample)
    rows: Iterable[tuple[int, Row]]
    if format == "fixed" or (
        format == "auto" and separator == " " and any(map(_RULE.fullmatch, sample[1:-1]))
    ):
        separator, rows = "", _fixed(path, lines)
    elif separator != " ":
        rows = _delimited(path, lines, separator)
    else:
        lines = [_END_COMMENT.sub("", line) for line in lines] if marked else lines
        rows = enumerate(map(tuple, map(_words if '"' in text else str.split, lines)), 1)
    mark = separator.strip(" ") or None
    comments = {
        n: tuple(cell.strip('" ') for cell in note.split(mark)) for n, note in notes.items()
    }
    return _tidied(path, rows, comments, separator)


def _is_comment(line: str) -> bool:
    return line.lstrip(" ").startswith(COMMENT_MARKS) and not _CELL_ERROR.match(line)


def _words(line: str) -> list[str]:
    return [quoted or bare for quoted, bare in _WORD.findall(line)]


def _tidied(
    path: Path, numbered: Iterable[tuple[int, Row]], comments: dict[int, Row], separator: str
) -> Sheet:
    rows, lines = [], []
    for line, row in numbered:
        if any(row) and not (row[0][:1] == "#" and not any(row[1:])):
            rows.append(row)
            lines.append(line)
    if not rows:
        raise InputError("the file holds no data" + ", only comments" * bool(comments))
    like = [
        n
        for n, row in comments.items()
        if n > lines[0]
        and len(row) == len(rows[-1])
        and all(row)
        and any(cell[-1].isdigit() for cell in row)
    ]
    if like:
        note = f"{path}: left out {len(like)} row(s) that are commented out, from line {like[0]}"
        note += "; quote a name that starts with #"
        warnings.warn(note, stacklevel=2)
    remarks = [(n, row) for n, row in comments.items() if n < lines[0] and any(row)]
    while separator != " " and (at := _blank_column(rows)) is not None:
        rows = [row[:at] + row[at + 1 :] for row in rows]
        remarks = [(n, row[:at] + row[at + 1 :]) for n, row in remarks]
    return Sheet(path, rows, lines, separator, remarks)


def _blank_column(rows: list[Row]) -> int | None:
    widest = max(map(len, rows[:SAMPLE]))
    return next((i for i in range(widest) if not any(any(row[i : i + 1]) for row in rows)), None)


def _fixed(path: Path, lines: list[str]) -> list[tuple[int, Row]]:
    """Columns part where every row is blank. A header over a rule need not line up with them."""
    numbered = [(n, line) for n, line in enumerate(lines, 1) if line.strip()]
    rules = [i for i, (_, line) in enumerate(numbered[1:SAMPLE]) if _RULE.fullmatch(line)]
    rows = [(n, line) for n, line in numbered[min(rules, default=0) :] if not _RULE.fullmatch(line)]
    header, *body = [line for _, line in rows] or [""]
    spans = _spans([header, *body])
    names = [header[span].strip() for span in spans]
    if rules and len(spans) < len(numbered[rules[0] + 1][1].split()):
        names, spans = header.split(), _spans(body)
    for i in reversed(range(1, len(spans))):  # the words of a name may line up by chance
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
        raise misread(path, rows[0][0], f"{len(names)} names are over {len(spans)} aligned columns")
    cells = [tuple(names), *(tuple(line[span].strip() for span in spans) for line in body)]
    return [(n, row) for (n, _), row in zip(rows, cells, strict=False)]


def _spans(lines: list[str]) -> list[slice]:
    ink = "".join(" x"[set(place) != {" "}] for place in zip_longest(*lines, fillvalue=" "))
    return [slice(*run.span()) for run in re.finditer("x+", ink)]


def _delimited(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, Row]]:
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
