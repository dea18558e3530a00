"""Readings from tables: wide, long, a row a station or a file a station."""

import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...checks import check_choice
from ...errors import InputError
from ...placement.sites.names import USUAL_NAMES, simplified
from ...runtime import memory
from ..gaps import without_gap_codes
from ..source import listed, uncompressed
from . import dates
from .cells import factorised, is_gap, is_number, to_numbers
from .columns import MARKS, REPEATS, Columns, id_column
from .sheet import SAMPLE, Row, refuse_respellings
from .table import Table

_PLACES = {name for kind in ("lon", "lat", "x", "y", "id") for name in USUAL_NAMES[kind]}
_OF_SITES = {*USUAL_NAMES["height"], *(name for names in MARKS.values() for name in names)}
_NO_STATIONS = {"total", "sum", "mean", "average", "avg", "median", "index", "count", "flag", "qc"}
_NO_STATIONS |= {"lon", "lat", "longitude", "latitude", "elevation"}
_NO_STATIONS |= {"row", "record", "epoch", "week"}
_FLAG = re.compile(r"[_ .-](flags?|qc|qa|cd|quality|status)$", re.IGNORECASE)

Known = Callable[[str], bool]  # whether the site table has a station


@dataclass(frozen=True)
class Record:
    table: Table
    ids: list[str]
    values: np.ndarray  # (time, id), the earliest time first
    stations: Sequence[str] | None  # each row's, unless a row holds many
    id_name: str
    times: str  # in words
    value_name: str

    def error(self, station: str, cause: str) -> InputError:
        """At the line where the station is first seen."""
        if self.stations is None:
            return self.table.error(
                f"{cause}; a column of times is given as `Columns.time`, and one of ids as "
                "`Columns.id`"
            )
        return self.table.body.error(self.stations.index(station), cause)


def is_header(row: Row, names: Columns, known: Known) -> bool:
    given = [part for name in (names.time, names.value) if name for part in name.split(",")]
    named = {part.casefold() for part in given if not part.isdecimal()} & set(
        map(str.casefold, row)
    )
    words = [cell for cell in row if len(cell) > 1 or not any(map(is_number, row))]
    stations = len(set(filter(known, row))) >= max(2, len(row) / 2)
    if stations and any(is_number(cell) and not cell.isdigit() and not known(cell) for cell in row):
        return False
    return sum(map(bool, row)) > 1 and bool(named or dates.named_times(words) or stations)


def holds_readings(table: Table, names: Columns) -> bool:
    """Whether a table of sites has their readings too."""
    if names.value or names.time or len(_dated_names(table.columns)) > 2:
        return True
    key = table.find(names.id or id_column(table.columns))
    if not key or len(set(ids := table.joined(key))) > 0.6 * len(ids):
        return False
    return bool(dates.named_times([*table.columns])) or any(
        map(dates.are_dates, table.columns.values())
    )


def read_record(table: Table, names: Columns, known: Known, axes: Sequence[str]) -> Record:
    if table.header_line is None and not names.value:
        raise table.error(
            "there is no header: add one, or give columns by number as `Columns.value`, "
            "`Columns.time` and `Columns.id`"
        )
    used = [*axes, *(n for name in (names.value, *(names.select or ())) for n in table.find(name))]
    given = [] if names.time in (None, "none") else table.named(names.time or "")
    rest = [name for name in table.columns if name not in used + given]
    key = _station_columns(table, rest, names, known)
    rest = [name for name in rest if name not in key]
    stamps = _dated_names(rest) if key and not (names.value or given) else []
    if len(stamps) > 1:
        return _by_station(table, key, stamps, names)
    times = (
        given if names.time else _time_columns(table, rest, known, bool(key or names.value or axes))
    )
    rest = [name for name in rest if name not in times and not name.startswith("unnamed ")]
    when, span = np.zeros(len(table.body.lines), int), "no times"
    if times:
        when = dates.time_numbers(table, times)
        ends = (
            " ".join(table.columns[name][row] for name in times)
            for row in (int(when.argmin()), int(when.argmax()))
        )
        span = f"time {listed(times)} from {' to '.join(ends)}"

    if key or axes:
        stations = table.joined(key or [*axes], None if key else " ")
        id_name = listed(key) or "from positions"
    elif (own := _stations_of_files(table, rest, names, known)) is not None:
        stations, id_name = own, "in the files' names"
    else:
        when = when if times else np.arange(len(when))
        ids = _station_names(table, rest, known, bool(times or names.time))
        values = _gridded(table, when[:, None], np.arange(len(ids)), ids, names, "this time")
        return Record(table, ids, values, None, "in the header", span, f"in {len(ids):,} columns")
    ids, who = _stations(table, stations)
    refuse_respellings(table.body, [name for name in ids if not known(name)], stations, "station")
    value = (
        table.one_named(names.value)
        if names.value
        else _value_column(table, rest, names, bool(times))
    )
    values = _gridded(table, when[:, None], who[:, None], [value], names, "this station and time")
    return Record(table, ids, values, stations, id_name, span, repr(value))


