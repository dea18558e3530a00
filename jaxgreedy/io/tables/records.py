"""Readings from tables, in any of four layouts.

A *wide* table has a column for each station, and a *long* one a row for each reading. A table may
also have a row for each station under a header of times, or be one station's own file.
"""

import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...placement.sites.names import USUAL_NAMES, normalise_name
from ...placement.sites.readings import BYTES_PER_READING
from ...runtime import memory
from ..gaps import replace_gap_codes
from ..source import MERGE_METHODS, format_names, without_compression_suffix
from . import dates
from .cells import factorise, is_gap, is_number, to_numbers
from .columns import SITE_PROPERTIES, Columns, find_id_column
from .sheet import SAMPLE_ROWS, Row, refuse_respellings
from .table import HEAD_ROWS, Table

# The names in these three sets are spelled as `normalise_name` spells them.
_LOCATING_NAMES = {name for kind in ("lon", "lat", "x", "y", "id") for name in USUAL_NAMES[kind]}
_PROPERTY_NAMES = set(USUAL_NAMES["height"]).union(*SITE_PROPERTIES.values())
_NON_STATION_NAMES = {
    *("total", "sum", "mean", "average", "avg", "median", "index", "count", "flag", "qc"),
    *("lon", "lat", "longitude", "latitude", "elevation", "row", "record", "epoch", "week"),
}
_FLAG_ENDING = re.compile(r"[_ .-](flags?|qc|qa|cd|quality|status)$", re.IGNORECASE)
_YEAR_ENDING = re.compile(r"(?<=.)[-_h](19|20)\d\d$")

# Two readings of each station would make half of the ids distinct. Far more means a list of sites.
_MOST_DISTINCT_IDS = 0.6
_MANY_COLUMNS = 30  # From so many columns on, fewer rows of each are searched for ids.
_LABEL_ROWS = 20  # So many rows show whether the first column holds labels.
_CHANCE_RUN = 6  # Readings rise or fall for more steps than this only once in 20,000 columns.
_SHOWN_COLUMNS = 12  # A message lists so many columns.

IsStation: TypeAlias = Callable[[str], bool]
"""Tells whether some text names a station of the site table."""


@dataclass(frozen=True)
class Record:
    """Readings by time and station, and where they came from.

    Attributes:
        table: the table that held them.
        ids: the stations' ids, as the readings spell them.
        values: a (time, station) array, the earliest time first, with NaN for gaps.
        stations: the station of each of the table's rows, or None if the table is wide.
        id_name: where the ids were found, in words for the summary.
        times: where the times were found and how far they run, likewise.
        value_name: where the readings were found, likewise.
    """

    table: Table
    ids: list[str]
    values: np.ndarray
    stations: Sequence[str] | None
    id_name: str
    times: str
    value_name: str

    def error(self, station: str, cause: str) -> InputError:
        """Return an error at the line where a station first appears."""
        if self.stations is None:
            return self.table.error(
                f"{cause}; a column of times is given as `Columns.time`, and one of ids as "
                "`Columns.id`"
            )
        return self.table.body.error(self.stations.index(station), cause)


def is_header(row: Row, spec: Columns, is_station: IsStation) -> bool:
    """Tell whether a row names the user's columns, a time, or mostly stations."""
    if sum(map(bool, row)) < 2:
        return False
    if len(set(filter(is_station, row))) >= max(2, len(row) / 2):
        # Readings may equal numeric ids by chance, but a header holds no other decimal number.
        return not any(is_number(c) and not c.isdigit() and not is_station(c) for c in row)
    given = [part for name in (spec.time, spec.value) if name for part in name.split(",")]
    wanted = {part.casefold() for part in given if not part.isdecimal()}
    if any(cell.casefold() in wanted for cell in row):
        return True
    # Beside numbers, a lone T is a trace of rain, and not the name of a time.
    words = [cell for cell in row if len(cell) > 1] if any(map(is_number, row)) else row
    return bool(dates.find_time_columns(words))


