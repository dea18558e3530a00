"""What the user may say of a table's columns, and what their names say."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...placement.sites.names import coordinate_columns, simplified, usual
from ..source import listed, several
from .sheet import SAMPLE, Row, Sheet, loosely
from .table import Table

MARKS = {
    "cost": ("cost", "costs", "price"),
    "existing": ("existing", "exists", "built", "installed", "isexisting"),
    "candidate": ("candidate", "candidates", "allowed", "iscandidate"),
}
REPEATS = ("mean", "first", "last", "min", "max")
_STATION = re.compile(
    "(stations?|stn|site|gauge|gage|sensor|buoy|well|monitor|location|monitoringlocation)"
    "(id|identifier|no|nr|num|number|code|name)?"
)


@dataclass(frozen=True)
class Columns:
    """Names for the columns whose own are not the usual ones, and how to take their cells."""

    id: str | None = None  # several, with commas, make one key; "none" if there is none
    x: str | None = None
    y: str | None = None
    lon: str | None = None
    lat: str | None = None
    cost: str | None = None
    existing: str | None = None
    candidate: str | None = None
    time: str | None = None  # as for id, the largest unit first
    value: str | None = None
    decimal: str | None = None
    gap: str | float | Sequence[str | float] | None = None
    crs: str | None = None  # the coordinate system of x and y, such as EPSG:25832
    others: tuple[str, ...] = ()  # columns of numbers to read too, such as covariates
    select: Mapping[str, Any] | None = None  # keep the rows that have these values
    repeats: str | None = None  # how to merge readings of one station and time

    @property
    def gaps(self) -> list[str]:
        return [str(mark) for mark in several(self.gap)]


def id_column(names: Iterable[str]) -> str | None:
    """A code comes before a name."""
    names = list(names)
    alike = [name for name in names if _STATION.fullmatch(simplified(name))]
    alike.sort(key=lambda name: simplified(name).endswith("name"))
    return usual("id", names) or next(iter(alike), None)


def is_site_header(row: Row, names: Columns) -> bool:
    given = {name.casefold() for name in (names.x, names.lon) if name and not name.isdecimal()}
    return sum(map(bool, row)) > 1 and bool(
        given & {cell.casefold() for cell in row} or len(coordinate_columns(row)) > 1
    )


def has_sites(sheet: Sheet, names: Columns) -> bool:
    rows = [*sheet.rows[:SAMPLE], *(row for _, row in sheet.remarks)]
    return any(is_site_header(row, names) for row in rows)


def axes_of(table: Table, names: Columns) -> dict[str, str]:
    """Each coordinate's column, and the axis that it is. It is empty if there are none."""
    given = {axis: name for axis in ("lon", "lat", "x", "y") if (name := getattr(names, axis))}
    if given and set(given) not in ({"lon", "lat"}, {"x", "y"}, {"x"}):
        raise table.error(
            "name both `Columns.lon` and `Columns.lat`, or `Columns.x` and `Columns.y`"
        )
    if given:
        return {table.one_named(name): axis for axis, name in given.items()}
    found = coordinate_columns(table.columns)
    axes = {n: next(a for a in ("lon", "lat", "x", "y", "z") if usual(a, [n])) for n in found}
    whole = list(axes.values()) in (["lon", "lat"], ["x"], ["x", "y"], ["x", "y", "z"])
    return axes if whole else {}


def selected(table: Table, names: Columns) -> np.ndarray:
    """True for the rows that have the selected values, in those columns that this table has."""
    kept = np.ones(len(table.body.lines), bool)
    for name, value in (names.select or {}).items():
        if table.find(name):
            cells = dict.fromkeys(column := table.column(name))
            alike = {cell for cell in cells if loosely(cell) == loosely(str(value))}
            kept &= np.fromiter(map(alike.__contains__, column), bool)
            if not kept.any():
                raise table.error(f"`select` leaves no row: {name!r} holds {listed(cells)}")
    return kept
