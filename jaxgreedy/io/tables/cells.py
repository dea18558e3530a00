"""Numbers, angles and yes-or-no marks, as people type them."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .sheet import Sheet

GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "nd", "n.d.", "m", "mm"}
    | {
        "-",
        "--",
        "---",
        "\u2013",
        "\u2014",
        ".",
        "..",
        "...",
        "?",
        "*",
        "#n/a",
        "#na",
        "<na>",
        "\\n",
    }
)
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "\u2713"}
_NO = {"0", "0.0", "false", "f", "no", "n"} | GAP_WORDS

_ORNAMENT = re.compile(r"[$€£]\s?|\s?[$€£]|(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))")
_SPELLINGS = {  # by decimal mark: a number, with or without groups of thousands
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)({point}\d*)?|{point}\d+)(e[-+]?\d+)?", re.I
    )
    for mark, point, group in ((".", r"\.", ","), (",", ",", r"\."))
}
_PART = r"(\d+(?:[.,]\d+)?)"
_ANGLE = re.compile(
    rf"([NSEW])?\s*([-+])?{_PART}(?:(?:\s*(?:deg|[°º˚d:])\s*|\s+)"
    rf"(?:{_PART}(?:(?:\s*['\u2032\u2019m:]\s*|\s+)(?:{_PART}\s*(?:''|[\"\u2033\u201d]|s(?=\s*[NSEW]))?)?)?)?)?"
    r"\s*([NSEW])?",
    re.IGNORECASE,
)
_SIDE = re.compile(
    r"(?:(?<![a-z])|(?<=deg)|(?<=lon)|(?<=lat))([nsew]|north|south|east|west)(?![a-z])", re.I
)
_SIGNED = re.compile(r"neg|minus|[(\[ ]-|<", re.I)  # as in "Longitude (negative west)"


class Coded(Sequence[str]):
    """A long column as its distinct cells and each row's place among them."""

    def __init__(self, labels: list[str], places: np.ndarray) -> None:
        self.labels, self.places = labels, places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Any:
        places = self.places[rows].tolist()
        return [self.labels[i] for i in places] if isinstance(rows, slice) else self.labels[places]

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __eq__(self, other: Any) -> bool:
        return list(self) == list(other)


class Parsed(Sequence[str]):
    """A long column as numbers, with NaN for gaps. Past `head`, its text is read on demand."""

    def __init__(self, values: np.ndarray, head: Sequence[str], text: Callable[[], Any]) -> None:
        self.values, self.head, self.text = values, head, text

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Any:
        at = range(len(self))[rows]
        ends = [at] if isinstance(at, int) else [*at[:1], *at[-1:]]
        if max(ends, default=0) >= len(self.head):
            return self.text()[rows]
        return self.head[at] if isinstance(at, int) else [self.head[i] for i in at]

    def __iter__(self) -> Iterator[str]:
        yield from self.head
        yield from self.text()[len(self.head) :]


def is_number(text: str) -> bool:
    return bool(meanings(text))


def is_gap(text: str) -> bool:
    return text.casefold() in GAP_WORDS


def factorised(column: Sequence[Any]) -> tuple[list[Any], np.ndarray]:
    """The distinct cells in order of first mention, and each row's place among them."""
    if isinstance(column, Coded):
        return column.labels, column.places
    index = {cell: i for i, cell in enumerate(dict.fromkeys(column))}
    return list(index), np.fromiter(map(index.__getitem__, column), int, len(column))


def to_numbers(
    sheet: Sheet,
    columns: Sequence[Sequence[str]],
    decimal: str | None = None,
    *,
    gaps: Collection[str] | None = None,
) -> np.ndarray:
    """The columns as a (row, column) array. They share one decimal mark, found unless given.

    `gaps` allows the usual marks of a gap, and these too.
    """
    nan = dict.fromkeys([*GAP_WORDS, *map(str.upper, GAP_WORDS), *(gaps or ())], "nan")

    def plain(cells: Sequence[str]) -> np.ndarray:
        if decimal != "," and isinstance(cells, Parsed):
            return cells.values
        if decimal == "," or "_" in "".join(cells):
            raise ValueError
        with suppress(ValueError):
            if not gaps:  # a column without gaps needs no look-up
                return np.fromiter(map(float, cells), float)
        return np.fromiter(map(float, map(nan.get, cells, cells)), float)

    try:
        values = np.array([*map(plain, columns)]).T
    except ValueError:
        known = _spelled_out(sheet, columns, decimal, gaps)
        values = np.array([[known[cell] for cell in column] for column in columns]).T
    if (bad := ~np.isfinite(values) if gaps is None else np.isinf(values)).any():
        row, column = np.argwhere(bad)[0].tolist()
        raise sheet.error(row, f"a finite number is needed where it says {columns[column][row]!r}")
    return values


