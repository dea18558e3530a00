"""Where sites lie on the page, and shading a value at each."""

from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from ..placement.sites.joined import Joined
from ..placement.sites.sites import Grid, Sites, western_edge
from ..placement.sites.weights import edges_of

_MOST_DOTS, _PIXELS = 3000, 600
_OUTLINE = 200_000  # sites, which are enough to tell a region's extent


class Page:
    def __init__(self, sites: Sites, support: np.ndarray) -> None:
        self.sites, self.axes, self.west = sites, _shown_axes(sites), None
        self.names = [sites.axis_names[axis] for axis in self.axes] or ["site index"]
        if len(support) > _OUTLINE:
            support = np.random.default_rng(0).choice(support, _OUTLINE)
        if sites.lon_lat:
            self.names = ["longitude (°E)", "latitude (°N)"]
            self.west = western_edge(self.at(support)[0])
        self.outline = self.at(support)

    def at(self, indices: np.ndarray) -> np.ndarray:
        """One row for each axis of the page."""
        if not self.axes:
            return indices[None]
        x, *rest = self.sites.coordinates(indices)[self.axes]
        return np.stack([self._east(x), *rest])

    @property
    def is_strip(self) -> bool:
        """Whether the map is far wider than it is tall."""
        return len(self.axes) == 2 and bool(np.ptp(self.outline[0]) > 3 * np.ptp(self.outline[1]))

    @property
    def aspect(self) -> float | Literal["auto"]:
        x, y = self.outline
        if self.is_strip or np.ptp(y) >= 5 * np.ptp(x):
            return "auto"
        return 1 / max(np.cos(np.radians(y.mean())), 0.2) if self.sites.lon_lat else 1

    def shade(self, ax: Axes, values: np.ndarray) -> Any:
        """`values` has NaN where there is no site."""
        grid = self.sites
        for part, where in grid.pieces() if isinstance(grid, Joined) else ():
            if isinstance(part, Grid):
                grid, cells = part, np.full(part.size, np.nan)
                cells[part.unmasked] = values[where]
        if isinstance(grid, Grid):
            edges, means = self._cells(grid, values if grid is self.sites else cells)
        else:
            known = np.flatnonzero(~np.isnan(values))
            (x, y), values = self.at(known), values[known]
            if len(known) <= _MOST_DOTS:
                size = np.clip(40_000 / len(known), 20, 140)
                return ax.scatter(x, y, c=values, s=size, linewidths=0)
            bins = int(min(np.sqrt(len(known)) / 2, _PIXELS))
            total, *edges = np.histogram2d(x, y, bins, weights=values)
            means = np.ma.divide(total, np.histogram2d(x, y, bins)[0])
        ax.set_facecolor("0.88")
        return ax.pcolorfast(*edges, means.T)

    def _cells(self, grid: Grid, values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """The edges and means of a grid's cells, with no more of them than there are pixels."""
        shown = _shown_axes(grid)
        x, y = (grid.axes[axis] for axis in shown)
        kept = [np.unique(axis, return_index=True) for axis in (self._east(x), y)]
        kept = [(at[:: (step := -(-len(at) // (2 * _PIXELS)))], i[::step]) for at, i in kept]
        cells = np.moveaxis(values.reshape(grid.shape), shown, (0, 1))[
            np.ix_(kept[0][1], kept[1][1])
        ]
        means = np.ma.masked_invalid(cells.reshape(*cells.shape[:2], -1)).mean(axis=2)
        return [edges_of(at) for at, _ in kept], means

    def _east(self, x: np.ndarray) -> np.ndarray:
        return x if self.west is None else (x - self.west) % 360 + self.west


def _shown_axes(sites: Sites) -> list[int]:
    names = sites.axis_names
    if sites.lon_lat:
        return list(sites.lon_lat)
    if "x" in names and "y" in names:
        return [names.index("x"), names.index("y")]
    return list(range(len(names)))[-2:]
