"""A table of sites, joined on station id with tables of readings."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import InputError
from ...placement.sites.names import simplified, usual
from ...placement.sites.sites import Points, unplaced
from .. import summary
from ..fields.maps import is_vector, read_points
from ..gaps import is_no_position, is_zero
from ..source import Form, Paths, listed, reading, refuse_unused, several
from . import records
from .cells import factorised, is_gap, is_number, to_degrees, to_flags, to_numbers
from .columns import MARKS, Columns, axes_of, has_sites, id_column, is_site_header, selected
from .records import Known, Record
from .sheet import Row, Sheet, loosely
from .table import Table, as_table, read_table, stacked
from .workbooks import refuse_sheet

_MOVE = 0.02  # degrees by which a station's position may be revised within a record

OneOrTwo = str | Sequence[str] | None  # for all files, or for the sites and then the readings


@dataclass(frozen=True)
class Stations:
    """Sites in their table's order. What the files do not hold is None."""

    sites: Points
    readings: np.ndarray | None = None  # (time, site), the earliest first, with NaN for gaps
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    others: dict[str, np.ndarray] = field(default_factory=dict)  # those asked for that it has
    summary: str = ""  # what was read


def read_stations(
    sites: str | Path | None,
    readings: Paths | None = None,
    columns: Columns | None = None,
    *,
    format: OneOrTwo = None,
    encoding: OneOrTwo = None,
    sheet: OneOrTwo = None,
) -> Stations:
    """Read a site table, readings in one file or many, or both. One table may hold both."""
    names, paths = columns or Columns(), [Path(path) for path in several(readings)]
    if sites is None and not paths:
        raise InputError("give sites or readings")
    refuse_sheet([*map(Path, several(sites)), *paths], sheet)
    first, later = (_form(end, format, encoding, sheet) for end in (0, -1))
    table, crs = (None, None) if sites is None else _site_table(sites, first, names)
    known = _known(table, names)
    tables = [_readings_table(path, later, names, known, table) for path in paths]
    _require_columns([table, *tables] if table else tables, names)
    if table is None:
        return _from_readings(stacked(tables), paths, names, crs)
    if [t.columns for t in tables] == [table.columns] or (
        not tables and records.holds_readings(table, names)
    ):
        return _from_readings(table, [table.body.path], names, crs)
    if not tables:
        refuse_unused("sites without readings", repeats=names.repeats)
        return _stations(table, None, [], names, crs)
    record = records.read_record(_chosen(stacked(tables), names), names, known, [])
    return _stations(table, record, paths, names, crs)


def _form(end: int, *options: OneOrTwo) -> Form:
    return Form(*((several(option) or [None])[end] for option in options))


def _require_columns(tables: list[Table], names: Columns) -> None:
    """These apply to the sites, the readings or both."""
    for name in [*(names.select or ()), *several(None if names.id == "none" else names.id)]:
        if not any(table.find(name) for table in tables):
            tables[0].named(name)


def _chosen(rows: Table, names: Columns) -> Table:
    kept = selected(rows, names)
    return rows if kept.all() else rows.only(np.flatnonzero(kept).tolist())


def _from_readings(rows: Table, paths: list[Path], names: Columns, crs: Any) -> Stations:
    """Without a site table, the positions are those beside the readings, if any."""
    rows, axes = _chosen(rows, names), axes_of(rows, names)
    long = names.id or names.value or id_column(rows.columns)
    if not (names.x or "lon" in axes.values() or (len(axes) > 1 and long)):
        axes = {}  # X and Y may be stations of a wide table
    record = records.read_record(rows, names, _known(None, names), list(axes))
    if axes:
        table = _sites_among(rows, record, axes, names)
        return _stations(table, record, paths, replace(names, id=record.id_name), crs)
    unused = {f"Columns.{kind}": getattr(names, kind) for kind in (*MARKS, "crs")}
    refuse_unused("readings without positions", **unused)
    said = _summary(paths, record, record.values, f"id {record.id_name}; no positions")
    return Stations(unplaced(len(record.ids), record.ids), record.values, summary=said)


