"""One variable of one netCDF file, as the CF conventions describe it."""

from __future__ import annotations

import warnings
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from ...errors import InputError
from ...placement.sites.axis_marks import is_marked
from ...placement.sites.dimensions import find_lon_lat, is_time
from ...placement.sites.names import axis_kind, coordinate_columns, find_name
from ...placement.sites.readings import BYTES_PER_READING
from ...runtime import memory
from ..source import choose_one

if TYPE_CHECKING:
    import netCDF4

# A variable that another names in one of these attributes only describes that other.
_LINKING_ATTRIBUTES = (
    "bounds",
    "climatology",
    "grid_mapping",
    "ancillary_variables",
    "cell_measures",
)
_FILL_ATTRIBUTES = ("_FillValue", "missing_value")
_RANGE_ATTRIBUTES = ("valid_range", "valid_min", "valid_max")
_PACKING_ATTRIBUTES = (
    *_FILL_ATTRIBUTES,
    *_RANGE_ATTRIBUTES,
    "scale_factor",
    "add_offset",
    "_Unsigned",
)


def require_complete(path: Path, file: netCDF4.Dataset) -> None:
    """Refuse a classic file that is cut short, past whose end netCDF4 would read zeros."""
    if file.data_model == "NETCDF3_64BIT_DATA":
        if path.stat().st_size < sum(v.size * v.dtype.itemsize for v in file.variables.values()):
            raise InputError("the file is cut short")
    elif file.data_model.startswith("NETCDF3"):
        from scipy.io import netcdf_file  # Its reader checks that each variable is all there.

        with warnings.catch_warnings(action="ignore"):
            netcdf_file(path, mmap=True).close()


def choose_variable(file: netCDF4.Dataset, wanted: str | None) -> tuple[xr.Dataset, str]:
    """Return all that a variable's group can see, and its name. Nothing is loaded yet."""
    found = {
        f"{group}/{name}".lstrip("/"): (dataset, name)
        for group, dataset, own in _walk_groups(file, xr.Dataset())
        for name in _data_variables(dataset, wanted and wanted.rpartition("/")[2])
        if name in own
    }
    # A variable's own name is enough, if only one group has it.
    alike = [full for full, (_, name) in found.items() if wanted in (name, f"/{full}")]
    return found[choose_one("variable", list(found), alike[0] if len(alike) == 1 else wanted)]


def _walk_groups(
    group: netCDF4.Dataset, above: xr.Dataset
) -> Iterator[tuple[str, xr.Dataset, set[str]]]:
    """Yield each group's path, all variables that it can see, and the names of its own."""
    own = xr.open_dataset(
        xr.backends.NetCDF4DataStore(group),
        engine=xr.backends.StoreBackendEntrypoint,
        decode_times=False,
        decode_timedelta=False,
        mask_and_scale=False,
    )
    inherited = {
        name: variable
        for name, variable in above.variables.items()
        if name not in own.variables
        and all(own.sizes.get(dim, size) == size for dim, size in variable.sizes.items())
    }
    dataset = own.assign(inherited).set_coords([name for name in above.coords if name in inherited])
    yield group.path.strip("/"), dataset, set(group.variables)
    for child in group.groups.values():
        yield from _walk_groups(child, dataset)


def _data_variables(dataset: xr.Dataset, wanted: str | None) -> list[str]:
    """Return the `wanted` variable, and all that are data and not positions, bounds or masks."""
    linked = {
        word
        for variable in dataset.variables.values()
        for attribute, text in variable.attrs.items()
        if attribute in _LINKING_ATTRIBUTES or attribute.endswith(("_coordinates", "_connectivity"))
        for word in str(text).split()
    }
    numeric = {
        str(name): variable
        for name, variable in dataset.data_vars.items()
        if variable.dtype.kind in "fiu" and variable.size > 1
    }
    data = [
        name
        for name, variable in numeric.items()
        if name not in linked
        and not name.endswith(("_bnds", "_bounds"))
        and not _is_coordinate(variable)
        and not {"sample_dimension", "instance_dimension"} & variable.attrs.keys()
    ]
    # A mask, or a variable of one dimension, is data only in a file that has nothing better.
    data = [name for name in data if not is_mask(numeric[name])] or data
    data = [name for name in data if numeric[name].ndim >= 2] or data
    return [name for name in numeric if name == wanted or name in data]


