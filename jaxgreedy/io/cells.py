"""Numbers, angles and yes-or-no marks, as people type them."""

import math
import re
import warnings
from collections.abc import Sequence

import numpy as np

from .sheet import Sheet

GAP_WORDS = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nil", "missing", "nd", "n.d.", "m"}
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
GAP_NUMBERS = (-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)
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


def is_number(text: str) -> bool:
    return bool(_meanings(text))


def to_numbers(
    sheet: Sheet,
    columns: Sequence[Sequence[str]],
    decimal: str | None = None,
    *,
    gaps: bool = False,
) -> np.ndarray:
    """The columns as a (row, column) array. They share one decimal mark, found unless given."""
    try:
        if decimal == "," or any("_" in "".join(column) for column in columns):
            raise ValueError
        values = np.array([[cell or "nan" for cell in column] for column in columns], float).T
    except ValueError:
        known = _spelled_out(sheet, columns, decimal, "; if it marks a gap, give --gap" * gaps)
        values = np.array([[known[cell] for cell in column] for column in columns]).T
    if (bad := np.isinf(values) if gaps else ~np.isfinite(values)).any():
        row, column = np.argwhere(bad)[0].tolist()
        raise sheet.error(row, f"a finite number is needed where it says {columns[column][row]!r}")
    return values


def without_gap_numbers(sheet: Sheet, values: np.ndarray) -> np.ndarray:
    marked = np.isin(values, GAP_NUMBERS)
    if marked.any():
        marks = ", ".join(f"{mark:g}" for mark in np.unique(values[marked]))
        warnings.warn(
            f"{sheet.path}: took {marked.sum()} reading(s) of {marks} as gaps", stacklevel=2
        )
    return np.where(marked, np.nan, values)


def _meanings(text: str) -> dict[str, float]:
    """The number that a cell holds under each decimal mark that fits it."""
    text = _ORNAMENT.sub("", text.replace("\u2212", "-"))
    return {
        mark: float(text.replace("," if mark == "." else ".", "").replace(",", "."))
        for mark, spelling in _SPELLINGS.items()
        if spelling.fullmatch(text)
    }


def _spelled_out(
    sheet: Sheet, columns: Sequence[Sequence[str]], decimal: str | None, hint: str
) -> dict[str, float]:
    cells = dict.fromkeys(cell for column in columns for cell in column)
    known = {cell: math.nan for cell in cells if cell.casefold() in GAP_WORDS}
    meanings = {cell: _meanings(cell) for cell in cells if cell not in known}
    marks = (
        {decimal}
        if decimal
        else {m for found in meanings.values() if len(found) == 1 for m in found}
    )
    if not marks:  # every cell fits both: go by the marks that are there, and by the separator
        used = {mark for mark in ".," if any(mark in cell for cell in meanings)}
        marks = used if used == {"."} or (used == {","} and sheet.separator == ";") else set()

    for cell, found in meanings.items():
        values = {value for mark, value in found.items() if not marks or mark in marks}
        if len(values) != 1:
            row = min(column.index(cell) for column in columns if cell in column)
            if not values:
                raise sheet.error(row, f"{cell!r} is not a number{hint}")
            either = " or ".join(f"{value:.15g}" for value in sorted(values))
            raise sheet.error(row, f"{cell!r} could be {either}: give the mark with --decimal")
        known[cell] = values.pop()
    return known


def to_degrees(sheet: Sheet, column: Sequence[str], hemispheres: str) -> np.ndarray:
    """Decimal degrees, or degrees, minutes and seconds. `hemispheres` is "NS" or "EW"."""
    values = np.empty(len(column))
    for row, cell in enumerate(column):
        values[row] = value = parse_angle(cell, hemispheres)
        if not abs(value) <= (90 if hemispheres == "NS" else 360):
            kind = "latitude" if hemispheres == "NS" else "longitude"
            raise sheet.error(row, f"{cell!r} is not a {kind} in degrees")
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
