"""Where a field can be measured: a rectilinear grid or scattered points, planar or on the Earth."""

import math
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError, printable
from ...labelled import is_counting
from ...runtime import memory
from . import gis
from .names import coordinate_columns, kind_of, usual
from .twins import Twins, among_points, in_grid

EARTH_RADIUS = 6371.0088  # km, the mean radius


class Id(int):
    """A whole number that names a site. Its type keeps it from being read as an index."""


class Sites:
    """Sites counted from 0. They are on the Earth if two axes are named longitude and latitude."""

    shape: tuple[int, ...]
    axis_names: tuple[str, ...]
    axes: Any
    mask: np.ndarray | None = None
    ids: list[Any] | None = None
    rows: list[Any] | None = None  # the index of the table that they came from
    dims: tuple[Hashable, ...] = ()  # those of the DataArray that they came from
    height: str | None = None  # a column of their table that gives it, while that is unused
    order: list[int] | None = None  # of the axes in a position, if not their own
    crs: Any = None  # their coordinate system, in a form that pyproj reads
    counted: bool = False  # whether the coordinates only count cells

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        """The user's own coordinates, one row an axis."""
        raise NotImplementedError

    @cached_property
    def coincident(self) -> Twins:
        """The sites that repeat another's position."""
        return among_points(self.axes, self.lon_lat, self.unmasked)

    @cached_property
    def twins(self) -> Twins:
        """The coincident sites that nothing is known to tell apart."""
        return self.coincident

    def told_apart_by(self, *properties: np.ndarray) -> Self:
        """Return these sites, where twins that differ in a property are twins no more."""
        if not properties or not len(self.twins.copies):
            return self
        distinguished = copy(self)
        distinguished.twins = self.twins.agreeing_in(*properties)
        return distinguished

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def unmasked(self) -> np.ndarray:
        return np.arange(self.size) if self.mask is None else np.flatnonzero(self.mask)

    @property
    def distinct(self) -> np.ndarray:
        """The unmasked sites, less the twins."""
        return self.twins.without_copies(self.unmasked)

    @property
    def lon_lat(self) -> tuple[int, int] | None:
        """Which axes are longitude and latitude."""
        lon, lat = (usual(kind, self.axis_names) for kind in ("lon", "lat"))
        return (self.axis_names.index(lon), self.axis_names.index(lat)) if lon and lat else None

    def positions(self, indices: np.ndarray) -> np.ndarray:
        """Coordinates in which distance is Euclidean. On the Earth they are 3-D, in km."""
        return self.in_space(self.coordinates(indices))

    def in_space(self, coordinates: np.ndarray) -> np.ndarray:
        if self.lon_lat is None:
            return coordinates if self.order is None else coordinates[self.order]
        lon, lat = np.radians(coordinates[list(self.lon_lat)])
        ring = np.cos(lat)
        return EARTH_RADIUS * np.stack([ring * np.cos(lon), ring * np.sin(lon), np.sin(lat)])

    def in_space_of(self, other: "Sites") -> "Sites":
        """Return these sites such that a position means the same among them as among the others.

        Every new site of a model passes through here. The sites keep their indices and their mask.

        Raises:
            InputError: if no coordinate system links the two.
        """
        if gis.differ(gis.system_of(self), gis.system_of(other)):
            return self._projected_like(other)
        kinds, wanted = ([kind_of(name) for name in s.axis_names] for s in (self, other))
        if (self.lon_lat is None) != (other.lon_lat is None) or len(kinds) != len(wanted):
            raise InputError(
                f"the new sites have the axes {self.axis_names}, and the model has "
                f"{other.axis_names}: give the same axes, or both coordinate systems as crs"
            )
        if self.lon_lat:
            return self
        aligned, order = copy(self), list(range(len(kinds)))
        if set(kinds) == set(wanted):
            order = [kinds.index(kind) for kind in wanted]
        order = other._in_order(order)
        aligned.order, aligned.crs = (
            None if order == sorted(order) else order,
            other.crs or self.crs,
        )
        return aligned

    def _projected_like(self, other: "Sites") -> "Points":
        coordinates = np.zeros((self.size, len(other.axis_names)))
        coordinates[self.unmasked] = self.on_axes_of(other, self.unmasked).T
        if not (mapped := np.isfinite(coordinates).all(axis=1)).all():
            raise InputError(
                f"site {self.name(int(mapped.argmin()))} lies outside the model's coordinate system"
            )
        points = Points(coordinates, self.ids, axis_names=other.axis_names, shape=self.shape)
        points.crs, points.order = other.crs, other.order
        points.mask, points.rows, points.height = self.mask, self.rows, self.height
        return points

    def _in_order(self, rows: Any) -> Any:
        return rows if self.order is None else [rows[axis] for axis in self.order]

    def warn_of_height(self) -> None:
        if self.height is not None:
            warnings.warn(
                f"the column {self.height!r} is unused: it sharpens the mean at new sites if it is "
                "given to a fit as a covariate",
                stacklevel=3,
            )
            self.height = None

    def name(self, index: int) -> str:
        """A site, for a message."""
        return printable(str(self.ids[index] if self.ids else index))

    def labels(self, indices: np.ndarray) -> Any:
        """Some sites' ids, else their coordinates, else their indices."""
        if self.ids:
            return (
                [self.ids[i] for i in indices.ravel()]
                if indices.ndim == 1
                else [*map(self.labels, indices)]
            )
        return self.coordinates(indices).T if self.axis_names else indices

    def on_axes_of(self, other: "Sites", indices: np.ndarray) -> np.ndarray:
        """Some sites' coordinates, in the system and the order of the axes of other sites."""
        own, wanted = ([kind_of(name) for name in s.axis_names] for s in (self, other))
        coordinates, systems = self.coordinates(indices), [*map(gis.system_of, (self, other))]
        if len(own) != len(wanted) or (self.lon_lat and systems[1] is None):
            raise InputError(
                f"the axes {self.axis_names} are not the sites' {other.axis_names}, and no "
                "coordinate system links them"
            )
        if gis.differ(*systems):
            source, target = (gis.east_and_north(sites) for sites in (self, other))
            moved = np.empty_like(coordinates)
            moved[target] = gis.transform(coordinates[source], *systems)
            moved[np.delete(np.arange(len(own)), target)] = np.delete(coordinates, source, axis=0)
            return moved
        return coordinates[[*map(own.index, wanted)]] if set(own) == set(wanted) else coordinates

    def describe(self, indices: np.ndarray) -> dict[str, Any]:
        """The ids and coordinates of some sites, as the columns of a table."""
        ids = {"id": [self.ids[i] for i in indices]} if self.ids else {}
        return ids | dict(zip(self.axis_names, self.coordinates(indices), strict=True))

    def _name_axes(self, names: Any, labels: Sequence[Any], geographic: bool, crs: Any) -> None:
        """`labels` are the names that the axes came with, which say in what order they are."""
        count, kinds = len(self.axes), [kind_of(label) for label in labels]
        if crs is not None:
            system = gis.system(crs)
            geographic = system.is_geographic
            self.crs = None if system.is_geographic else system.to_wkt()
        if geographic:
            names = ("lat", "lon") if kinds == ["lat", "lon"] else ("lon", "lat")
        elif names is None:
            names = tuple("xyz"[:count]) if count <= 3 else [f"x{a}" for a in range(count)]
            names = kinds if sorted(kinds) == list(names) else names
        if len(names) != count:
            raise InputError(f"there are {count} axes, but they are named {', '.join(names)}")
        self.axis_names = tuple(map(str, names))
        if self.lon_lat is None:
            return
        for axis, name, limit in zip(
            self.lon_lat, ("longitude", "latitude"), (720, 90), strict=True
        ):
            if (worst := abs(self.axes[axis]).max()) > limit + 1e-4:
                raise InputError(
                    f"a {name} of {worst:g} is not in degrees: are the axes swapped or projected?"
                )


