"""Readings as users hold them: arrays, DataFrames and DataArrays, with their labels kept.

The labels travel as a *snapshot*: a Series or a DataArray that has one entry for each column.
"""

from __future__ import annotations

import math
from collections.abc import Hashable
from copy import copy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...labelled import is_counting
from ...runtime import memory
from .base import Sites
from .dimensions import (
    broadcast_to_cells,
    crs_of_field,
    flatten_field,
    spatial_coordinates,
    station_ids,
)
from .grid import Grid
from .labels import align_indices, resolve_labels
from .lookup import ABSENT
from .names import axis_kind, find_name
from .points import Points, SitesLike, as_sites, check_ids, unlocated_sites
from .twins import Twins, identical_records, split_by_record

if TYPE_CHECKING:
    from pandas import DataFrame, Series
    from xarray import DataArray

BYTES_PER_READING = 40  # This leaves room for five float64 copies while a model is learned.
_RECENT_PART = 20  # A station is open if it reported in the last of so many parts of the record.
_SAMPLING_PERIOD = 12  # The slowest of the EPA's sampling schedules is every twelfth day.


def as_readings(readings: ArrayLike, sites: SitesLike | None = None) -> tuple[np.ndarray, Sites]:
    """Return readings as a (time, site) array with NaN for gaps, and their sites.

    Args:
        readings: an array with time first, a DataFrame with a column a site, or a DataArray.
        sites: where they were taken. By default they come from the readings' labels or shape.

    Returns:
        The readings in the sites' order, and a copy of the sites. In that, only sites whose records
        agree are twins, and they have filled each other's gaps.

    Raises:
        InputError: if the readings are no numbers, or do not fit the sites.

    >>> import pandas as pd
    >>> table = pd.DataFrame({"b": [1, 2], "a": [3, 4]})
    >>> values, sites = as_readings(table, Points([0, 1], ids=["a", "b"]))
    >>> values.astype(int).tolist()
    [[3, 1], [4, 2]]
    """
    values, snapshot = split_labels("readings", readings)
    if sites is None:
        found = _infer_sites(values, snapshot)
    else:
        found = copy(as_sites(sites))
        if snapshot is not None:
            _adopt_ids(found, snapshot)
            # A station's readings must find their site, but a field may be larger than the sites.
            needed = ~np.isnan(values).all(axis=0) if snapshot.ndim == 1 else None
            source = align_indices(found, "readings", snapshot, needed)
            values = np.where(source == ABSENT, np.nan, values[:, source])
    values = _flatten(values, found)

    if sites is None and hasattr(snapshot, "dims") and not found.ids:
        # A cell that never has a value is no site, as land is in a field of sea temperatures.
        observed = ~np.isnan(values).all(axis=0)
        if observed.any() and not observed.all():
            found.mask = observed.reshape(found.shape)
    if found.axis_names and not found.counted:
        found.twins = split_by_record(found.twins, values)
    else:
        found.twins = identical_records(values)
    return _pool_twins(values, found.twins), found


def split_labels(what: str, readings: Any) -> tuple[np.ndarray, Series | DataArray | None]:
    """Return readings as plain numbers, and a snapshot with their sites' labels if there are any.

    Args:
        what: the argument's name, for a message.
        readings: an array, a Series, a DataFrame or a DataArray. All but an array come back with
            the shape (time, site).
    """
    size = getattr(readings, "size", 0)
    if isinstance(size, int) and size:
        job = f"a record of {size:,} readings"
        memory.require(BYTES_PER_READING * size, job, "use fewer times or sites")
    if hasattr(readings, "data_vars"):
        raise InputError(f"pick one variable of the Dataset: {', '.join(map(str, readings))}")
    snapshot = None
    if hasattr(readings, "dims"):
        readings, snapshot = flatten_field(readings)
    elif hasattr(readings, "iloc"):
        table = readings if readings.ndim == 2 else readings.to_frame().T
        readings, snapshot = _split_table(what, table)
    return check_numbers(what, readings, gaps=True), snapshot


def _split_table(what: str, table: DataFrame) -> tuple[np.ndarray, Series | None]:
    # A column that is named just "t" is more likely a station than a time.
    time = find_name("time", [name for name in table.columns if len(str(name)) > 1])
    if time is not None:
        table = table.drop(columns=time)
    text = table.select_dtypes(exclude="number").columns
    if len(text):
        raise InputError(f"{what} must be numbers, one column a site, but {text[0]!r} is not")
    labelled = not is_counting(table.columns) or table.columns.name is not None
    return table.to_numpy(float, na_value=np.nan), table.count() if labelled else None


