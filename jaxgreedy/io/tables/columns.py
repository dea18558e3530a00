"""What the user may say of a table's columns, and what their names say."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from ...placement.sites.names import axis_kind, coordinate_columns, find_name, normalise_name
from ..gaps import GapMarks
from ..source import as_list, format_names
from .sheet import SAMPLE_ROWS, Row, Sheet, normalise_label
from .table import Table

# These are the usual names of a site's optional columns, by the field of `Columns` for each.
SITE_PROPERTIES = {
    "cost": ("cost", "costs", "price"),
    "existing": ("existing", "exists", "built", "installed", "isexisting"),
    "candidate": ("candidate", "candidates", "allowed", "iscandidate"),
}
_STATION_COLUMN = re.compile(
    "(stations?|stn|site|gauge|gage|sensor|buoy|well|monitor|location|monitoringlocation)"
    "(id|identifier|no|nr|num|number|code|name)?"
)


@dataclass(frozen=True)
class Columns:
    """Which columns hold what, where their names are not the usual ones, and how to read them.

    Names match in any letter case. In a file without a header, the columns are named "1", "2" and
    so on. `read_stations` refuses a name that no table has, except among `others`.

    Attributes:
        id: the stations' ids. Several names with commas make one key. "none" says there are none.
        x: the first planar coordinate, or the easting.
        y: the second planar coordinate, or the northing.
        lon: the longitude in degrees.
        lat: the latitude in degrees.
        cost: the cost of a sensor at each site.
        existing: yes or no, for whether a site has a sensor already.
        candidate: yes or no, for whether a site may get a sensor.
        time: the readings' times. Several names with commas go from the largest unit to the
            smallest. "none" says that there are none.
        value: the readings, in a table that has a row for each.
        decimal: the decimal mark, "." or ",", where the numbers leave it open.
        gap: more marks for a missing reading. With "none", codes such as -999 are readings.
        crs: the coordinate system of x and y, such as "EPSG:25832".
        others: more columns of numbers to read from the site table, such as covariates.
        select: values by the names of columns. Only the rows that have those values are read.
        repeats: how to merge several readings of one station and time: "mean", "first", "last",
            "min" or "max".

    >>> import tempfile
    >>> from pathlib import Path
    >>> import jaxgreedy as jg
    >>> columns = jg.io.Columns(id="Well", x="RW", y="HW", select={"Active": "yes"})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "wells.csv")
    ...     _ = path.write_text("Well;RW;HW;Active\\nA;1,5;2;yes\\nB;4;3;no\\nC;6;1;yes\\n")
    ...     jg.io.read_stations(path, columns=columns).sites.ids
    ['A', 'C']
    """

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
    gap: GapMarks | None = None
    crs: str | None = None
    others: tuple[str, ...] = ()
    select: Mapping[str, object] | None = None
    repeats: str | None = None

    @property
    def gaps(self) -> list[str]:
        """The marks of `gap`, each as text."""
        return [str(mark) for mark in as_list(self.gap)]


def find_id_column(names: Iterable[str]) -> str | None:
    """Return the name that most likely holds the stations' ids. A code comes before a name."""
    names = list(names)
    alike = [name for name in names if _STATION_COLUMN.fullmatch(normalise_name(name))]
    alike.sort(key=lambda name: normalise_name(name).endswith("name"))
    return find_name("id", names) or next(iter(alike), None)


def is_site_header(row: Row, spec: Columns) -> bool:
    """Tell whether a row names the columns of coordinates."""
    if sum(map(bool, row)) < 2:
        return False
    given = {name.casefold() for name in (spec.x, spec.lon) if name and not name.isdecimal()}
    return any(cell.casefold() in given for cell in row) or len(coordinate_columns(row)) > 1


def has_sites(sheet: Sheet, spec: Columns) -> bool:
    """Tell whether one of a sheet's first rows or comments names the columns of coordinates."""
    rows = [*sheet.rows[:SAMPLE_ROWS], *(row for _, row in sheet.leading_comments)]
    return any(is_site_header(row, spec) for row in rows)


def find_axes(table: Table, spec: Columns) -> dict[str, str]:
    """Return the axis that each column of coordinates is, by its name. There may be none."""
    given = {axis: name for axis in ("lon", "lat", "x", "y") if (name := getattr(spec, axis))}
    if given:
        if set(given) not in ({"lon", "lat"}, {"x", "y"}, {"x"}):
            raise table.error(
                "name both `Columns.lon` and `Columns.lat`, or `Columns.x` and `Columns.y`"
            )
        return {table.require_one(name): axis for axis, name in given.items()}
    axes = {name: axis_kind(name) for name in coordinate_columns(table.columns)}
    complete = list(axes.values()) in (["lon", "lat"], ["x"], ["x", "y"], ["x", "y", "z"])
    return axes if complete else {}


def select_rows(table: Table, spec: Columns) -> np.ndarray:
    """Return a mask of the rows that have the selected values, in the columns that exist here."""
    kept = np.ones(len(table.body.lines), bool)
    for name, value in (spec.select or {}).items():
        if not table.find(name):
            continue
        column, wanted = table.column(name), normalise_label(str(value))
        distinct = dict.fromkeys(column)
        matches = {cell for cell in distinct if normalise_label(cell) == wanted}
        kept &= np.fromiter(map(matches.__contains__, column), bool)
        if not kept.any():
            raise table.error(f"`select` leaves no row: {name!r} holds {format_names(distinct)}")
    return kept
