"""Gridded and station fields from one netCDF file or many."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import netCDF4
import numpy as np
import xarray as xr

from ...checks import check_choice
from ...errors import InputError
from ...placement.sites.dimensions import (
    extra_dimensions,
    ids_of,
    is_time,
    lon_lat,
    position_coordinates,
    split,
    time_dimension,
)
from .. import summary
from ..gaps import without_gap_codes
from ..source import NETCDF_LOCK, Paths, listed, parsing, reading, several, the_one
from ..tables.columns import REPEATS
from . import cf


def read_field(
    path: Paths,
    variable: str | None = None,
    *,
    select: Mapping[str, Any] | None = None,
    mask: str | None = None,
    gap: str | float | Sequence[str | float] | None = None,
    repeats: str | None = None,
) -> xr.DataArray:
    """One variable, with NaN for gaps, the earliest time first, and `attrs["summary"]`.

    Several files are parts of one record, or a station each. `select` gives a dimension a value,
    or "all" to keep it as space. `mask` is "NAME" to keep the cells where that variable is not 0,
    "NAME=VALUE" to keep those where it has that value, or "none".

    Times become dates: NumPy's, or cftime's in other calendars. Those that name no date, such as
    months since some year, stay numbers.
    """
    if not (paths := [Path(name) for name in several(path)]):
        raise InputError("give a netCDF file or more")
    parts: list[xr.DataArray] = []
    for one in paths:
        with reading(one), parsing("netCDF"), NETCDF_LOCK, netCDF4.Dataset(one.resolve()) as file:
            cf.require_whole(one, file)
            parts.append(_part(*cf.chosen(file, variable), select or {}, mask))
            cf.require_room("the record", (sum(part.size for part in parts),))
            _require_alike(parts[0], parts[-1], paths[0])
    with reading(paths[0]):
        field = parts[0] if len(parts) == 1 and not repeats else _joined(parts, paths, repeats)
        time = time_dimension(field)
        if time in field.indexes and not field.indexes[time].is_monotonic_increasing:
            field = field.sortby(time)
        without_gap_codes(paths[0], field.data, [str(mark) for mark in several(gap)], "gap")
        return field.assign_attrs(summary=f"{summary.files(paths)}: {_summary(field)}")


def _part(
    dataset: xr.Dataset, name: str, select: Mapping[str, Any], mask: str | None
) -> xr.DataArray:
    field = cf.with_coordinates(dataset, name)
    field = field.assign_coords({n: cf.dated(c.variable) for n, c in field.coords.items()})
    places = {dim: _place(field, dim, str(value)) for dim, value in select.items()}
    field = field.isel(places)
    cf.require_room(name, field.shape)
    values = cf.unpacked(field.variable, always=True)
    field = xr.DataArray(values, field.coords, name=name, attrs=values.attrs)
    for dim in extra_dimensions(field):
        if dim in select:
            continue
        if (field.count(dim) > 1).any():
            raise InputError(
                f"{dim!r} is neither time nor space: give `select` {dim}=VALUE, one of "
                f"{listed(field[dim].to_numpy().tolist(), 12)}, or {dim}=all to make each a site"
            )
        field = field.reduce(np.fmax.reduce, dim, keep_attrs=True)  # each holds a part, as in ERA5
    return (
        field
        if mask == "none"
        else _masked(field, dataset.isel(places, missing_dims="ignore"), mask)
    )


def _place(field: xr.DataArray, dim: str, value: str) -> Any:
    """Where a dimension has a value. A date may be the start of many, and an index is a label."""
    labels = field[the_one("dimension", [*map(str, field.dims)], dim, "select")].to_numpy()
    if value == "all":
        return slice(None)
    if labels.dtype.kind in "fiu":
        with parsing(f"a number for `select` {dim}"):
            found = np.flatnonzero(np.isclose(labels, float(value), 1e-6, 0))
    elif dim == time_dimension(field):
        found = np.flatnonzero(np.char.startswith(labels.astype(str), value))
    else:
        found = np.flatnonzero(labels.astype(str) == value)
    if not len(found):
        raise InputError(
            f"`select`: {dim!r} has no {value}, only {listed(labels.astype(str).tolist(), 12)}"
        )
    return found[0] if len(found) == 1 else found


def _masked(field: xr.DataArray, dataset: xr.Dataset, mask: str | None) -> xr.DataArray:
    """Unless told, a mask applies where the field is one constant on just one side of it."""
    fitting = [
        str(n)
        for n, v in dataset.variables.items()
        if v.ndim and v.sizes.items() <= field.sizes.items()
    ]
    name, _, value = (mask or "").partition("=")
    for each in [the_one("variable", fitting, name, "mask")] if mask else fitting:
        if not mask and (each == field.name or not cf.is_mask(dataset[each])):
            continue
        marks = cf.unpacked(dataset[each].variable, True).set_dims(field.sizes).to_numpy()
        sides = [marks == float(value) if value else np.nan_to_num(marks) != 0]
        if not mask:
            flat = [s for s in (sides[0], ~sides[0]) if s.any() and _is_constant(field.data[s])]
            sides = [~side for side in flat if len(flat) == 1 and not side.all()]
        if sides and not sides[0].any():
            raise InputError(f"`mask` {mask} leaves no cell")
        if sides:
            return field.copy(data=np.where(sides[0], field.data, np.nan)).assign_attrs(
                masked_by=each
            )
    return field


def _is_constant(values: np.ndarray) -> bool:
    return not np.fmin.reduce(values) < np.fmax.reduce(values)


def _station(field: xr.DataArray) -> tuple[float, ...]:
    """The position of a file that holds one station."""
    pair = lon_lat(field, scalar=True)
    return (
        tuple(c.item() for c in pair)
        if pair and field.squeeze().ndim <= 1 and all(c.size == 1 for c in pair)
        else ()
    )


def _require_alike(first: xr.DataArray, part: xr.DataArray, path: Path) -> None:
    clocks = (
        [c.attrs.get("units") for c in f.coords.values() if " since " in str(c.attrs.get("units"))]
        for f in (first, part)
    )
    if (first.name, first.attrs.get("units"), next(clocks)) != (
        part.name,
        part.attrs.get("units"),
        next(clocks),
    ):
        raise InputError(f"its variable or its units are not those of {path}")
    if part is first or (_station(first) and _station(part)):
        return
    one, other = split(first)[1], split(part)[1]
    places = zip(
        position_coordinates(one).values(), position_coordinates(other).values(), strict=False
    )
    if (
        one.sizes != other.sizes
        or ids_of(one) != ids_of(other)
        or not all(a.variable.equals(b.variable) for a, b in places)
    ):
        raise InputError(f"its sites are not those of {path}")


def _joined(parts: list[xr.DataArray], paths: list[Path], repeats: str | None) -> xr.DataArray:
    if not _station(parts[0]):
        return _in_time(parts, repeats)
    places = list(map(_station, parts))
    records, ids = [], []
    for place in dict.fromkeys(places):
        own = [part for part, at in zip(parts, places, strict=True) if at == place]
        record = _in_time(own, repeats)
        time = time_dimension(record)
        named = [
            c.astype(str).item()
            for c in record.coords.values()
            if "cf_role" in c.attrs and c.size == 1
        ]
        ids.append(named[0] if named else paths[places.index(place)].stem)
        records.append(xr.DataArray(record.data.ravel(), {"time": record[time].data}, "time"))
    cf.require_room(
        "the record", (len({t for r in records for t in r.indexes["time"]}), len(records))
    )
    lon, lat = np.array(list(dict.fromkeys(places))).T
    field = (
        xr.concat(records, "station", join="outer")
        .rename(parts[0].name)
        .assign_attrs(parts[0].attrs)
    )
    return field.assign_coords(station=ids, lon=("station", lon), lat=("station", lat))


def _in_time(parts: list[xr.DataArray], repeats: str | None) -> xr.DataArray:
    if (time := time_dimension(parts[0])) is None:  # a snapshot a file
        time = next(
            (n for n, c in parts[0].coords.items() if not c.ndim and is_time(c)),
            "time",
        )
        parts = [part.expand_dims(time) for part in parts]
    with parsing("one record"):
        field = xr.concat(parts, time, coords="minimal", compat="override", join="override")
    if time not in field.indexes or field.indexes[time].is_unique:
        return field
    clocks = [c for c in field.coords.values() if c.dims == (time,) and is_time(c)]
    # NEMO's counter restarts in each file.
    if true := [c for c in clocks if c.to_index().is_unique]:
        return field.assign_coords({time: true[0].variable})
    if repeats is None:
        raise InputError(
            f"the files repeat a time: merge them with `repeats`: {', '.join(REPEATS)}"
        )
    return getattr(field.groupby(time), check_choice("`repeats`", repeats, REPEATS))(
        keep_attrs=True
    )


def _summary(field: xr.DataArray) -> str:
    time, snapshot = split(field)
    values = (field.transpose(time, ...) if time else field).to_numpy().reshape(-1, snapshot.size)
    sea = ~np.isnan(values).all(axis=0)
    if not sea.any():
        raise InputError(f"{field.name} has no valid value")
    words = [f"{sea.sum():,} sites by {len(values):,} times"]
    if snapshot.ndim > 1:
        words[0] += f", on {' x '.join(f'{m} {dim}' for dim, m in snapshot.sizes.items())}"
    if not sea.all():
        words[0] += f", less {(~sea).sum():,} empty cells" + (
            f" by {field.masked_by!r}" if "masked_by" in field.attrs else ""
        )
    if ids := ids_of(snapshot):
        words.append(f"ids {listed(ids, 2)}")
    places = position_coordinates(snapshot).items()
    words += [f"{axis} {c.name!r} {summary.span(c)}" for axis, c in places] or [
        "no longitude and latitude"
    ]
    if time is not None:
        first, last = (str(t)[:19] for t in field[time].to_numpy()[[0, -1]])
        words.append(f"time {time!r} from {first} to {last}".replace("T00:00:00", ""))
    values = values if sea.all() else values.compress(sea, axis=1)
    return "; ".join([*words, summary.readings(repr(field.name), values)])