def is_mask(variable: xr.DataArray) -> bool:
    """Tell whether a variable is named like a mask of land and sea."""
    names = f"{variable.name} {variable.attrs.get('standard_name', '')}".lower()
    return "mask" in names or variable.name in ("lsm", "land", "wet")


def _is_coordinate(variable: xr.DataArray) -> bool:
    """Tell whether a variable gives positions, times or ids, even if no other lists it."""
    return (
        axis_kind(variable.name) in ("lon", "lat")
        or str(variable.name).lower() == "time"
        or is_marked(variable, "longitude", "latitude", "X", "Y", "T")
        or "cf_role" in variable.attrs
    )


def with_coordinates(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """Return a variable with everything in the file that locates it, and one axis of time."""
    field = dataset[name]
    ragged = _ragged_layout(dataset, field)
    dims = {*field.dims, ragged[0]} if ragged else set(field.dims)
    coords = {
        other: unpack(dataset[other].variable)
        for other in _coordinate_names(dataset, field)
        if other in dataset and other != name and set(dataset[other].dims) <= dims
    }
    if ragged:
        return _on_common_times(field, coords, *ragged)

    # In CF's "incomplete multidimensional" layout, each station has a row of times of its own.
    field = xr.DataArray(field.variable, coords, name=name)
    has_own_times = field.ndim == 2 and any(
        coord.ndim == 2 and is_time(coord) for coord in field.coords.values()
    )
    station_dims = [
        coord.dims[0]
        for coord in [*find_lon_lat(field), *field.coords.values()]
        if coord.ndim == 1 and _is_coordinate(coord) and not is_time(coord)
    ]
    if not has_own_times or not station_dims:
        return field
    dim = station_dims[0]
    owners = xr.Variable([dim], np.arange(field.sizes[dim])).set_dims(field.sizes)
    return _on_common_times(field, coords, dim, owners.to_numpy())


def _coordinate_names(dataset: xr.Dataset, field: xr.DataArray) -> list[Hashable]:
    """Return the names of whatever may locate a field, the surest first. Some may not exist."""
    listed = str(field.encoding.get("coordinates")).split()
    names: list[Hashable] = [name for name in listed if name in dataset.coords]
    if field.attrs.get("mesh") in dataset:  # The UGRID conventions list them on the mesh.
        mesh = dataset[field.attrs["mesh"]].attrs
        names += mesh.get(f"{field.attrs.get('location')}_coordinates", "").split()
    names += str(field.attrs.get("grid_mapping", "")).split(":")[:1]
    variables = dataset.data_vars.items()
    texts = [name for name, variable in variables if variable.dtype.kind in "OSU"]
    names += [name for name in texts if find_name("id", [name]) is not None]
    names += dataset.coords
    names += [name for name, variable in variables if _is_coordinate(variable)]
    names += coordinate_columns(name for name, variable in variables if variable.ndim == 1)
    return list(dict.fromkeys(names))


def _ragged_layout(dataset: xr.Dataset, field: xr.DataArray) -> tuple[Hashable, np.ndarray] | None:
    """Return the dimension of stations and each sample's station, if the field is ragged."""
    for variable in dataset.variables.values():
        if (variable.attrs.get("sample_dimension"),) == field.dims:
            if (counts := variable.to_numpy().clip(0)).sum() != field.size:
                raise InputError("its stations' row sizes do not add up to its samples")
            return variable.dims[0], np.repeat(np.arange(variable.size), counts)
        if "instance_dimension" in variable.attrs and variable.dims == field.dims:
            return variable.attrs["instance_dimension"], variable.to_numpy()
    return None


def _on_common_times(
    field: xr.DataArray, coords: dict[Hashable, xr.Variable], dim: Hashable, owners: np.ndarray
) -> xr.DataArray:
    """Return stations that each have times of their own as (time, station), over all those times.

    Args:
        field: the samples of all stations.
        coords: their coordinates, of which one gives each sample's time.
        dim: the dimension of stations.
        owners: the number of each sample's station, in the field's shape.
    """
    time = next((c for c in coords.values() if is_time(c) and c.size == field.size), None)
    if time is None:
        raise InputError("its samples have no times")
    kept = {name: c for name, c in coords.items() if set(c.dims) <= {dim} and name != "time"}
    require_memory(field.name, field.shape)
    samples = unpack(field.variable, always=True)
    stamps = time.transpose(*field.dims).to_numpy()
    valid = ~np.isnan(samples.data) & ~np.isnan(stamps) & (owners >= 0)
    times, time_indices = np.unique(stamps[valid], return_inverse=True)

    stations = max(int(owners.max()) + 1, *(coord.size for coord in kept.values()), 1)
    require_memory(field.name, (len(times), stations))
    values = np.full((len(times), stations), np.nan)
    values[time_indices, owners[valid]] = samples.data[valid]
    if (values[time_indices, owners[valid]] != samples.data[valid]).any():
        raise InputError("a station has two different readings at one time")
    kept["time"] = xr.Variable("time", times, time.attrs)
    return xr.DataArray(values, kept, ("time", dim), field.name, samples.attrs)


def require_memory(name: Hashable, shape: tuple[int, ...]) -> None:
    """Raise `TooLarge` for a variable from which no model could be learned in memory."""
    size = BYTES_PER_READING * float(np.prod(shape, dtype=float))
    memory.require(size, f"{name}, of shape {shape},", "cut out a region or a period first")


def unpack(variable: xr.Variable, always: bool = False) -> xr.Variable:
    """Load and scale a variable, with NaN for fill values and for those out of the valid range.

    xarray's own decoding ignores the range.

    Args:
        variable: the variable as it is stored.
        always: whether to give floats, and to look for netCDF's default fill value, even if no
            attribute calls for that.
    """
    attrs, raw = variable.attrs, variable.to_numpy()
    if raw.dtype.kind not in "fiu" or not (always or attrs.keys() & _PACKING_ATTRIBUTES):
        return variable.copy(data=raw)
    gaps = _is_fill_value(raw, attrs)
    ends = attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf)
    limits = [np.asarray(limit) for limit in attrs.get("valid_range", ends)[:2]]
    if str(attrs.get("_Unsigned")).lower() == "true" and raw.dtype.kind == "i":
        unsigned = f"u{raw.itemsize}"
        limits = [limit.astype(unsigned) if limit.dtype.kind == "i" else limit for limit in limits]
        raw = raw.astype(unsigned)

    values = raw.astype(float)
    scaled = "scale_factor" in attrs or "add_offset" in attrs
    if scaled:
        values = values * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)
    numeric_limits = len(limits) == 2 and all(limit.dtype.kind in "fiu" for limit in limits)
    if attrs.keys() & _RANGE_ATTRIBUTES and numeric_limits:
        gaps |= _is_out_of_range(raw, values, limits)

    if gaps.any():
        values = np.where(gaps, np.nan, values)
    elif not (always or scaled):
        values = raw
    kept = {name: value for name, value in attrs.items() if name not in _PACKING_ATTRIBUTES}
    return xr.Variable(variable.dims, values, kept)


