"""What the dimensions and coordinates of a DataArray mean.

A *field* is a DataArray that may have a dimension of time. A *snapshot* is a field at one time.
"""

from __future__ import annotations

import math
import re
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from ...results import plain
from .axis_marks import AxisKind, is_marked
from .crs import DEGREES, CrsLike, crs_of_grid_mapping
from .names import coordinate_columns, find_name, normalise_name

if TYPE_CHECKING:
    from xarray import DataArray

_SPATIAL_WORD = re.compile(
    "latitude|longitude|projection|depth|height|altitude|level|pressure", re.IGNORECASE
)
# Ocean and weather models start the name of their vertical dimension like this.
_VERTICAL_NAME = re.compile(
    r"[a-z]?lev|z$|z_|n[zk]$|k$|s_(rho|w)$|sig|bottom_top|isobaric|layer|deptht", re.IGNORECASE
)
_PRESSURE_UNITS = ("pa", "hpa", "mb", "mbar", "millibar", "millibars", "dbar")
_LENGTH_UNITS = ("m", "km", "meters", "metres")


def time_dimension(field: DataArray) -> Hashable | None:
    """Return the dimension along which a field's snapshots lie, or None if it is one snapshot.

    It is that of a coordinate of times, or else the one that is named like a time, or else the
    first that is not spatial.

    >>> import xarray as xr
    >>> time_dimension(xr.DataArray(np.zeros((2, 3, 4)), dims=("lat", "lon", "step")))
    'step'
    """
    angles, named = find_lon_lat(field), find_name("time", field.dims)
    # A date that a station has, such as that of its building, is not the time of the readings.
    of_stations = set()
    if field.ndim > 1:
        angle_names = [angle.name for angle in angles]
        for coord in [*angles, *field.coords.values()]:
            if "cf_role" in coord.attrs or coord.name in angle_names:
                of_stations.add(coord.dims)
    times = [
        coord
        for coord in field.coords.values()
        if coord.ndim == 1 and coord.size > 1 and coord.dims not in of_stations and is_time(coord)
    ]
    if times:
        best = max(times, key=lambda coord: (coord.name in field.dims, named in coord.dims))
        return best.dims[0]
    if named is not None:
        return named
    others = _non_spatial_dimensions(field, angles)
    return others[0] if others and field.ndim > 1 else None


def is_time(coord: Any) -> bool:
    """Tell whether a DataArray or a Variable holds times, by its type, units or attributes."""
    dated = coord.dtype.kind == "M" or " since " in str(coord.attrs.get("units", ""))
    return dated or is_marked(coord, "T")


def extra_dimensions(field: DataArray) -> list[Hashable]:
    """Return the dimensions that are neither time nor space, such as an ensemble's.

    Only a field whose coordinates say where its cells are can be known to have any.
    """
    _, snapshot = split_time(field)
    coords = list(spatial_coordinates(snapshot).values())
    return _non_spatial_dimensions(snapshot, coords) if len(coords) > 1 else []


def _non_spatial_dimensions(field: DataArray, known_spatial: list[DataArray]) -> list[Hashable]:
    coords = [*known_spatial, *filter(_is_spatial, field.coords.values())]
    spatial = {dim for coord in coords for dim in coord.dims}
    spatial |= {*coordinate_columns(field.dims), find_name("id", field.dims)}
    return [
        dim
        for dim in field.dims
        if not (dim in spatial or _VERTICAL_NAME.match(str(dim)) or _SPATIAL_WORD.search(str(dim)))
    ]


def _is_spatial(coord: DataArray) -> bool:
    names = f"{coord.name} {coord.attrs.get('standard_name', '')}"
    return (
        is_marked(coord, "X", "Y", "Z")
        or bool(_SPATIAL_WORD.search(names))
        or normalise_name(coord.attrs.get("units")) in _PRESSURE_UNITS
    )


def find_lon_lat(field: DataArray, scalar: bool = False) -> list[DataArray]:
    """Return a field's true longitude and latitude in degrees, or an empty list if it has none.

    Args:
        field: the DataArray. Its coordinates are known by their CF attributes, or else their names.
        scalar: whether one position for the whole field counts. It may be a station's, but it may
            also be the origin of a projection.

    Raises:
        InputError: if they are rotated, and no grid mapping gives the pole.
    """
    mapping = _grid_mapping(field)
    names = [_find_angle(field, "lon", "longitude"), _find_angle(field, "lat", "latitude")]
    if None in names and mapping.get("grid_mapping_name") == "latitude_longitude":
        names = [find_name("x", field.coords), find_name("y", field.coords)]
    if None in names:
        return []
    lon, lat = (_in_degrees(field.coords[name]) for name in names)
    if field.ndim and not (scalar or lon.ndim or lat.ndim):
        return []
    are_axes = lon.name in field.dims and lat.name in field.dims
    if (are_axes and "grid_north_pole_latitude" in mapping) or _is_rotated(lon) or _is_rotated(lat):
        return _unrotate(lon, lat, mapping)
    return [lon, lat]


def _find_angle(field: DataArray, kind: str, mark: AxisKind) -> Hashable | None:
    """Return the name of a longitude or latitude. One that varies and is not rotated is best."""
    coords = sorted(field.coords.items(), key=lambda item: (not item[1].ndim, _is_rotated(item[1])))
    for name, coord in coords:
        if is_marked(coord, mark) and normalise_name(coord.attrs.get("units")) not in _LENGTH_UNITS:
            return name
    return find_name(kind, field.coords)