SitesLike: TypeAlias = Sites | ArrayLike  # an array is (n, d); a DataFrame serves as one


class Grid(Sites):
    """Every combination of the axes' values, in C order. `mask` is true where a site exists.

    With `geographic`, the two axes are longitude and latitude in degrees. `crs` names a projected
    system, so that maps in others can be laid over it.

    >>> Grid([0, 1], [10, 20, 30]).coordinates(np.array([4])).ravel().tolist()
    [1.0, 20.0]
    """

    def __init__(
        self,
        *axes: ArrayLike,
        mask: ArrayLike | None = None,
        geographic: bool = False,
        axis_names: Sequence[str] | None = None,
        crs: Any = None,
    ) -> None:
        from .labels import mask_of  # which aligns by the axes, and so imports this module

        if len(axes) > 1 and (axes[-1] is None or np.asarray(axes[-1]).dtype == bool):
            axes, mask = axes[:-1], axes[-1]
        self.axes = tuple(check_numbers("a grid's axis", axis) for axis in axes)
        if not axes or any(axis.ndim != 1 or not axis.size for axis in self.axes):
            raise InputError("a grid's axes must each be a 1-D array of one value or more")
        self.shape = tuple(map(len, self.axes))
        require_room(self.shape)
        self.dims = tuple(getattr(axis, "name", None) for axis in axes)
        self._name_axes(axis_names, self.dims, geographic, crs)
        if mask is not None:
            exists = mask_of(self, "the mask", mask).reshape(self.shape)
            if not exists.any():
                raise InputError("the mask leaves no site: it is true where a site exists")
            self.mask = None if exists.all() else exists

    @cached_property
    def coincident(self) -> Twins:
        return in_grid(self.axes, self.lon_lat, self.mask)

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
        coordinates: ArrayLike,
        ids: Iterable[Any] | None = None,
        *,
        geographic: bool = False,
        axis_names: Sequence[str] | None = None,
        shape: tuple[int, ...] | None = None,
        crs: Any = None,
    ) -> None:
        array = check_numbers("the sites' coordinates", coordinates)
        if array.ndim not in (1, 2) or not len(array):
            raise InputError(f"sites must be an (n, d) array, not of shape {array.shape}")
        self.axes = np.atleast_2d(array.T)
        self.shape = shape or (len(array),)
        self._name_axes(axis_names, getattr(coordinates, "columns", ()), geographic, crs)
        if hasattr(coordinates, "iloc"):
            self.rows = coordinates.index.tolist()  # type: ignore[union-attr]
        if ids is not None:
            self.ids = _checked_ids(ids, len(array))

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        return self.axes[:, indices]

    def __repr__(self) -> str:
        return f"Points({self.size} sites)"


