"""Finding a record's times, and putting them in order however they are spelled."""

import re
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from ...placement.sites.names import simplified
from .cells import factorised
from .sheet import SAMPLE, Sheet
from .table import Table

_UNITS = (  # largest first: a name that is enough alone, and short ones that count beside a year
    ("year yr yy yyyy jahr", ""),
    ("month monat", "mo mon mm mth"),
    ("date datum messdatum datetime timestamp validtime", ""),
    ("day", "dy dd da tag doy dayofyear week"),
    ("hour", "hh hr stunde"),
    ("minute", "mn min mi"),
    ("second", "sec ss"),
    ("time t", ""),
)
_MONTH, _DAY, _YEAR = "(0[1-9]|1[0-2])", r"(0[1-9]|[12]\d|3[01])", r"(1[89]|20)\d\d"
_DATE = re.compile(
    rf"(\d{{4}}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?)([T ].*)?|{_YEAR}[-/]{_MONTH}"
    rf"|{_YEAR}{_MONTH}{_DAY}(\d\d){{0,3}}|{_DAY}{_DAY}{_YEAR}"
    r"|(\d\d?[- ])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[- ,]+\d[\d ,:]+",
    re.IGNORECASE,
)
_DAYS = [
    f"{a}{s}{b}{s}{y}" for y in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))
]
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NOT_NUMBERS = {  # dates that would pass for numbers, and sort wrongly as such
    re.compile(rf"(0?[1-9]|1[0-2])\.{_YEAR}"): (0, ["%m.%Y"]),
    re.compile(rf"{_YEAR}\.(0?[1-9]|1[0-2])"): (0, ["%Y.%m"]),
    re.compile(rf"(?!{_YEAR}{_MONTH}{_DAY})[0-3]?\d{_DAY}{_YEAR}"): (8, ["%d%m%Y", "%m%d%Y"]),
    re.compile(rf"(?!{_YEAR}{_MONTH})(0?[1-9]|1[0-2]){_YEAR}"): (6, ["%m%Y"]),
    re.compile(rf"(?!{_YEAR}{_MONTH})(\d\d{_MONTH}{_DAY}|{_DAY}{_DAY}\d\d)"): (
        6,
        ["%y%m%d", "%d%m%y", "%m%d%y"],
    ),
}
_MIDNIGHT = re.compile(r"(?<=[ T])24(?=:00(:00)?(Z|[-+].*)?$)")


def named_times(names: Sequence[str]) -> list[str]:
    """The columns whose names are units of time, largest first."""
    ranks: dict[str, int] = {}
    dated = any(simplified(name) in _UNITS[0][0].split() for name in names)
    for name in names:
        word = "mn" if simplified(name) == "mm" and 4 in ranks.values() else simplified(name)
        for rank, (long, short) in enumerate(_UNITS):
            if word in f"{long} {short * dated}".split():
                ranks[name] = rank
    if len(ranks) > 1:  # beside another time, T is a temperature
        ranks = {name: rank for name, rank in ranks.items() if simplified(name) != "t"}
    return sorted(ranks, key=ranks.__getitem__)


def are_dates(cells: Sequence[str]) -> bool:
    return all(map(_DATE.fullmatch, cells[:SAMPLE]))


def are_times(names: Sequence[str]) -> bool:
    """Whether all are years or dates."""
    return all(re.fullmatch(_YEAR, name) or _DATE.fullmatch(name) for name in names)


def time_numbers(table: Table, names: list[str]) -> np.ndarray:
    """For each row, its time's place among the distinct times. Columns come largest unit first."""
    numbers = ranks(table.body, table.columns[names[0]])
    for name in names[1:]:
        numbers = _rank(numbers * len(numbers) + ranks(table.body, table.columns[name]))
    return numbers


def ranks(sheet: Sheet, column: Sequence[str]) -> np.ndarray:
    labels, places = factorised(column)
    if "" in labels:
        raise sheet.error(column.index(""), "the time is missing")
    late = np.array([bool(_MIDNIGHT.search(label)) for label in labels])
    moments = _moments(sheet, places, [_MIDNIGHT.sub("00", label) for label in labels])
    if moments.dtype.kind == "M":
        moments = moments + late * np.timedelta64(1, "D")
    return _rank(moments)[places]


def _rank(moments: Any) -> np.ndarray:
    return np.unique(moments, return_inverse=True)[1]


def _moments(sheet: Sheet, places: np.ndarray, labels: list[str]) -> Any:
    forms = [day + clock for day in _DAYS for clock in _CLOCKS] + ["%d-%b-%y", "%b-%y", "%b", "%B"]
    if compact := [
        v for spelling, v in _NOT_NUMBERS.items() if all(map(spelling.fullmatch, labels))
    ]:
        labels, forms = [label.zfill(compact[0][0]) for label in labels], compact[0][1]
    elif all(re.fullmatch(r"\d\d?(:\d\d){1,2}", label) for label in labels):
        return np.array([np.polyval([*map(int, f"{t}:0".split(":")[:3])], 60) for t in labels])
    else:
        with suppress(ValueError):
            return np.array([label.replace(",", ".") for label in labels], float)
        with suppress(ValueError), warnings.catch_warnings(action="ignore"):  # of time zones
            if all(label[:4].isdigit() for label in labels):
                return np.array(labels, "datetime64[us]")

    import pandas as pd

    def parsed(texts: list[str], form: str) -> Any:
        with warnings.catch_warnings(action="ignore"):
            dates = pd.to_datetime(texts, format=form, errors="coerce", utc=True)
        if "%y" in form:  # a record lies in the past
            dates = dates.where(dates <= pd.Timestamp.now("UTC"), dates - pd.DateOffset(years=100))
        return dates.tz_localize(None)

    fitting = [form for form in forms if parsed(labels[:1], form).notna().all()]
    readings = [parsed(labels, form) for form in fitting or ["mixed"]]
    whole = [dates.to_numpy() for dates in readings if dates.notna().all()]
    if not whole:
        best = max(readings, key=lambda dates: dates.notna().sum())
        if 2 * best.notna().sum() < len(labels):  # names, not dates: keep the file's order
            return np.arange(len(labels))
        bad = best.isna().argmax()
        raise sheet.error(
            np.argmax(places == bad), f"{labels[bad]!r} is not a time like the others"
        )
    if len({_rank(dates).tobytes() for dates in whole}) > 1:
        whole = [
            dates for dates in whole if abs(np.sign(np.diff(_rank(dates))).sum()) == len(labels) - 1
        ]
        if len(whole) != 1:
            raise sheet.error(0, f"{labels[0]!r} could be day or month first: write YYYY-MM-DD")
    return whole[0]