def _is_rotated(coord: DataArray) -> bool:
    return str(coord.attrs.get("standard_name")).startswith("grid_l")


def _in_degrees(angle: Any) -> DataArray:
    in_radians = str(angle.attrs.get("units")).lower().startswith("rad")
    return np.degrees(angle) if in_radians else angle


def _unrotate(lon: Any, lat: Any, mapping: dict[str, Any]) -> list[DataArray]:
    """Return the true angles of DataArrays on CF's `rotated_latitude_longitude` grid mapping."""
    if "grid_north_pole_latitude" not in mapping:
        raise InputError(
            f"{lon.name!r} and {lat.name!r} are rotated, and no grid mapping gives the pole"
        )
    x = np.radians(lon.astype(float) - mapping.get("north_pole_grid_longitude", 0))
    y = np.radians(lat.astype(float))
    tilt = np.radians(mapping["grid_north_pole_latitude"])
    # These are a unit vector's parts along the Earth's axis, and away from the pole's meridian.
    polar = np.sin(y) * np.sin(tilt) + np.cos(y) * np.cos(x) * np.cos(tilt)
    away = np.cos(y) * np.cos(x) * np.sin(tilt) - np.sin(y) * np.cos(tilt)
    sideways = np.cos(y) * np.sin(x)
    east = np.degrees(np.arctan2(sideways, away)) + mapping["grid_north_pole_longitude"]
    north = np.degrees(np.arcsin(polar.clip(-1, 1)))
    return [(east % 360 - 180).rename(lon.name), north.rename(lat.name)]


def _grid_mapping(field: DataArray) -> dict[str, Any]:
    """Return the attributes of a field's CF grid mapping, as netCDF and rioxarray carry it."""
    for coord in field.coords.values():
        if not coord.ndim and {"grid_mapping_name", "crs_wkt"} & coord.attrs.keys():
            return plain(coord.attrs)
    return {}


def crs_of_field(field: DataArray) -> CrsLike | None:
    """Return the coordinate system of a field's axes, or None if it does not say."""
    angles, mapping = find_lon_lat(field), _grid_mapping(field)
    if any(angle.ndim == 1 for angle in angles) or not mapping:
        return DEGREES if angles else None
    x = find_name("x", field.coords)
    return crs_of_grid_mapping(mapping, "" if x is None else str(field[x].attrs.get("units")))


def spatial_coordinates(snapshot: DataArray) -> dict[Hashable, DataArray]:
    """Return the coordinates that say where the cells are, by the name of their axis."""
    if angles := find_lon_lat(snapshot):
        return {"lon": angles[0], "lat": angles[1]}
    varying = [name for name, coord in snapshot.coords.items() if coord.ndim]
    return {name: snapshot[name] for name in coordinate_columns(varying)}


def station_ids(snapshot: DataArray) -> list[Hashable] | None:
    """Return the labels along a snapshot's one dimension of stations, or None if it has none."""
    if snapshot.ndim != 1:
        return None
    varying = {name: coord for name, coord in snapshot.coords.items() if coord.ndim}
    declared = [coord for coord in varying.values() if coord.attrs.get("cf_role")]
    ids = declared[0] if declared else varying.get(find_name("id", varying) or snapshot.dims[0])
    spatial = [coord.name for coord in spatial_coordinates(snapshot).values()]
    if ids is None or ids.name in spatial or ids.dtype.kind == "f":
        return None
    return ids.to_numpy().astype(str if ids.dtype.kind == "S" else object).tolist()


def broadcast_to_cells(coord: DataArray, snapshot: DataArray) -> np.ndarray:
    """Return a coordinate's value at each cell of a snapshot, in C order."""
    return coord.variable.set_dims(snapshot.sizes).to_numpy().ravel()


def split_time(field: DataArray) -> tuple[Hashable | None, DataArray]:
    """Return the dimension of time, and the first snapshot with the coordinates of all times.

    Raises:
        InputError: if the field has no times, or its cells move.
    """
    time = time_dimension(field)
    field = field.squeeze([dim for dim in field.dims if dim != time and field.sizes[dim] == 1])
    if time is None:
        return None, field
    if not field.sizes[time]:
        raise InputError("the readings hold no times")
    # Some models, such as WRF, write the longitudes and latitudes again at every time.
    repeated = [angle.name for angle in find_lon_lat(field) if time in angle.dims]
    for name in repeated:
        angle = field[name].variable
        if not angle.broadcast_equals(angle.isel({time: 0})):
            raise InputError(f"{name!r} changes with time, and sites must stay where they are")
    changing = [
        name for name, coord in field.coords.items() if time in coord.dims and name not in repeated
    ]
    return time, field.drop_vars(changing).isel({time: 0})


def flatten_field(field: DataArray) -> tuple[np.ndarray, DataArray]:
    """Return a field's values as a (time, cell) array, and its first snapshot."""
    time, snapshot = split_time(field)
    if not snapshot.ndim:
        raise InputError("the readings hold one site only")
    if time is not None:
        field = field.transpose(time, ...)
    return field.to_numpy().reshape(-1, math.prod(snapshot.shape)), snapshot
