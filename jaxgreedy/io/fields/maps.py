"""Polygons, points and rasters from the files of a GIS. All but netCDF need the `gis` extra."""

import zipfile
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...placement.sites import gis
from ...runtime import memory
from ..gaps import without_lowest_code
from ..source import parsing, reading
from ..tables.sheet import Sheet

_VECTORS = (".geojson", ".json", ".gpkg", ".shp", ".zip", ".fgb")
_RASTERS = (".tif", ".tiff")


def is_vector(path: Path) -> bool:
    """A zip file may hold a table instead."""
    if path.suffix.lower() == ".zip" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            return any(Path(name).suffix.lower() in _VECTORS for name in archive.namelist())
    return path.suffix.lower() in _VECTORS


def read_region(path: str | Path, layer: str | None = None) -> gis.Region:
    """The polygons of a GeoJSON file, a GeoPackage or a shapefile, as a GeoDataFrame."""
    with reading(path) as path:
        shapes = _shapes(path, "Polygon", layer)
        if not gis.is_region(shapes):
            raise InputError("it holds no polygons")
        return shapes


def read_points(path: Path) -> tuple[Sheet, Any]:
    """A row of text for each point, under a header, and their system if they are projected."""
    table, crs = gis.as_table(_shapes(path, "Point", None))
    cells = table.astype(object).where(table.notna(), "").map(_as_text)
    rows = [tuple(map(str, table.columns)), *cells.itertuples(index=False, name=None)]
    return Sheet(path, rows, list(range(len(rows))), ","), crs


def _as_text(cell: Any) -> str:
    """A column of whole numbers with gaps comes as floats, which would no longer be its ids."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _shapes(path: Path, kind: str, layer: str | None) -> Any:
    geopandas = gis.library("geopandas")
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


def read_map(path: str | Path, variable: str | None = None) -> Any:
    """One value a cell from a GeoTIFF or a netCDF file, as a DataArray with NaN for no data."""
    if Path(path).suffix.lower() not in _RASTERS:
        from .netcdf import read_field

        field = read_field(path, variable, mask="none", gap="none")
        return without_lowest_code(path, field.squeeze())
    rioxarray = gis.library("rioxarray")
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
        memory.require(40 * band.size, f"a raster of shape {band.shape}", "coarsen it first")
        return without_lowest_code(path, band.load())