def holds_readings(table: Table, spec: Columns) -> bool:
    """Tell whether a table of sites has their readings too."""
    if spec.value or spec.time or len(_dated_names(table.columns)) > 2:
        return True
    key = table.find(spec.id or find_id_column(table.columns))
    if not key:
        return False
    ids = table.join_columns(key)
    if len(set(ids)) > _MOST_DISTINCT_IDS * len(ids):
        return False
    has_time_name = bool(dates.find_time_columns(list(table.columns)))
    return has_time_name or any(map(dates.are_dates, table.columns.values()))


def read_record(table: Table, spec: Columns, is_station: IsStation, axes: Sequence[str]) -> Record:
    """Work out a table's layout, and return its readings.

    Args:
        table: the readings.
        spec: what the user says of the columns.
        is_station: what the site table says of the stations.
        axes: the names of any columns of coordinates beside the readings.
    """
    if table.header_line is None and not spec.value:
        raise table.error(
            "there is no header: add one, or give columns by number as `Columns.value`, "
            "`Columns.time` and `Columns.id`"
        )
    # `rest` holds the columns whose role is still open.
    times = [] if spec.time is None or spec.time == "none" else table.require(spec.time)
    used = [*axes, *times]
    for name in (spec.value, *(spec.select or ())):
        used += table.find(name)
    rest = [name for name in table.columns if name not in used]
    key = _find_station_columns(table, rest, spec, is_station)
    rest = [name for name in rest if name not in key]

    if key and not (spec.value or times) and len(stamps := _dated_names(rest)) > 1:
        return _read_row_per_station(table, key, stamps, spec)
    if not spec.time:
        times = _find_time_columns(table, rest, is_station, bool(key or spec.value or axes))
    rest = [name for name in rest if name not in times and not name.startswith("unnamed ")]
    time_of_row, span = _read_times(table, times)

    if key:
        stations, id_name = table.join_columns(key), format_names(key)
    elif axes:
        stations, id_name = table.join_columns(list(axes), " "), "from positions"
    elif (of_files := _stations_of_files(table, rest, spec, is_station)) is not None:
        stations, id_name = of_files, "in the files' names"
    else:  # The table is wide.
        if not times:
            time_of_row = np.arange(len(time_of_row))
        ids = _wide_station_columns(table, rest, is_station, bool(times or spec.time))
        values = _pivot(table, time_of_row[:, None], np.arange(len(ids)), ids, spec, "this time")
        return Record(table, ids, values, None, "in the header", span, f"in {len(ids):,} columns")

    ids, station_of_row = _number_stations(table, stations)
    unlisted = [name for name in ids if not is_station(name)]
    refuse_respellings(table.body, unlisted, stations, "station")
    value = _find_value_column(table, rest, spec, bool(times))
    values = _pivot(
        table, time_of_row[:, None], station_of_row[:, None], [value], spec, "this station and time"
    )
    return Record(table, ids, values, stations, id_name, span, repr(value))


def _read_times(table: Table, columns: list[str]) -> tuple[np.ndarray, str]:
    """Return the rank of each row's time, and the first and the last time in words."""
    if not columns:
        return np.zeros(len(table.body.lines), int), "no times"
    ranks = dates.rank_rows_by_time(table, columns)
    first, last = (
        " ".join(table.columns[name][row] for name in columns)
        for row in (int(ranks.argmin()), int(ranks.argmax()))
    )
    return ranks, f"time {format_names(columns)} from {first} to {last}"


def _dated_names(names: Iterable[str]) -> list[str]:
    return [name for name in names if dates.are_times([name])]


def _read_row_per_station(table: Table, key: list[str], stamps: list[str], spec: Columns) -> Record:
    """Read a table that has a row for each station, and a column for each time in `stamps`."""
    stations = table.join_columns(key)
    ids, station_of_row = _number_stations(table, stations)
    # An error in a time should point to the header's line.
    header = replace(table.body, lines=[table.header_line or 1] * len(stamps), paths=())
    ranks = dates.rank_times(header, stamps)
    values = _pivot(table, ranks, station_of_row[:, None], stamps, spec, "this station")
    span = f"time in the header from {stamps[ranks.argmin()]} to {stamps[ranks.argmax()]}"
    value_name = f"in {len(stamps):,} columns"
    return Record(table, ids, values, stations, format_names(key), span, value_name)


