"""What all sets of sites have in common: their axes, mask, labels and coordinate system."""

from __future__ import annotations

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from copy import copy
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ...errors import InputError, printable
from .crs import DEGREES, CrsLike, parse_crs, reproject, systems_differ
from .names import axis_kind, find_name
from .sphere import LARGEST_LONGITUDE, AnyArray, to_cartesian
from .twins import Twins, coincident_points

_ANGLE_ROUNDING = 1e-4  # A pole that was computed in float32 may pass 90 by so many degrees.


class Sites(ABC):
    """The sites at which a field can be measured, indexed from 0 in C order.

    They are on the Earth if two axes are named longitude and latitude. Arrays of coordinates and
    of positions have the shape (axes, sites).

    Attributes:
        shape: the shape of an array that holds a value for each site.
        axis_names: the name of each coordinate. It is empty if the sites have no coordinates.
        axes: for each coordinate, its values along a grid's axis, or its value at each point.
        mask: true where a site exists, in the sites' shape, or None if all do.
        ids: the user's name for each site, or None.
        rows: the index of the DataFrame that the sites came from, or None.
        dims: the dimensions of the DataArray that the sites came from.
        height: the name of a column of heights in their table, while no model uses it.
        order: the permutation that puts planar axes in a model's order, or None if they are.
        crs: their projected coordinate system, or None if it is unknown or they are in degrees.
        counted: whether the coordinates only count cells, so that distances mean nothing.
        rectilinear: whether the sites are every combination of the axes' values.
    """

    shape: tuple[int, ...]
    axis_names: tuple[str, ...]
    axes: tuple[np.ndarray, ...] | np.ndarray
    mask: np.ndarray | None = None
    ids: list[Any] | None = None
    rows: list[Hashable] | None = None
    dims: tuple[Hashable, ...] = ()
    height: str | None = None
    order: list[int] | None = None
    crs: CrsLike | None = None
    counted: bool = False
    rectilinear: ClassVar[bool] = False

    @abstractmethod
    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        """Return some sites' coordinates as the user gave them, with the shape (axes, sites)."""

    @abstractmethod
    def _scattered_at(self, coordinates: np.ndarray, axis_names: Sequence[str]) -> Sites:
        """Return points with these sites' ids and shape, at other (sites, axes) coordinates."""

    @property
    def size(self) -> int:
        """The number of sites, the masked ones included."""
        return math.prod(self.shape)

    @property
    def unmasked(self) -> np.ndarray:
        """The indices of the sites that exist, in rising order."""
        return np.arange(self.size) if self.mask is None else np.flatnonzero(self.mask)

    @property
    def distinct(self) -> np.ndarray:
        """The indices of the unmasked sites, with one for each set of twins."""
        return self.twins.without_copies(self.unmasked)

    @cached_property
    def coincident(self) -> Twins:
        """The sites that repeat another's position."""
        return coincident_points(np.asarray(self.axes), self.lon_lat, self.unmasked)

    @cached_property
    def twins(self) -> Twins:
        """The coincident sites that nothing is known to tell apart."""
        return self.coincident

    def split_twins_by(self, *properties: np.ndarray) -> Self:
        """Return these sites, where twins that differ in a property are twins no more.

        Args:
            properties: arrays with a value for each site, such as the noise or the mean.
        """
        if not properties or not len(self.twins.copies):
            return self
        distinguished = copy(self)
        distinguished.twins = self.twins.agreeing_in(*properties)
        return distinguished

    def name(self, index: int) -> str:
        """Return a site's id, or else its index, as text for a message."""
        return printable(str(self.ids[index] if self.ids else index))

    def labels(self, indices: np.ndarray) -> list[Any] | np.ndarray:
        """Return some sites' ids, or else their (sites, axes) coordinates, or else the indices."""
        if not self.ids:
            return self.coordinates(indices).T if self.axis_names else indices
        if indices.ndim == 1:
            return [self.ids[index] for index in indices]
        return [self.labels(some) for some in indices]

    def describe(self, indices: np.ndarray) -> dict[str, Any]:
        """Return some sites' ids and coordinates, as the columns of a table."""
        ids = {"id": [self.ids[index] for index in indices]} if self.ids else {}
        return ids | dict(zip(self.axis_names, self.coordinates(indices), strict=True))

    def warn_of_height(self) -> None:
        """Warn, once, that the sites' table has a column of heights that no model uses."""
        if self.height is not None:
            warnings.warn(
                f"the column {self.height!r} is unused: it sharpens the mean at new sites if it is "
                "given to a fit as a covariate",
                stacklevel=3,
            )
            self.height = None

    @property
    def axis_kinds(self) -> list[str]:
        """The axes' names in a standard spelling, by which two sets of sites are compared."""
        return [axis_kind(name) for name in self.axis_names]

    @property
    def lon_lat(self) -> tuple[int, int] | None:
        """The numbers of the axes of longitude and latitude, or None if the sites are planar."""
        lon, lat = find_name("lon", self.axis_names), find_name("lat", self.axis_names)
        if lon is None or lat is None:
            return None
        return self.axis_names.index(lon), self.axis_names.index(lat)

    @property
    def coordinate_system(self) -> CrsLike | None:
        """The system of the coordinates, whether geographic or projected, or None if unknown."""
        return DEGREES if self.lon_lat else self.crs

    def map_axes(self) -> list[int]:
        """Return the numbers of the axes that run east and north on a map."""
        kinds = self.axis_kinds
        if len(kinds) < 2:
            raise InputError("a map needs sites with two coordinates")
        if self.lon_lat:
            return list(self.lon_lat)
        if "x" in kinds and "y" in kinds:
            return [kinds.index("x"), kinds.index("y")]
        return [0, 1]

    def positions(self, indices: np.ndarray) -> np.ndarray:
        """Return some sites' positions in Euclidean space. On the Earth they are 3-D, in km."""
        return self.to_positions(self.coordinates(indices))

    def to_positions(self, coordinates: AnyArray) -> AnyArray:
        """Return the Euclidean positions of any coordinates on these sites' axes."""
        if self.lon_lat is not None:
            return to_cartesian(*(coordinates[axis] for axis in self.lon_lat))
        return coordinates if self.order is None else coordinates[np.array(self.order)]

    def coordinates_like(self, other: Sites, indices: np.ndarray) -> np.ndarray:
        """Return some sites' coordinates in the system of other sites, and their order of axes.

        Raises:
            InputError: if no coordinate system links the two.
        """
        own, wanted = self.axis_kinds, other.axis_kinds
        if len(own) != len(wanted) or (self.lon_lat and other.coordinate_system is None):
            raise InputError(
                f"the axes {self.axis_names} are not the sites' {other.axis_names}, and no "
                "coordinate system links them"
            )
        coordinates = self.coordinates(indices)
        if not systems_differ(self.coordinate_system, other.coordinate_system):
            return coordinates[axis_order(own, wanted)]
        source, target = self.map_axes(), other.map_axes()
        converted = np.empty_like(coordinates)
        converted[target] = reproject(
            coordinates[source], self.coordinate_system, other.coordinate_system
        )
        vertical = np.delete(np.arange(len(own)), target)
        converted[vertical] = np.delete(coordinates, source, axis=0)
        return converted

    def aligned_with(self, other: Sites) -> Sites:
        """Return these sites such that a position means the same among them as among the others.

        Every new site of a model passes through here. The sites keep their indices and their mask.

        Raises:
            InputError: if no coordinate system links the two.
        """
        if systems_differ(self.coordinate_system, other.coordinate_system):
            return self._reprojected_like(other)
        both_alike = (self.lon_lat is None) == (other.lon_lat is None)
        if not both_alike or len(self.axis_names) != len(other.axis_names):
            raise InputError(
                f"the new sites have the axes {self.axis_names}, and the model has "
                f"{other.axis_names}: give the same axes, or both coordinate systems as crs"
            )
        if self.lon_lat:
            return self
        order = axis_order(self.axis_kinds, other.axis_kinds)
        if other.order is not None:
            order = [order[axis] for axis in other.order]
        aligned = copy(self)
        aligned.order = None if order == sorted(order) else order
        aligned.crs = other.crs or self.crs
        return aligned

    def _reprojected_like(self, other: Sites) -> Sites:
        """Return these sites as points in another system, where a grid is rectilinear no more."""
        coordinates = np.zeros((self.size, len(other.axis_names)))
        coordinates[self.unmasked] = self.coordinates_like(other, self.unmasked).T
        mapped = np.isfinite(coordinates).all(axis=1)
        if not mapped.all():
            raise InputError(
                f"site {self.name(int(mapped.argmin()))} lies outside the model's coordinate system"
            )
        points = self._scattered_at(coordinates, other.axis_names)
        points.crs, points.order = other.crs, other.order
        points.mask, points.rows, points.height = self.mask, self.rows, self.height
        return points

    def _name_axes(
        self,
        names: Sequence[Hashable] | None,
        given_labels: Sequence[Hashable],
        geographic: bool,
        crs: CrsLike | None,
    ) -> None:
        """Set `axis_names` and `crs` from a constructor's arguments.

        `given_labels` are the names that the axes or columns came with. They say only in what
        order the axes are.
        """
        count, kinds = len(self.axes), [axis_kind(label) for label in given_labels]
        if crs is not None:
            system = parse_crs(crs)
            geographic = system.is_geographic
            self.crs = None if geographic else system.to_wkt()
        if geographic:
            names = ("lat", "lon") if kinds == ["lat", "lon"] else ("lon", "lat")
        elif names is None:
            default = list("xyz"[:count]) if count <= 3 else [f"x{axis}" for axis in range(count)]
            names = kinds if sorted(kinds) == default else default
        self.axis_names = tuple(map(str, names))
        if len(names) != count:
            named = ", ".join(self.axis_names)
            raise InputError(f"there are {count} axes, but they are named {named}")
        if self.lon_lat is not None:
            lon, lat = self.lon_lat
            _check_degrees("longitude", self.axes[lon], LARGEST_LONGITUDE)
            _check_degrees("latitude", self.axes[lat], 90)


def axis_order(own: list[str], wanted: list[str]) -> list[int]:
    """Return the permutation that puts axes in the wanted order, if they are of the same kinds.

    Axes of other kinds cannot be matched by name, so they keep their order.

    >>> axis_order(["y", "x"], ["x", "y"]), axis_order(["b", "a"], ["x", "y"])
    ([1, 0], [0, 1])
    """
    if set(own) != set(wanted):
        return list(range(len(own)))
    return [own.index(kind) for kind in wanted]


def _check_degrees(name: str, angles: np.ndarray, limit: float) -> None:
    largest = abs(angles).max()
    if largest > limit + _ANGLE_ROUNDING:
        raise InputError(
            f"a {name} of {largest:g} is not in degrees: are the axes swapped or projected?"
        )