def _is_fill_value(raw: np.ndarray, attrs: dict[str, Any]) -> np.ndarray:
    from netCDF4 import default_fillvals

    # The conventions give bytes no default fill value, since they may need every value.
    default = default_fillvals[raw.dtype.str[1:]] if raw.itemsize > 1 else ()
    declared = np.append(attrs.get("_FillValue", default), attrs.get("missing_value", ())).tolist()
    numbers = [fill for fill in declared if not isinstance(fill, str) or fill[-1:].isdigit()]
    fills = np.array(numbers, float)
    return np.isin(raw, fills.astype(raw.dtype) if raw.dtype.kind == "f" else fills)


def _is_out_of_range(raw: np.ndarray, scaled: np.ndarray, limits: list[np.ndarray]) -> np.ndarray:
    low, high = (limit.astype(raw.dtype) if raw.dtype.kind == "f" else limit for limit in limits)
    outside = [(raw < low) | (raw > high)]
    # CF gives the range in stored units, but NCEP's files give floats in scaled ones. The reading
    # that loses fewer values is taken.
    if any(limit.dtype.kind == "f" and np.isfinite(limit) for limit in limits):
        outside.append((scaled < low) | (scaled > high))
    return min(outside, key=np.count_nonzero)


def decode_times(coordinate: xr.Variable) -> xr.Variable:
    """Return a coordinate as dates if its units name some, and otherwise as it is."""
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = xr.coders.CFDatetimeCoder().decode(coordinate).load()
    except (ValueError, OverflowError):
        return coordinate
    # cftime's dates are plain objects, and the units that marked them as times are now gone.
    if dates.dtype.kind == "O" and coordinate.dtype.kind != "O":
        dates.attrs.setdefault("axis", "T")
    return dates
