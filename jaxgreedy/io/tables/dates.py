"""Finding a record's times, and putting them in order however they are spelled."""

from __future__ import annotations

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np

from ...placement.sites.names import normalise_name
from .cells import factorise
from .sheet import SAMPLE_ROWS, Sheet
from .table import Table

if TYPE_CHECKING:
    import pandas as pd

# The largest unit comes first. Each has names that are enough alone, and short ones that count
# only beside a year.
_TIME_UNITS = (
    ("year yr yy yyyy jahr", ""),
    ("month monat", "mo mon mm mth"),
    ("date datum messdatum datetime timestamp validtime", ""),
    ("day", "dy dd da tag doy dayofyear week"),
    ("hour", "hh hr stunde"),
    ("minute", "mn min mi"),
    ("second", "sec ss"),
    ("time t", ""),
)
_HOUR_UNIT = 4  # This is the hour's index among the units.
_MONTH, _DAY, _YEAR = "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])", r"(1[89]|20)\d\d"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?)([T ].*)?|{_YEAR}[-/]{_MONTH}"
    rf"|{_YEAR}{_MONTH}{_DAY}(\d\d){{0,3}}|{_DAY}{_DAY}{_YEAR}"
    r"|(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ,]+\d[\d ,:]+",
    re.IGNORECASE,
)
_DATE_FORMATS = [
    separator.join([*day_and_month, year])
    for year in ("%Y", "%y")
    for separator in "/.-"
    for day_and_month in (("%d", "%m"), ("%m", "%d"))
]
_CLOCK_FORMATS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_FORMATS = [
    *(date + clock for date in _DATE_FORMATS for clock in _CLOCK_FORMATS),
    *("%d-%b-%y", "%b-%y", "%b", "%B"),
]
# These dates would pass for numbers, and sort wrongly as such. Each pattern comes with the width
# that restores a lost leading zero, and with the formats that it may have.
_COMPACT_DATES = {
    re.compile(rf"(0?[1-9]|1[0-2])\.{_YEAR}"): (0, ["%m.%Y"]),
    re.compile(rf"{_YEAR}\.(0?[1-9]|1[0-2])"): (0, ["%Y.%m"]),
    re.compile(rf"(?!{_YEAR}{_MONTH}{_DAY})[0-3]?\d{_DAY}{_YEAR}"): (8, ["%d%m%Y", "%m%d%Y"]),
    re.compile(rf"(?!{_YEAR}{_MONTH})(0?[1-9]|1[0-2]){_YEAR}"): (6, ["%m%Y"]),
    re.compile(rf"(?!{_YEAR}{_MONTH})(\d\d{_MONTH}{_DAY}|{_DAY}{_DAY}\d\d)"): (
        6,
        ["%y%m%d", "%d%m%y", "%m%d%y"],
    ),
}
_CLOCK = re.compile(r"\d\d?(:\d\d){1,2}")
_MIDNIGHT = re.compile(r"(?<=[ T])24(?=:00(:00)?(Z|[-+].*)?$)")


def find_time_columns(names: Sequence[str]) -> list[str]:
    """Return the names that are units of time, the largest unit first.

    >>> find_time_columns(["DD", "MM", "YY", "WTMP"])
    ['YY', 'MM', 'DD']
    """
    year_names = _TIME_UNITS[0][0].split()
    has_year = any(normalise_name(name) in year_names for name in names)
    unit_of: dict[str, int] = {}
    for name in names:
        word = normalise_name(name)
        if word == "mm" and _HOUR_UNIT in unit_of.values():  # After an hour, it is the minute.
            word = "mn"
        for unit, (long, short) in enumerate(_TIME_UNITS):
            if word in long.split() or (has_year and word in short.split()):
                unit_of[name] = unit
    if len(unit_of) > 1:  # Beside another time, T is a temperature.
        unit_of = {name: unit for name, unit in unit_of.items() if normalise_name(name) != "t"}
    return sorted(unit_of, key=unit_of.__getitem__)


def are_dates(cells: Sequence[str]) -> bool:
    """Tell whether a column's first cells are all spelled like dates."""
    return all(map(_DATE.fullmatch, cells[:SAMPLE_ROWS]))


