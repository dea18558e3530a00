"""What the dimensions and coordinates of a DataArray mean."""

import math
import re
from typing import Any

import numpy as np

from ...errors import InputError
from ...results import plain
from . import gis
from .names import coordinate_columns, simplified, usual
from .sites import Grid, Points, Sites

_SPACE = re.compile("latitude|longitude|projection|depth|height|altitude|level|pressure", re.I)
_CF = {
    "lon": ("longitude", r"degrees?_?e(ast)?"),
    "lat": ("latitude", r"degrees?_?n(orth)?"),
}


def time_dimension(field: Any) -> Any:
    """The dimension of a DataArray along which snapshots lie, or None if it is one snapshot."""
    for coordinate in field.coords.values():
        attrs = coordinate.attrs
        dated = coordinate.dtype.kind == "M" or " since " in str(attrs.get("units", ""))
        marked = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
        if coordinate.ndim == 1 and coordinate.size > 1 and (dated or marked):
            return coordinate.dims[0]
    if (named := usual("time", field.dims)) is not None:
        return named
    spatial = {dim for c in lon_lat(field) for dim in c.dims} | {*coordinate_columns(field.dims)}
    spatial |= {dim for c in field.coords.values() if _is_spatial(c) for dim in c.dims}
    others = [d for d in field.dims if d not in spatial and d != usual("id", field.dims)]
    return others[0] if others and field.ndim > 1 else None


def _is_spatial(coordinate: Any) -> bool:
    attrs = coordinate.attrs
    names = f"{coordinate.name} {attrs.get('standard_name', '')}"
    return attrs.get("axis") in ("X", "Y", "Z") or "positive" in attrs or bool(_SPACE.search(names))


def lon_lat(field: Any) -> list[Any]:
    """The longitude and latitude coordinates, by their CF attributes or else their names."""
    found = []
    for kind, (standard, units) in _CF.items():
        marked = [
            name
            for name, coordinate in field.coords.items()
            if coordinate.attrs.get("standard_name") == standard
            or re.fullmatch(units, str(coordinate.attrs.get("units", "")), re.IGNORECASE)
        ]
        found.append(marked[0] if marked else usual(kind, field.coords))
    if None in found and _mapping(field).get("grid_mapping_name") == "latitude_longitude":
        found = [usual(kind, field.coords) for kind in "xy"]
    return [] if None in found else [field.coords[name] for name in found]


def _mapping(field: Any) -> dict[str, Any]:
    """The attributes of its CF grid mapping, as netCDF and rioxarray carry it."""
    marks = {"grid_mapping_name", "crs_wkt"}
    found = (c.attrs for c in field.coords.values() if not c.ndim and marks & c.attrs.keys())
    return plain(next(found, {}))


def system_of_field(field: Any) -> Any:
    """The coordinate system of its positions, if it says."""
    if any(c.ndim == 1 for c in lon_lat(field)) or not (mapping := _mapping(field)):
        return gis.DEGREES if lon_lat(field) else None
    x = usual("x", field.coords)
    if x is not None and simplified(field[x].attrs.get("units", "")) in (
        "km",
        "kilometers",
        "kilometres",
    ):
        return gis.in_kilometres(mapping)
    return mapping.get("crs_wkt", mapping)


def position_coordinates(snapshot: Any) -> dict[Any, Any]:
    """The coordinates that say where the cells are, by the name of their axis."""
    if pair := lon_lat(snapshot):
        return dict(zip(("lon", "lat"), pair, strict=True))
    return {n: snapshot[n] for n in coordinate_columns(snapshot.coords) if snapshot[n].ndim}


def ids_of(snapshot: Any) -> list[Any] | None:
    """The labels along a dimension of stations."""
    if snapshot.ndim != 1:
        return None
    along = {name: c for name, c in snapshot.coords.items() if c.ndim}
    roles = [c for c in along.values() if c.attrs.get("cf_role")]
    label = roles[0] if roles else along.get(usual("id", along) or snapshot.dims[0])
    axes = [c.name for c in position_coordinates(snapshot).values()]
    if label is None or label.name in axes or label.dtype.kind == "f":
        return None
    return label.to_numpy().astype(str if label.dtype.kind == "S" else object).tolist()


def on_cells(coordinate: Any, snapshot: Any) -> np.ndarray:
    """A coordinate's value at each cell, in C order."""
    return coordinate.variable.set_dims(snapshot.sizes).to_numpy().ravel()


def unfolded(field: Any) -> tuple[np.ndarray, Any]:
    """A (time, cell) array, and one snapshot with the coordinates that hold at all times."""
    time = time_dimension(field)
    field = field.squeeze([d for d in field.dims if d != time and field.sizes[d] == 1])
    snapshot = field
    if time is not None:
        field = field.transpose(time, ...)
        moving = [name for name, c in field.coords.items() if time in c.dims]
        snapshot = field.drop_vars(moving).isel({time: 0})
    if not snapshot.ndim:
        raise InputError("the readings hold one site only")
    return field.to_numpy().reshape(-1, math.prod(snapshot.shape)), snapshot


def sites_of(snapshot: Any, empty: np.ndarray) -> Sites:
    """The cells of a snapshot as sites. Those that are always `empty` need no position."""
    columns = position_coordinates(snapshot)
    along = {c.dims[0]: (name, c) for name, c in columns.items() if c.ndim == 1}
    sites: Sites
    if snapshot.ndim > 1 and len(along) == len(columns):
        axes = [along.get(dim, (dim, snapshot[dim])) for dim in snapshot.dims]
        known = [c.dtype.kind in "fiu" and c.name in snapshot.coords for _, c in axes]
        values = [c if k else np.arange(c.size) for (_, c), k in zip(axes, known, strict=True)]
        sites = Grid(*values, axis_names=[name for name, _ in axes])
        sites.counted = not all(known)
    else:
        table = [on_cells(column, snapshot) for column in columns.values()]
        coordinates = np.stack(table, axis=1) if table else np.empty((snapshot.size, 0))
        coordinates[np.isnan(coordinates).any(axis=1) & empty] = 0
        ids = ids_of(snapshot)
        sites = Points(coordinates, ids, axis_names=list(columns), shape=snapshot.shape)
    sites.dims, sites.crs = snapshot.dims, None if sites.lon_lat else system_of_field(snapshot)
    return sites
