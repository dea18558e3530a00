"""Gridded and station fields from netCDF files that follow the CF conventions."""

import warnings
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from .. import memory
from ..errors import InputError
from ..placement.models.dimensions import time_dimension
from .source import one_variable, parsing, reading

_DESCRIBES = ("bounds", "climatology", "grid_mapping", "ancillary_variables", "cell_measures")


def read_field(path: str | Path, variable: str | None = None) -> xr.DataArray:
    """One variable, with NaN for its fill values and the earliest time first.

    Times become dates: NumPy's, or cftime's in other calendars. Those that name no date, such as
    months since some year, stay numbers.
    """
    with reading(path) as path, parsing("netCDF"), netCDF4.Dataset(path.resolve()) as file:
        if file.data_model.startswith("NETCDF3"):
            _require_whole(path, file)
        store = xr.backends.NetCDF4DataStore(file)
        dataset = xr.open_dataset(
            store,
            engine=xr.backends.StoreBackendEntrypoint,
            decode_times=False,
            decode_timedelta=False,
        )
        name = one_variable(_fields(dataset, variable), variable)
        field = dataset[name]
        job = f"{name}, of shape {field.shape},"
        memory.require(40 * field.size, job, "cut out a region or a period first")
        # Unlike xarray, netCDF4 also masks default fill values and those outside the valid range.
        file[name].set_auto_maskandscale(True)
        field = field.copy(data=np.ma.filled(file[name][:].astype(float), np.nan))
        mapping = {
            n: dataset[n].variable for n in [field.attrs.get("grid_mapping")] if n in dataset
        }
        field = field.assign_coords(_mesh_coordinates(dataset, field) | mapping).load()
    time = time_dimension(field)
    if time in field.coords and not field.indexes[time].is_monotonic_increasing:
        field = field.sortby(time)
    return field.assign_coords({name: _dated(c.variable) for name, c in field.coords.items()})


def _dated(coordinate: xr.Variable) -> xr.Variable:
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = xr.coders.CFDatetimeCoder().decode(coordinate).load()
    except (ValueError, OverflowError):
        return coordinate
    if dates.dtype != coordinate.dtype:  # the units, which marked it as time, are gone
        dates.attrs.setdefault("axis", "T")
    return dates


def _require_whole(path: Path, file: netCDF4.Dataset) -> None:
    """netCDF4 reads zeros past the end of a classic file. SciPy's reader checks each variable."""
    if file.data_model != "NETCDF3_64BIT_DATA":
        from scipy.io import netcdf_file

        with warnings.catch_warnings(action="ignore"):
            netcdf_file(path, mmap=True).close()
    elif path.stat().st_size < sum(v.size * v.dtype.itemsize for v in file.variables.values()):
        raise InputError("the file is cut short")


def _fields(dataset: xr.Dataset, wanted: str | None) -> list[str]:
    """The variables that are data, and not bounds, masks or other description."""
    helpers = {
        word
        for variable in dataset.variables.values()
        for name, text in variable.attrs.items()
        if name in _DESCRIBES or name.endswith(("_coordinates", "_connectivity"))
        for word in str(text).split()
    }
    numeric = {
        str(n): v for n, v in dataset.data_vars.items() if v.dtype.kind in "fiu" and v.size > 1
    }
    data = {
        n: v
        for n, v in numeric.items()
        if n not in helpers and not n.endswith(("_bnds", "_bounds"))
    }
    most = max((v.ndim for v in data.values()), default=0)
    return [n for n, v in numeric.items() if n == wanted or (n in data and v.ndim >= min(most, 2))]


def _mesh_coordinates(dataset: xr.Dataset, field: xr.DataArray) -> dict[str, Any]:
    """An unstructured mesh names its coordinates on a variable of its own."""
    if field.attrs.get("mesh") not in dataset:
        return {}
    names = dataset[field.attrs["mesh"]].attrs.get(f"{field.attrs.get('location')}_coordinates", "")
    return {name: dataset[name].variable for name in names.split()}