def _site_table(path: str | Path, form: Form, names: Columns) -> tuple[Table, Any]:
    def is_header(row: Row) -> bool:
        return is_site_header(row, names)

    with reading(path) as path:
        if is_vector(path) and form.format in (None, "auto"):
            points, crs = read_points(path)
            table = as_table(points, lambda row: True)
        else:
            table, crs = read_table(path, form, is_header, lambda s: has_sites(s, names)), None
    if not axes_of(table, names):
        cause = f"found no coordinates among {listed(table.columns)}: name them"
        if table.header_line is None:
            cause = "there is no header: number the columns"
        raise table.error(
            f"{cause} with `Columns.lon` and `Columns.lat`, or `Columns.x` and `Columns.y`"
        )
    return table, crs


def _readings_table(
    path: Path, form: Form, names: Columns, known: Known, sites: Table | None
) -> Table:
    with reading(path):
        return read_table(
            path,
            form,
            lambda row: records.is_header(row, names, known) or is_site_header(row, names),
            lambda sheet: sites is None or not has_sites(sheet, names),
        )


def _labels(table: Table, names: Columns) -> dict[str, Sequence[str]]:
    """The columns that might be the ids."""
    if key := table.find(names.id):
        return {", ".join(key): table.joined(key)}
    axes = axes_of(table, names)
    return {name: cells for name, cells in table.columns.items() if name not in axes}


def _known(table: Table | None, names: Columns) -> Known:
    columns = _labels(table, names).values() if table else ()
    known = {loosely(cell) for cells in columns for cell in set(cells) if cell}
    return lambda text: loosely(text) in known


def _sites_among(rows: Table, record: Record, axes: dict[str, str], names: Columns) -> Table:
    """A row for each station, from readings that repeat its position."""
    assert record.stations is not None
    _, kinds = factorised(list(zip(record.stations, *(rows.columns[n] for n in axes), strict=True)))
    first = np.unique(kinds, return_index=True)[1].tolist()
    table = replace(rows, columns={record.id_name: record.stations} | rows.columns).only(first)
    ids = table.columns[record.id_name]
    placed = np.flatnonzero(_placed(table, axes, names)).tolist()
    where = dict(zip(placed, _coordinates(table.only(placed), axes, names), strict=True))
    latest = {name: row for row, name in enumerate(ids)} | {ids[row]: row for row in placed}
    for row in placed:
        if abs(where[row] - where[latest[ids[row]]]).max() > _MOVE * ("lon" in axes.values()):
            raise table.body.error(
                latest[ids[row]],
                f"{ids[row]!r} was elsewhere on line {table.body.lines[row]}: if a station's id "
                "takes several columns, give them with commas as `Columns.id`",
            )
    return table.only(list(latest.values()))


def _stations(
    table: Table, record: Record | None, paths: list[Path], names: Columns, crs: Any
) -> Stations:
    axes, labels = axes_of(table, names), _labels(table, names)
    key, chosen = _id_key(table, labels, record, names), selected(table, names)
    kept = chosen & _placed(table, axes, names)
    if not kept.any():
        raise table.error("no station has a position")
    if lost := np.flatnonzero(chosen & ~kept).tolist():
        note = f"left out {len(lost):,} station(s) without a position"
        warnings.warn(str(table.body.error(lost[0], note)), stacklevel=3)
    rows, labelled = np.flatnonzero(kept).tolist(), labels[key] if key else []
    table = table.only(rows)
    left_out = {loosely(labelled[i]) for i in np.flatnonzero(~kept).tolist() if key}
    body, ids = table.body, _unique(table, key, [labelled[i] for i in rows]) if key else None
    with reading(body.path):
        where = _coordinates(table, axes, names)
        points = Points(where, ids, axis_names=list(axes.values()), crs=names.crs or crs)
    points.height = usual(
        "height", [name for name in table.columns if name not in axes and name != names.value]
    )
    spelled = {simplified(name): cells for name, cells in table.columns.items()}
    others = {
        name: to_numbers(body, [spelled[simplified(name)]], names.decimal, gaps=names.gaps)[:, 0]
        for name in names.others
        if simplified(name) in spelled
    }
    costs, existing, candidates = (_marked(table, kind, getattr(names, kind)) for kind in MARKS)
    spans = (
        f"{axis} {n!r} {summary.span(v)}"
        for (n, axis), v in zip(axes.items(), where.T, strict=True)
    )
    said = "; ".join(
        [
            f"id {key if record and key == record.id_name else repr(key)}" if key else "no ids",
            *spans,
        ]
    )
    values = _joined(record, ids or [], left_out, body) if record else None
    if record and values is not None and paths == [body.path] and key == record.id_name:
        said = _summary(paths, record, values, said)
    else:
        said = f"{body.path}: {points.size:,} sites; {said}"
        if record and values is not None:
            said += "\n" + _summary(paths, record, values, f"id {record.id_name}")
    return Stations(
        points,
        values,
        to_numbers(body, [costs], names.decimal, gaps=names.gaps)[:, 0] if costs else None,
        to_flags(body, existing) if existing else None,
        to_flags(body, candidates) if candidates else None,
        others,
        said,
    )


