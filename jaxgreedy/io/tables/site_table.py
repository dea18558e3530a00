"""The table that lists the sites: finding it, and reading its coordinates, ids and properties.

Throughout, `axes` gives the axis that each column of coordinates is, as `find_axes` returns it.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...placement.sites.names import find_name, normalise_name
from ..fields.maps import is_vector, read_points
from ..source import ReadOptions, format_names, reading
from .cells import factorise, is_gap, is_number, to_degrees, to_numbers
from .columns import SITE_PROPERTIES, Columns, find_axes, find_id_column, has_sites, is_site_header
from .records import IsStation, Record
from .sheet import Sheet, normalise_label
from .table import Table, as_table, read_table

# A station's position may be revised by so many degrees, about 2 km, within one record.
_LARGEST_REVISION = 0.02
_NO_ANGLE = re.compile(r"[-+]?0*9{3,}([.,][09]*)?")  # A code such as -999 says that it is unknown.
_ZERO = re.compile(r"[-+]?0+([.,]0*)?")


def read_site_table(
    path: str | Path, options: ReadOptions, spec: Columns
) -> tuple[Table, str | None]:
    """Return a file's table of sites, and their projected coordinate system if it gives one."""
    with reading(path) as path:
        if is_vector(path) and options.format in (None, "auto"):
            table, crs = _table_of_points(path)
        else:
            crs = None
            table = read_table(
                path,
                options,
                is_header=lambda row: is_site_header(row, spec),
                wanted=lambda sheet: has_sites(sheet, spec),
            )
    if not find_axes(table, spec):
        cause = f"found no coordinates among {format_names(table.columns)}: name them"
        if table.header_line is None:
            cause = "there is no header: number the columns"
        raise table.error(
            f"{cause} with `Columns.lon` and `Columns.lat`, or `Columns.x` and `Columns.y`"
        )
    return table, crs


def _table_of_points(path: Path) -> tuple[Table, str | None]:
    """Return the points of a GIS file as a table of text, so that it is read as any other is."""
    points, crs = read_points(path)
    cells = points.astype(object).where(points.notna(), "").map(_as_text)
    rows = [tuple(map(str, points.columns)), *cells.itertuples(index=False, name=None)]
    return as_table(Sheet(path, rows, range(len(rows)), ","), is_header=lambda row: True), crs


def _as_text(cell: object) -> str:
    # A column of integers with gaps comes as floats, which would no longer be its ids.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def sites_among_readings(rows: Table, record: Record, axes: dict[str, str], spec: Columns) -> Table:
    """Return a row for each station, with its latest position, from readings that repeat it."""
    stations = record.stations or ()
    coordinates = [rows.columns[name] for name in axes]
    _, codes = factorise(list(zip(stations, *coordinates, strict=True)))
    _, first_rows = np.unique(codes, return_index=True)
    table = replace(rows, columns={record.id_name: stations} | rows.columns)
    table = table.take(first_rows.tolist())

    ids = table.columns[record.id_name]
    located = np.flatnonzero(has_position(table, axes, spec)).tolist()
    position = dict(zip(located, read_coordinates(table.take(located), axes, spec), strict=True))
    latest = {name: row for row, name in enumerate(ids)} | {ids[row]: row for row in located}
    tolerance = _LARGEST_REVISION if "lon" in axes.values() else 0
    for row in located:
        if abs(position[row] - position[latest[ids[row]]]).max() > tolerance:
            raise table.body.error(
                latest[ids[row]],
                f"{ids[row]!r} was elsewhere on line {table.body.lines[row]}: if a station's id "
                "takes several columns, give them with commas as `Columns.id`",
            )
    return table.take(list(latest.values()))