def _number_stations(table: Table, cells: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Return the ids, sorted so that the rows' order does not matter, and each row's index."""
    ids, codes = factorise(cells)
    if "" in ids:
        raise table.body.error(cells.index(""), "the station is missing")
    return sorted(ids), np.argsort(np.argsort(ids))[codes]


def _find_station_columns(
    table: Table, rest: list[str], spec: Columns, is_station: IsStation
) -> list[str]:
    """Return the columns that give each row's station. A wide table has none."""
    if spec.id == "none" or table.find(spec.id):
        return table.find(spec.id)
    named = find_id_column(name for name in rest if not is_station(name))
    if named:
        rest = [name for name in rest if find_id_column([name])]
    elif sum(map(is_station, rest)) > 1:
        return []

    times = dates.find_time_columns(rest)
    rows = HEAD_ROWS if len(rest) < _MANY_COLUMNS else SAMPLE_ROWS
    samples = {name: set(table.columns[name][:rows]) for name in rest if name not in times}
    hits = {name: sum(map(is_station, cells)) for name, cells in samples.items()}
    best = max(hits, key=lambda name: (hits[name], name == named), default=None)
    # A column that is not named like ids has to consist mostly of them.
    return [best] if best and (named or 2 * hits[best] > len(samples[best])) else []


def _find_time_columns(
    table: Table, rest: list[str], is_station: IsStation, is_long: bool
) -> list[str]:
    """Return the columns named like times, or else the one of dates, or else a leading count."""
    others = [name for name in rest if not is_station(name)]
    if named := dates.find_time_columns(others):
        # Short names are also those of stations and states, whose readings are seldom whole.
        return named[:1] + [
            name
            for name in named[1:]
            if len(name) > 3 or not any("." in cell for cell in table.columns[name][:HEAD_ROWS])
        ]
    dated = [name for name in others if dates.are_dates(table.columns[name])]
    if len(dated) > 1:
        raise table.error(
            f"several columns hold dates: give `Columns.time` from {format_names(dated)}"
        )
    if dated or is_long or len(rest) < 2 or rest[0] not in others:
        return dated
    return rest[:1] if _labels_the_rows(table, rest[0]) else []


def _labels_the_rows(table: Table, name: str) -> bool:
    """Tell whether a wide table's first column holds labels or an even count, and no readings."""
    cells = table.columns[name]
    if name.startswith("unnamed ") or not any(map(is_number, cells[:_LABEL_ROWS])):
        return all(cells[:_LABEL_ROWS]) and len(set(cells)) > 1
    if not all(map(is_number, cells)):
        return False
    steps = np.diff(to_numbers(table.body, [cells])[:, 0])
    if all(map(str.isdigit, cells)) and len(set(steps)) == 1 and steps[0]:
        return True
    monotonic = (steps >= 0).all() or (steps <= 0).all()
    if len(steps) > _CHANCE_RUN and steps.any() and monotonic:
        raise table.error(f"{name!r} runs in order like a time: give it as `Columns.time`, or none")
    return False


def _stations_of_files(
    table: Table, rest: list[str], spec: Columns, is_station: IsStation
) -> list[str] | None:
    """Return each row's station if the files are named after their stations, or else None."""
    paths = table.body.paths or [table.body.path] * len(table.body.lines)
    ids = {path: _station_in_name(path, is_station) for path in dict.fromkeys(paths)}
    if any(map(is_station, rest)) and not spec.value:
        return None
    if all(map(is_station, ids.values())) or (len(ids) > 1 and (spec.value or len(rest) == 1)):
        return [ids[path] for path in paths]
    if spec.value:
        raise table.error(
            f"which column names the stations? Give `Columns.id` from {format_names(table.columns)}"
        )
    return None


def _station_in_name(path: Path, is_station: IsStation) -> str:
    """Return the station in a file's name, such as 41001h2020.txt or 722020-12839-2020.gz."""
    stem = without_compression_suffix(path).stem
    bare = _YEAR_ENDING.sub("", stem)
    parts = [part for part in re.split(r"[-_ .]", bare) if is_station(part)]
    spellings = stem, bare, bare.replace("-", ""), *(parts if len(parts) == 1 else ())
    return next(filter(is_station, spellings), stem)


def _wide_station_columns(
    table: Table, rest: list[str], is_station: IsStation, has_times: bool
) -> list[str]:
    """Return the columns of a wide table that are stations, and warn of those that are not."""

    def holds_no_readings(name: str) -> bool:
        cells = table.columns[name]
        is_text = not any(map(is_number, cells)) and not all(map(is_gap, cells))
        return (
            is_text
            or normalise_name(name) in _NON_STATION_NAMES
            or bool(_FLAG_ENDING.search(name))
            or dates.are_dates(cells)
        )

    others = [name for name in rest if not is_station(name) and holds_no_readings(name)]
    if others:
        note = f"left out {format_names(others)}, which hold no station's readings"
        warnings.warn(f"{table.body.path}: {note}", stacklevel=2)
    stations = [name for name in rest if name not in others]
    if not stations:
        raise table.error("there is no column of readings")
    if not has_times:
        unlisted = [name for name in stations if not is_station(name)]
        years = [name for name in unlisted if dates.are_times(table.columns[name])]
        # If most columns look like years, that is just the size of the readings.
        if 0 < 2 * len(years) < len(stations):
            raise table.error(
                f"{years[0]!r} looks like years: give the times as `Columns.time`, or none"
            )
    return stations


def _find_value_column(table: Table, rest: list[str], spec: Columns, has_times: bool) -> str:
    """Return the column of a long table that holds the readings, or ask which it is."""
    if spec.value:
        return table.require_one(spec.value)
    taken = set(map(normalise_name, (spec.cost, spec.existing, spec.candidate, *spec.others)))
    choices = [name for name in rest if normalise_name(name) not in _LOCATING_NAMES | taken]
    numeric = [name for name in choices if any(map(is_number, table.columns[name][:HEAD_ROWS]))]
    likely = (
        [name for name in numeric if normalise_name(name) == "value"]
        or [name for name in numeric if normalise_name(name) not in _PROPERTY_NAMES]
        or numeric
    )
    if len(likely) != 1:
        names = format_names(numeric or choices)
        hint = "" if has_times else " (and any column of times with `Columns.time`)"
        raise table.error(f"name the column of readings with `Columns.value`: one of {names}{hint}")
    return likely[0]


def _pivot(
    table: Table,
    times: np.ndarray,
    stations: np.ndarray,
    columns: list[str],
    spec: Columns,
    what: str,
) -> np.ndarray:
    """Return the readings in some columns as a (time, station) array.

    Args:
        table: the readings.
        times: the rank of each cell's time. It broadcasts to (rows, columns).
        stations: the index of each cell's station, likewise.
        columns: the names of the columns of readings.
        spec: what the user says of gaps, decimal marks and repeats.
        what: the thing that two clashing rows share, for a message.
    """
    body, shape = table.body, (int(times.max()) + 1, int(stations.max()) + 1)
    memory.require(
        BYTES_PER_READING * shape[0] * shape[1],
        f"a record of {shape[0]:,} times at {shape[1]:,} stations",
        "round the times so that stations share them",
    )
    texts = [table.columns[name] for name in columns]
    cells = to_numbers(body, texts, spec.decimal, gaps=spec.gaps)
    replace_gap_codes(body.path, cells, spec.gaps, "Columns.gap")

    filled = np.flatnonzero(~np.isnan(cells))
    targets, readings = (times * shape[1] + stations).ravel()[filled], cells.ravel()[filled]
    values = np.full(shape[0] * shape[1], np.nan)
    values[targets] = readings
    if spec.repeats:
        import pandas as pd

        method = check_choice("`repeats`", spec.repeats, MERGE_METHODS)
        merged = pd.Series(readings).groupby(targets).agg(method)
        values[merged.index] = merged
    elif (overwritten := values[targets] != readings).any():
        first, *_, last = filled[targets == targets[overwritten.argmax()]] // len(columns)
        file = f" of {body.paths[first]}" if body.paths else ""
        raise body.error(
            last,
            f"{what} already came on line {body.lines[first]}{file}. Tell the rows apart with "
            "`Columns.time`, `Columns.id`, `Columns.value` or `Columns.select`, or merge them with "
            f"`Columns.repeats`: {', '.join(MERGE_METHODS)}. The columns are "
            f"{format_names(table.columns, _SHOWN_COLUMNS)}",
        )
    return values.reshape(shape)
