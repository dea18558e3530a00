"""One variable of one netCDF file, as the CF conventions describe it."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from ...errors import InputError
from ...placement.sites.axis_marks import is_marked
from ...placement.sites.dimensions import is_time, lon_lat
from ...placement.sites.names import coordinate_columns, usual
from ...runtime import memory
from ..source import the_one

_DESCRIBES = ("bounds", "climatology", "grid_mapping", "ancillary_variables", "cell_measures")
_FILLS, _LIMITS = ("_FillValue", "missing_value"), ("valid_range", "valid_min", "valid_max")
_PACKING = (*_FILLS, *_LIMITS, "scale_factor", "add_offset", "_Unsigned")


def require_whole(path: Path, file: netCDF4.Dataset) -> None:
    """netCDF4 reads zeros past the end of a classic file. SciPy's reader checks each variable."""
    if file.data_model == "NETCDF3_64BIT_DATA":
        if path.stat().st_size < sum(v.size * v.dtype.itemsize for v in file.variables.values()):
            raise InputError("the file is cut short")
    elif file.data_model.startswith("NETCDF3"):
        from scipy.io import netcdf_file

        with warnings.catch_warnings(action="ignore"):
            netcdf_file(path, mmap=True).close()


def chosen(file: netCDF4.Dataset, wanted: str | None) -> tuple[xr.Dataset, str]:
    """The variable's name, and all that its group can see. Nothing is unpacked or loaded yet."""
    found = {
        f"{group}/{name}".lstrip("/"): (dataset, name)
        for group, dataset, own in _groups(file, xr.Dataset())
        for name in _fields(dataset, wanted and wanted.rpartition("/")[2])
        if name in own
    }
    alike = [full for full, (_, name) in found.items() if wanted in (name, f"/{full}")]
    return found[the_one("variable", list(found), alike[0] if len(alike) == 1 else wanted)]


def _groups(group: Any, above: xr.Dataset) -> Iterator[tuple[str, xr.Dataset, set[str]]]:
    own = xr.open_dataset(
        xr.backends.NetCDF4DataStore(group),
        engine=xr.backends.StoreBackendEntrypoint,
        decode_times=False,
        decode_timedelta=False,
        mask_and_scale=False,
    )
    fits = {
        n: v
        for n, v in above.variables.items()
        if n not in own.variables and all(own.sizes.get(d, m) == m for d, m in v.sizes.items())
    }
    dataset = own.assign(fits).set_coords([name for name in above.coords if name in fits])
    yield group.path.strip("/"), dataset, set(group.variables)
    for child in group.groups.values():
        yield from _groups(child, dataset)


def _fields(dataset: xr.Dataset, wanted: str | None) -> list[str]:
    """The variables that are data, and not positions, bounds, masks or other description."""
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
        if n not in helpers
        and not n.endswith(("_bnds", "_bounds"))
        and not _locates(v)
        and not {"sample_dimension", "instance_dimension"} & v.attrs.keys()
    }
    data = {n: v for n, v in data.items() if not is_mask(v)} or data
    most = max((v.ndim for v in data.values()), default=0)
    return [n for n, v in numeric.items() if n == wanted or (n in data and v.ndim >= min(most, 2))]


def is_mask(variable: xr.DataArray) -> bool:
    names = f"{variable.name} {variable.attrs.get('standard_name', '')}".lower()
    return "mask" in names or variable.name in ("lsm", "land", "wet")


def _locates(variable: xr.DataArray) -> bool:
    """Whether it gives positions, times or ids, though no `coordinates` attribute may list it."""
    named = (
        any(usual(kind, [variable.name]) for kind in ("lon", "lat"))
        or str(variable.name).lower() == "time"
    )
    marked = is_marked(variable, "longitude", "latitude", "X", "Y", "T")
    return named or marked or "cf_role" in variable.attrs


def with_coordinates(dataset: xr.Dataset, name: str) -> xr.DataArray:
    """The variable, with everything in the file that locates it."""
    field = dataset[name]
    mesh = dataset[field.attrs["mesh"]].attrs if field.attrs.get("mesh") in dataset else {}
    linked = mesh.get(f"{field.attrs.get('location')}_coordinates", "").split()
    linked += str(field.attrs.get("grid_mapping", "")).split(":")[:1]
    linked += [
        n for n, v in dataset.data_vars.items() if v.dtype.kind in "OSU" and usual("id", [n])
    ]
    loose = [n for n, v in dataset.data_vars.items() if _locates(v)]
    loose += coordinate_columns(n for n, v in dataset.data_vars.items() if v.ndim == 1)
    listed = [n for n in str(field.encoding.get("coordinates")).split() if n in dataset.coords]
    names = dict.fromkeys(
        n for n in [*listed, *linked, *dataset.coords, *loose] if n in dataset and n != name
    )
    owners = _owners(dataset, field)
    dims = {*field.dims, *(owners[:1] if owners else ())}
    coords = {n: unpacked(dataset[n].variable) for n in names if set(dataset[n].dims) <= dims}
    if owners:
        return _on_one_clock(field, coords, *owners)
    field = xr.DataArray(field.variable, coords, name=name)
    clock = next(
        (c for c in field.coords.values() if c.ndim == 2 == field.ndim and is_time(c)), None
    )
    along = [
        c.dims[0]
        for c in [*lon_lat(field), *field.coords.values()]
        if c.ndim == 1 and (_locates(c) and not is_time(c))
    ]
    if clock is None or not along:
        return field
    stations = xr.Variable(along[:1], np.arange(field.sizes[along[0]]))
    return _on_one_clock(field, coords, along[0], stations.set_dims(field.sizes).to_numpy())


