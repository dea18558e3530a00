"""Where a field can be measured: a rectilinear grid or scattered points, planar or on the Earth."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ... import memory
from ...errors import InputError, numbers

EARTH_RADIUS = 6371.0088  # km, the mean radius

# The usual names of each kind of column, best first, as `simplified` spells them.
USUAL_NAMES = {
    "lon": ("lon", "longitude", "long", "lng", "londeg", "londd", "decimallongitude", "navlon"),
    "lat": ("lat", "latitude", "latdeg", "latdd", "decimallatitude", "navlat"),
    "x": ("x", "easting", "east", "utmx", "xcoord", "coordsx1"),
    "y": ("y", "northing", "north", "utmy", "ycoord", "coordsx2"),
    "z": ("z",),
    "id": ("id", "stationid", "siteid", "code", "stationcode", "station", "site", "name"),
    "time": ("time", "date", "datetime", "timestamp", "validtime", "t", "day", "month", "year"),
}


def simplified(name: Any) -> str:
    """A column's name without case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|\[.*\]|[\W_]", "", str(name).casefold())


def usual(kind: str, names: Iterable[Any]) -> Any:
    """The one among `names` that most likely holds `kind`, or None."""
    spelled = {simplified(name): name for name in reversed(list(names))}
    return next((spelled[name] for name in USUAL_NAMES[kind] if name in spelled), None)


def coordinate_columns(names: Iterable[Any]) -> list[Any]:
    """The columns that hold longitude and latitude, else x, y and z, as far as there are any."""
    names = list(names)
    pair = [usual("lon", names), usual("lat", names)]
    found = pair if None not in pair else [usual(axis, names) for axis in "xyz"]
    return [name for name in found if name is not None]


class Sites:
    """Sites counted from 0. They are on the Earth if two axes are named longitude and latitude."""

    shape: tuple[int, ...]
    axis_names: tuple[str, ...]
    mask: np.ndarray | None = None
    ids: list[Any] | None = None

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        """The user's own coordinates, one row an axis."""
        raise NotImplementedError

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def lon_lat(self) -> tuple[int, int] | None:
        """Which axes are longitude and latitude."""
        lon, lat = (usual(kind, self.axis_names) for kind in ("lon", "lat"))
        return (self.axis_names.index(lon), self.axis_names.index(lat)) if lon and lat else None

    def positions(self, indices: np.ndarray) -> np.ndarray:
        """Coordinates in which distance is Euclidean. On the Earth they are 3-D, in km."""
        coordinates = self.coordinates(indices)
        if self.lon_lat is None:
            return coordinates
        lon, lat = np.radians(coordinates[list(self.lon_lat)])
        ring = np.cos(lat)
        return EARTH_RADIUS * np.stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)])

    def describe(self, indices: np.ndarray) -> dict[str, Any]:
        """The ids and coordinates of some sites, as the columns of a table."""
        ids = {"id": [self.ids[i] for i in indices]} if self.ids else {}
        return ids | dict(zip(self.axis_names, self.coordinates(indices), strict=True))

    def find(self, what: str, chosen: Any) -> np.ndarray:
        """The indices of sites given by index, by id (as text) or as a boolean mask."""
        if isinstance(chosen, set | frozenset):
            chosen = sorted(chosen)
        array = np.atleast_1d(np.asarray(chosen))
        if array.dtype == bool:
            if array.shape not in (self.shape, (self.size,)):
                raise InputError(f"a mask of {what} must have shape {self.shape}: {array.shape}")
            return np.flatnonzero(array)
        if array.ndim == 1 and array.dtype.kind in "UO":
            known = {str(name): i for i, name in enumerate(self.ids or ())}
            if unknown := [str(name) for name in array if str(name) not in known]:
                raise InputError(f"{what}: no site has the id {unknown[0]!r}")
            return np.array([known[str(name)] for name in array], dtype=int)
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise InputError(f"{what} must be a list of site indices or ids, or a boolean mask")
        if (outside := array[(array < 0) | (array >= self.size)]).size:
            raise InputError(f"{what}: index {outside[0]} is out of range, 0 to {self.size - 1}")
        return array.astype(int)

    def _name_axes(self, axes: Sequence[np.ndarray], names: Any, geographic: bool) -> None:
        count = len(axes)
        if geographic:
            names = ("lon", "lat")
        elif names is None:
            names = tuple("xyz"[:count]) if count <= 3 else [f"x{a}" for a in range(count)]
        if len(names) != count:
            raise InputError(f"there are {count} axes, but they are named {', '.join(names)}")
        self.axis_names = tuple(map(str, names))
        if self.lon_lat is None:
            return
        for axis, name, limit in zip(
            self.lon_lat, ("longitude", "latitude"), (720, 90), strict=True
        ):
            if (worst := abs(axes[axis]).max()) > limit + 1e-4:
                raise InputError(
                    f"a {name} of {worst:g} is not in degrees: are the axes swapped or projected?"
                )


