"""How the loop numbers the sites: as cells, padded so that problems of nearby sizes share code."""

import math
from dataclasses import dataclass
from functools import cached_property

import jax
import numpy as np

from ...runtime.backend import aligned
from ...runtime.compiled import rounded
from ..sites.lookup import ABSENT

TILED = 2**16  # sites, above which a step should not visit them all
_SMALL = (256, 1024, 2048, 3072, 4096)


@dataclass(frozen=True)
class Layout:
    places: np.ndarray  # in the model's support, of each cell; padding is ABSENT
    count: int  # the size of the support
    tile: int = 0  # cells in a tile, if the loop can work a tile at a time
    near: int = 0  # tiles that together surround a cell
    axes: tuple[np.ndarray, ...] | None = None  # where the cells are a grid

    @cached_property
    def cells(self) -> np.ndarray:
        """The cell of each place, or ABSENT if it has none."""
        cells = np.full(self.count + 1, ABSENT, np.int32)
        cells[self.places] = np.arange(len(self.places), dtype=np.int32)
        return cells[:-1]

    @cached_property
    def in_order(self) -> bool:
        return bool((np.diff(self.places[self.places != ABSENT]) > 0).all())

    def lay(self, values: np.ndarray | float, padding: float = 0) -> np.ndarray:
        """From the support, which is the last axis, to the cells."""
        if not np.ndim(values):
            return np.where(self.places == ABSENT, padding, values)
        laid = aligned((*np.shape(values)[:-1], len(self.places)), np.asarray(values).dtype)
        np.take(values, self.places, axis=-1, out=laid, mode="wrap")
        laid[..., self.padding] = padding
        return laid

    def put(self, values: np.ndarray | float, padding: float = 0) -> jax.Array:
        """The same, onto the device."""
        return jax.device_put(self.lay(values, padding))

    def gather(self, laid: np.ndarray | jax.Array) -> np.ndarray:
        """From the cells back to the support."""
        return np.take(np.asarray(laid), self.cells, axis=-1)

    @cached_property
    def padding(self) -> np.ndarray:
        return np.flatnonzero(self.places == ABSENT)


def listed(places: np.ndarray, count: int, size: int | None = None) -> Layout:
    """Some places in their own order."""
    cells = np.full(size or padded(len(places)), ABSENT, np.int32)
    cells[: len(places)] = places
    return Layout(cells, count)


def padded(n: int) -> int:
    """Small problems take far longer to compile than to run, so they share the most."""
    return next((size for size in _SMALL if n <= size), rounded(n, steps=2 if n < 2**14 else 8))


def padded_slots(sensors: int) -> int:
    """With one to spare, into which a step that does nothing can write."""
    return rounded(sensors + 1, 64, 1 if sensors < 512 else 4)


def in_tiles(coordinates: np.ndarray, tile: int) -> Layout:
    """Scattered sites in compact tiles: sorted into strips along each axis in turn."""
    axes, n = coordinates.shape
    tiles = rounded(-(-n // tile), steps=8)
    order = listed(np.arange(n), n, tiles * tile).places[None]
    extents = np.ptp(coordinates, axis=1)
    for done, axis in enumerate(np.argsort(extents)[np.sort(extents) > 0]):
        keys = np.where(order == ABSENT, np.inf, coordinates[axis, order])
        order = np.take_along_axis(order, np.argsort(keys, axis=1, kind="stable"), axis=1)
        left, rest = tiles // len(order), np.sort(extents[extents > 0])[done:]
        side = (rest.prod() / left) ** (1 / len(rest))
        strips = math.gcd(left, 2 ** max(round(math.log2(rest[0] / side)), 0))
        order = order.reshape(len(order) * strips, -1)
    return Layout(order.ravel(), n, tile, near=min(3**axes, 15, tiles))
