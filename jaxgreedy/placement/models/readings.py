"""Readings as users hold them: arrays, DataFrames and DataArrays, with their labels kept."""

import re
from typing import Any

import numpy as np

from ... import memory
from ...errors import InputError, numbers
from .sites import Grid, Points, Sites, as_sites, coordinate_columns, unplaced, usual

_SPACE = re.compile("latitude|longitude|projection|depth|height|altitude|level|pressure", re.I)
_CF = {
    "lon": ("longitude", r"degrees?_?e(ast)?"),
    "lat": ("latitude", r"degrees?_?n(orth)?"),
}


def as_readings(readings: Any, sites: Any = None) -> tuple[np.ndarray, Sites]:
    """A (time, site) array with NaN for gaps, and the sites, in the order of `sites` if given."""
    sites = None if sites is None else as_sites(sites)
    if (size := getattr(readings, "size", 0)) and isinstance(size, int):
        memory.require(40 * size, f"a record of {size:,} readings", "use fewer times or sites")
    own: Sites | None = None
    if hasattr(readings, "data_vars"):
        raise InputError(f"pick one variable of the Dataset: {', '.join(map(str, readings))}")
    if hasattr(readings, "dims"):
        readings, own = _from_xarray(readings)
    elif hasattr(readings, "columns"):
        time = usual("time", [name for name in readings.columns if len(str(name)) > 1])
        readings = readings if time is None else readings.drop(columns=time)
        if type(readings.columns).__name__ != "RangeIndex":
            own = unplaced(readings.shape[1], readings.columns)
        if len(text := readings.select_dtypes(exclude="number").columns):
            raise InputError(f"readings must be numbers, one column a site, but {text[0]!r} is not")
        readings = readings.to_numpy(float, na_value=np.nan)
    values = numbers("readings", readings, gaps=True)

    if sites is not None and own is not None and sites.ids and own.ids:
        joined = np.full((len(values), sites.size), np.nan)
        joined[:, sites.find("readings", list(map(str, own.ids)))] = values
        return joined, sites
    sites = sites or own
    if sites is None:
        if values.ndim < 2:
            raise InputError(f"readings must be a (time, site) array, not of shape {values.shape}")
        cells = [np.arange(m) for m in values.shape[1:]]
        sites = Grid(*cells) if len(cells) > 1 else unplaced(values.shape[1])
    if values.shape in (sites.shape, (sites.size,)):
        values = values[None]
    if values.shape[1:] not in (sites.shape, (sites.size,)):
        raise InputError(f"readings of shape {values.shape} do not fit (time, {sites.size} sites)")
    values = values.reshape(len(values), sites.size)
    if sites.mask is not None:
        values = np.where(sites.mask.ravel(), values, np.nan)
    if own is not None and sites is own and not own.ids:  # a cell with no value ever is land
        sea = ~np.isnan(values).all(axis=0)
        own.mask = None if sea.all() or not sea.any() else sea.reshape(own.shape)
    return values, sites


def site_means(values: np.ndarray) -> np.ndarray:
    """Each site's mean over time. A site with no readings, or a lone snapshot, has that of all."""
    counts = (~np.isnan(values)).sum(axis=0)
    if not counts.any():
        raise InputError("the readings are all NaN")
    own = (counts > 0) & (np.median(counts[counts > 0]) >= 2)
    return np.where(own, np.nansum(values, axis=0) / np.maximum(counts, 1), np.nanmean(values))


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
    spatial = {dim for c in _lon_lat(field) for dim in c.dims} | {*coordinate_columns(field.dims)}
    spatial |= {dim for c in field.coords.values() if _is_spatial(c) for dim in c.dims}
    others = [d for d in field.dims if d not in spatial and d != usual("id", field.dims)]
    return others[0] if others and field.ndim > 1 else None


def _is_spatial(coordinate: Any) -> bool:
    attrs = coordinate.attrs
    names = f"{coordinate.name} {attrs.get('standard_name', '')}"
    return attrs.get("axis") in ("X", "Y", "Z") or "positive" in attrs or bool(_SPACE.search(names))


def _lon_lat(field: Any) -> list[Any]:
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
    return [] if None in found else [field.coords[name] for name in found]


def _from_xarray(field: Any) -> tuple[np.ndarray, Sites]:
    time = time_dimension(field)
    field = field.squeeze([d for d in field.dims if d != time and field.sizes[d] == 1])
    dims = [d for d in field.dims if d != time]
    if not dims:
        raise InputError("the readings hold one site only")
    shape = tuple(field.sizes[d] for d in dims)
    values = field.transpose(*([] if time is None else [time]), *dims).to_numpy()
    values = values.reshape(-1, int(np.prod(shape)))

    columns = [c for c in _lon_lat(field) if time not in c.dims]
    names = ["lon", "lat"] if len(columns) == 2 else coordinate_columns(field.coords)
    if len(columns) != 2:
        names = [name for name in names if field[name].ndim and time not in field[name].dims]
        columns = [field[name] for name in names]
    along = {c.dims[0]: (name, c) for name, c in zip(names, columns, strict=True) if c.ndim == 1}
    if len(dims) > 1 and len(along) == len(columns):
        axes = [along.get(dim, (dim, field[dim])) for dim in dims]
        numeric = [c if c.dtype.kind in "fiu" else np.arange(c.size) for _, c in axes]
        return values, Grid(*numeric, axis_names=[name for name, _ in axes])

    ids = None
    if len(dims) == 1:
        roles = [c for c in field.coords.values() if c.attrs.get("cf_role") and c.dims == (*dims,)]
        named = usual("id", [name for name, c in field.coords.items() if c.dims == (*dims,)])
        label = roles[0] if roles else field.coords.get(dims[0] if named is None else named)
        if label is not None and label.name not in names and label.dtype.kind != "f":
            ids = label.to_numpy().astype(str if label.dtype.kind == "S" else object).tolist()
    sizes = dict(zip(dims, shape, strict=True))
    table = [column.variable.set_dims(sizes).to_numpy().ravel() for column in columns]
    coordinates = np.stack(table, axis=1) if table else np.empty((values.shape[1], 0))
    coordinates[np.isnan(coordinates).any(axis=1) & np.isnan(values).all(axis=0)] = 0  # over land
    return values, Points(coordinates, ids, axis_names=names, shape=shape)
