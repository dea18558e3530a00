"""Sites on a rectilinear grid, which is stored by its axes alone."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ...checks import check_numbers
from ...errors import InputError
from ...runtime import memory
from .base import Sites
from .crs import CrsLike
from .gis import Region
from .labels import PerSite, align_mask
from .points import Points
from .twins import Twins, coincident_cells

_BYTES_PER_SITE = 80  # The leanest solver needs about so many.
_MOST_SITES = 2**31 - 1  # The kernels index sites with 32-bit integers.
_BAD_AXIS = "a grid's axes must each be a 1-D array of one value or more"


class Grid(Sites):
    """Sites at every combination of the axes' values, indexed in C order.

    Args:
        axes: the coordinates along each axis, as 1-D arrays. They may be uneven or descending.
        mask: true where a site exists, such as on land. An array has the grid's shape. A DataArray
            or a labelled DataFrame is aligned by its coordinates, and a region keeps the sites
            inside it. Masked sites keep their indices.
        geographic: whether the two axes are longitude and latitude in degrees, in that order
            unless they are DataArrays whose names say otherwise. Distances are then in km.
        axis_names: the axes' names. By default they are x, y and z. Two that are named like
            longitude and latitude put the sites on the Earth too.
        crs: the coordinate system, such as "EPSG:25832", so that maps and sites in other systems
            can be laid over the grid. It needs the `gis` extra.

    Attributes:
        shape: the length of each axis.
        size: the number of sites, the masked ones included.
        axes: the coordinates along each axis.
        axis_names: the name of each axis.
        mask: true where a site exists, in the grid's shape, or None if all do.
        unmasked: the indices of the sites that exist.

    Raises:
        InputError: if an axis is no 1-D array of finite numbers or cannot be an angle, if the mask
            does not fit or leaves no site, or if the coordinate system is unknown.
        TooLarge: if no solver could hold so many sites in memory.

    >>> import jaxgreedy as jg
    >>> grid = jg.Grid([0, 1], [10, 20, 30], mask=[[1, 1, 0], [0, 1, 1]])
    >>> grid, grid.unmasked.tolist()
    (Grid(2 x 3), [0, 1, 4, 5])
    >>> grid.coordinates(np.array([4])).ravel().astype(int).tolist()
    [1, 20]
    """

    axes: tuple[np.ndarray, ...]
    rectilinear = True

    def __init__(
        self,
        *axes: ArrayLike,
        mask: PerSite | Region | None = None,
        geographic: bool = False,
        axis_names: Sequence[Hashable] | None = None,
        crs: CrsLike | None = None,
    ) -> None:
        if not axes:
            raise InputError(_BAD_AXIS)
        self.axes = tuple(_check_axis(axis).copy() for axis in axes)
        self.shape = tuple(map(len, self.axes))
        require_grid_memory(self.shape)
        self.dims = tuple(getattr(axis, "name", None) for axis in axes)
        self._name_axes(axis_names, self.dims, geographic, crs)
        if mask is not None:
            exists = align_mask(self, "the mask", mask).reshape(self.shape)
            if not exists.any():
                raise InputError("the mask leaves no site: it is true where a site exists")
            self.mask = None if exists.all() else exists

    @cached_property
    def coincident(self) -> Twins:
        """The sites that repeat another's position, such as those at a pole."""
        return coincident_cells(self.axes, self.lon_lat, self.mask)

    def coordinates(self, indices: np.ndarray) -> np.ndarray:
        """Return some sites' coordinates as the user gave them, with the shape (axes, sites)."""
        steps = np.unravel_index(indices, self.shape)
        return np.stack([axis[along] for axis, along in zip(self.axes, steps, strict=True)])

    def _scattered_at(self, coordinates: np.ndarray, axis_names: Sequence[str]) -> Points:
        return Points(coordinates, self.ids, axis_names=axis_names, shape=self.shape)

    def __repr__(self) -> str:
        return f"Grid({' x '.join(map(str, self.shape))})"


def _check_axis(given: ArrayLike) -> np.ndarray:
    """Return an axis as floats. A mask would convert too, so it is refused by name."""
    axis = None if given is None else check_numbers("a grid's axis", given)
    if axis is None or axis.ndim > 1 or np.asarray(given).dtype == bool:
        raise InputError(f"{_BAD_AXIS}; pass a mask by name, as mask=")
    if not axis.ndim or not axis.size:
        raise InputError(_BAD_AXIS)
    return axis


def require_grid_memory(shape: Sequence[int]) -> None:
    """Raise `TooLarge` for a grid on which not even the leanest solver could run."""
    most = min(memory.on_host() // _BYTES_PER_SITE, _MOST_SITES)
    side = int(most ** (1 / len(shape)))
    largest = "x".join([str(side)] * len(shape))
    memory.require(
        _BYTES_PER_SITE * math.prod(shape),
        f"a grid of {math.prod(shape):,} sites",
        f"at most {most:,} sites would fit, such as {largest}",
        room=_BYTES_PER_SITE * most,
    )
