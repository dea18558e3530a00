"""Readings from a table, wide (one column a station) or long (one row a reading)."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from .. import memory
from ..placement.models.names import USUAL_NAMES, simplified, usual
from .cells import GAP_WORDS, is_number, to_numbers, without_gap_numbers
from .dates import time_numbers
from .sheet import Row, Sheet, Table, listed

_UNITS = (
    "year",
    "month",
    "date",
    "datetime",
    "timestamp",
    "validtime",
    "day",
    "hour",
    "minute",
    "time",
    "t",
)


@dataclass(frozen=True)
class Columns:
    """Names for the columns whose own are not the usual ones, and how the numbers are spelled."""

    id: str | None = None
    x: str | None = None
    y: str | None = None
    lon: str | None = None
    lat: str | None = None
    cost: str | None = None
    existing: str | None = None
    candidate: str | None = None
    time: str | None = None
    value: str | None = None
    decimal: str | None = None
    gap: str | None = None
    crs: str | None = None  # the coordinate system of x and y, such as EPSG:25832
    others: tuple[str, ...] = ()  # columns of numbers to read too, such as covariates


@dataclass(frozen=True)
class Record:
    ids: list[str]
    lines: list[int]  # where each id is first seen
    values: np.ndarray  # (time, id), the earliest time first


def read_record(sheet: Sheet, names: Columns, known: Callable[[str], bool] | None) -> Record:
    """`known` tells whether the site table has a station, if there is such a table."""

    def is_header(row: Row) -> bool:
        timed = usual("time", row) or (names.time and names.time in row)
        stations = known is not None and sum(map(known, row)) >= max(2, len(row) / 2)
        return (
            len(row) >= sheet.usual_width() and sum(map(bool, row)) > 1 and bool(timed or stations)
        )

    table = sheet.table(is_header)
    others = [name for name in table.columns if known is None or not known(name)]
    times = (
        [table.named(names.time)]
        if names.time
        else [name for unit in _UNITS for name in others if simplified(name) == unit]
    )
    rest = [name for name in table.columns if name not in times]
    station = _station_column(table, rest, names, known)
    if station is not None:
        rest.remove(station)
    # A first column that is unnamed or is not numbers holds the times, or a saved row number.
    if rest and rest[0] in others and len(rest) > 1 and not names.time:
        lead = rest[0]
        if lead.startswith("unnamed") or (not times and _is_time(table.columns[lead])):
            times = times or [lead]
            rest.remove(lead)
    rows = time_numbers(table.body, [table.columns[name] for name in times]) if times else None
    if station is None:
        return _wide(table, rest, rows, names, known or (lambda name: False))
    return _long(table, station, rest, rows, names)


def _is_time(column: Sequence[str]) -> bool:
    if not any(map(is_number, column[:20])):
        return all(column[:20]) and len(set(column)) > 1
    return (
        all(cell.isdigit() for cell in column) and len(set(np.diff(np.array(column, float)))) == 1
    )


def _station_column(
    table: Table, columns: list[str], names: Columns, known: Callable[[str], bool] | None
) -> str | None:
    """The column of station ids, which only the long form has."""
    named = next((name for name in columns if name == names.id), usual("id", columns))
    if known is None or named is not None:
        return named
    if sum(map(known, columns)) > 1:
        return None
    hits = {name: sum(map(known, set(table.columns[name][:1000]))) for name in columns}
    return max(hits, key=hits.__getitem__) if any(hits.values()) else None


def _wide(
    table: Table,
    stations: list[str],
    rows: np.ndarray | None,
    names: Columns,
    known: Callable[[str], bool],
) -> Record:
    words = [name for name in stations if _is_prose(table.columns[name]) and not known(name)]
    if words:
        message = f"{table.body.path}: left out {listed(words)}, which hold text and no readings"
        warnings.warn(message, stacklevel=2)
    if not (stations := [name for name in stations if name not in words]):
        raise table.error("there is no column of readings")
    values = _readings(table, stations, names)
    if rows is not None:
        _refuse_repeats(table.body, rows, "this time")
        values = values[np.argsort(rows)]
    return Record(stations, [table.header_line] * len(stations), values)


def _is_prose(column: Sequence[str]) -> bool:
    return not any(map(is_number, column)) and any(c.casefold() not in GAP_WORDS for c in column)


def _long(
    table: Table, station: str, rest: list[str], rows: np.ndarray | None, names: Columns
) -> Record:
    place = {name for kind in ("lon", "lat", "x", "y", "id") for name in USUAL_NAMES[kind]}
    choices = [name for name in rest if simplified(name) not in place]
    numeric = [name for name in choices if any(map(is_number, table.columns[name][:1000]))]
    if names.value is None and len(numeric) != 1:
        raise table.error(f"name the column of readings with --variable: one of {listed(choices)}")
    cells = table.columns[station]
    if "" in cells:
        raise table.body.error(cells.index(""), "the station is missing")
    readings = _readings(table, [table.named(names.value or numeric[0])], names)[:, 0]
    ids, first, columns = np.unique(cells, return_index=True, return_inverse=True)
    rows = np.zeros(len(cells), int) if rows is None else rows
    _refuse_repeats(table.body, rows * len(ids) + columns, "this station and time")
    shape = rows.max() + 1, len(ids)
    job = f"a record of {shape[0]:,} times at {shape[1]:,} stations"
    memory.require(40 * shape[0] * shape[1], job, "round the times so that stations share them")
    values = np.full(shape, np.nan)
    values[rows, columns] = readings
    return Record(ids.tolist(), [table.body.lines[row] for row in first], values)


def _readings(table: Table, columns: list[str], names: Columns) -> np.ndarray:
    cells = [table.columns[name] for name in columns]
    if names.gap is not None:
        cells = [["" if cell == names.gap else cell for cell in column] for column in cells]
    values = to_numbers(table.body, cells, names.decimal, gaps=True)
    if names.gap is not None and is_number(names.gap):
        values[values == float(names.gap.replace(",", "."))] = np.nan
    return without_gap_numbers(table.body, values)


def _refuse_repeats(body: Sheet, keys: np.ndarray, what: str) -> None:
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    if len(first) < len(keys):
        row = int(np.argmax(first[kind] != np.arange(len(keys))))
        raise body.error(row, f"{what} already came on line {body.lines[first[kind[row]]]}")
