"""Finding sites among the cells of a DataArray, and given positions among the sites."""

from itertools import permutations
from typing import Any

import numpy as np

from ...errors import InputError
from ...labelled import is_counting
from . import gis
from .dimensions import lon_lat, on_cells, system_of_field
from .joined import Joined
from .names import kind_of
from .sites import Grid, Points, Sites

ABSENT = -1
_NEAR = 0.01  # of a step: coordinates this close are the same, rounded differently


def cells_at(sites: Sites, what: str, field: Any) -> np.ndarray | None:
    """The flat position in `field` of each site, or None if the field has no labels at all."""
    numeric, paired = _numeric(field), _paired(sites, field)
    if (found := _through(sites, field, paired)) is not None:
        return found
    if field.sizes == dict(zip(sites.dims, sites.shape, strict=False)) and all(
        is_counting(field[dim]) for dim in field.dims
    ):
        cells = np.arange(field.size).reshape(field.shape)
        return cells.transpose([field.dims.index(dim) for dim in sites.dims]).ravel()
    if not numeric and (field.ndim == 1 or all(str(d).startswith("dim_") for d in field.dims)):
        return None

    # The names differ, so only the values can tell which axis is which.
    fits = [
        found
        for order in permutations(numeric.values(), len(sites.axis_names))
        if (found := _through(sites, field, dict(enumerate(order)))) is not None
        and (found != ABSENT).all()
    ]
    if not fits or any((found != fits[0]).any() for found in fits):
        raise InputError(
            f"{what}: cannot match its dimensions {field.dims} with the sites' axes "
            f"{sites.axis_names}; name them alike, or pass its values in the sites' order"
        )
    return fits[0]


def cells_near(sites: Sites, field: Any, reach: float) -> np.ndarray | None:
    """The cell of a map that is nearest each site, or None if the field is no map on their axes."""
    crs, own = system_of_field(field), gis.system_of(sites)
    if gis.differ(crs, own):  # see the sites as the map does
        xy = gis.seen_in(sites, np.arange(sites.size), crs, "the map")
        names = ("lon", "lat") if crs == gis.DEGREES else ("x", "y")
        sites = Points(np.nan_to_num(xy, posinf=1e30, neginf=-1e30).T, axis_names=names)
    paired = _paired(sites, field)
    rectilinear = len(paired) == field.ndim and all(c.ndim == 1 for c in paired.values())
    return _through(sites, field, paired, reach) if rectilinear else None


def _numeric(field: Any) -> dict[Any, Any]:
    return {name: c for name, c in field.coords.items() if c.ndim and c.dtype.kind in "fiu"}


def _paired(sites: Sites, field: Any) -> dict[int, Any]:
    """The field's coordinate for each axis of the sites that it names."""
    bare = {dim: field[dim] for dim in field.dims if dim not in field.coords}
    known = {kind_of(name): c for name, c in (_numeric(field) | bare).items()}
    known |= {kind: c for kind, c in zip(("lon", "lat"), lon_lat(field), strict=False) if c.ndim}
    aliases = sites.dims if isinstance(sites, Grid) else [None] * len(sites.axis_names)
    return {
        axis: known[kind]
        for axis, names in enumerate(zip(sites.axis_names, aliases, strict=True))
        for kind in map(kind_of, names)
        if kind in known
    }


