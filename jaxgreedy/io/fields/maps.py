"""Polygons, points and rasters from the files of a GIS. All but netCDF need the `gis` extra."""

from __future__ import annotations

import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ...placement.sites.crs import import_gis
from ...placement.sites.gis import is_region, points_to_table
from ...placement.sites.readings import BYTES_PER_READING
from ...runtime import memory
from ..gaps import without_lowest_code
from ..source import parsing, reading

if TYPE_CHECKING:
    from geopandas import GeoDataFrame
    from pandas import DataFrame
    from xarray import DataArray

_VECTOR_ENDINGS = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".fgb")
_RASTER_ENDINGS = (".tif", ".tiff")


def is_vector(path: Path) -> bool:
    """Tell whether a file holds shapes. A zip archive is opened, since it may hold a table."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(Path(name).suffix.lower() in _VECTOR_ENDINGS for name in archive.namelist())
    return path.suffix.lower() in _VECTOR_ENDINGS


def read_region(path: str | Path, layer: str | None = None) -> GeoDataFrame:
    """Read polygons, for arguments such as `within`, `outside` and `weights`.

    Args:
        path: a GeoJSON, GeoPackage or FlatGeobuf file, or a shapefile, which may be zipped.
        layer: the layer to take, if several hold polygons.

    Returns:
        The shapes with their attributes, in the file's own coordinate system.

    Raises:
        InputError: if the file is damaged or holds no polygons, or the `gis` extra is missing.

    >>> import json, tempfile
    >>> triangle = {"type": "Polygon", "coordinates": [[[8, 47], [9, 47], [9, 48], [8, 47]]]}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = Path(folder, "park.geojson")
    ...     _ = path.write_text(json.dumps(triangle))
    ...     park = read_region(path)  # doctest: +SKIP
    >>> park.geom_type.tolist(), park.crs.to_epsg()  # doctest: +SKIP
    (['Polygon'], 4326)
    """
    with reading(path) as path:
        shapes = _read_shapes(path, "Polygon", layer)
        if not is_region(shapes):
            raise InputError("it holds no polygons")
        return shapes


def read_points(path: Path) -> tuple[DataFrame, str | None]:
    """Return a plain table with a row for each point, and their system if they are projected."""
    return points_to_table(_read_shapes(path, "Point", None))


def _read_shapes(path: Path, kind: str, layer: str | None) -> GeoDataFrame:
    """Return the layer that was asked for, or else the only one with shapes of this kind."""
    geopandas = import_gis("geopandas")
    with parsing("a map"):
        layers = geopandas.list_layers(path.resolve())
        if layer is None and len(layers) > 1:
            names = layers.name[layers.geometry_type.str.contains(kind, na=False)].tolist()
            if len(names) != 1:
                raise InputError(
                    f"it has several layers: name one, as in {path.name}:{layers.name[0]}"
                )
            layer = names[0]
        shapes = geopandas.read_file(path.resolve(), layer=layer)
    if not hasattr(shapes, "geom_type") or not len(shapes):
        raise InputError("it holds no shapes")
    return shapes


def read_map(path: str | Path, variable: str | None = None) -> DataArray:
    """Read a raster, for arguments such as `weights`, `costs` and `covariates`.

    The map need not share the sites' grid or their coordinate system. A usual gap code, such as
    -9999, is taken as a gap if no value is lower.

    Args:
        path: a GeoTIFF, which needs the `gis` extra, or a netCDF file.
        variable: the number of a GeoTIFF's band, or a netCDF variable, if there are several.

    Returns:
        One value for each cell, with NaN where there is none.

    Raises:
        InputError: if the file is damaged or ambiguous, or does not say where its cells are.
        TooLarge: if the map does not fit in memory.

    >>> import tempfile
    >>> import xarray as xr
    >>> heights = xr.DataArray([[5, 7], [6, 9]], {"lat": [47, 48], "lon": [8, 9]}, name="height")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = heights.to_netcdf(Path(folder, "heights.nc"))
    ...     found = read_map(Path(folder, "heights.nc"))  # doctest: +SKIP
    >>> int(found.sel(lon=9, lat=47))  # doctest: +SKIP
    7
    """
    if Path(path).suffix.lower() not in _RASTER_ENDINGS:
        from .netcdf import read_field  # It loads xarray, which reading a table does not need.

        field = read_field(path, variable, mask="none", gap="none")
        return without_lowest_code(path, field.squeeze())
    rioxarray = import_gis("rioxarray")
    with (
        reading(path) as path,
        parsing("GeoTIFF"),
        rioxarray.open_rasterio(path.resolve(), mask_and_scale=True) as raster,
    ):
        if raster.sizes["band"] > 1 and variable is None:
            raise InputError(f"it has {raster.sizes['band']} bands: name one, as in {path.name}:1")
        if raster.rio.transform().is_identity:
            raise InputError("it does not say where its cells are")
        band = raster.sel(band=int(variable or 1), drop=True)
        job = f"a raster of shape {band.shape}"
        memory.require(BYTES_PER_READING * band.size, job, "coarsen it first")
        return without_lowest_code(path, band.load())