def _flatten(values: np.ndarray, sites: Sites) -> np.ndarray:
    """Return one snapshot or many as (time, site), with NaN at the masked sites."""
    snapshot_shapes = (sites.shape, (sites.size,))
    if values.shape in snapshot_shapes:
        values = values[None]
    if values.shape[1:] not in snapshot_shapes:
        raise InputError(f"readings of shape {values.shape} do not fit (time, {sites.size} sites)")
    values = values.reshape(len(values), sites.size)
    return values if sites.mask is None else np.where(sites.mask.ravel(), values, np.nan)


def _infer_sites(values: np.ndarray, snapshot: Any) -> Sites:
    if hasattr(snapshot, "dims"):
        return sites_of_snapshot(snapshot, np.isnan(values).all(axis=0))
    if values.ndim < 2:
        raise InputError(f"readings must be a (time, site) array, not of shape {values.shape}")
    if values.ndim == 2:
        return unlocated_sites(values.shape[1], None if snapshot is None else snapshot.index)
    grid = Grid(*(np.arange(length) for length in values.shape[1:]))
    grid.counted = True
    return grid


def sites_of_snapshot(snapshot: DataArray, empty: np.ndarray) -> Sites:
    """Return a DataArray's cells as sites. Those in the flat mask `empty` need no coordinates."""
    coords = spatial_coordinates(snapshot)
    by_dim = {coord.dims[0]: (name, coord) for name, coord in coords.items() if coord.ndim == 1}
    sites: Sites
    if snapshot.ndim > 1 and len(by_dim) == len(coords):
        sites = _grid_of_snapshot(snapshot, by_dim)
    else:
        columns = [broadcast_to_cells(coord, snapshot) for coord in coords.values()]
        coordinates = np.stack(columns, axis=1) if columns else np.empty((snapshot.size, 0))
        coordinates[np.isnan(coordinates).any(axis=1) & empty] = 0
        ids = station_ids(snapshot)
        sites = Points(coordinates, ids, axis_names=list(coords), shape=snapshot.shape)
    sites.dims = snapshot.dims
    sites.crs = None if sites.lon_lat else crs_of_field(snapshot)
    return sites


def _grid_of_snapshot(
    snapshot: DataArray, by_dim: dict[Hashable, tuple[Hashable, DataArray]]
) -> Grid:
    """Return a grid with an axis for each dimension. One that has no numbers counts its cells."""
    axes: list[ArrayLike] = []
    names, counted = [], False
    for dim in snapshot.dims:
        name, coord = by_dim.get(dim, (dim, snapshot[dim]))
        if coord.dtype.kind in "fiu" and coord.name in snapshot.coords:
            axes.append(coord)
            names.append(name)
        else:
            axes.append(np.arange(coord.size))
            # A count is never an angle, whatever its dimension is called.
            names.append(f"{name}_index" if axis_kind(name) in ("lon", "lat") else name)
            counted = True
    grid = Grid(*axes, axis_names=names)
    grid.counted = counted
    return grid


def _adopt_ids(sites: Sites, snapshot: Any) -> None:
    """Give sites that have no labels of their own those of the readings, in order."""
    if sites.ids or snapshot.shape != (sites.size,):
        return
    if hasattr(snapshot, "dims"):
        ids = None if spatial_coordinates(snapshot) else station_ids(snapshot)
    else:
        ids = snapshot.index.tolist()
    if ids is not None and (resolve_labels(sites, ids, named=False) == ABSENT).any():
        sites.ids = check_ids(ids, sites.size)


def _pool_twins(values: np.ndarray, twins: Twins) -> np.ndarray:
    """Return the readings after twins have filled each other's gaps."""
    if not np.isnan(values[:, twins.members()]).any():
        return values
    values = values.copy()
    np.fmax.at(values.T, twins.originals, values.T[twins.copies])
    values[:, twins.copies] = values[:, twins.originals]
    return values


def last_stretch(times: int) -> int:
    """Return how many of a record's last times a station may miss and still count as open.

    It is a twentieth of the record, and enough to allow for one that samples every twelfth day,
    as far as that takes no more than a quarter of the record.

    >>> last_stretch(20), last_stretch(100), last_stretch(1000)
    (5, 12, 50)
    """
    return max(math.ceil(times / _RECENT_PART), min(_SAMPLING_PERIOD, times // 4))


def still_reporting(values: np.ndarray, stretch: int | None = None) -> np.ndarray:
    """Return a mask of the sites that have a reading in the last `stretch` times that have any."""
    observed = ~np.isnan(values)
    observed = observed[observed.any(axis=1)]
    stretch = stretch or last_stretch(len(observed))
    return observed[-stretch:].any(axis=0)
