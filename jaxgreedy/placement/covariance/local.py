"""The local solver: any kernel on any sites, by the local kernels of Krause et al. (2008).

Columns of the covariance come straight from the kernel, so s is exact. For p[y], the precision of
y given every site not yet chosen, only the nearest such sites are used. Conditioning on fewer sites
can only lower a precision, so a value computed this way is a true lower bound.
"""

from dataclasses import replace
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Array

from ...runtime import backend, memory
from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..problem import Problem
from . import sampled
from .covariance import Covariance, Need
from .kernel_columns import CachedColumns, LazyColumns, RecomputedColumns
from .layout import TILED, in_tiles, listed
from .local_precision import LocalPrecision
from .neighbourhoods import Neighbourhoods
from .strata import stratified_sample

_AVERAGED = 2**16  # Sites, a stratified sample of which gives a mean to three figures.
_CACHED_ENTRIES = 2**23  # Of the sensors' columns. Beyond these, computing them again is as fast.


class Local(Covariance):
    """A kernel on any sites, plus noise.

    Args:
        model: the model.
        need: what the covariance is wanted for.
        kernel: the model's covariance as a function of two sites.
        points: what the kernel compares, with a column for each row of the model.
        only: the rows to lay out, if not all.
    """

    name = "local"
    exact_inverse = False
    structure: CachedColumns

    def __init__(
        self,
        model: Model,
        need: Need,
        kernel: Pairwise,
        points: np.ndarray,
        only: np.ndarray | None = None,
    ) -> None:
        n = len(model.support)
        self.kernel, self.points = kernel, points
        if only is not None:
            layout = replace(listed(only, n), tile=128)
        elif n > TILED or (n > TILED // 8 and n * need.sensors > _CACHED_ENTRIES):
            coordinates = model.sites.coordinates(model.support)
            layout = in_tiles(coordinates, 512 if need.sensors < 256 else 128)
        else:
            layout = listed(np.arange(n), n)
        parts = jax.device_put(kernel), layout.put(points)
        if not layout.tile:
            structure = CachedColumns(*parts)
        elif backend.current().dynamic_loops:
            structure = LazyColumns(*parts, layout.tile)
        else:
            structure = RecomputedColumns(*parts)
        super().__init__(model, need, layout, structure)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        """Each site's nearest neighbours, which are found only if P is wanted."""
        return Neighbourhoods(self.model, self.kernel, self.points)

    def invert(self) -> LocalPrecision:
        layout = self.layout
        neighbours, precisions = self.neighbourhoods.precisions(len(layout.rows))
        cells = np.resize(layout.cells, len(neighbours))
        parts = self.shift, neighbours, layout.rows, cells, layout.to_cells(precisions, 1)
        return LocalPrecision(self.structure.kernel, self.structure.points, *jax.device_put(parts))

    @property
    def precision_ceiling(self) -> Array:
        return jax.device_put(1 / self.shift)

    def precision_pivots(self, rows: np.ndarray) -> np.ndarray:
        return self.neighbourhoods.pivots(rows)

    def for_products(self, problem: Problem) -> Covariance:
        return sampled.sample(problem, self.need, self.kernel, self.points)

    def among(self, problem: Problem, rows: np.ndarray) -> Covariance:
        """Return a covariance for the variance criterion, with only these rows as candidates."""
        model, points = self.model, self.points
        # Small moves make small differences, which take more targets to see.
        count = 3 * sampled.target_count(self.need)
        coordinates = model.sites.coordinates(model.support)
        targets, weights = stratified_sample(coordinates, problem.site_weights, count)
        return sampled.among(
            model, self.need, self.kernel, points, rows, points[:, targets], weights
        )

    def for_averaging(
        self, site_weights: np.ndarray, rows: np.ndarray
    ) -> tuple[Covariance, np.ndarray]:
        if len(site_weights) <= 2 * _AVERAGED:
            return self, site_weights
        coordinates = self.model.sites.coordinates(self.model.support)
        targets, weights = stratified_sample(coordinates, site_weights, _AVERAGED)
        fewer = Local(self.model, self.need, self.kernel, self.points, np.union1d(targets, rows))
        return fewer, np.bincount(targets, weights, len(site_weights))


def cost(kernel: Pairwise, n: int, need: Need) -> tuple[int, int]:
    """Return the bytes that the solver takes on the device for each site, and those of scratch."""
    site_bytes = 100 + 24 * kernel.features
    neighbour_bytes, search_bytes = (100, 300) if need.use == "inverse" else (0, 0)
    cached = 8 * min(n * need.sensors, _CACHED_ENTRIES)
    if backend.current().on_host:
        return site_bytes + neighbour_bytes + search_bytes, cached
    # The search for neighbours stays on the host, so it needs room there.
    on_host = n * (site_bytes + neighbour_bytes + search_bytes)
    memory.require(on_host, f"the local solver on {n:,} sites", "take fewer sites")
    blocks = (12 if kernel.stationary else 20) * backend.current().column_entries
    only_cached = need.use == "columns" and n <= TILED // 8
    return site_bytes + neighbour_bytes, 3 * cached if only_cached else blocks
