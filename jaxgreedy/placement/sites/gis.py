"""Polygons, points and coordinate systems, through the libraries of the `gis` extra."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from ...errors import InputError
from .names import kind_of, simplified

if TYPE_CHECKING:
    from .sites import Sites

DEGREES = "EPSG:4326"
_AXIS_UNIT = "metres_per_axis_unit"  # A key that `in_axis_units` adds to a grid mapping.
_METRES = {  # In each unit of a projection's axes, as `simplified` spells it.
    **dict.fromkeys(("km", "kilometer", "kilometers", "kilometre", "kilometres"), 1000.0),
    **dict.fromkeys(("ft", "foot", "feet"), 0.3048),
    **dict.fromkeys(("ussurveyfoot", "ussurveyfeet"), 1200 / 3937),
}
_RADIANS = {"rad": 1.0, "radian": 1.0, "radians": 1.0, "microradian": 1e-6, "urad": 1e-6}
Region = Any  # a shapely polygon, or a GeoSeries or GeoDataFrame of them


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f'maps and coordinate systems need {name}: install the extra, pip install ".[gis]"'
        ) from None


def is_geometry(thing: Any) -> bool:
    return hasattr(type(thing), "geom_type")


def is_region(thing: Any) -> bool:
    return is_geometry(thing) and any("Polygon" in str(kind) for kind in np.ravel(thing.geom_type))


def system(crs: Any) -> Any:
    """From whatever pyproj reads, or the attributes of a CF grid mapping."""
    if isinstance(crs, dict) and _AXIS_UNIT in crs:
        return _with_scaled_axes(dict(crs))
    pyproj = library("pyproj")
    try:
        return pyproj.CRS.from_cf(crs) if isinstance(crs, dict) else pyproj.CRS(crs)
    except (pyproj.exceptions.CRSError, KeyError) as error:
        raise InputError(f"unknown coordinate system: {error}") from None


def in_axis_units(mapping: dict[str, Any], units: str) -> Any:
    """Return the coordinate system of a CF grid mapping whose x and y have these units.

    A geostationary projection's axes are scan angles, and its metres are those angles times the
    satellite's height.
    """
    metres = _METRES.get(simplified(units))
    if simplified(units) in _RADIANS and "perspective_point_height" in mapping:
        metres = _RADIANS[simplified(units)] * float(mapping["perspective_point_height"])
    return mapping.get("crs_wkt", mapping) if metres is None else mapping | {_AXIS_UNIT: metres}


def _with_scaled_axes(mapping: dict[str, Any]) -> Any:
    """CF gives the false origin in the axes' units, and pyproj takes everything in metres."""
    metres = mapping.pop(_AXIS_UNIT)
    for name in mapping.keys() & {"false_easting", "false_northing"}:
        mapping[name] = metres * float(mapping[name])
    definition = system(mapping).to_json_dict()
    projected = definition.get("source_crs", definition)  # It may be bound to a datum shift.
    for axis in projected["coordinate_system"]["axis"]:
        axis["unit"] = {"type": "LinearUnit", "name": f"{metres:g} m", "conversion_factor": metres}
    projected.pop("id", None)
    return library("pyproj").CRS.from_json_dict(definition)


def differ(one: Any, other: Any) -> bool:
    """Tell whether two coordinate systems are both known, and are not two spellings of one."""
    return None not in (one, other) and one != other and system(one) != system(other)


def system_of(sites: "Sites") -> Any:
    return DEGREES if sites.lon_lat else sites.crs


def transform(xy: np.ndarray, source: Any, target: Any) -> np.ndarray:
    """Two rows, the easting or longitude first. Without both systems they stay as they are."""
    if not differ(source, target):
        return xy
    transformer = library("pyproj").Transformer
    return np.array(
        transformer.from_crs(system(source), system(target), always_xy=True).transform(*xy)
    )


def east_and_north(sites: "Sites") -> list[int]:
    kinds = [kind_of(name) for name in sites.axis_names]
    if len(kinds) < 2:
        raise InputError("a map needs sites with two coordinates")
    return list(sites.lon_lat or (map(kinds.index, "xy") if {"x", "y"} <= set(kinds) else (0, 1)))


def seen_in(sites: "Sites", indices: np.ndarray, crs: Any, what: str) -> np.ndarray:
    """Some sites' two coordinates in another system."""
    own = system_of(sites)
    if own is None and crs is not None and system(crs).is_geographic:
        raise InputError(
            f"{what} is in degrees, and the sites' coordinate system is unknown: give it as crs"
        )
    return transform(sites.coordinates(indices)[east_and_north(sites)], own, crs)


def inside(sites: "Sites", what: str, region: Region) -> np.ndarray:
    """True for the sites in a region or on its border. Bare shapely is in the sites' own system."""
    if not is_region(region):
        raise InputError(f"{what} must hold polygons")
    shapely, crs = library("shapely"), getattr(region, "crs", None)
    shapes = np.asarray(region.geometry) if hasattr(region, "crs") else region
    whole = shapely.union_all(shapely.make_valid(shapes))
    shapely.prepare(whole)
    x, y = seen_in(sites, np.arange(sites.size), crs, what)
    in_degrees = bool(sites.lon_lat) if crs is None else crs.is_geographic
    if crs is None and in_degrees and max(map(abs, whole.bounds)) > 720:
        raise InputError(f"{what} is not in degrees, and does not say what its coordinates are")
    if in_degrees:
        _require_short_edges(what, shapes)
    turns = (0, -360, 360) if in_degrees else (0,)
    return np.logical_or.reduce([shapely.intersects_xy(whole, x + turn, y) for turn in turns])


def _require_short_edges(what: str, shapes: Any) -> None:
    """An edge that spans over half of the longitudes may be meant to go round either way."""
    shapely = library("shapely")
    rings = shapely.get_rings(shapely.get_parts(shapely.get_parts(shapes)))
    corners, ring = shapely.get_coordinates(rings, return_index=True)
    spans = np.where(np.diff(ring) == 0, abs(np.diff(corners[:, 0])), 0)
    # An edge that goes all the way round is the border of a map of the whole Earth.
    if (ambiguous := np.flatnonzero((spans > 180) & (spans < 359.99))).size:
        start, end = corners[ambiguous[0] : ambiguous[0] + 2, 0]
        raise InputError(
            f"{what} has an edge from longitude {start:g} to {end:g}, which could go round the "
            f"Earth either way: if it crosses the date line, cut the polygon there or write "
            f"{min(start, end):g} as {min(start, end) + 360:g}; if not, add a vertex halfway"
        )


def as_table(points: Any) -> tuple[Any, Any]:
    """A plain DataFrame with columns for the position, and their system if they are projected."""
    pandas, geopandas = library("pandas"), library("geopandas")
    if not hasattr(points, "crs"):
        points = geopandas.GeoSeries(library("shapely").get_parts(points))
    if not (points.geom_type == "Point").all() or points.is_empty.any():
        raise InputError("sites must each be one point")
    projected = points.crs is None or not points.crs.is_geographic
    at = points.geometry if projected else points.geometry.to_crs(DEGREES)
    names = ("x", "y") if projected else ("lon", "lat")
    position = pandas.DataFrame(dict(zip(names, (at.x, at.y), strict=True)))
    rest = [n for n in getattr(points, "columns", ()) if kind_of(n) not in ("lon", "lat", "x", "y")]
    others = {name: points[name] for name in rest if name != points.geometry.name}
    return position.assign(**others), points.crs.to_wkt() if projected and points.crs else None