def meanings(text: str) -> dict[str, float]:
    """The number that a cell holds under each decimal mark that fits it."""
    text = _ORNAMENT.sub("", text.replace("\u2212", "-"))
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def _spelled_out(
    sheet: Sheet,
    columns: Sequence[Sequence[str]],
    decimal: str | None,
    gaps: Collection[str] | None,
) -> dict[str, float]:
    cells = dict.fromkeys(cell for column in columns for cell in column)
    known = {cell: math.nan for cell in cells if is_gap(cell) or cell in (gaps or ())}
    by_cell = {cell: meanings(cell) for cell in cells if cell not in known}
    marks = (
        {decimal}
        if decimal
        else {m for found in by_cell.values() if len(found) == 1 for m in found}
    )
    if not marks:  # every cell fits both: go by the marks that are there, and by the separator
        used = {mark for mark in ".," if any(mark in cell for cell in by_cell)}
        marks = used if used == {"."} or (used == {","} and sheet.separator == ";") else set()

    for cell, found in by_cell.items():
        values = {value for mark, value in found.items() if not marks or mark in marks}
        if len(values) != 1:
            row = min(column.index(cell) for column in columns if cell in column)
            if not values:
                hint = "" if gaps is None else "; if it marks a gap, give it as `Columns.gap`"
                raise sheet.error(row, f"{cell!r} is not a number{hint}")
            either = " or ".join(f"{value:.15g}" for value in sorted(values))
            raise sheet.error(
                row, f"{cell!r} could be {either}: give the mark with `Columns.decimal`"
            )
        known[cell] = values.pop()
    return known


def to_degrees(sheet: Sheet, column: Sequence[str], hemispheres: str, title: str) -> np.ndarray:
    """Decimal degrees, or degrees, minutes and seconds. `hemispheres` is "NS" or "EW".

    Under a title such as "Longitude (W)", plain numbers count westwards, unless all are negative.
    """
    values = np.array([parse_angle(cell, hemispheres) for cell in column])
    kind, most = ("latitude", 90) if hemispheres == "NS" else ("longitude", 360)
    if (bad := ~(abs(values) <= most)).any():
        raise sheet.error(bad.argmax(), f"{column[int(bad.argmax())]!r} is not a {kind} in degrees")
    sides = {word[0].upper() for word in _SIDE.findall(title)} & set(hemispheres)
    plain = np.array([not re.search("[NSEW]", cell.upper()) for cell in column])
    if sides == {hemispheres[1]} and (values[plain] > 0).any() and not _SIGNED.search(title):
        values[plain] *= -1
    return values


def parse_angle(text: str, hemispheres: str) -> float:
    """NaN if the text is no angle.

    >>> parse_angle("10d15'W", "EW")
    -10.25
    """
    text = text.replace("\u2212", "-")
    if _SPELLINGS["."].fullmatch(text) and "," not in text:
        return float(text)
    if not (found := _ANGLE.fullmatch(text)):
        return math.nan
    before, sign, *parts, after = found.groups()
    degrees, *fine = (float(part.replace(",", ".")) for part in parts if part)
    side = (before or after or hemispheres[0]).upper()
    twice = (before and after) or (sign and (before or after))
    if twice or side not in hemispheres or any(x >= 60 for x in fine) or (fine and degrees % 1):
        return math.nan
    size = degrees + sum(part / 60**power for power, part in enumerate(fine, 1))
    return -size if sign == "-" or side == hemispheres[1] else size


def to_flags(sheet: Sheet, column: Sequence[str]) -> np.ndarray:
    for row, cell in enumerate(column):
        if cell.casefold() not in _YES and cell.casefold() not in _NO:
            raise sheet.error(row, f"{cell!r} is neither yes nor no: use 1 and 0")
    return np.array([cell.casefold() in _YES for cell in column])
