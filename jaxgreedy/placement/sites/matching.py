"""Finding each site among the cells of a DataArray, by their coordinates."""

from __future__ import annotations

from collections.abc import Hashable
from itertools import permutations
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...errors import InputError
from ...labelled import is_counting
from .base import Sites
from .crs import DEGREES, systems_differ
from .dimensions import broadcast_to_cells, crs_of_field, find_lon_lat
from .gis import map_coordinates
from .lookup import ABSENT, ROUNDING_REACH, build_tree, nearest_on_axis, ravel_indices
from .names import axis_kind
from .points import Points

if TYPE_CHECKING:
    from xarray import DataArray

Pairing: TypeAlias = "dict[int, DataArray]"
"""A DataArray's coordinate for each of the sites' axes that has one, by the axis's number."""

_OFF_THE_MAP = 1e30  # Stands for the infinite coordinate of a site that a projection cannot show.
_POSITION_ROUNDING = 1e-6  # Storing positions as float32 may move them by this share of their size.


def match_cells(sites: Sites, what: str, field: DataArray) -> np.ndarray | None:
    """Find the cell of a DataArray that has each site's coordinates.

    Returns:
        Each site's flat index in `field`, or ABSENT. It is None if the field has no labels at all.

    Raises:
        InputError: if neither names nor values settle which of its dimensions is which axis.
    """
    cells = _match_paired(sites, field, _pair_by_name(sites, field))
    if cells is not None:
        return cells

    has_sites_dimensions = field.sizes == dict(zip(sites.dims, sites.shape, strict=False))
    if has_sites_dimensions and all(is_counting(field[dim]) for dim in field.dims):
        cells = np.arange(field.size).reshape(field.shape)
        return cells.transpose([field.dims.index(dim) for dim in sites.dims]).ravel()

    numeric = _numeric_coordinates(field)
    unnamed = all(str(dim).startswith("dim_") for dim in field.dims)
    if not numeric and (field.ndim == 1 or unnamed):
        return None

    # The names differ, so only the values can tell which axis is which.
    matches = []
    for coords in permutations(numeric.values(), len(sites.axis_names)):
        cells = _match_paired(sites, field, dict(enumerate(coords)))
        if cells is not None and (cells != ABSENT).all():
            matches.append(cells)
    if not matches or any((cells != matches[0]).any() for cells in matches):
        raise InputError(
            f"{what}: cannot match its dimensions {field.dims} with the sites' axes "
            f"{sites.axis_names}; name them alike, or pass its values in the sites' order"
        )
    return matches[0]


def nearest_cells(sites: Sites, field: DataArray, reach: float) -> np.ndarray | None:
    """Find the cell of a map that is nearest each site, in any coordinate system.

    Returns:
        Each site's flat index in `field`, or ABSENT if no cell lies within `reach` steps. It is
        None if the field is no rectilinear map on the sites' axes.
    """
    crs = crs_of_field(field)
    if systems_differ(crs, sites.coordinate_system):
        xy = map_coordinates(sites, "the map", crs)
        xy = np.nan_to_num(xy, posinf=_OFF_THE_MAP, neginf=-_OFF_THE_MAP)
        sites = Points(xy.T, axis_names=("lon", "lat") if crs == DEGREES else ("x", "y"))
    pairing = _pair_by_name(sites, field)
    rectilinear = len(pairing) == field.ndim and all(coord.ndim == 1 for coord in pairing.values())
    return _match_paired(sites, field, pairing, reach) if rectilinear else None


def _numeric_coordinates(field: DataArray) -> dict[Hashable, DataArray]:
    coords = field.coords.items()
    return {name: coord for name, coord in coords if coord.ndim and coord.dtype.kind in "fiu"}


def _pair_by_name(sites: Sites, field: DataArray) -> Pairing:
    """Pair each of the sites' axes with the field's coordinate or dimension of the same kind."""
    bare = {dim: field[dim] for dim in field.dims if dim not in field.coords}
    named = _numeric_coordinates(field) | bare
    by_kind = {axis_kind(name): coord for name, coord in named.items()}
    for kind, angle in zip(("lon", "lat"), find_lon_lat(field), strict=False):
        if angle.ndim:
            by_kind[kind] = angle

    pairing = {}
    for axis, name in enumerate(sites.axis_names):
        # A grid's axis is also known by the name of the dimension that it came from.
        aliases = [name, sites.dims[axis]] if sites.rectilinear else [name]
        for kind in map(axis_kind, aliases):
            if kind in by_kind:
                pairing[axis] = by_kind[kind]
    return pairing


def _match_paired(
    sites: Sites, field: DataArray, pairing: Pairing, reach: float = ROUNDING_REACH
) -> np.ndarray | None:
    """Return each site's cell under one pairing, or None if that does not settle the matter."""
    dims = [dim for coord in pairing.values() for dim in coord.dims]
    if set(dims) != set(field.dims):
        return None
    bare_axes = [axis for axis, coord in pairing.items() if coord.name not in field.coords]

    if len(dims) > field.ndim:  # Coordinates share a dimension, so the cells are scattered.
        if len(pairing) < len(sites.axis_names) or bare_axes:
            return None
        coordinates = [broadcast_to_cells(pairing[axis], field) for axis in sorted(pairing)]
        return _match_scattered(sites, np.stack(coordinates))

    if any(coord.ndim > 1 for coord in pairing.values()):
        return None
    # A dimension that has no values can only be matched in order, with a grid's axis of its length.
    if any(not sites.rectilinear or pairing[axis].size != sites.shape[axis] for axis in bare_axes):
        return None
    by_dim = {}
    for axis, coord in pairing.items():
        along = np.arange(coord.size)
        if axis not in bare_axes:
            circular = sites.lon_lat is not None and axis == sites.lon_lat[0]
            along = nearest_on_axis(coord.to_numpy(), sites.axes[axis], circular, reach)
        if sites.rectilinear:
            other_axes = [other for other in range(len(sites.shape)) if other != axis]
            along = np.broadcast_to(np.expand_dims(along, other_axes), sites.shape)
        by_dim[coord.dims[0]] = along.ravel()
    return ravel_indices([by_dim[dim] for dim in field.dims], field.shape)


def _match_scattered(sites: Sites, coordinates: np.ndarray) -> np.ndarray:
    """Return the column of `coordinates` at each site, or ABSENT if there is none or several."""
    own = sites.coordinates(np.arange(sites.size))
    # The comparison is written so that a cell whose coordinates are NaN differs from nothing.
    if own.shape == coordinates.shape and not (abs(own - coordinates) > 0).any():
        return np.arange(sites.size)
    located = np.flatnonzero(np.isfinite(coordinates).all(axis=0))
    positions = sites.to_positions(coordinates[:, located].astype(float))
    distances, nearest = build_tree(positions).query(sites.to_positions(own).T, 2)
    close = distances[:, 0] <= _POSITION_ROUNDING * abs(positions).max()
    alone = distances[:, 0] < ROUNDING_REACH * distances[:, 1]
    return np.where(close & alone, located[nearest[:, 0]], ABSENT)
