"""A table of sites, joined on station id with a table of readings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ..placement.models.names import coordinate_columns, simplified, usual
from ..placement.models.sites import Points, unplaced
from .cells import to_degrees, to_flags, to_numbers
from .maps import is_vector, read_points
from .records import Columns, Record, read_record
from .sheet import Row, Sheet, Table, listed, loosely, read_sheet
from .source import misread, reading

_MARKS = {
    "cost": ("cost", "costs", "price"),
    "existing": ("existing", "exists", "built", "installed", "isexisting"),
    "candidate": ("candidate", "candidates", "allowed", "iscandidate"),
}


@dataclass(frozen=True)
class Stations:
    """Sites in their table's order. What the files do not hold is None."""

    sites: Points
    readings: np.ndarray | None = None  # (time, site), the earliest first, with NaN for gaps
    costs: np.ndarray | None = None
    existing: np.ndarray | None = None
    candidates: np.ndarray | None = None
    others: dict[str, np.ndarray] = field(default_factory=dict)  # those asked for that it has


def read_stations(
    sites: str | Path | None, readings: str | Path | None = None, columns: Columns | None = None
) -> Stations:
    """Read a site table, readings or both, as CSV, TSV or Excel."""
    names = columns or Columns()
    table = record = None
    if sites is not None:
        with reading(sites) as path:
            sheet, crs = read_points(path) if is_vector(path) else (read_sheet(path), None)
            table = sheet.table(lambda row: is_site_header(row, names))
            axes = _axes(table, names)
            labels = {name: cells for name, cells in table.columns.items() if name not in axes}
            if names.id:
                labels = {table.named(names.id): table.columns[table.named(names.id)]}
    if readings is not None:
        known = {loosely(cell) for cells in labels.values() for cell in cells} if table else None
        with reading(readings) as path:
            is_known = None if known is None else lambda text: bool(text) and loosely(text) in known
            record = read_record(read_sheet(path), names, is_known)
    if table is None:
        assert record is not None, "give sites or readings"
        return Stations(unplaced(len(record.ids), record.ids), record.values)

    ids = _ids(table, labels, record, bool(names.id))
    costs, existing, candidates = (_marked(table, kind, getattr(names, kind)) for kind in _MARKS)
    body = table.body
    with reading(body.path):
        points = Points(
            _coordinates(table, axes, names),
            ids,
            axis_names=list(axes.values()),
            crs=crs or names.crs,
        )
    points.height = usual("height", [name for name in table.columns if name not in axes])
    spelled = {simplified(name): cells for name, cells in table.columns.items()}
    others = {
        name: to_numbers(body, [spelled[simplified(name)]], names.decimal, gaps=True)[:, 0]
        for name in names.others
        if simplified(name) in spelled
    }
    return Stations(
        points,
        _joined(record, Path(readings), ids or [], body) if record and readings else None,
        to_numbers(body, [costs], names.decimal, gaps=True)[:, 0] if costs else None,
        to_flags(body, existing) if existing else None,
        to_flags(body, candidates) if candidates else None,
        others,
    )


def is_site_header(row: Row, names: Columns) -> bool:
    given = {name.casefold() for name in (names.x, names.lon) if name}
    return sum(map(bool, row)) > 1 and bool(
        given & {cell.casefold() for cell in row} or len(coordinate_columns(row)) > 1
    )


def _axes(table: Table, names: Columns) -> dict[str, str]:
    """Each coordinate's column, and the axis that it is."""
    given = {
        axis: getattr(names, axis) for axis in ("lon", "lat", "x", "y") if getattr(names, axis)
    }
    if given:
        if set(given) not in ({"lon", "lat"}, {"x", "y"}, {"x"}):
            raise table.error(
                "name both --lon-column and --lat-column, or --x-column and --y-column"
            )
        return {table.named(name): axis for axis, name in given.items()}
    found = coordinate_columns(table.columns)
    axes = {n: next(a for a in ("lon", "lat", "x", "y", "z") if usual(a, [n])) for n in found}
    if list(axes.values()) not in (["lon", "lat"], ["x"], ["x", "y"], ["x", "y", "z"]):
        raise table.error(
            f"found no coordinates among {listed(table.columns)}: name them with --lon-column and "
            "--lat-column, or --x-column and --y-column"
        )
    return axes


def _coordinates(table: Table, axes: dict[str, str], names: Columns) -> np.ndarray:
    cells = [table.columns[name] for name in axes]
    if "lon" not in axes.values():
        return to_numbers(table.body, cells, names.decimal)
    sides = zip(cells, ("EW", "NS"), strict=True)
    return np.stack([to_degrees(table.body, column, side) for column, side in sides], axis=1)


def _marked(table: Table, kind: str, given: str | None) -> Sequence[str] | None:
    name = given or next((name for name in table.columns if simplified(name) in _MARKS[kind]), None)
    return None if name is None else table.columns[table.named(name)]


def _ids(
    table: Table, labels: dict[str, Sequence[str]], record: Record | None, named: bool
) -> list[str] | None:
    """The column that names the most of the record's stations, else the one of a usual name."""
    name = usual("id", labels)
    if record is not None:
        wanted = set(map(loosely, record.ids))
        hits = {
            n: (len(wanted & set(map(loosely, cells))), n == name) for n, cells in labels.items()
        }
        name = max(hits, key=hits.__getitem__, default=None)
        if name is None:
            raise table.error("there is no column of station ids to join the readings on")
    elif len(labels) == 1 and named:
        name = next(iter(labels))
    if name is None:
        return None
    first: dict[str, int] = {}
    for row, cell in enumerate(labels[name]):
        if not cell:
            raise table.body.error(row, f"the {name} is missing")
        if first.setdefault(cell, row) != row:
            raise table.body.error(
                row, f"{cell!r} already came on line {table.body.lines[first[cell]]}"
            )
    return list(first)


def _joined(record: Record, path: Path, ids: list[str], sites: Sheet) -> np.ndarray:
    exact, loose = {name: i for i, name in enumerate(ids)}, {}
    for i, name in enumerate(ids):
        loose[loosely(name)] = None if loosely(name) in loose else i
    values = np.full((len(record.values), len(ids)), np.nan)
    for name, line, column in zip(record.ids, record.lines, record.values.T, strict=True):
        site = exact.get(name, loose.get(loosely(name)))
        if site is None:
            raise misread(path, line, f"the station {name!r} is not in {sites.path}")
        if (~np.isnan(values[:, site]) & ~np.isnan(column)).any():
            raise misread(path, line, f"{name!r} and another spelling are both {ids[site]!r}")
        values[:, site] = np.where(np.isnan(column), values[:, site], column)
    return values