def has_position(table: Table, axes: dict[str, str], spec: Columns) -> np.ndarray:
    """Return a mask of the rows whose coordinates are neither gaps nor placeholders."""
    in_degrees, gaps = "lon" in axes.values(), spec.gaps

    def is_missing(cell: str) -> bool:
        return is_gap(cell) or cell in gaps or (in_degrees and bool(_NO_ANGLE.fullmatch(cell)))

    rows = list(zip(*(table.columns[name] for name in axes), strict=True))
    located = np.array([not any(map(is_missing, row)) for row in rows], bool)
    if in_degrees:
        # One buoy may lie at 0, 0, but several stations there have no known position.
        at_origin = np.array([all(map(_ZERO.fullmatch, row)) for row in rows], bool)
        if at_origin.sum() > 1:
            located &= ~at_origin
    return located


def read_coordinates(table: Table, axes: dict[str, str], spec: Columns) -> np.ndarray:
    """Return the coordinates with the shape (rows, axes), and angles in decimal degrees."""
    if "lon" not in axes.values():
        return to_numbers(table.body, [table.columns[name] for name in axes], spec.decimal)
    next_column = dict(pairwise(table.columns))
    angles = []
    for name, hemispheres in zip(axes, ("EW", "NS"), strict=True):
        cells = table.columns[name]
        if name in next_column:  # The hemisphere may have a column of its own.
            following = table.columns[next_column[name]]
            if set(following) <= set(hemispheres):
                cells = [angle + side for angle, side in zip(cells, following, strict=True)]
        title = f"{name} {table.units.get(name, '')}"
        angles.append(to_degrees(table.body, cells, hemispheres, title))
    return np.stack(angles, axis=1)


def property_column(table: Table, kind: str, spec: Columns) -> Sequence[str] | None:
    """Return the cells of one of the `SITE_PROPERTIES`, or None if the table lacks it."""
    usual = (name for name in table.columns if normalise_name(name) in SITE_PROPERTIES[kind])
    name = getattr(spec, kind) or next(usual, None)
    return None if name is None else table.column(name)


def id_candidates(table: Table, spec: Columns) -> dict[str, Sequence[str]]:
    """Return the columns that might hold the ids: the user's, or else all but the coordinates."""
    if key := table.find(spec.id):
        return {", ".join(key): table.join_columns(key)}
    axes = find_axes(table, spec)
    return {name: cells for name, cells in table.columns.items() if name not in axes}


def station_test(table: Table | None, spec: Columns) -> IsStation:
    """Return a function that tells whether some text might name a station of the site table."""
    columns = id_candidates(table, spec).values() if table else ()
    labels = {normalise_label(cell) for cells in columns for cell in set(cells) if cell}
    return lambda text: normalise_label(text) in labels


def choose_id_column(
    table: Table, candidates: dict[str, Sequence[str]], record: Record | None, spec: Columns
) -> str | None:
    """Return the candidate that names most of a record's stations, or else looks like ids."""
    if record is not None:
        if not candidates:
            raise table.error("there is no column of station ids to join the readings on")
        wanted, likeliest = set(map(normalise_label, record.ids)), find_id_column(candidates)
        hits = {
            name: len(wanted.intersection(map(normalise_label, cells)))
            for name, cells in candidates.items()
        }
        return max(candidates, key=lambda name: (hits[name], name == likeliest))
    if spec.id:
        return None if spec.id == "none" else next(iter(candidates))

    unique = [name for name, cells in candidates.items() if len(set(cells) - {""}) == len(cells)]
    properties = {name for names in SITE_PROPERTIES.values() for name in names}
    textual = (
        name
        for name in unique
        if not any(map(is_number, candidates[name])) and normalise_name(name) not in properties
    )
    return find_name("id", candidates) or find_id_column(unique) or next(textual, None)


def check_unique_ids(table: Table, id_name: str, ids: list[str]) -> None:
    """Refuse a row whose id is missing or came before."""
    first_row: dict[str, int] = {}
    for row, name in enumerate(ids):
        if not name:
            raise table.body.error(row, f"the {id_name} is missing")
        if first_row.setdefault(name, row) != row:
            raise table.body.error(
                row,
                f"{name!r} already came on line {table.body.lines[first_row[name]]}: if other "
                "columns tell the stations apart, give them with commas as `Columns.id`",
            )
