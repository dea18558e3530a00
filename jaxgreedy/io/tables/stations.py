"""A table of sites, joined on station id with tables of readings."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from ...errors import InputError
from ...placement.sites.names import find_name, normalise_name
from ...placement.sites.points import Points, unlocated_sites
from .. import summary
from ..source import Paths, ReadOptions, as_list, reading, refuse_unused
from . import records, site_table
from .cells import to_flags, to_numbers
from .columns import (
    SITE_PROPERTIES,
    Columns,
    find_axes,
    find_id_column,
    has_sites,
    is_site_header,
    select_rows,
)
from .records import IsStation, Record
from .sheet import normalise_label
from .table import Table, read_table, stack_tables
from .workbooks import refuse_sheet

OneOrTwo: TypeAlias = str | Sequence[str] | None
"""One value for all files, or a pair: one for the site table, and one for the readings."""


@dataclass(frozen=True)
class Stations:
    """What `read_stations` found, with the sites in their table's order.

    Attributes:
        sites: the stations, with their ids and coordinates as far as the files give them.
        readings: a (time, site) array, the earliest time first, with NaN for gaps, or None.
        costs: the cost of a sensor at each site, with NaN for gaps, or None.
        existing: a mask of the sites that have a sensor already, or None.
        candidates: a mask of the sites that may get a sensor, or None.
        others: those of `Columns.others` that the site table has, as numbers, by name.
        summary: what was read, in a line for the sites and a line for the readings.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "sites.csv")
    ...     _ = path.write_text("id,x,y,built\\nA,0,0,yes\\nB,3,4,no\\n")
    ...     stations = read_stations(path)
    >>> stations.existing.tolist(), stations.readings is None
    ([True, False], True)
    """

    sites: Points
    readings: np.ndarray | None = None
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    others: dict[str, np.ndarray] = field(default_factory=dict)
    summary: str = ""


def read_stations(
    sites: str | Path | None,
    readings: Paths | None = None,
    columns: Columns | None = None,
    *,
    format: OneOrTwo = None,
    encoding: OneOrTwo = None,
    sheet: OneOrTwo = None,
) -> Stations:
    """Read a table of sites, tables of readings, or both, and join them on the stations' ids.

    Files are delimited or fixed-width text, which may be compressed, or workbooks. Each of the
    last three arguments takes one value, or a pair for the site table and then the readings.

    Args:
        sites: a table with a row for each site, a GIS file of points, or None. It may hold the
            readings too. A station without a position is left out, with a warning.
        readings: one file or several. They may have a column for each station, a row for each
            reading, or a row for each station. A file may also be named after its one station.
        columns: which columns hold what, where their names do not say.
        format: "csv", "tsv", "semicolons", "bars", "spaces", "fixed", "workbook" or "auto".
        encoding: the encoding of text that is not UTF-8, such as "cp1252" or "utf-16".
        sheet: the sheet of a workbook, or a pattern for the file in a zip archive.

    Returns:
        The sites with their readings, costs and flags, as `Stations`.

    Raises:
        InputError: if a file is damaged or ambiguous, or has readings of an unlisted station.
            The message gives the line, and the argument that would settle it.
        TooLarge: if the readings do not fit in memory.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     sites, daily = Path(folder, "sites.csv"), Path(folder, "daily.csv")
    ...     _ = sites.write_text("station,lon,lat\\nA,8.5,47.4\\nB,7.4,46.9\\n")
    ...     _ = daily.write_text("date,B,A\\n2020-01-02,4,3\\n2020-01-01,2,1\\n")
    ...     stations = read_stations(sites, daily)
    >>> stations.sites.ids, stations.readings.astype(int).tolist()
    (['A', 'B'], [[1, 2], [3, 4]])
    """
    spec = columns or Columns()
    paths = [Path(path) for path in as_list(readings)]
    if sites is None and not paths:
        raise InputError("give sites or readings")
    refuse_sheet([*map(Path, as_list(sites)), *paths], sheet)
    pairs = [as_list(option) or [None] for option in (format, encoding, sheet)]
    site_options = ReadOptions(*(pair[0] for pair in pairs))
    options = ReadOptions(*(pair[-1] for pair in pairs))

    table, crs = None, None
    if sites is not None:
        table, crs = site_table.read_site_table(sites, site_options, spec)
    is_station = site_table.station_test(table, spec)
    tables = [_read_readings(path, options, spec, is_station, table is not None) for path in paths]
    _require_shared_columns([table, *tables] if table else tables, spec)

    if table is None:
        return _from_one_table(stack_tables(tables), paths, spec, crs)
    given_twice = len(tables) == 1 and tables[0].columns == table.columns
    if given_twice or (not tables and records.holds_readings(table, spec)):
        return _from_one_table(table, [table.body.path], spec, crs)
    if not tables:
        refuse_unused("sites without readings", repeats=spec.repeats)
        return _join(table, None, [], spec, crs)
    record = records.read_record(_selected(stack_tables(tables), spec), spec, is_station, [])
    return _join(table, record, paths, spec, crs)


def _read_readings(
    path: Path, options: ReadOptions, spec: Columns, is_station: IsStation, sites_known: bool
) -> Table:
    """Return a file's table of readings. In a workbook, it is not the sheet of the sites."""
    with reading(path):
        return read_table(
            path,
            options,
            is_header=lambda row: (
                records.is_header(row, spec, is_station) or is_site_header(row, spec)
            ),
            wanted=lambda sheet: not (sites_known and has_sites(sheet, spec)),
        )


