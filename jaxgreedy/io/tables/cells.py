"""Numbers, angles and yes-or-no marks, as people type them."""

import math
import re
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .sheet import Sheet

GAP_WORDS = frozenset(
    {
        *("", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "nd", "n.d."),
        *("m", "mm"),  # NOAA's files mark a missing reading so.
        *("-", "--", "---", "\u2013", "\u2014", ".", "..", "...", "?", "*"),
        *("#n/a", "#na", "<na>", "\\n"),  # Spreadsheets, pandas and databases write these.
    }
)
_YES = {"1", "1.0", "true", "t", "yes", "y", "x", "\u2713"}
_NO = {"0", "0.0", "false", "f", "no", "n"} | GAP_WORDS

_CURRENCY_OR_SPACE = re.compile(r"[$€£]\s?|\s?[$€£]|(?<=\d)[ '\u00a0\u202f\u2019](?=\d{3}(?!\d))")
# For each decimal mark, this matches a number with or without groups of thousands.
_NUMBER_BY_MARK = {
    mark: re.compile(
        rf"[-+]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)({point}\d*)?|{point}\d+)(e[-+]?\d+)?", re.I
    )
    for mark, point, group in ((".", r"\.", ","), (",", ",", r"\."))
}
_ANGLE_PART = r"(\d+(?:[.,]\d+)?)"
# The groups are a hemisphere, a sign, degrees, minutes, seconds and a hemisphere.
_ANGLE = re.compile(
    rf"([NSEW])?\s*([-+])?{_ANGLE_PART}(?:(?:\s*(?:deg|[°º˚d:])\s*|\s+)"
    rf"(?:{_ANGLE_PART}(?:(?:\s*['\u2032\u2019m:]\s*|\s+)(?:{_ANGLE_PART}\s*(?:''|[\"\u2033\u201d]|s(?=\s*[NSEW]))?)?)?)?)?"
    r"\s*([NSEW])?",
    re.IGNORECASE,
)
_HEMISPHERE_WORD = re.compile(
    r"(?:(?<![a-z])|(?<=deg)|(?<=lon)|(?<=lat))([nsew]|north|south|east|west)(?![a-z])", re.I
)
# A title such as "Longitude (negative west)" says that the numbers carry their own signs.
_SIGN_CONVENTION = re.compile(r"neg|minus|[(\[ ]-|<", re.I)


class CategoricalColumn(Sequence[str]):
    """A long column of text, stored as its distinct cells and each row's index among them."""

    def __init__(self, categories: list[str], codes: np.ndarray) -> None:
        self.categories, self.codes = categories, codes

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Any:
        codes = self.codes[rows].tolist()
        return (
            [self.categories[i] for i in codes]
            if isinstance(rows, slice)
            else self.categories[codes]
        )

    def __iter__(self) -> Iterator[str]:
        return iter(self[:])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


class NumericColumn(Sequence[str]):
    """A long column of text that pandas has parsed already.

    Attributes:
        values: the numbers, with NaN for gaps.
        head: the text of the first rows, which is all that is needed of a sound file.
        text: a function that reads all the text, such as for a message.
    """

    def __init__(
        self, values: np.ndarray, head: Sequence[str], text: Callable[[], Sequence[str]]
    ) -> None:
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
    """Tell whether a cell is a number under either decimal mark."""
    return bool(parse_by_decimal_mark(text))


def is_gap(text: str) -> bool:
    """Tell whether a cell is empty, or is a usual word for a missing value."""
    return text.casefold() in GAP_WORDS


def factorise(column: Sequence[Hashable]) -> tuple[list[Any], np.ndarray]:
    """Return the distinct cells in order of first mention, and each row's index among them."""
    if isinstance(column, CategoricalColumn):
        return column.categories, column.codes
    index = {cell: i for i, cell in enumerate(dict.fromkeys(column))}
    return list(index), np.fromiter(map(index.__getitem__, column), int, len(column))


def to_numbers(
    sheet: Sheet,
    columns: Sequence[Sequence[str]],
    decimal: str | None = None,
    *,
    gaps: Collection[str] | None = None,
) -> np.ndarray:
    """Return some columns of text as a (row, column) array.

    Args:
        sheet: the rows that they come from, for the line in a message.
        columns: the cells. They share one decimal mark.
        decimal: that mark, which is otherwise inferred.
        gaps: marks that become NaN, beside the usual ones. If it is None, no gap is allowed.

    Raises:
        InputError: if a cell is no finite number, or could be two different ones.
    """
    as_nan = dict.fromkeys([*GAP_WORDS, *map(str.upper, GAP_WORDS), *(gaps or ())], "nan")

    def parse_quickly(cells: Sequence[str]) -> np.ndarray:
        """Parse numbers that Python spells alike, and raise `ValueError` for any others."""
        if decimal != "," and isinstance(cells, NumericColumn):
            return cells.values
        # Python would read 1_000 as a thousand.
        if decimal == "," or "_" in "".join(cells):
            raise ValueError
        with suppress(ValueError):
            if not gaps:  # A column without gaps needs no look-up.
                return np.fromiter(map(float, cells), float)
        return np.fromiter(map(float, map(as_nan.get, cells, cells)), float)

    try:
        values = np.array([parse_quickly(cells) for cells in columns]).T
    except ValueError:
        known = _parse_distinct_cells(sheet, columns, decimal, gaps)
        values = np.array([[known[cell] for cell in column] for column in columns]).T
    bad = ~np.isfinite(values) if gaps is None else np.isinf(values)
    if bad.any():
        row, column = np.argwhere(bad)[0].tolist()
        raise sheet.error(row, f"a finite number is needed where it says {columns[column][row]!r}")
    return values