class Grid(Sites):
    """Every combination of the axes' values, in C order. `mask` is true where a site exists.

    With `geographic`, the two axes are longitude and latitude in degrees.

    >>> Grid([0, 1], [10, 20, 30]).coordinates(np.array([4])).ravel().tolist()
    [1.0, 20.0]
    """

    def __init__(
        self,
        *axes: Any,
        mask: Any = None,
        geographic: bool = False,
        axis_names: Sequence[str] | None = None,
    ) -> None:
        if len(axes) > 1 and (axes[-1] is None or np.asarray(axes[-1]).dtype == bool):
            axes, mask = axes[:-1], axes[-1]
        self.axes = tuple(numbers("a grid's axis", axis) for axis in axes)
        if not axes or any(axis.ndim != 1 or not axis.size for axis in self.axes):
            raise InputError("a grid's axes must each be a 1-D array of one value or more")
        self.shape = tuple(map(len, self.axes))
        require_room(self.shape)
        self._name_axes(self.axes, axis_names, geographic)
        if mask is not None:
            mask = np.asarray(mask)
            if mask.shape != self.shape or not ((mask == 0) | (mask == 1)).all():
                raise InputError(f"the mask must be boolean, of shape {self.shape}: {mask.shape}")
            if not mask.any():
                raise InputError("the mask leaves no site: it is true where a site exists")
            self.mask = None if mask.all() else mask.astype(bool)

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        cells = np.unravel_index(indices, self.shape)
        return np.stack([axis[i] for axis, i in zip(self.axes, cells, strict=True)])

    def __repr__(self) -> str:
        return f"Grid({' x '.join(map(str, self.shape))})"


class Points(Sites):
    """Scattered sites, from an (n, d) array. With `geographic`, rows are (longitude, latitude).

    `shape` records that they are the cells of a curvilinear grid, in C order.
    """

    def __init__(
        self,
        coordinates: Any,
        ids: Iterable[Any] | None = None,
        *,
        geographic: bool = False,
        axis_names: Sequence[str] | None = None,
        shape: tuple[int, ...] | None = None,
    ) -> None:
        array = numbers("the sites' coordinates", coordinates)
        if array.ndim not in (1, 2) or not len(array):
            raise InputError(f"sites must be an (n, d) array, not of shape {array.shape}")
        self.axes = np.atleast_2d(array.T)
        self.shape = shape or (len(array),)
        self._name_axes(list(self.axes), axis_names, geographic)
        if ids is not None:
            self.ids = list(ids)
            if len(self.ids) != len(array):
                raise InputError(f"there are {len(self.ids)} ids for {len(array)} sites")
            names, counts = np.unique([str(name) for name in self.ids], return_counts=True)
            if counts.max() > 1:
                raise InputError(f"two sites have the id {str(names[counts.argmax()])!r}")

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        return self.axes[:, indices]

    def __repr__(self) -> str:
        return f"Points({self.size} sites)"


def unplaced(count: int, ids: Iterable[Any] | None = None) -> Points:
    """Sites that have no coordinates, such as the rows of a covariance matrix."""
    return Points(np.empty((count, 0)), ids)


def as_sites(sites: Any) -> Sites:
    """Sites from an array or a DataFrame, whose ids are its index or a column of a usual name."""
    if isinstance(sites, Sites):
        return sites
    if not hasattr(sites, "columns"):
        return Points(sites)
    named = usual("id", sites.columns)
    others = [name for name in sites.select_dtypes("number").columns if name != named]
    columns = coordinate_columns(sites.columns) or others
    labelled = sites.index.name is not None or sites.index.dtype.kind not in "iu"
    ids = sites.index if labelled else None if named is None else sites[named]
    return Points(sites[columns], ids, axis_names=columns)


def unwrapped(longitudes: np.ndarray, among: Any = slice(None)) -> np.ndarray:
    """Longitudes that run on across the seam, if the region of `among` lies across it."""
    around = np.unique(longitudes[among] % 360)
    gaps = np.diff(around, append=around[0] + 360)
    if 360 - gaps.max() > np.ptp(longitudes[among]) - 10:
        return longitudes
    west = around[gaps.argmax()] + gaps.max() / 2
    moved = (longitudes - west) % 360 + west
    return moved - 360 * ((moved[among].mean() + 90) // 360)


def require_room(shape: Sequence[int]) -> None:
    """Refuse a grid on which not even the leanest solver could run."""
    each = 80  # bytes a site
    most = min(memory.on_host() // each, 2**31 - 1)
    side = "x".join([str(int(most ** (1 / len(shape))))] * len(shape))
    memory.require(
        each * math.prod(shape),
        f"a grid of {math.prod(shape):,} sites",
        f"at most {most:,} sites would fit, such as {side}",
        room=each * most,
    )