def _require_shared_columns(tables: list[Table], spec: Columns) -> None:
    """Refuse a column for `select` or `id` that neither the sites nor the readings have."""
    names = list(spec.select or ())
    if spec.id is not None and spec.id != "none":
        names.append(spec.id)
    for name in names:
        if not any(table.find(name) for table in tables):
            tables[0].require(name)


def _selected(table: Table, spec: Columns) -> Table:
    kept = select_rows(table, spec)
    return table if kept.all() else table.take(np.flatnonzero(kept).tolist())


def _from_one_table(table: Table, paths: list[Path], spec: Columns, crs: str | None) -> Stations:
    """Return the stations of a table of readings, with any coordinates that stand beside those."""
    table = _selected(table, spec)
    axes = find_axes(table, spec)
    is_long = spec.id or spec.value or find_id_column(table.columns)
    if not (spec.x or "lon" in axes.values() or (len(axes) > 1 and is_long)):
        axes = {}  # In a wide table, X and Y may be stations.
    record = records.read_record(table, spec, lambda text: False, list(axes))
    if axes:
        sites = site_table.sites_among_readings(table, record, axes, spec)
        return _join(sites, record, paths, replace(spec, id=record.id_name), crs)
    unused = {f"Columns.{kind}": getattr(spec, kind) for kind in (*SITE_PROPERTIES, "crs")}
    refuse_unused("readings without positions", **unused)
    line = _describe_record(paths, record, record.values, f"id {record.id_name}; no positions")
    return Stations(unlocated_sites(len(record.ids), record.ids), record.values, summary=line)


def _join(
    table: Table, record: Record | None, paths: list[Path], spec: Columns, crs: str | None
) -> Stations:
    """Return the stations of a site table, with their readings if there is a record."""
    axes, candidates = find_axes(table, spec), site_table.id_candidates(table, spec)
    id_name = site_table.choose_id_column(table, candidates, record, spec)
    rows = _usable_rows(table, axes, spec)
    table = table.take(rows)
    ids = None
    if id_name:
        ids = [candidates[id_name][row] for row in rows]
        site_table.check_unique_ids(table, id_name, ids)
    with reading(table.body.path):
        coordinates = site_table.read_coordinates(table, axes, spec)
        points = Points(coordinates, ids, axis_names=list(axes.values()), crs=spec.crs or crs)
    unused = [name for name in table.columns if name not in axes and name != spec.value]
    points.height = find_name("height", unused)
    stations = _with_properties(points, table, spec)

    # A record's name for its ids is in words already, and so is not quoted again.
    ids_from_record = record is not None and id_name == record.id_name
    phrases = [f"id {id_name if ids_from_record else repr(id_name)}" if id_name else "no ids"]
    for (name, axis), values in zip(axes.items(), coordinates.T, strict=True):
        phrases.append(f"{axis} {name!r} {summary.describe_range(values)}")
    of_sites = "; ".join(phrases)
    lines = [f"{table.body.path}: {points.size:,} sites; {of_sites}"]
    if record is None or id_name is None or ids is None:
        return replace(stations, summary=lines[0])

    readings = _align_record(record, ids, candidates[id_name], table.body.path)
    if ids_from_record and paths == [table.body.path]:
        lines = [_describe_record(paths, record, readings, of_sites)]
    else:
        lines.append(_describe_record(paths, record, readings, f"id {record.id_name}"))
    return replace(stations, readings=readings, summary="\n".join(lines))


