"""Neighbours on a regular grid, where one stencil serves a whole plane or a whole latitude."""

import numpy as np

from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..sites.lookup import ABSENT
from ..sites.sites import Grid


def fill_from_stencils(model: Model, kernel: Pairwise, table: np.ndarray) -> np.ndarray:
    """Fill the rows of the sites whose nearest cells all exist, the farthest first.

    Returns the number of each site's stencil, or ABSENT where its row is still to be filled.
    """
    grid, n = model.sites, len(table)
    if not isinstance(grid, Grid) or min(grid.shape) < 2 or len(grid.shape) > 3:
        return np.full(n, ABSENT)
    places = np.full(grid.size, ABSENT, np.int32)
    places[model.support] = np.arange(n)
    places = places.reshape(grid.shape)
    kinds: np.ndarray | int
    if grid.lon_lat and len(grid.shape) == 2 and _is_even(grid.axes[grid.lon_lat[0]], 1e-3):
        kinds = _by_latitude(grid, places.transpose(grid.lon_lat[::-1]), table)
    elif not grid.lon_lat and all(_is_even(axis, 1e-9) for axis in grid.axes):
        kinds = _on_a_plane(grid, kernel, places, table)
    else:
        return np.full(n, ABSENT)
    return np.where(table.min(axis=1) == ABSENT, ABSENT, kinds)


def _is_even(axis: np.ndarray, tolerance: float) -> bool:
    steps = np.diff(axis)
    return np.allclose(steps, steps[0], rtol=tolerance, atol=0)


def _nearest(distances: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(distances, kind="stable")[:count][::-1]


def _on_a_plane(grid: Grid, kernel: Pairwise, places: np.ndarray, table: np.ndarray) -> int:
    count, axes = table.shape[1], len(grid.shape)
    box = np.indices((2 * count + 1,) * axes).reshape(axes, -1) - count
    steps = np.array([axis[1] - axis[0] for axis in grid.axes])
    distances = np.linalg.norm(kernel.in_lengths(grid.in_space(box * steps[:, None])), axis=0)
    stencil = box.T[_nearest(distances, count)]
    reach = abs(stencil).max(axis=0)
    padded = np.pad(places, np.c_[reach, reach], constant_values=ABSENT)
    centres = np.flatnonzero(padded != ABSENT)
    offsets = stencil @ (np.array(padded.strides) // padded.itemsize)
    for start in range(0, len(table), 2**12):
        some = slice(start, start + 2**12)
        np.take(padded, centres[some, None] + offsets, out=table[some], mode="clip")
    return 0


def _by_latitude(grid: Grid, places: np.ndarray, table: np.ndarray) -> np.ndarray:
    """`places` is (latitude, longitude)."""
    count, kinds = table.shape[1], np.zeros(len(table), int)
    lon, lat = (np.radians(grid.axes[axis]) for axis in grid.lon_lat or ())
    step = abs(lon[-1] - lon[0]) / (len(lon) - 1)
    around = round(2 * np.pi / step)
    closed = abs(around * step - 2 * np.pi) < 1e-3 * step and around <= len(lon)
    reach = min(count // 2 + 1, (around - 1) // 2)
    shifts, pad = np.arange(-reach, reach + 1), ((0, 0), (reach, reach))
    if closed:
        places = places[:, :around]
    padded = np.pad(places, pad, "wrap") if closed else np.pad(places, pad, constant_values=ABSENT)
    table[:] = ABSENT
    for row, own in enumerate(places):
        rows = np.arange(max(row - count, 0), min(row + count + 1, len(lat)))
        across = np.outer(np.cos(lat[rows]) * np.cos(lat[row]), np.sin(shifts * step / 2) ** 2)
        haversines = np.sin((lat[rows, None] - lat[row]) / 2) ** 2 + across
        if haversines.size >= count and np.count_nonzero(haversines < 1e-24) == 1:  # not a pole
            down, along = np.divmod(_nearest(haversines.ravel(), count), len(shifts))
            columns = np.flatnonzero(own != ABSENT)
            starts = rows[down] * padded.shape[1] + along
            table[own[columns]], kinds[own[columns]] = padded.take(columns[:, None] + starts), row
    return kinds