def _dated_names(names: Sequence[str] | dict[str, Sequence[str]]) -> list[str]:
    return [name for name in names if dates.are_times([name])]


def _by_station(table: Table, key: list[str], stamps: list[str], names: Columns) -> Record:
    """A row a station, and a column a time."""
    ids, who = _stations(table, stations := table.joined(key))
    when = dates.ranks(
        replace(table.body, lines=[table.header_line or 1] * len(stamps), paths=()), stamps
    )
    values = _gridded(table, when, who[:, None], stamps, names, "this station")
    span = f"time in the header from {stamps[when.argmin()]} to {stamps[when.argmax()]}"
    return Record(table, ids, values, stations, listed(key), span, f"in {len(stamps):,} columns")


def _stations(table: Table, cells: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """The ids, sorted so that the order of the rows does not matter, and each row's."""
    ids, who = factorised(cells)
    if "" in ids:
        raise table.body.error(cells.index(""), "the station is missing")
    return sorted(ids), np.argsort(np.argsort(ids))[who]


def _station_columns(table: Table, rest: list[str], names: Columns, known: Known) -> list[str]:
    """Those that give each row's station, which a wide table lacks."""
    if names.id == "none" or table.find(names.id):
        return table.find(names.id)
    if named := id_column(name for name in rest if not known(name)):
        rest = [name for name in rest if id_column([name])]
    elif sum(map(known, rest)) > 1:
        return []
    times, rows = dates.named_times(rest), 1000 if len(rest) < 30 else SAMPLE
    hits = {
        n: (sum(map(known, set(table.columns[n][:rows]))), n == named)
        for n in rest
        if n not in times
    }
    best = max(hits, key=hits.__getitem__, default=None)
    cells = set(table.columns[best][:rows]) if best else set()
    return [best] if best and (named or 2 * hits[best][0] > len(cells)) else []


def _time_columns(table: Table, rest: list[str], known: Known, long: bool) -> list[str]:
    """Those that say so by name, else the one that holds dates, else a leading count or label."""
    others = [name for name in rest if not known(name)]
    if named := dates.named_times(others):
        # Short names are also those of stations and states, whose readings are seldom whole.
        return named[:1] + [
            n
            for n in named[1:]
            if len(n) > 3 or not any("." in cell for cell in table.columns[n][:1000])
        ]
    if len(dated := [name for name in others if dates.are_dates(table.columns[name])]) > 1:
        raise table.error(f"several columns hold dates: give `Columns.time` from {listed(dated)}")
    if dated or long or len(rest) < 2 or rest[0] not in others:
        return dated
    lead = table.columns[rest[0]]
    if rest[0].startswith("unnamed ") or not any(map(is_number, lead[:20])):
        return rest[:1] if all(lead[:20]) and len(set(lead)) > 1 else []
    if all(map(is_number, lead)):
        steps = np.diff(to_numbers(table.body, [lead])[:, 0])
        if all(map(str.isdigit, lead)) and len(set(steps)) == 1 and steps[0]:
            return rest[:1]
        if len(steps) > 6 and steps.any() and abs(np.sign(steps).sum()) == np.count_nonzero(steps):
            raise table.error(
                f"{rest[0]!r} runs in order like a time: give it as `Columns.time`, or none"
            )
    return []


def _stations_of_files(
    table: Table, rest: list[str], names: Columns, known: Known
) -> list[str] | None:
    """Each row's station, if that is what the files are named after."""
    paths = table.body.paths or [table.body.path] * len(table.body.lines)
    ids = {path: _station_in_name(path, known) for path in dict.fromkeys(paths)}
    if any(map(known, rest)) and not names.value:
        return None
    if all(map(known, ids.values())) or (len(ids) > 1 and (names.value or len(rest) == 1)):
        return [ids[path] for path in paths]
    if names.value:
        raise table.error(
            f"which column names the stations? Give `Columns.id` from {listed(table.columns)}"
        )
    return None


def _station_in_name(path: Path, known: Known) -> str:
    """The name or a part of it, less a year at its end: 41001h2020.txt, 722020-12839-2020.gz."""
    stem = uncompressed(path).stem
    bare = re.sub(r"(?<=.)[-_h](19|20)\d\d$", "", stem)
    parts = [part for part in re.split(r"[-_ .]", bare) if known(part)]
    choices = stem, bare, bare.replace("-", ""), *(parts if len(parts) == 1 else ())
    return next(filter(known, choices), stem)


def _station_names(table: Table, rest: list[str], known: Known, timed: bool) -> list[str]:
    def is_other(name: str) -> bool:
        cells = table.columns[name]
        prose = not any(map(is_number, cells)) and not all(map(is_gap, cells))
        return (
            prose
            or simplified(name) in _NO_STATIONS
            or bool(_FLAG.search(name))
            or dates.are_dates(cells)
        )

    if others := [name for name in rest if not known(name) and is_other(name)]:
        note = f"{table.body.path}: left out {listed(others)}, which hold no station's readings"
        warnings.warn(note, stacklevel=2)
    if not (stations := [name for name in rest if name not in others]):
        raise table.error("there is no column of readings")
    years = [n for n in stations if not (timed or known(n)) and dates.are_times(table.columns[n])]
    if 0 < 2 * len(years) < len(stations):
        raise table.error(
            f"{years[0]!r} looks like years: give the times as `Columns.time`, or none"
        )
    return stations


def _value_column(table: Table, rest: list[str], names: Columns, timed: bool) -> str:
    taken = {
        simplified(name) for name in (names.cost, names.existing, names.candidate, *names.others)
    }
    choices = [name for name in rest if simplified(name) not in _PLACES | taken]
    numeric = [name for name in choices if any(map(is_number, table.columns[name][:1000]))]
    likely = [name for name in numeric if simplified(name) == "value"]
    likely = likely or [name for name in numeric if simplified(name) not in _OF_SITES] or numeric
    if len(likely) != 1:
        raise table.error(
            f"name the column of readings with `Columns.value`: one of {listed(numeric or choices)}"
            + " (and any column of times with `Columns.time`)" * (not timed)
        )
    return likely[0]


def _gridded(
    table: Table, when: np.ndarray, who: np.ndarray, columns: list[str], names: Columns, what: str
) -> np.ndarray:
    """The columns' readings, by time and station. `when` and `who` broadcast over their cells."""
    body, shape = table.body, (int(when.max()) + 1, int(who.max()) + 1)
    job = f"a record of {shape[0]:,} times at {shape[1]:,} stations"
    memory.require(40 * shape[0] * shape[1], job, "round the times so that stations share them")
    cells = to_numbers(
        body, [table.columns[name] for name in columns], names.decimal, gaps=names.gaps
    )
    without_gap_codes(body.path, cells, names.gaps, "Columns.gap")
    seen = np.flatnonzero(~np.isnan(cells))
    places, readings = (when * shape[1] + who).ravel()[seen], cells.ravel()[seen]
    values = np.full(shape[0] * shape[1], np.nan)
    values[places] = readings
    if names.repeats:
        import pandas as pd

        merged = (
            pd.Series(readings)
            .groupby(places)
            .agg(check_choice("`repeats`", names.repeats, REPEATS))
        )
        values[merged.index] = merged
    elif (clash := values[places] != readings).any():
        first, *_, last = seen[places == places[clash.argmax()]] // len(columns)
        other = f" of {body.paths[first]}" if body.paths else ""
        raise body.error(
            last,
            f"{what} already came on line {body.lines[first]}{other}. Tell the rows apart with "
            "`Columns.time`, `Columns.id`, `Columns.value` or `Columns.select`, or merge them with "
            f"`Columns.repeats`: {', '.join(REPEATS)}. The columns are {listed(table.columns, 12)}",
        )
    return values.reshape(shape)
