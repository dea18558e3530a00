"""What the dimensions and coordinates of a DataArray mean."""

import math
import re
from typing import Any

import numpy as np

from ...errors import InputError
from ...results import plain
from . import gis
from .axis_marks import AxisKind, is_marked
from .names import coordinate_columns, kind_of, simplified, usual
from .sites import Grid, Points, Sites

_SPACE = re.compile("latitude|longitude|projection|depth|height|altitude|level|pressure", re.I)
_VERTICAL = re.compile(
    r"[a-z]?lev|z$|z_|n[zk]$|k$|s_(rho|w)$|sig|bottom_top|isobaric|layer|deptht", re.I
)
_ANGLES: dict[str, AxisKind] = {"lon": "longitude", "lat": "latitude"}
_PRESSURES = ("pa", "hpa", "mb", "mbar", "millibar", "millibars", "dbar")


def time_dimension(field: Any) -> Any:
    """The dimension of a DataArray along which snapshots lie, or None if it is one snapshot."""
    pair, named = lon_lat(field), usual("time", field.dims)
    # A date that a station has, such as that of its building, is not the time of the readings.
    stations = {
        c.dims
        for c in [*pair, *field.coords.values()]
        if field.ndim > 1 and ("cf_role" in c.attrs or c.name in [p.name for p in pair])
    }
    clocks = [
        c
        for c in field.coords.values()
        if c.ndim == 1 and c.size > 1 and c.dims not in stations and is_time(c)
    ]
    if clocks:
        return max(clocks, key=lambda c: (c.name in field.dims, named in c.dims)).dims[0]
    if named is not None:
        return named
    others = _not_spatial(field, pair)
    return others[0] if others and field.ndim > 1 else None


def is_time(coordinate: Any) -> bool:
    dated = coordinate.dtype.kind == "M" or " since " in str(coordinate.attrs.get("units", ""))
    return dated or is_marked(coordinate, "T")


def _not_spatial(field: Any, pair: list[Any]) -> list[Any]:
    spatial = {dim for c in pair for dim in c.dims} | {*coordinate_columns(field.dims)}
    spatial |= {dim for c in field.coords.values() if _is_spatial(c) for dim in c.dims}
    spatial |= {d for d in field.dims if _VERTICAL.match(str(d)) or _SPACE.search(str(d))}
    return [d for d in field.dims if d not in spatial and d != usual("id", field.dims)]


def extra_dimensions(field: Any) -> list[Any]:
    """Those that are neither time nor space, such as an ensemble's, where positions are known."""
    snapshot = split(field)[1]
    places = list(position_coordinates(snapshot).values())
    return _not_spatial(snapshot, places) if len(places) > 1 else []


def _is_spatial(coordinate: Any) -> bool:
    attrs = coordinate.attrs
    names = f"{coordinate.name} {attrs.get('standard_name', '')}"
    marked = is_marked(coordinate, "X", "Y", "Z")
    return marked or bool(_SPACE.search(names)) or simplified(attrs.get("units")) in _PRESSURES


def lon_lat(field: Any, scalar: bool = False) -> list[Any]:
    """True longitude and latitude in degrees, by their CF attributes or else their names.

    One position for a whole field, such as a projection's origin, counts only with `scalar`.
    """
    coords = sorted(field.coords.items(), key=lambda item: (not item[1].ndim, _is_rotated(item[1])))
    found = [
        next((name for name, c in coords if is_marked(c, standard) and _is_angle(c)), None)
        or usual(kind, field.coords)
        for kind, standard in _ANGLES.items()
    ]
    if None in found and _mapping(field).get("grid_mapping_name") == "latitude_longitude":
        found = [usual(kind, field.coords) for kind in "xy"]
    pair = [] if None in found else [_in_degrees(field.coords[name]) for name in found]
    if field.ndim and not scalar and not any(c.ndim for c in pair):
        return []
    pole = _mapping(field) if pair and all(c.name in field.dims for c in pair) else {}
    if "grid_north_pole_latitude" in pole or any(map(_is_rotated, pair)):
        return _unrotated(*pair, _mapping(field))  # type: ignore[call-arg]
    return pair