def are_times(names: Sequence[str]) -> bool:
    """Tell whether some cells or names are all years or dates."""
    return all(re.fullmatch(_YEAR, name) or _DATE.fullmatch(name) for name in names)


def rank_rows_by_time(table: Table, names: list[str]) -> np.ndarray:
    """Return each row's rank among the distinct times, from columns with the largest unit first."""
    numbers = rank_times(table.body, table.columns[names[0]])
    for name in names[1:]:
        numbers = _rank(numbers * len(numbers) + rank_times(table.body, table.columns[name]))
    return numbers


def rank_times(sheet: Sheet, column: Sequence[str]) -> np.ndarray:
    """Return each cell's rank among a column's distinct times, from 0 for the earliest."""
    labels, codes = factorise(column)
    if "" in labels:
        raise sheet.error(column.index(""), "the time is missing")
    # No parser takes the hour 24:00, so it is read as 00:00 and the day is added afterwards.
    next_day = np.array([bool(_MIDNIGHT.search(label)) for label in labels])
    moments = _parse_times(sheet, codes, [_MIDNIGHT.sub("00", label) for label in labels])
    if moments.dtype.kind == "M":
        moments = moments + next_day * np.timedelta64(1, "D")
    return _rank(moments)[codes]


def _rank(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _parse_times(sheet: Sheet, codes: np.ndarray, labels: list[str]) -> np.ndarray:
    """Return values that sort as the distinct times `labels` do. `codes` gives each row's."""
    for pattern, (width, formats) in _COMPACT_DATES.items():
        if all(map(pattern.fullmatch, labels)):
            return _parse_dates(sheet, codes, [label.zfill(width) for label in labels], formats)
    if all(map(_CLOCK.fullmatch, labels)):
        return np.array([_seconds_since_midnight(label) for label in labels])
    # Numbers and ISO dates are tried without pandas, which is slow to import.
    with suppress(ValueError):
        return np.array([label.replace(",", ".") for label in labels], float)
    if all(label[:4].isdigit() for label in labels):
        # NumPy warns of a time zone, but converts it rightly.
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):
            return np.array(labels, "datetime64[us]")
    return _parse_dates(sheet, codes, labels, _FORMATS)


def _seconds_since_midnight(clock: str) -> int:
    hours, minutes, seconds = map(int, f"{clock}:0".split(":")[:3])
    return 3600 * hours + 60 * minutes + seconds


def _parse_dates(
    sheet: Sheet, codes: np.ndarray, labels: list[str], formats: list[str]
) -> np.ndarray:
    """Parse dates under all formats that fit, and refuse them if their order stays in doubt."""
    fitting = [format for format in formats if _to_datetime(labels[:1], format).notna().all()]
    attempts = [_to_datetime(labels, format) for format in fitting or ["mixed"]]
    complete = [dates.to_numpy() for dates in attempts if dates.notna().all()]
    if not complete:
        best = max(attempts, key=lambda dates: dates.notna().sum())
        if 2 * best.notna().sum() < len(labels):  # These are names, so they keep the file's order.
            return np.arange(len(labels))
        bad = best.isna().argmax()
        row = int(np.argmax(codes == bad))
        raise sheet.error(row, f"{labels[bad]!r} is not a time like the others")
    if len({_rank(dates).tobytes() for dates in complete}) > 1:
        # The formats disagree, so the one under which the rows are in order already is taken.
        complete = [dates for dates in complete if _is_strictly_monotonic(dates)]
        if len(complete) != 1:
            raise sheet.error(0, f"{labels[0]!r} could be day or month first: write YYYY-MM-DD")
    return complete[0]


def _to_datetime(labels: list[str], format: str) -> pd.DatetimeIndex:
    """Return dates in UTC, with NaT for a label that does not have the format."""
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(labels, format=format, errors="coerce", utc=True)
    if "%y" in format:  # A record lies in the past, which settles the century.
        dates = dates.where(dates <= pd.Timestamp.now("UTC"), dates - pd.DateOffset(years=100))
    return dates.tz_localize(None)


def _is_strictly_monotonic(dates: np.ndarray) -> bool:
    return bool((dates[1:] > dates[:-1]).all() or (dates[1:] < dates[:-1]).all())
