"""Gridded and station fields from one netCDF file or many."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from pathlib import Path

import numpy as np
import xarray as xr

from ...checks import check_choice
from ...errors import InputError
from ...placement.sites.dimensions import (
    extra_dimensions,
    find_lon_lat,
    is_time,
    spatial_coordinates,
    split_time,
    station_ids,
    time_dimension,
)
from .. import summary
from ..gaps import GapMarks, replace_gap_codes
from ..source import (
    MERGE_METHODS,
    NETCDF_LOCK,
    Paths,
    as_list,
    choose_one,
    format_names,
    parsing,
    reading,
)
from . import cf

_SELECTION_TOLERANCE = 1e-6  # A number in `select` may differ so much from a float32 coordinate.
_SHOWN_VALUES = 12  # A message lists so many of a dimension's values.


def read_field(
    path: Paths,
    variable: str | None = None,
    *,
    select: Mapping[str, object] | None = None,
    mask: str | None = None,
    gap: GapMarks | None = None,
    repeats: str | None = None,
) -> xr.DataArray:
    """Read one variable of netCDF files that follow the CF conventions, as readings for a model.

    Args:
        path: one file, or several that are periods of one record or that each hold one station.
        variable: the variable's name, if the file has several. "group/name" picks one in a group.
        select: a value for each dimension that is neither time nor space, such as an ensemble's.
            "all" makes each of its layers a site. The start of a date keeps all times that have it.
        mask: "NAME" keeps the cells where that variable is not 0, "NAME=VALUE" those where it has
            that value, and "none" all. By default, a mask in the file drops the side on which the
            field is constant.
        gap: codes for a missing reading that the file does not declare. The usual ones, such as
            -999, are taken as gaps too, unless "none" is given.
        repeats: how to merge a time that the files repeat: "mean", "first", "last", "min" or "max".

    Returns:
        The field, with NaN for gaps and the earliest time first. `attrs["summary"]` says what was
        read. Times are dates: NumPy's, or cftime's in other calendars. Those that name no date,
        such as months since some year, stay numbers.

    Raises:
        InputError: if a file is damaged or ambiguous, or the files do not belong together.
        TooLarge: if the field does not fit in memory.

    >>> import tempfile
    >>> coords = {"time": [0, 1, 2], "lat": [47, 48], "lon": [8, 9]}
    >>> rain = xr.DataArray(np.arange(12).reshape(3, 2, 2), coords, name="rain")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = rain.to_netcdf(Path(folder, "rain.nc"))
    ...     field = read_field(Path(folder, "rain.nc"))  # doctest: +SKIP
    >>> field.name, dict(field.sizes)  # doctest: +SKIP
    ('rain', {'time': 3, 'lat': 2, 'lon': 2})
    """
    import netCDF4  # This module must load on a host that lacks it.

    paths = [Path(name) for name in as_list(path)]
    if not paths:
        raise InputError("give a netCDF file or more")
    parts: list[xr.DataArray] = []
    for one in paths:
        with reading(one), parsing("netCDF"), NETCDF_LOCK, netCDF4.Dataset(one.resolve()) as file:
            cf.require_complete(one, file)
            parts.append(_read_variable(*cf.choose_variable(file, variable), select or {}, mask))
            cf.require_memory("the record", (sum(part.size for part in parts),))
            _require_alike(parts[0], parts[-1], paths[0])
    with reading(paths[0]):
        field = parts[0] if len(parts) == 1 and not repeats else _join_files(parts, paths, repeats)
        time = time_dimension(field)
        if time in field.indexes and not field.indexes[time].is_monotonic_increasing:
            field = field.sortby(time)
        replace_gap_codes(paths[0], field.data, [str(mark) for mark in as_list(gap)], "gap")
        return field.assign_attrs(
            summary=f"{summary.describe_files(paths)}: {_describe_field(field)}"
        )


def _read_variable(
    dataset: xr.Dataset, name: str, select: Mapping[str, object], mask: str | None
) -> xr.DataArray:
    """Load one file's field, after the selection, with its mask applied."""
    field = cf.with_coordinates(dataset, name)
    dated = {key: cf.decode_times(coord.variable) for key, coord in field.coords.items()}
    field = field.assign_coords(dated)
    selection = {dim: _find_selection(field, dim, str(value)) for dim, value in select.items()}
    field = field.isel(selection)
    cf.require_memory(name, field.shape)
    values = cf.unpack(field.variable, always=True)
    field = xr.DataArray(values, field.coords, name=name, attrs=values.attrs)
    for dim in extra_dimensions(field):
        if dim in select:
            continue
        if (field.count([dim]) > 1).any():
            raise InputError(
                f"{dim!r} is neither time nor space: give `select` {dim}=VALUE, one of "
                f"{format_names(field[dim].to_numpy().tolist(), _SHOWN_VALUES)}, or {dim}=all to "
                "make each a site"
            )
        # The layers never overlap, so each holds a part of the record, as ERA5's versions do.
        field = field.reduce(np.fmax.reduce, [dim], keep_attrs=True)
    if mask == "none":
        return field
    dataset = dataset.isel(selection, missing_dims="ignore")
    return _apply_mask(field, dataset, mask) if mask else _apply_own_mask(field, dataset)