def _usable_rows(table: Table, axes: dict[str, str], spec: Columns) -> list[int]:
    """Return the selected rows that have a position, and warn of those that have none."""
    selected = select_rows(table, spec)
    kept = selected & site_table.has_position(table, axes, spec)
    if not kept.any():
        raise table.error("no station has a position")
    if lost := np.flatnonzero(selected & ~kept).tolist():
        note = f"left out {len(lost):,} station(s) without a position"
        warnings.warn(str(table.body.error(lost[0], note)), stacklevel=4)
    return np.flatnonzero(kept).tolist()


def _with_properties(points: Points, table: Table, spec: Columns) -> Stations:
    """Return sites with the costs, the flags and the other numbers that their table gives."""

    def numbers(cells: Sequence[str]) -> np.ndarray:
        return to_numbers(table.body, [cells], spec.decimal, gaps=spec.gaps)[:, 0]

    columns = {normalise_name(name): cells for name, cells in table.columns.items()}
    others = {
        name: numbers(columns[normalise_name(name)])
        for name in spec.others
        if normalise_name(name) in columns
    }
    costs = site_table.property_column(table, "cost", spec)
    existing = site_table.property_column(table, "existing", spec)
    candidates = site_table.property_column(table, "candidate", spec)
    return Stations(
        points,
        costs=numbers(costs) if costs else None,
        existing=to_flags(table.body, existing) if existing else None,
        candidates=to_flags(table.body, candidates) if candidates else None,
        others=others,
    )


def _align_record(record: Record, ids: list[str], listed: Sequence[str], path: Path) -> np.ndarray:
    """Return a record's readings as (time, site), in the order of the sites' ids.

    Args:
        record: the readings.
        ids: those of the sites that were kept.
        listed: the ids of all rows of the site table. Readings of the other rows are dropped.
        path: the site table's file, for a message.
    """
    exact = {name: site for site, name in enumerate(ids)}
    loose: dict[str, int | None] = {}
    for index, name in enumerate(ids):
        # A spelling that fits two sites means neither.
        loose[normalise_label(name)] = None if normalise_label(name) in loose else index
    left_out = set(map(normalise_label, Counter(listed) - Counter(ids)))

    values = np.full((len(ids), len(record.values)), np.nan)
    for name, column in zip(record.ids, record.values.T, strict=True):
        site = exact.get(name, loose.get(normalise_label(name)))
        if site is None:
            if normalise_label(name) in left_out:
                continue
            raise record.error(name, f"the station {name!r} is not in {path}")
        if (~np.isnan(values[site]) & ~np.isnan(column)).any():
            raise record.error(name, f"{name!r} and another spelling are both {ids[site]!r}")
        values[site] = np.fmax(values[site], column)
    return np.ascontiguousarray(values.T)


def _describe_record(paths: list[Path], record: Record, values: np.ndarray, sites: str) -> str:
    size = f"{values.shape[1]:,} sites by {len(values):,} times"
    readings = summary.describe_readings(record.value_name, values)
    return f"{summary.describe_files(paths)}: {size}; {sites}; {record.times}; {readings}"
