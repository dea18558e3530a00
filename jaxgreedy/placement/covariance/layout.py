"""How the loop numbers the sites.

A model numbers the sites that it covers as the *rows* of its covariance. The loop's arrays are
indexed by *cells*: the same sites, padded so that problems of nearby sizes share compiled code, and
perhaps reordered into compact tiles.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np

from ...runtime.backend import aligned
from ...runtime.compiled import rounded
from ..sites.lookup import ABSENT

TILED = 2**16  # Sites, above which visiting them all costs a step more than lazy evaluation does.
_SHARED_SIZES = (256, 1024, 2048, 3072, 4096)


@dataclass(frozen=True)
class Layout:
    """The correspondence between a model's rows and the loop's cells.

    Attributes:
        rows: the row of each cell, or ABSENT for padding.
        count: the number of the model's rows.
        tile: the cells in a tile, or 0 if the loop cannot work a tile at a time.
        near: the number of tiles that together surround a cell.
        axes: the cells' coordinates as arrays that broadcast, if the cells are a grid.
    """

    rows: np.ndarray
    count: int
    tile: int = 0
    near: int = 0
    axes: tuple[np.ndarray, ...] | None = None

    @cached_property
    def cells(self) -> np.ndarray:
        """The cell of each row, or ABSENT if it has none."""
        cells = np.full(self.count + 1, ABSENT, np.int32)  # Padding is written to the last entry.
        cells[self.rows] = np.arange(len(self.rows), dtype=np.int32)
        return cells[:-1]

    @cached_property
    def padding(self) -> np.ndarray:
        """The cells that stand for no site."""
        return np.flatnonzero(self.rows == ABSENT)

    @cached_property
    def in_order(self) -> bool:
        """Whether the cells keep the order of the rows."""
        return bool((np.diff(self.rows[self.rows != ABSENT]) > 0).all())

    def to_cells(self, values: np.ndarray | float, padding: float = 0) -> np.ndarray:
        """Rearrange values by row, along the last axis, into values by cell."""
        if not np.ndim(values):
            return np.where(self.rows == ABSENT, padding, values)
        by_cell = aligned((*np.shape(values)[:-1], len(self.rows)), np.asarray(values).dtype)
        np.take(values, self.rows, axis=-1, out=by_cell, mode="wrap")
        by_cell[..., self.padding] = padding
        return by_cell

    def put(self, values: np.ndarray | float, padding: float = 0) -> jax.Array:
        """Rearrange values by row into values by cell, and put them on the device."""
        return jax.device_put(self.to_cells(values, padding))

    def to_rows(self, by_cell: np.ndarray | jax.Array) -> np.ndarray:
        """Rearrange values by cell, along the last axis, into values by row."""
        return np.take(np.asarray(by_cell), self.cells, axis=-1)


def listed(rows: np.ndarray, count: int, size: int | None = None) -> Layout:
    """Lay out some of `count` rows in their own order, padded to `size` cells."""
    by_cell = np.full(size or padded(len(rows)), ABSENT, np.int32)
    by_cell[: len(rows)] = rows
    return Layout(by_cell, count)


def padded(n: int) -> int:
    """Return the cells for n sites. Small problems mostly compile, so they share the most."""
    shared = (size for size in _SHARED_SIZES if n <= size)
    return next(shared, rounded(n, steps=2 if n < 2**14 else 8))


def padded_slots(sensors: int) -> int:
    """Return the slots for so many sensors, and a spare one into which an idle step can write."""
    return rounded(sensors + 1, 64, 1 if sensors < 512 else 4)


def in_tiles(coordinates: np.ndarray, tile: int) -> Layout:
    """Lay out scattered sites in compact tiles, by sort-tile-recursive packing.

    The sites are sorted along one axis and cut into strips, and each strip likewise along the next.
    """
    dimensions, n = coordinates.shape
    tiles = rounded(-(-n // tile), steps=8)
    strips = listed(np.arange(n), n, tiles * tile).rows[None]
    extents = np.ptp(coordinates, axis=1)
    axes = [axis for axis in np.argsort(extents) if extents[axis] > 0]
    for done, axis in enumerate(axes):
        keys = np.where(strips == ABSENT, np.inf, coordinates[axis, strips])
        strips = np.take_along_axis(strips, np.argsort(keys, axis=1, kind="stable"), axis=1)
        tiles_a_strip, remaining = tiles // len(strips), extents[axes[done:]]
        side = (remaining.prod() / tiles_a_strip) ** (1 / len(remaining))
        cuts = math.gcd(tiles_a_strip, 2 ** max(round(math.log2(remaining[0] / side)), 0))
        strips = strips.reshape(len(strips) * cuts, -1)
    return Layout(strips.ravel(), n, tile, near=min(3**dimensions, 15, tiles))