def _find_selection(field: xr.DataArray, dim: str, value: str) -> slice | int | np.ndarray:
    """Return where a dimension has a value. One without a coordinate is labelled from 0."""
    labels = field[choose_one("dimension", [*map(str, field.dims)], dim, "select")].to_numpy()
    if value == "all":
        return slice(None)
    if labels.dtype.kind in "fiu":
        with parsing(f"a number for `select` {dim}"):
            found = np.flatnonzero(
                np.isclose(labels, float(value), rtol=_SELECTION_TOLERANCE, atol=0)
            )
    elif dim == time_dimension(field):
        found = np.flatnonzero(np.char.startswith(labels.astype(str), value))
    else:
        found = np.flatnonzero(labels.astype(str) == value)
    if not len(found):
        choices = format_names(labels.astype(str).tolist(), _SHOWN_VALUES)
        raise InputError(f"`select`: {dim!r} has no {value}, only {choices}")
    return int(found[0]) if len(found) == 1 else found


def _apply_mask(field: xr.DataArray, dataset: xr.Dataset, mask: str) -> xr.DataArray:
    """Keep the cells that the user's "NAME" or "NAME=VALUE" gives."""
    wanted, _, value = mask.partition("=")
    name = choose_one("variable", _fitting_variables(field, dataset), wanted, "mask")
    marks = _values_at_cells(field, dataset[name])
    kept = marks == float(value) if value else np.nan_to_num(marks) != 0
    if not kept.any():
        raise InputError(f"`mask` {mask} leaves no cell")
    return _keep_cells(field, kept, name)


def _apply_own_mask(field: xr.DataArray, dataset: xr.Dataset) -> xr.DataArray:
    """Drop one side of a mask in the file, if the field is constant on that side alone.

    Files disagree on whether 1 means land or sea, so the field's values have to tell.
    """
    for name in _fitting_variables(field, dataset):
        if name == field.name or not cf.is_mask(dataset[name]):
            continue
        marked = np.nan_to_num(_values_at_cells(field, dataset[name])) != 0
        sides = [side for side in (marked, ~marked) if side.any()]
        constant = [side for side in sides if _is_constant(field.data[side])]
        if len(sides) == 2 and len(constant) == 1:
            return _keep_cells(field, ~constant[0], name)
    return field


def _fitting_variables(field: xr.DataArray, dataset: xr.Dataset) -> list[str]:
    """Return the names of the variables that broadcast to the field."""
    return [
        str(name)
        for name, variable in dataset.variables.items()
        if variable.ndim and variable.sizes.items() <= field.sizes.items()
    ]


def _values_at_cells(field: xr.DataArray, other: xr.DataArray) -> np.ndarray:
    return cf.unpack(other.variable, always=True).set_dims(field.sizes).to_numpy()


def _keep_cells(field: xr.DataArray, kept: np.ndarray, mask_name: str) -> xr.DataArray:
    return field.copy(data=np.where(kept, field.data, np.nan)).assign_attrs(masked_by=mask_name)


def _is_constant(values: np.ndarray) -> bool:
    return not np.fmin.reduce(values) < np.fmax.reduce(values)


def _station_position(field: xr.DataArray) -> tuple[float, ...]:
    """Return the longitude and latitude of a file that holds one station, or else nothing."""
    angles = find_lon_lat(field, scalar=True)
    if field.squeeze().ndim > 1 or any(angle.size != 1 for angle in angles):
        return ()
    return tuple(angle.item() for angle in angles)


def _require_alike(first: xr.DataArray, part: xr.DataArray, path: Path) -> None:
    """Refuse a file that cannot be part of one record with the first, which is at `path`."""
    if _name_and_units(first) != _name_and_units(part):
        raise InputError(f"its variable or its units are not those of {path}")
    if part is first or (_station_position(first) and _station_position(part)):
        return
    (_, one), (_, other) = split_time(first), split_time(part)
    pairs = zip(
        spatial_coordinates(one).values(), spatial_coordinates(other).values(), strict=False
    )
    if (
        one.sizes != other.sizes
        or station_ids(one) != station_ids(other)
        or not all(ours.variable.equals(theirs.variable) for ours, theirs in pairs)
    ):
        raise InputError(f"its sites are not those of {path}")


