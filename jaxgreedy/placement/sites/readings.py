"""Readings as users hold them: arrays, DataFrames and DataArrays, with their labels kept."""

from copy import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...labelled import is_counting
from ...runtime import memory
from . import twins
from .dimensions import ids_of, position_coordinates, sites_of, unfolded
from .labels import indices_of, sources
from .lookup import ABSENT
from .names import usual
from .sites import Grid, Points, Sites, SitesLike, as_sites, unplaced


def as_readings(readings: ArrayLike, sites: SitesLike | None = None) -> tuple[np.ndarray, Sites]:
    """A (time, site) array with NaN for gaps, and the sites, in the order of `sites` if given."""
    values, snapshot = with_labels("readings", readings)
    if sites is None:
        found = _own_sites(values, snapshot)
    else:
        found = _with_ids(copy(as_sites(sites)), snapshot)
        if snapshot is not None:
            source = sources(found, "readings", snapshot, needed=_named(values, snapshot))
            values = np.where(source == ABSENT, np.nan, values[:, source])
    if values.shape in (found.shape, (found.size,)):
        values = values[None]
    if values.shape[1:] not in (found.shape, (found.size,)):
        raise InputError(f"readings of shape {values.shape} do not fit (time, {found.size} sites)")
    values = values.reshape(len(values), found.size)
    if found.mask is not None:
        values = np.where(found.mask.ravel(), values, np.nan)
    if sites is None and hasattr(snapshot, "dims") and not found.ids:
        sea = ~np.isnan(values).all(axis=0)  # a cell with no value ever is land
        found.mask = None if sea.all() or not sea.any() else sea.reshape(found.shape)

    if found.axis_names and not found.counted:
        found.twins = twins.with_one_record(found.twins, values)
    else:
        found.twins = twins.by_record_alone(values)
    return _pooled(values, found.twins), found


def with_labels(what: str, readings: Any) -> tuple[np.ndarray, Any]:
    """The numbers and, if their sites have labels, one snapshot that carries those."""
    if (size := getattr(readings, "size", 0)) and isinstance(size, int):
        memory.require(40 * size, f"a record of {size:,} readings", "use fewer times or sites")
    snapshot = None
    if hasattr(readings, "data_vars"):
        raise InputError(f"pick one variable of the Dataset: {', '.join(map(str, readings))}")
    if hasattr(readings, "dims"):
        readings, snapshot = unfolded(readings)
    elif hasattr(readings, "iloc"):
        table = readings if readings.ndim == 2 else readings.to_frame().T
        time = usual("time", [name for name in table.columns if len(str(name)) > 1])
        table = table if time is None else table.drop(columns=time)
        if len(text := table.select_dtypes(exclude="number").columns):
            raise InputError(f"{what} must be numbers, one column a site, but {text[0]!r} is not")
        if not is_counting(table.columns) or table.columns.name is not None:
            snapshot = table.count()
        readings = table.to_numpy(float, na_value=np.nan)
    return check_numbers(what, readings, gaps=True), snapshot


def _named(values: np.ndarray, snapshot: Any) -> np.ndarray | None:
    """A station's readings must find their site. A field may be larger than the sites."""
    return ~np.isnan(values).all(axis=0) if snapshot.ndim == 1 else None


def _own_sites(values: np.ndarray, snapshot: Any) -> Sites:
    if hasattr(snapshot, "dims"):
        return sites_of(snapshot, np.isnan(values).all(axis=0))
    if values.ndim < 2:
        raise InputError(f"readings must be a (time, site) array, not of shape {values.shape}")
    if values.ndim == 2:
        return unplaced(values.shape[1], None if snapshot is None else snapshot.index)
    grid = Grid(*(np.arange(m) for m in values.shape[1:]))
    grid.counted = True
    return grid


def _with_ids(sites: Sites, snapshot: Any) -> Sites:
    """Sites that have no labels of their own take those of the readings, in order."""
    if snapshot is None or sites.ids or snapshot.shape != (sites.size,):
        return sites
    if hasattr(snapshot, "dims"):
        ids = None if position_coordinates(snapshot) else ids_of(snapshot)
    else:
        ids = snapshot.index.tolist()
    if ids is not None and (indices_of(sites, "readings", ids, False) == ABSENT).any():
        sites.ids = Points(np.empty((sites.size, 0)), ids).ids
    return sites


def _pooled(values: np.ndarray, same: twins.Twins) -> np.ndarray:
    """Twins fill each other's gaps."""
    if not np.isnan(values[:, np.append(*same)]).any():
        return values
    values = values.copy()
    np.fmax.at(values.T, same.originals, values.T[same.copies])
    values[:, same.copies] = values[:, same.originals]
    return values


def last_stretch(times: int) -> int:
    """How many of the last times a station may miss and still count as open.

    It is a twentieth of the record, and enough to allow for one that samples every twelfth day.
    """
    return max(-(-times // 20), min(12, times // 4))


def still_reporting(values: np.ndarray, stretch: int | None = None) -> np.ndarray:
    """True for the sites that have a reading in the last stretch of the record."""
    seen = ~np.isnan(values)
    seen = seen[seen.any(axis=1)]
    return seen[-(stretch or last_stretch(len(seen))) :].any(axis=0)