def _summary(paths: list[Path], record: Record, values: np.ndarray, sites: str) -> str:
    size = f"{values.shape[1]:,} sites by {len(values):,} times"
    readings = summary.readings(record.value_name, values)
    return f"{summary.files(paths)}: {size}; {sites}; {record.times}; {readings}"


def _placed(table: Table, axes: dict[str, str], names: Columns) -> np.ndarray:
    rows = zip(*(table.columns[name] for name in axes), strict=True)
    lacking = (
        any(is_gap(c) or c in names.gaps or is_no_position(c, "lon" in axes.values()) for c in row)
        for row in rows
    )
    placed = ~np.fromiter(lacking, bool)
    if "lon" in axes.values():  # one buoy may lie at 0, 0, but several stations there are unknown
        zero = np.all([[*map(is_zero, table.columns[name])] for name in axes], axis=0)
        placed &= ~zero | (zero.sum() == 1)
    return placed


def _coordinates(table: Table, axes: dict[str, str], names: Columns) -> np.ndarray:
    if "lon" not in axes.values():
        return to_numbers(table.body, [table.columns[name] for name in axes], names.decimal)
    angles, order = [], list(table.columns)
    for name, sides in zip(axes, ("EW", "NS"), strict=True):
        cells = table.columns[name]
        for after in order[order.index(name) + 1 :][:1]:  # the hemisphere may have its own column
            if set(table.columns[after]) <= set(sides):
                cells = list(map(str.__add__, cells, table.columns[after]))
        angles.append(to_degrees(table.body, cells, sides, f"{name} {table.units.get(name, '')}"))
    return np.stack(angles, axis=1)


def _marked(table: Table, kind: str, given: str | None) -> Sequence[str] | None:
    name = given or next((name for name in table.columns if simplified(name) in MARKS[kind]), None)
    return None if name is None else table.column(name)


def _id_key(
    table: Table, labels: dict[str, Sequence[str]], record: Record | None, names: Columns
) -> str | None:
    """The column that names the most of the record's stations, else one that looks like ids."""
    name = id_column(labels)
    if record is not None:
        if not labels:
            raise table.error("there is no column of station ids to join the readings on")
        wanted = set(map(loosely, record.ids))
        return max(labels, key=lambda n: (len(wanted & set(map(loosely, labels[n]))), n == name))
    if names.id:
        return None if names.id == "none" else next(iter(labels))
    unique = [n for n, cells in labels.items() if len(set(cells) - {""}) == len(cells)]
    texts = (
        n
        for n in unique
        if not any(map(is_number, labels[n]))
        and not any(simplified(n) in m for m in MARKS.values())
    )
    return usual("id", labels) or id_column(unique) or next(texts, None)


def _unique(table: Table, key: str, ids: list[str]) -> list[str]:
    first: dict[str, int] = {}
    for row, cell in enumerate(ids):
        if not cell:
            raise table.body.error(row, f"the {key} is missing")
        if first.setdefault(cell, row) != row:
            raise table.body.error(
                row,
                f"{cell!r} already came on line {table.body.lines[first[cell]]}: if other columns "
                "tell the stations apart, give them with commas as `Columns.id`",
            )
    return ids


def _joined(record: Record, ids: list[str], left_out: set[str], sites: Sheet) -> np.ndarray:
    exact, loose = {name: i for i, name in enumerate(ids)}, {}
    for i, name in enumerate(ids):
        loose[loosely(name)] = None if loosely(name) in loose else i
    values = np.full((len(ids), len(record.values)), np.nan)
    for name, column in zip(record.ids, record.values.T, strict=True):
        site = exact.get(name, loose.get(loosely(name)))
        if site is None and loosely(name) in left_out:
            continue
        if site is None:
            raise record.error(name, f"the station {name!r} is not in {sites.path}")
        if (~np.isnan(values[site]) & ~np.isnan(column)).any():
            raise record.error(name, f"{name!r} and another spelling are both {ids[site]!r}")
        values[site] = np.fmax(values[site], column)
    return np.ascontiguousarray(values.T)
