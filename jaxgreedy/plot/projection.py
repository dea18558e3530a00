"""Where a model's sites lie on a map, and shading a value at each."""

import math
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable

from ..placement.models.model import Model
from ..placement.sites.base import Sites
from ..placement.sites.grid import Grid
from ..placement.sites.joined import Joined
from ..placement.sites.sphere import western_edge
from ..placement.sites.weights import cell_edges

_MAX_DOTS = 3000  # More scattered sites than this are averaged into square bins.
_MAX_BINS = 600
_MAX_CELLS = 1200  # A finer grid is thinned to so many cells along each axis.
_EXTENT_SAMPLE = 200_000  # So many sites are enough to tell a region's extent.
_WIDE, _TALL = 3, 5  # Beyond these ratios of its sides, a map is stretched to fill its axes.
_MIN_COSINE = 0.2  # This limits how far a map near a pole is narrowed.
_NO_SITE_COLOUR = "0.88"


class Projection:
    """The one or two coordinates by which a model's sites are drawn.

    Longitude and latitude come first, then x and y, and else the last two axes. Sites without
    coordinates are drawn by their index.

    Attributes:
        labels: the label of each axis of the picture.
    """

    def __init__(self, model: Model) -> None:
        sites, sample = model.sites, model.support
        if len(sample) > _EXTENT_SAMPLE:
            sample = np.random.default_rng(0).choice(sample, _EXTENT_SAMPLE)
        self._sites = sites
        self._axes = _shown_axes(sites)
        self._west = None
        self.labels = [sites.axis_names[axis] for axis in self._axes] or ["site index"]
        if sites.lon_lat:
            self.labels = ["longitude (°E)", "latitude (°N)"]
            self._west = western_edge(self.project(sample)[0])
        self._sample = self.project(sample)

    def project(self, indices: np.ndarray) -> np.ndarray:
        """Return some sites' positions, with one row for each axis of the picture."""
        if not self._axes:
            return indices[None]
        x, *rest = self._sites.coordinates(indices)[self._axes]
        return np.stack([self._unwrap(x), *rest])

    @property
    def is_wide(self) -> bool:
        """Whether the map is far wider than it is tall."""
        if len(self._axes) != 2:
            return False
        width, height = np.ptp(self._sample, axis=1)
        return bool(width > _WIDE * height)

    @property
    def aspect(self) -> float | Literal["auto"]:
        """The aspect ratio that shows distances truly, unless the map would be a sliver."""
        width, height = np.ptp(self._sample, axis=1)
        if self.is_wide or height >= _TALL * width:
            return "auto"
        if not self._sites.lon_lat:
            return 1
        latitude = np.radians(self._sample[1].mean())
        return 1 / max(np.cos(latitude), _MIN_COSINE)

    def shade(self, ax: Axes, values: np.ndarray) -> ScalarMappable:
        """Colour the map by a value for each site, which is NaN where the model has none."""
        if gridded := _find_grid(self._sites, values):
            edges, means = self._grid_cells(*gridded)
        else:
            known = np.flatnonzero(~np.isnan(values))
            x, y = self.project(known)
            if len(known) <= _MAX_DOTS:
                area = np.clip(40_000 / len(known), 20, 140)  # Few sites get large dots.
                return ax.scatter(x, y, c=values[known], s=area, linewidths=0)
            edges, means = _binned_means(x, y, values[known])
        ax.set_facecolor(_NO_SITE_COLOUR)
        return ax.pcolorfast(*edges, means.T)

    def _grid_cells(self, grid: Grid, values: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the edges of a grid's cells, and their means over any axis that is not shown."""
        x_axis, y_axis = _shown_axes(grid)
        x, x_indices = _sort_and_thin(self._unwrap(grid.axes[x_axis]))
        y, y_indices = _sort_and_thin(grid.axes[y_axis])
        cells = np.moveaxis(values.reshape(grid.shape), (x_axis, y_axis), (0, 1))
        cells = cells[np.ix_(x_indices, y_indices)].reshape(len(x), len(y), -1)
        return [cell_edges(x), cell_edges(y)], np.ma.masked_invalid(cells).mean(axis=2)

    def _unwrap(self, x: np.ndarray) -> np.ndarray:
        """Shift longitudes so that a region across the date line is in one piece."""
        return x if self._west is None else (x - self._west) % 360 + self._west


def is_wide(model: Model) -> bool:
    """Tell whether a model's map is so wide that it needs a row of a figure to itself."""
    return Projection(model).is_wide


def _shown_axes(sites: Sites) -> list[int]:
    names = sites.axis_names
    if sites.lon_lat:
        return list(sites.lon_lat)
    if "x" in names and "y" in names:
        return [names.index("x"), names.index("y")]
    return list(range(len(names)))[-2:]


def _find_grid(sites: Sites, values: np.ndarray) -> tuple[Grid, np.ndarray] | None:
    """Return the grid that the sites are, or that was added to them, and its cells' values."""
    if isinstance(sites, Grid):
        return sites, values
    if isinstance(sites, Joined):
        for part, indices in reversed(list(sites.pieces())):  # The last to be added is shown.
            if isinstance(part, Grid):
                cells = np.full(part.size, np.nan)
                cells[part.unmasked] = values[indices]
                return part, cells
    return None


def _sort_and_thin(axis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return at most `_MAX_CELLS` of an axis's coordinates, rising, and where each stood."""
    coordinates, indices = np.unique(axis, return_index=True)
    step = math.ceil(len(coordinates) / _MAX_CELLS)
    return coordinates[::step], indices[::step]


def _binned_means(
    x: np.ndarray, y: np.ndarray, values: np.ndarray
) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the edges of bins that hold about four sites each, and the mean in each."""
    bins = int(min(np.sqrt(len(values)) / 2, _MAX_BINS))
    totals, *edges = np.histogram2d(x, y, bins, weights=values)
    counts, _, _ = np.histogram2d(x, y, bins)
    return edges, np.ma.divide(totals, counts)
