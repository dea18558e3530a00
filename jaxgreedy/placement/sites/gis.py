"""The polygons and points of shapely and geopandas, which come with the `gis` extra."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Protocol, TypeGuard

import numpy as np

from ...errors import InputError
from .base import Sites
from .crs import DEGREES, CrsLike, import_gis, parse_crs, reproject
from .names import axis_kind
from .sphere import LARGEST_LONGITUDE

if TYPE_CHECKING:
    from geopandas import GeoDataFrame, GeoSeries
    from pandas import DataFrame
    from shapely import Geometry

_WHOLE_TURN = 359.99  # An edge of so many degrees of longitude borders a map of the whole Earth.


class Region(Protocol):
    """An area: a shapely polygon or multipolygon, or a GeoSeries or GeoDataFrame of them.

    A bare shapely polygon is in the sites' own coordinates. The other two are converted from their
    coordinate system. `io.read_region` reads one from a file.
    """

    @property
    def geom_type(self) -> Any:
        """The kind of the geometry, or of each one."""


def is_geometry(thing: object) -> bool:
    """Tell whether something comes from shapely or geopandas, without importing either."""
    return hasattr(type(thing), "geom_type")


def is_region(thing: Any) -> TypeGuard[Region]:
    """Tell whether something is a polygon, or holds one."""
    return is_geometry(thing) and any("Polygon" in str(kind) for kind in np.ravel(thing.geom_type))


def map_coordinates(sites: Sites, what: str, crs: CrsLike | None) -> np.ndarray:
    """Return all sites' eastings and northings, (2, sites), in the system of the map `what`."""
    own = sites.coordinate_system
    if own is None and crs is not None and parse_crs(crs).is_geographic:
        raise InputError(
            f"{what} is in degrees, and the sites' coordinate system is unknown: give it as crs"
        )
    coordinates = sites.coordinates(np.arange(sites.size))
    return reproject(coordinates[sites.map_axes()], own, crs)


def mask_inside(sites: Sites, what: str, region: Region) -> np.ndarray:
    """Return a flat mask of the sites that lie in a region or on its border.

    Args:
        sites: sites with two coordinates or more.
        what: the argument's name, for a message.
        region: the polygons.

    Raises:
        InputError: if the region holds no polygon, or it is unclear where it lies.
    """
    if not is_region(region):
        raise InputError(f"{what} must hold polygons")
    shapely = import_gis("shapely")
    crs = getattr(region, "crs", None)
    shapes = np.asarray(region.geometry) if hasattr(region, "geometry") else region
    union = shapely.union_all(shapely.make_valid(shapes))
    shapely.prepare(union)
    x, y = map_coordinates(sites, what, crs)

    in_degrees = bool(sites.lon_lat) if crs is None else crs.is_geographic
    if not in_degrees:
        return shapely.intersects_xy(union, x, y)
    if crs is None and max(map(abs, union.bounds)) > LARGEST_LONGITUDE:
        raise InputError(f"{what} is not in degrees, and does not say what its coordinates are")
    _check_edges(what, shapes)
    # One of the two may count longitudes from -180, and the other from 0.
    hits = [shapely.intersects_xy(union, x + turn, y) for turn in (0, -360, 360)]
    return np.logical_or.reduce(hits)


def _check_edges(what: str, shapes: Region | np.ndarray) -> None:
    """Refuse an edge that spans over half of the longitudes, since it could go round either way."""
    shapely = import_gis("shapely")
    # A collection may hold multipolygons, so it takes two steps to reach the polygons.
    polygons = shapely.get_parts(shapely.get_parts(shapes))
    corners, ring = shapely.get_coordinates(shapely.get_rings(polygons), return_index=True)
    spans = np.where(np.diff(ring) == 0, abs(np.diff(corners[:, 0])), 0)
    ambiguous = np.flatnonzero((spans > 180) & (spans < _WHOLE_TURN))
    if ambiguous.size:
        start, end = corners[ambiguous[0] : ambiguous[0] + 2, 0]
        raise InputError(
            f"{what} has an edge from longitude {start:g} to {end:g}, which could go round the "
            f"Earth either way: if it crosses the date line, cut the polygon there or write "
            f"{min(start, end):g} as {min(start, end) + 360:g}; if not, add a vertex halfway"
        )


def points_to_table(points: GeoDataFrame | GeoSeries | Geometry) -> tuple[DataFrame, str | None]:
    """Return a plain table with columns of coordinates, and their system if they are projected."""
    import pandas as pd

    geopandas = import_gis("geopandas")
    if not hasattr(points, "crs"):
        points = geopandas.GeoSeries(import_gis("shapely").get_parts(points))
    if not (points.geom_type == "Point").all() or points.is_empty.any():
        raise InputError("sites must each be one point")

    if points.crs is not None and points.crs.is_geographic:
        degrees = points.geometry.to_crs(DEGREES)
        table, crs = pd.DataFrame({"lon": degrees.x, "lat": degrees.y}), None
    else:
        table = pd.DataFrame({"x": points.geometry.x, "y": points.geometry.y})
        crs = points.crs.to_wkt() if points.crs else None
    # The geometry replaces any columns of coordinates that came with it.
    others = {
        name: points[name]
        for name in getattr(points, "columns", ())
        if axis_kind(name) not in ("lon", "lat", "x", "y") and name != points.geometry.name
    }
    return table.assign(**others), crs