def parse_by_decimal_mark(text: str) -> dict[str, float]:
    """Return the number that a cell holds under each decimal mark that fits it.

    >>> {mark: round(number) for mark, number in parse_by_decimal_mark("1,250").items()}
    {'.': 1250, ',': 1}
    """
    text = _CURRENCY_OR_SPACE.sub("", text.replace("\u2212", "-"))
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _NUMBER_BY_MARK.items()
        if spelling.fullmatch(text)
    }


def _parse_distinct_cells(
    sheet: Sheet,
    columns: Sequence[Sequence[str]],
    decimal: str | None,
    gaps: Collection[str] | None,
) -> dict[str, float]:
    """Return the number for each distinct cell, allowing for any spelling."""
    cells = dict.fromkeys(cell for column in columns for cell in column)
    known = {cell: math.nan for cell in cells if is_gap(cell) or cell in (gaps or ())}
    by_cell = {cell: parse_by_decimal_mark(cell) for cell in cells if cell not in known}
    marks = {decimal} if decimal else _infer_decimal_marks(by_cell, sheet.separator)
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


def _infer_decimal_marks(by_cell: dict[str, dict[str, float]], separator: str) -> set[str]:
    """Return the decimal marks that some cells establish. It is empty if they leave it open."""
    forced = {mark for found in by_cell.values() if len(found) == 1 for mark in found}
    if forced:
        return forced
    # Every cell fits both marks, so only those that occur and the separator can tell.
    used = {mark for mark in ".," if any(mark in cell for cell in by_cell)}
    return used if used == {"."} or (used == {","} and separator == ";") else set()


def to_degrees(sheet: Sheet, column: Sequence[str], hemispheres: str, title: str) -> np.ndarray:
    """Return a column of angles in decimal degrees.

    Args:
        sheet: the rows that it comes from, for the line in a message.
        column: decimal degrees, or degrees, minutes and seconds.
        hemispheres: "NS" or "EW".
        title: its name and unit. Under one such as "Longitude (W)", bare numbers count westwards,
            unless all are negative.
    """
    values = np.array([parse_angle(cell, hemispheres) for cell in column])
    kind, limit = ("latitude", 90) if hemispheres == "NS" else ("longitude", 360)
    valid = abs(values) <= limit
    if not valid.all():
        row = int(valid.argmin())
        raise sheet.error(row, f"{column[row]!r} is not a {kind} in degrees")
    sides = {word[0].upper() for word in _HEMISPHERE_WORD.findall(title)} & set(hemispheres)
    bare = np.array([not re.search("[NSEW]", cell.upper()) for cell in column])
    if (
        sides == {hemispheres[1]}
        and (values[bare] > 0).any()
        and not _SIGN_CONVENTION.search(title)
    ):
        values[bare] *= -1
    return values


def parse_angle(text: str, hemispheres: str) -> float:
    """Return an angle in decimal degrees, or NaN if the text is none.

    >>> round(60 * parse_angle("10d15'W", "EW"))
    -615
    """
    text = text.replace("\u2212", "-")
    if _NUMBER_BY_MARK["."].fullmatch(text) and "," not in text:
        return float(text)
    if not (found := _ANGLE.fullmatch(text)):
        return math.nan
    before, sign, *parts, after = found.groups()
    degrees, *sixtieths = (float(part.replace(",", ".")) for part in parts if part)
    side = (before or after or hemispheres[0]).upper()
    signed_twice = sum(map(bool, (before, sign, after))) > 1
    if signed_twice or side not in hemispheres:
        return math.nan
    if sixtieths and (max(sixtieths) >= 60 or degrees % 1):
        return math.nan
    size = degrees + sum(part / 60**power for power, part in enumerate(sixtieths, 1))
    return -size if sign == "-" or side == hemispheres[1] else size


def to_flags(sheet: Sheet, column: Sequence[str]) -> np.ndarray:
    """Return a column of yes and no as a mask. A gap is a no."""
    for row, cell in enumerate(column):
        if cell.casefold() not in _YES and cell.casefold() not in _NO:
            raise sheet.error(row, f"{cell!r} is neither yes nor no: use 1 and 0")
    return np.array([cell.casefold() in _YES for cell in column])
