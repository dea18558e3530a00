"""Neighbours on a regular grid, where one stencil serves a whole plane or a whole latitude."""

import numpy as np

from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..sites.grid import Grid
from ..sites.lookup import ABSENT

_FLOAT32_ROUNDING = 1e-3  # Of a step. Files often hold longitudes in single precision.
_RUN = 2**12  # Sites whose neighbours are looked up at once.


def fill_from_stencils(model: Model, kernel: Pairwise, table: np.ndarray) -> np.ndarray:
    """Write into `table` the neighbours of each site whose nearest cells all exist, farthest first.

    Returns:
        The number of each site's stencil, or ABSENT where its neighbours are still to be found.
    """
    grid, n = model.sites, len(table)
    if not isinstance(grid, Grid) or min(grid.shape) < 2 or len(grid.shape) > 3:
        return np.full(n, ABSENT)
    rows = np.full(grid.size, ABSENT, np.int32)
    rows[model.support] = np.arange(n)
    rows = rows.reshape(grid.shape)
    if grid.lon_lat is None:
        if not all(_is_even(axis, 1e-9) for axis in grid.axes):
            return np.full(n, ABSENT)
        stencils = _fill_on_a_plane(grid, kernel, rows, table)
    else:
        lon, lat = (grid.axes[axis] for axis in grid.lon_lat)
        if len(grid.shape) > 2 or not _is_even(lon, _FLOAT32_ROUNDING):
            return np.full(n, ABSENT)
        by_latitude = rows.transpose(grid.lon_lat[::-1])
        stencils = _fill_by_latitude(np.radians(lon), np.radians(lat), by_latitude, table)
    return np.where(table.min(axis=1) == ABSENT, ABSENT, stencils)


def _is_even(axis: np.ndarray, tolerance: float) -> bool:
    steps = np.diff(axis)
    return np.allclose(steps, steps[0], rtol=tolerance, atol=0)


def _nearest_last(distances: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(distances, kind="stable")[:count][::-1]


def _fill_on_a_plane(
    grid: Grid, kernel: Pairwise, rows: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """Every site has the same stencil."""
    count, dimensions = table.shape[1], len(grid.shape)
    box = np.indices((2 * count + 1,) * dimensions).reshape(dimensions, -1) - count
    steps = np.array([axis[1] - axis[0] for axis in grid.axes])
    distances = np.linalg.norm(kernel.in_lengths(grid.to_positions(box * steps[:, None])), axis=0)
    stencil = box.T[_nearest_last(distances, count)]
    reach = abs(stencil).max(axis=0)
    padded = np.pad(rows, np.c_[reach, reach], constant_values=ABSENT)
    centres = np.flatnonzero(padded != ABSENT)
    offsets = stencil @ (np.array(padded.strides) // padded.itemsize)
    for start in range(0, len(table), _RUN):
        run = slice(start, start + _RUN)
        np.take(padded, centres[run, None] + offsets, out=table[run], mode="clip")
    return np.zeros((), int)


def _fill_by_latitude(
    lon: np.ndarray, lat: np.ndarray, rows: np.ndarray, table: np.ndarray
) -> np.ndarray:
    """Each latitude has a stencil. Angles are in radians, and `rows` is (latitude, longitude)."""
    count, stencils = table.shape[1], np.zeros(len(table), int)
    step = abs(lon[-1] - lon[0]) / (len(lon) - 1)
    around = round(2 * np.pi / step)
    reach = min(count // 2 + 1, (around - 1) // 2)
    shifts, margins = np.arange(-reach, reach + 1), ((0, 0), (reach, reach))
    if abs(around * step - 2 * np.pi) < _FLOAT32_ROUNDING * step and around <= len(lon):
        rows = rows[:, :around]  # The grid goes all the way round.
        padded = np.pad(rows, margins, "wrap")
    else:
        padded = np.pad(rows, margins, constant_values=ABSENT)
    table[:] = ABSENT
    for band, own in enumerate(rows):
        bands = np.arange(max(band - count, 0), min(band + count + 1, len(lat)))
        across = np.outer(np.cos(lat[bands]) * np.cos(lat[band]), np.sin(shifts * step / 2) ** 2)
        haversines = np.sin((lat[bands, None] - lat[band]) / 2) ** 2 + across
        at_a_pole = np.count_nonzero(haversines < 1e-24) != 1
        if haversines.size >= count and not at_a_pole:
            down, along = np.divmod(_nearest_last(haversines.ravel(), count), len(shifts))
            columns = np.flatnonzero(own != ABSENT)
            starts = bands[down] * padded.shape[1] + along
            table[own[columns]] = padded.take(columns[:, None] + starts)
            stencils[own[columns]] = band
    return stencils
