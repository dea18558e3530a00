"""Putting a record's times in order, however they are spelled."""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from .sheet import Sheet

_DAYS = [
    f"{a}{s}{b}{s}{y}" for y in ("%Y", "%y") for s in "/.-" for a, b in (("%d", "%m"), ("%m", "%d"))
]
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")


def time_numbers(sheet: Sheet, columns: Sequence[Sequence[str]]) -> np.ndarray:
    """For each row, its time's place among the distinct times. Columns come largest unit first."""
    numbers = np.zeros(len(sheet.rows), int)
    for column in columns:
        numbers = _rank(numbers * len(numbers) + _ranks(sheet, column))
    return numbers


def _ranks(sheet: Sheet, column: Sequence[str]) -> np.ndarray:
    labels = list(dict.fromkeys(column))
    if "" in labels:
        raise sheet.error(column.index(""), "the time is missing")
    rank = dict(zip(labels, _rank(_moments(sheet, column, labels)).tolist(), strict=True))
    return np.array([rank[cell] for cell in column])


def _rank(moments: Any) -> np.ndarray:
    return np.unique(moments, return_inverse=True)[1]


def _moments(sheet: Sheet, column: Sequence[str], labels: list[str]) -> Any:
    with suppress(ValueError):
        return np.array(labels, float)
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

    forms = [day + clock for day in _DAYS for clock in _CLOCKS] + ["%d-%b-%y", "%b-%y", "%b", "%B"]
    fitting = [form for form in forms if parsed(labels[:1], form).notna().all()]
    readings = [parsed(labels, form) for form in fitting or ["mixed"]]
    whole = [dates.to_numpy() for dates in readings if dates.notna().all()]
    if not whole:
        best = max(readings, key=lambda dates: dates.notna().sum())
        if 2 * best.notna().sum() < len(labels):  # names, not dates: keep the file's order
            return np.arange(len(labels))
        bad = labels[best.isna().argmax()]
        raise sheet.error(column.index(bad), f"{bad!r} is not a time like the others")
    if len({_rank(dates).tobytes() for dates in whole}) > 1:
        whole = [
            dates for dates in whole if abs(np.sign(np.diff(_rank(dates))).sum()) == len(labels) - 1
        ]
        if len(whole) != 1:
            raise sheet.error(0, f"{labels[0]!r} could be day or month first: write YYYY-MM-DD")
    return whole[0]