def _name_and_units(field: xr.DataArray) -> tuple[object, ...]:
    """Return a field's name and units, and the units of any times that stayed numbers."""
    units = [str(coord.attrs.get("units")) for coord in field.coords.values()]
    return field.name, field.attrs.get("units"), [unit for unit in units if " since " in unit]


def _join_files(parts: list[xr.DataArray], paths: list[Path], repeats: str | None) -> xr.DataArray:
    """Join files that are periods on the same sites, or that each hold one station."""
    if not _station_position(parts[0]):
        return _concatenate_in_time(parts, repeats)
    positions = [_station_position(part) for part in parts]
    stations = list(dict.fromkeys(positions))
    records, ids = [], []
    for station in stations:
        own = [part for part, position in zip(parts, positions, strict=True) if position == station]
        record = _concatenate_in_time(own, repeats)
        declared = [
            coord.astype(str).item()
            for coord in record.coords.values()
            if "cf_role" in coord.attrs and coord.size == 1
        ]
        ids.append(declared[0] if declared else paths[positions.index(station)].stem)
        times = record[time_dimension(record)].data
        records.append(xr.DataArray(record.data.ravel(), {"time": times}, "time"))

    all_times = {time for record in records for time in record.indexes["time"]}
    cf.require_memory("the record", (len(all_times), len(records)))
    field = xr.concat(records, "station", join="outer")
    field = field.rename(parts[0].name).assign_attrs(parts[0].attrs)
    lon, lat = np.array(stations).T
    return field.assign_coords(station=ids, lon=("station", lon), lat=("station", lat))


def _concatenate_in_time(parts: list[xr.DataArray], repeats: str | None) -> xr.DataArray:
    time: Hashable = time_dimension(parts[0])
    if time is None:  # Each file holds one snapshot.
        scalars = (name for name, c in parts[0].coords.items() if not c.ndim and is_time(c))
        time = next(scalars, "time")
        parts = [part.expand_dims(time) for part in parts]
    with parsing("one record"):
        field = xr.concat(parts, time, coords="minimal", compat="override", join="override")
    if time not in field.indexes or field.indexes[time].is_unique:
        return field
    # NEMO's counter restarts in each file, and another coordinate holds the true times.
    for coord in field.coords.values():
        if coord.dims == (time,) and is_time(coord) and coord.to_index().is_unique:
            return field.assign_coords({time: coord.variable})
    if repeats is None:
        raise InputError(
            f"the files repeat a time: merge them with `repeats`: {', '.join(MERGE_METHODS)}"
        )
    merge = getattr(field.groupby(str(time)), check_choice("`repeats`", repeats, MERGE_METHODS))
    return merge(keep_attrs=True)


def _describe_field(field: xr.DataArray) -> str:
    """Return the summary of a field, or refuse one that has no value at all."""
    time, snapshot = split_time(field)
    values = (field.transpose(time, ...) if time else field).to_numpy().reshape(-1, snapshot.size)
    observed = ~np.isnan(values).all(axis=0)
    if not observed.any():
        raise InputError(f"{field.name} has no valid value")
    extent = f"{observed.sum():,} sites by {len(values):,} times"
    if snapshot.ndim > 1:
        extent += f", on {' x '.join(f'{size} {dim}' for dim, size in snapshot.sizes.items())}"
    if not observed.all():
        values = values.compress(observed, axis=1)
        extent += f", less {(~observed).sum():,} empty cells"
        if "masked_by" in field.attrs:
            extent += f" by {field.masked_by!r}"

    phrases = [extent]
    if ids := station_ids(snapshot):
        phrases.append(f"ids {format_names(ids, 2)}")
    coords = spatial_coordinates(snapshot)
    for axis, coord in coords.items():
        phrases.append(f"{axis} {coord.name!r} {summary.describe_range(coord)}")
    if not coords:
        phrases.append("no longitude and latitude")
    if time is not None:
        to_the_second = len("YYYY-MM-DDThh:mm:ss")
        first, last = (str(end)[:to_the_second] for end in field[time].to_numpy()[[0, -1]])
        phrases.append(f"time {time!r} from {first} to {last}".replace("T00:00:00", ""))
    phrases.append(summary.describe_readings(repr(field.name), values))
    return "; ".join(phrases)