def _is_rotated(coordinate: Any) -> bool:
    return str(coordinate.attrs.get("standard_name")).startswith("grid_l")


def _is_angle(coordinate: Any) -> bool:
    return simplified(coordinate.attrs.get("units")) not in ("m", "km", "meters", "metres")


def _in_degrees(angle: Any) -> Any:
    if not str(angle.attrs.get("units")).lower().startswith("rad"):
        return angle
    return np.degrees(angle)


def _unrotated(lon: Any, lat: Any, pole: dict[str, Any]) -> list[Any]:
    if "grid_north_pole_latitude" not in pole:
        raise InputError(
            f"{lon.name!r} and {lat.name!r} are rotated, and no grid mapping gives the pole"
        )
    x = np.radians(lon.astype(float) - pole.get("north_pole_grid_longitude", 0))
    y = np.radians(lat.astype(float))
    tilt = np.radians(pole["grid_north_pole_latitude"])
    up = np.sin(y) * np.sin(tilt) + np.cos(y) * np.cos(x) * np.cos(tilt)
    away = np.cos(y) * np.cos(x) * np.sin(tilt) - np.sin(y) * np.cos(tilt)
    east = np.degrees(np.arctan2(np.cos(y) * np.sin(x), away)) + pole["grid_north_pole_longitude"]
    return [
        (east % 360 - 180).rename(lon.name),
        np.degrees(np.arcsin(up.clip(-1, 1))).rename(lat.name),
    ]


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
    return gis.in_axis_units(mapping, "" if x is None else str(field[x].attrs.get("units")))


def position_coordinates(snapshot: Any) -> dict[Any, Any]:
    """The coordinates that say where the cells are, by the name of their axis."""
    if pair := lon_lat(snapshot):
        return dict(zip(("lon", "lat"), pair, strict=True))
    return {
        n: snapshot[n] for n in coordinate_columns(n for n, c in snapshot.coords.items() if c.ndim)
    }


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


def split(field: Any) -> tuple[Any, Any]:
    """The dimension of time, and one snapshot with the coordinates that hold at all times."""
    time = time_dimension(field)
    field = field.squeeze([d for d in field.dims if d != time and field.sizes[d] == 1])
    if time is None:
        return None, field
    if not field.sizes[time]:
        raise InputError("the readings hold no times")
    places = [c.name for c in lon_lat(field) if time in c.dims]
    for name in places:
        if not (place := field[name].variable).broadcast_equals(place.isel({time: 0})):
            raise InputError(f"{name!r} changes with time, and sites must stay where they are")
    moving = [name for name, c in field.coords.items() if time in c.dims and name not in places]
    return time, field.drop_vars(moving).isel({time: 0})


def unfolded(field: Any) -> tuple[np.ndarray, Any]:
    """A (time, cell) array, and its first snapshot."""
    time, snapshot = split(field)
    if not snapshot.ndim:
        raise InputError("the readings hold one site only")
    field = field if time is None else field.transpose(time, ...)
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
        # An index is never a position, whatever its dimension is called.
        names = [
            n if k or kind_of(n) not in ("lon", "lat") else f"{n}_index"
            for (n, _), k in zip(axes, known, strict=True)
        ]
        sites = Grid(*values, axis_names=names)
        sites.counted = not all(known)
    else:
        table = [on_cells(column, snapshot) for column in columns.values()]
        coordinates = np.stack(table, axis=1) if table else np.empty((snapshot.size, 0))
        coordinates[np.isnan(coordinates).any(axis=1) & empty] = 0
        ids = ids_of(snapshot)
        sites = Points(coordinates, ids, axis_names=list(columns), shape=snapshot.shape)
    sites.dims, sites.crs = snapshot.dims, None if sites.lon_lat else system_of_field(snapshot)
    return sites
