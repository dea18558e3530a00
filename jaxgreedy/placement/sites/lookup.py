"""Finding the site at a position, and the nearest-neighbour searches that this rests on."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .base import Sites
from .joined import Joined
from .points import Points

if TYPE_CHECKING:
    from scipy.spatial import KDTree

ABSENT = -1  # In an array of indices, this says that there is none.

# A reach is a distance in steps, that is, in units of the distance between neighbours.
ROUNDING_REACH = 0.01  # Coordinates that lie this close are the same, rounded differently.
CELL_REACH = 0.5  # Coordinates that lie this close to a cell's centre are inside the cell.

# An axis of one value has no step, so it gets one of this relative size, plus `_SLACK`.
_LONE_STEP = 1e-4
_SLACK = 1e-9  # Keeps rounding from losing a position that is just on a cell's edge.


def build_tree(positions: np.ndarray) -> KDTree:
    """Return a k-d tree of (axes, n) positions, in the form that is quickest to build."""
    from scipy.spatial import KDTree  # It is slow to import.

    return KDTree(positions.T, balanced_tree=False, compact_nodes=False)


def nearest_on_axis(
    axis: np.ndarray, wanted: np.ndarray, circular: bool, reach: float
) -> np.ndarray:
    """Return the index of the axis's nearest value to each wanted one, or ABSENT.

    Args:
        axis: values in any order. Of repeated ones, the first is found.
        wanted: the values to look for.
        circular: whether the values are longitudes, which are the same after a whole turn.
        reach: how far the nearest value may lie, as a share of the axis's step there.

    >>> nearest_on_axis(np.array([20, 10, 0]), np.array([4, 371, 26]), True, 0.5).tolist()
    [2, 1, -1]
    """
    values, first = np.unique(axis.astype(float), return_index=True)
    midpoints = (values[1:] + values[:-1]) / 2
    steps = np.diff(values) if len(values) > 1 else _LONE_STEP * abs(values) + _SLACK
    steps = np.concatenate([steps[:1], steps, steps[-1:]])  # Step i now lies below value i.
    found = np.full(len(wanted), ABSENT)
    # A later match replaces an earlier one, so the longitude as it was given comes last.
    for turn in (-360, 360, 0) if circular else (0,):
        nearest = np.searchsorted(midpoints, wanted + turn)
        offset = wanted + turn - values[nearest]
        within = abs(offset) <= reach * steps[nearest + (offset > 0)] * (1 + _SLACK)
        found = np.where(within, first[nearest], found)
    return found


def ravel_indices(by_axis: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """Return flat indices from an index along each axis, and ABSENT where any of those is."""
    found = np.logical_and.reduce([along != ABSENT for along in by_axis])
    return np.where(found, np.ravel_multi_index(by_axis, shape, mode="clip"), ABSENT)


def sites_at(sites: Sites, coordinates: np.ndarray) -> np.ndarray:
    """Return the index of the site at each of some (axes, n) coordinates, or ABSENT.

    A scattered site must be met but for rounding. A site of a grid stands for its whole cell.
    """
    if sites.rectilinear:
        lon = sites.lon_lat[0] if sites.lon_lat else None
        by_axis = [
            nearest_on_axis(values, wanted, axis == lon, CELL_REACH)
            for axis, (values, wanted) in enumerate(zip(sites.axes, coordinates, strict=True))
        ]
        return ravel_indices(by_axis, sites.shape)

    found = _nearest_points(sites, coordinates)
    if isinstance(sites, Joined):
        _fill_from_grids(sites, coordinates, found)
    return found


def _nearest_points(sites: Sites, coordinates: np.ndarray) -> np.ndarray:
    indices = sites.coincident.without_copies(sites.unmasked)
    search = build_tree(sites.positions(indices))
    distances, nearest = search.query(sites.to_positions(coordinates).T)
    steps = 0
    if len(indices) > 1:
        to_itself_and_next, _ = search.query(search.data[nearest], 2)
        steps = to_itself_and_next[:, 1]
    # The cells of a curvilinear grid have no known edges, so each reaches to its neighbour.
    reach = 1 if len(sites.shape) > 1 else ROUNDING_REACH
    return np.where(distances <= steps * reach, indices[nearest], ABSENT)


def _fill_from_grids(sites: Joined, coordinates: np.ndarray, found: np.ndarray) -> None:
    """Give each position that is still ABSENT the site of a joined grid whose cell holds it."""
    for part, span in sites.pieces():
        if len(part.shape) > 1 or part.rectilinear:
            wanted = Points(coordinates.T, axis_names=sites.axis_names)
            wanted.crs = sites.crs
            in_part = sites_at(part, wanted.coordinates_like(part, wanted.unmasked))
            filled = (found == ABSENT) & np.isin(in_part, part.unmasked)
            found[filled] = span.start + np.searchsorted(part.unmasked, in_part[filled])
