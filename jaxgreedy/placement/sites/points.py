"""Scattered sites, and the arrays and tables that stand for them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...labelled import is_counting
from .base import Sites
from .crs import CrsLike
from .gis import is_geometry, points_to_table
from .names import coordinate_columns, find_name

if TYPE_CHECKING:
    from pandas import DataFrame

SitesLike: TypeAlias = Sites | ArrayLike
"""A `Grid` or `Points`, an (n, d) array of coordinates, a DataFrame or a GeoDataFrame of points.

A DataFrame's coordinates are its columns of a usual name, such as lon and lat or x and y, or else
all its numbers. Its ids are its index, or a column of a usual name such as id or station.
"""


class Id(int):
    """An integer that names a site. Its type keeps it from being read as an index."""


class Points(Sites):
    """Scattered sites, such as the stations of a network.

    Args:
        coordinates: an (n, d) array or DataFrame, or a 1-D array for sites on a line.
        ids: a distinct name or number for each site. Results and arguments then use these.
        geographic: whether the columns are longitude and latitude in degrees, in that order unless
            a DataFrame's names say otherwise. Distances are then in km.
        axis_names: the columns' names. By default they are x, y and z. Two that are named like
            longitude and latitude put the sites on the Earth too.
        shape: the shape of the curvilinear grid whose cells these are, in C order.
        crs: the coordinate system, such as "EPSG:25832", so that maps and sites in other systems
            can be laid over these. It needs the `gis` extra.

    Attributes:
        size: the number of sites.
        ids: the sites' ids as a list, or None.
        axis_names: the name of each coordinate.
        axes: the coordinates, with the shape (d, n).

    Raises:
        InputError: if a coordinate is not finite or cannot be an angle, if the ids are repeated or
            are not one a site, or if the coordinate system is unknown.

    >>> import jaxgreedy as jg
    >>> towns = jg.Points([[8.5, 47.4], [7.4, 46.9]], ["Zurich", "Bern"], geographic=True)
    >>> towns, towns.axis_names
    (Points(2 sites), ('lon', 'lat'))
    >>> towns.labels(np.array([1]))
    ['Bern']
    """

    axes: np.ndarray

    def __init__(
        self,
        coordinates: ArrayLike | DataFrame,
        ids: Iterable[Hashable] | None = None,
        *,
        geographic: bool = False,
        axis_names: Sequence[Hashable] | None = None,
        shape: tuple[int, ...] | None = None,
        crs: CrsLike | None = None,
    ) -> None:
        array = check_numbers("the sites' coordinates", coordinates)
        if array.ndim not in (1, 2) or not len(array):
            raise InputError(f"sites must be an (n, d) array, not of shape {array.shape}")
        self.axes = np.array(array.T, ndmin=2)  # A copy, since the caller may reuse the array.
        self.shape = shape or (len(array),)
        self._name_axes(axis_names, getattr(coordinates, "columns", ()), geographic, crs)
        if hasattr(coordinates, "iloc"):
            self.rows = coordinates.index.tolist()  # type: ignore[union-attr]
        if ids is not None:
            self.ids = check_ids(ids, len(array))

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        """Return some sites' coordinates as the user gave them, with the shape (axes, sites)."""
        return self.axes[:, indices]

    def _scattered_at(self, coordinates: np.ndarray, axis_names: Sequence[str]) -> Points:
        return Points(coordinates, self.ids, axis_names=axis_names, shape=self.shape)

    def __repr__(self) -> str:
        return f"Points({self.size} sites)"


def check_ids(given: Iterable[Hashable], count: int) -> list[Hashable]:
    """Return `count` ids that differ even as text, with each integer marked as an `Id`."""
    ids = [Id(name) if isinstance(name, int | np.integer) else name for name in given]
    if len(ids) != count:
        raise InputError(f"there are {len(ids)} ids for {count} sites")
    if len(set(map(str, ids))) < count:
        repeated, _ = Counter(map(str, ids)).most_common(1)[0]
        raise InputError(f"two sites have the id {repeated!r}")
    return ids


def unlocated_sites(count: int, ids: Iterable[Hashable] | None = None) -> Points:
    """Return sites that have no coordinates, such as those of a bare covariance matrix."""
    return Points(np.empty((count, 0)), ids)


def as_sites(sites: SitesLike) -> Sites:
    """Return the `Sites` that any `SitesLike` stands for.

    >>> import pandas as pd
    >>> sites = as_sites(pd.DataFrame({"station": ["a", "b"], "y": [5, 6], "x": [0, 1]}))
    >>> sites.ids, sites.axis_names
    (['a', 'b'], ('x', 'y'))
    """
    if isinstance(sites, Sites):
        return sites
    if is_geometry(sites):
        return _from_table(*points_to_table(sites))
    return _from_table(sites, None) if hasattr(sites, "columns") else Points(sites)


def _from_table(table: DataFrame, crs: CrsLike | None) -> Points:
    id_column = find_name("id", table.columns)
    numeric = [name for name in table.select_dtypes("number").columns if name != id_column]
    columns = coordinate_columns(table.columns) or numeric
    points = Points(table[columns], _ids_of_table(table, id_column), axis_names=columns, crs=crs)
    points.height = find_name("height", [name for name in table.columns if name not in columns])
    return points


def _ids_of_table(table: DataFrame, id_column: Hashable | None) -> Iterable[Any] | None:
    """Return the index or the column that names a table's sites, or None if neither does."""
    index = table.index
    if index.name is not None or index.dtype.kind not in "iu":
        return index
    if id_column is not None:
        return table[id_column]
    # Unnamed integers may be left over from filtering a table, so they are the last resort.
    return index if index.is_unique and not is_counting(index) else None