def _through(
    sites: Sites, field: Any, paired: dict[int, Any], reach: float = _NEAR
) -> np.ndarray | None:
    """Look the sites up by the field's coordinate for each axis, if those settle the matter."""
    dims = [dim for coordinate in paired.values() for dim in coordinate.dims]
    if set(dims) != set(field.dims):
        return None
    unlabelled = [axis for axis, c in paired.items() if c.name not in field.coords]
    if len(dims) > field.ndim:
        if len(paired) < len(sites.axis_names) or unlabelled:
            return None
        return _by_position(sites, np.stack([on_cells(paired[a], field) for a in sorted(paired)]))
    if any(coordinate.ndim > 1 for coordinate in paired.values()):
        return None
    if any(not isinstance(sites, Grid) or paired[a].size != sites.shape[a] for a in unlabelled):
        return None

    along = {}
    for axis, coordinate in paired.items():
        found = np.arange(coordinate.size)
        if axis not in unlabelled:
            circular = sites.lon_lat is not None and axis == sites.lon_lat[0]
            found = nearest(coordinate.to_numpy(), sites.axes[axis], circular, reach)
        if isinstance(sites, Grid):
            found = found.reshape([-1 if a == axis else 1 for a in range(len(sites.shape))])
            found = np.broadcast_to(found, sites.shape)
        along[coordinate.dims[0]] = found.ravel()
    return _flat([along[dim] for dim in field.dims], field.shape)


def _flat(cells: list[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    found = np.logical_and.reduce([cell != ABSENT for cell in cells])
    return np.where(found, np.ravel_multi_index(cells, shape, mode="clip"), ABSENT)


def nearest(axis: np.ndarray, wanted: np.ndarray, circular: bool, reach: float) -> np.ndarray:
    """The nearest value of an axis to each that is wanted, if within `reach` of a step of it."""
    values, first = np.unique(axis.astype(float), return_index=True)
    steps = np.diff(values) if len(values) > 1 else 1e-4 * abs(values) + 1e-9
    steps = np.concatenate([steps[:1], steps, steps[-1:]])
    found = np.full(len(wanted), ABSENT)
    for turn in (-360, 360, 0) if circular else (0,):
        at = np.searchsorted((values[1:] + values[:-1]) / 2, wanted + turn)
        off = wanted + turn - values[at]
        found = np.where(abs(off) <= reach * steps[at + (off > 0)] * (1 + 1e-9), first[at], found)
    return found


def _by_position(sites: Sites, coordinates: np.ndarray) -> np.ndarray:
    """The column of `coordinates` at which each site lies. Two in one place settle nothing."""
    own = sites.coordinates(np.arange(sites.size))
    if own.shape == coordinates.shape and not (abs(own - coordinates) > 0).any():
        return np.arange(sites.size)
    known = np.flatnonzero(np.isfinite(coordinates).all(axis=0))
    points = sites.in_space(coordinates[:, known].astype(float))
    distances, found = tree(points).query(sites.in_space(own).T, 2)
    rounding = 1e-6 * abs(points).max()
    alone = (distances[:, 0] <= rounding) & (distances[:, 0] < _NEAR * distances[:, 1])
    return np.where(alone, known[found[:, 0]], ABSENT)


def sites_at(sites: Sites, coordinates: np.ndarray) -> np.ndarray:
    """The site at each position, else the grid's cell that holds it, else ABSENT."""
    if isinstance(sites, Grid):
        lon = sites.lon_lat[0] if sites.lon_lat else None
        axes = enumerate(zip(sites.axes, coordinates, strict=True))
        return _flat([nearest(axis, at, a == lon, 0.5) for a, (axis, at) in axes], sites.shape)
    kept = sites.coincident.without_copies(sites.unmasked)
    known = tree(sites.positions(kept))
    distances, found = known.query(sites.in_space(coordinates).T)
    apart = known.query(known.data[found], 2)[0][:, 1] if len(kept) > 1 else 0
    found = np.where(
        distances <= apart * (1 if len(sites.shape) > 1 else _NEAR), kept[found], ABSENT
    )
    for part, where in sites.pieces() if isinstance(sites, Joined) else ():
        if len(part.shape) > 1 or isinstance(part, Grid):
            given = Points(coordinates.T, axis_names=sites.axis_names)
            given.crs = sites.crs
            cells = sites_at(part, given.on_axes_of(part, given.unmasked))
            inside = (found == ABSENT) & np.isin(cells, part.unmasked)
            found[inside] = where.start + np.searchsorted(part.unmasked, cells[inside])
    return found


def tree(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree  # slow to import

    return KDTree(points.T, balanced_tree=False, compact_nodes=False)
