"""Coordinate reference systems, through pyproj. It is imported only where two systems differ."""

from __future__ import annotations

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from ...errors import InputError
from .names import normalise_name

if TYPE_CHECKING:
    from pyproj import CRS

CrsLike: TypeAlias = "str | int | CRS | dict[str, Any]"
"""Whatever pyproj reads, such as "EPSG:25832", or the attributes of a CF grid mapping."""

DEGREES = "EPSG:4326"  # Longitudes and latitudes are taken to be those of WGS 84.

_AXIS_UNIT = "metres_per_axis_unit"  # `crs_of_grid_mapping` adds this key to a grid mapping.
# These give the size of each unit of a projection's axes, as `normalise_name` spells it.
_METRES = {
    **dict.fromkeys(("km", "kilometer", "kilometers", "kilometre", "kilometres"), 1000.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("ussurveyfoot", "ussurveyfeet"), 1200 / 3937),
}
_RADIANS = {"rad": 1.0, "radian": 1.0, "radians": 1.0, "microradian": 1e-6, "urad": 1e-6}


def import_gis(name: str) -> ModuleType:
    """Import a library of the `gis` extra, or say how to install it."""
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f'maps and coordinate systems need {name}: install the extra, pip install ".[gis]"'
        ) from None


def parse_crs(crs: CrsLike) -> CRS:
    """Return pyproj's form of a coordinate system, or raise `InputError` if it is unknown."""
    if isinstance(crs, dict) and _AXIS_UNIT in crs:
        return _with_scaled_axes(dict(crs))
    pyproj = import_gis("pyproj")
    try:
        return pyproj.CRS.from_cf(crs) if isinstance(crs, dict) else pyproj.CRS(crs)
    except (pyproj.exceptions.CRSError, KeyError) as error:
        raise InputError(f"unknown coordinate system: {error}") from None


def crs_of_grid_mapping(mapping: dict[str, Any], units: str) -> CrsLike:
    """Return the coordinate system of a CF grid mapping whose x and y have these units.

    A geostationary projection's axes are scan angles, and its metres are those angles times the
    satellite's height.
    """
    unit = normalise_name(units)
    metres = _METRES.get(unit)
    if unit in _RADIANS and "perspective_point_height" in mapping:
        metres = _RADIANS[unit] * float(mapping["perspective_point_height"])
    if metres is None:
        return mapping.get("crs_wkt", mapping)
    return mapping | {_AXIS_UNIT: metres}


def _with_scaled_axes(mapping: dict[str, Any]) -> CRS:
    """Return the system of a grid mapping whose axes are not in metres."""
    metres = mapping.pop(_AXIS_UNIT)
    # CF gives the false origin in the axes' units, and pyproj takes everything in metres.
    for name in mapping.keys() & {"false_easting", "false_northing"}:
        mapping[name] = metres * float(mapping[name])
    definition = parse_crs(mapping).to_json_dict()
    projected = definition.get("source_crs", definition)  # It may be bound to a datum shift.
    for axis in projected["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": f"{metres:g} m", "conversion_factor": metres}
    projected.pop("id", None)
    return import_gis("pyproj").CRS.from_json_dict(definition)


def systems_differ(one: CrsLike | None, other: CrsLike | None) -> bool:
    """Tell whether two coordinate systems are both known, and are not two spellings of one."""
    if one is None or other is None or one == other:
        return False
    return parse_crs(one) != parse_crs(other)


def reproject(xy: np.ndarray, source: CrsLike | None, target: CrsLike | None) -> np.ndarray:
    """Convert (2, n) coordinates, the easting or longitude first, if both systems are known."""
    if source is None or target is None or not systems_differ(source, target):
        return xy
    transformer = import_gis("pyproj").Transformer.from_crs(
        parse_crs(source), parse_crs(target), always_xy=True
    )
    return np.array(transformer.transform(*xy))