def _owners(dataset: xr.Dataset, field: xr.DataArray) -> tuple[Any, np.ndarray] | None:
    """In a ragged array, the dimension of stations and the station of each sample."""
    for variable in dataset.variables.values():
        if (variable.attrs.get("sample_dimension"),) == field.dims:
            if (counts := variable.to_numpy().clip(0)).sum() != field.size:
                raise InputError("its stations' row sizes do not add up to its samples")
            return variable.dims[0], np.repeat(np.arange(variable.size), counts)
        if "instance_dimension" in variable.attrs and variable.dims == field.dims:
            return variable.attrs["instance_dimension"], variable.to_numpy()
    return None


def _on_one_clock(
    field: xr.DataArray, coords: dict[Any, xr.Variable], dim: Any, owners: np.ndarray
) -> xr.DataArray:
    """Stations that each have times of their own, as (time, station) over all those times."""
    clock = next((c for c in coords.values() if is_time(c) and c.size == field.size), None)
    fixed = {name: c for name, c in coords.items() if set(c.dims) <= {dim} and name != "time"}
    if clock is None:
        raise InputError("its samples have no times")
    require_room(field.name, field.shape)
    samples, stamps = unpacked(field.variable, True), clock.transpose(*field.dims).to_numpy()
    seen = ~np.isnan(samples.data) & ~np.isnan(stamps) & (owners >= 0)
    times, when = np.unique(stamps[seen], return_inverse=True)
    shape = len(times), max(int(owners.max()) + 1, *(c.size for c in fixed.values()), 1)
    require_room(field.name, shape)
    values = np.full(shape, np.nan)
    values[when, owners[seen]] = samples.data[seen]
    if (values[when, owners[seen]] != samples.data[seen]).any():
        raise InputError("a station has two different readings at one time")
    fixed["time"] = xr.Variable("time", times, clock.attrs)
    return xr.DataArray(values, fixed, ("time", dim), field.name, samples.attrs)


def require_room(name: Any, shape: tuple[int, ...]) -> None:
    size = 40 * float(np.prod(shape, dtype=float))
    memory.require(size, f"{name}, of shape {shape},", "cut out a region or a period first")


def unpacked(variable: xr.Variable, always: bool = False) -> xr.Variable:
    """Scaled, with NaN for fill values and those out of range. xarray ignores the range."""
    attrs, raw = variable.attrs, variable.to_numpy()
    if raw.dtype.kind not in "fiu" or not (always or attrs.keys() & _PACKING):
        return variable.copy(data=raw)
    default = netCDF4.default_fillvals[raw.dtype.str[1:]] if raw.itemsize > 1 else ()
    fills = np.append(attrs.get("_FillValue", default), attrs.get("missing_value", ()))
    fills = np.array(
        [fill for fill in fills.tolist() if not isinstance(fill, str) or fill[-1:].isdigit()], float
    )
    gaps = np.isin(raw, fills.astype(raw.dtype) if raw.dtype.kind == "f" else fills)
    limits = [
        np.asarray(x)
        for x in attrs.get(
            "valid_range", (attrs.get("valid_min", -np.inf), attrs.get("valid_max", np.inf))
        )[:2]
    ]
    if str(attrs.get("_Unsigned")).lower() == "true" and raw.dtype.kind == "i":
        raw, *limits = (
            x.astype(f"u{raw.itemsize}") if x.dtype.kind == "i" else x for x in (raw, *limits)
        )
    values, scaled = raw.astype(float), attrs.keys() & {"scale_factor", "add_offset"}
    if scaled:
        values = values * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0)
    if attrs.keys() & _LIMITS and len(limits) == 2 and all(x.dtype.kind in "fiu" for x in limits):
        low, high = (x.astype(raw.dtype) if raw.dtype.kind == "f" else x for x in limits)
        outside = [(raw < low) | (raw > high)]
        if any(x.dtype.kind == "f" and np.isfinite(x) for x in limits):  # perhaps in unpacked units
            outside.append((values < low) | (values > high))
        gaps |= min(outside, key=np.count_nonzero)
    if not (always or gaps.any() or scaled):
        values = raw
    kept = {name: value for name, value in attrs.items() if name not in _PACKING}
    return xr.Variable(
        variable.dims, np.where(gaps, np.nan, values) if gaps.any() else values, kept
    )


def dated(coordinate: xr.Variable) -> xr.Variable:
    try:
        with warnings.catch_warnings(action="ignore"):
            dates = xr.coders.CFDatetimeCoder().decode(coordinate).load()
    except (ValueError, OverflowError):
        return coordinate
    if dates.dtype.kind == "O" != coordinate.dtype.kind:  # the units, which marked it, are gone
        dates.attrs.setdefault("axis", "T")
    return dates