def _checked_ids(given: Iterable[Any], count: int) -> list[Any]:
    ids = [Id(name) if isinstance(name, int | np.integer) else name for name in given]
    if len(ids) != count:
        raise InputError(f"there are {len(ids)} ids for {count} sites")
    if len(set(map(str, ids))) < count:
        raise InputError(f"two sites have the id {Counter(map(str, ids)).most_common(1)[0][0]!r}")
    return ids


def unplaced(count: int, ids: Iterable[Any] | None = None) -> Points:
    """Sites that have no coordinates, such as the rows of a covariance matrix."""
    return Points(np.empty((count, 0)), ids)


def as_sites(sites: Any) -> Sites:
    """Sites from an array or a DataFrame, whose ids are its index or a column of a usual name."""
    if isinstance(sites, Sites):
        return sites
    crs = None
    if gis.is_geometry(sites):
        sites, crs = gis.as_table(sites)
    if not hasattr(sites, "columns"):
        return Points(sites)
    named, index = usual("id", sites.columns), sites.index
    others = [name for name in sites.select_dtypes("number").columns if name != named]
    columns = coordinate_columns(sites.columns) or others
    labelled = index.name is not None or index.dtype.kind not in "iu"
    numbered = named is None and index.is_unique and not is_counting(index)
    ids = index if labelled or numbered else None if named is None else sites[named]
    points = Points(sites[columns], ids, axis_names=columns, crs=crs)
    points.height = usual("height", [name for name in sites.columns if name not in columns])
    return points


def western_edge(longitudes: np.ndarray) -> float | None:
    """A longitude from which a region runs on unbroken, if as given it lies across the seam."""
    around = np.unique(longitudes % 360)
    gaps = np.diff(around, append=around[0] + 360)
    if 360 - gaps.max() > np.ptp(longitudes) - 10:
        return None
    west = around[gaps.argmax()] + gaps.max() / 2
    return float(west - 360 * ((((longitudes - west) % 360 + west).mean() + 90) // 360))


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
