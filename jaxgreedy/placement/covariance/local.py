"""Any kernel on any sites: Krause's local kernels.

Columns of the covariance come straight from the kernel, so s is exact. For p[y], the precision of
y given every site not yet chosen, only the nearest such sites are used. Conditioning on fewer sites
can only lower a precision, so a value computed this way is a true lower bound.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import jax
import numpy as np
from jaxtyping import Array

from ...runtime import backend, memory
from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..problem import Problem
from .covariance import WORST_CONDITION, Covariance, Need, Offer
from .layout import TILED, in_tiles, listed
from .neighbourhoods import Neighbourhoods
from .on_the_fly import GPU_ENTRIES, OnDemand, OnTheFly, Recomputed
from .revised import LocalPrecision
from .sampled import sample
from .strata import stratified_sample

_AVERAGED = 2**16  # sites, an even sample of which gives a mean to three figures
_KEPT = 2**23  # entries of the sensors' columns that are worth keeping


class Local(Covariance):
    name = "local"
    exact_inverse = False

    def __init__(
        self,
        model: Model,
        need: Need,
        kernel: Pairwise,
        points: np.ndarray,
        some: np.ndarray | None = None,
    ) -> None:
        """Given `some` places, it has those alone."""
        n = len(model.support)
        self.kernel, self.points = kernel, points
        if some is not None:
            layout = replace(listed(some, n), tile=128)
        elif n > TILED or (n > TILED // 8 and n * need.sensors > _KEPT):
            coordinates = model.sites.coordinates(model.support)
            layout = in_tiles(coordinates, 512 if need.sensors < 256 else 128)
        else:
            layout = listed(np.arange(n), n)
        parts = jax.device_put(kernel), layout.put(points)
        structure = OnTheFly(*parts)
        if layout.tile:  # a GPU takes all sites at each step: laziness would wait for the host
            structure = (
                OnDemand(*parts, layout.tile)
                if backend.current().dynamic_loops
                else Recomputed(*parts)
            )
        super().__init__(model, need, layout, structure)

    @cached_property
    def neighbourhoods(self) -> Neighbourhoods:
        return Neighbourhoods(self.model, self.kernel, self.points)

    def invert(self) -> LocalPrecision:
        layout = self.layout
        table, initial = self.neighbourhoods.precisions(len(layout.places))
        cells = np.resize(layout.cells, len(table))
        parts = self.shift, table, layout.places, cells, layout.lay(initial, 1)
        assert isinstance(self.structure, OnTheFly)
        return LocalPrecision(self.structure.kernel, self.structure.points, *jax.device_put(parts))

    @property
    def precision_ceiling(self) -> Array:
        return jax.device_put(1 / self.shift)

    def precision_pivots(self, places: np.ndarray) -> np.ndarray:
        return self.neighbourhoods.pivots(places)

    def for_variance(
        self, problem: Problem, around: np.ndarray | None = None, fineness: int = 0
    ) -> Covariance:
        return sample(problem, self.need, self.kernel, self.points, around, fineness)

    def for_mean(self, share: np.ndarray, places: np.ndarray) -> tuple[Covariance, np.ndarray]:
        if len(share) <= 2 * _AVERAGED:
            return self, share
        some, weights = stratified_sample(
            self.model.sites.coordinates(self.model.support), share, _AVERAGED
        )
        sampled = Local(self.model, self.need, self.kernel, self.points, np.union1d(some, places))
        return sampled, np.bincount(some, weights, len(share))


def offers(
    model: Model, need: Need, kernel: Pairwise, points: Callable[[], np.ndarray], variance: float
) -> list[Offer]:
    """`points` gives what the kernel compares, a column a site. `variance` is its largest."""
    if np.min(model.sensor_noise + model.nugget) * WORST_CONDITION < variance:
        return []  # without noise the covariance may be singular
    n = len(model.support)
    each, scratch = (
        100 + 24 * kernel.features + 400 * need.inverse,
        8 * min(n * need.sensors, _KEPT),
    )
    if not backend.current().on_host:  # the search for neighbours stays on the host
        memory.require(each * n, f"the local solver on {n:,} sites", "take fewer sites")
        each -= 300 * need.inverse
        blocks = (6 if kernel.stationary else 10) * GPU_ENTRIES
        scratch = blocks if need.use != "columns" or n > TILED // 8 else 3 * scratch
    size = each * n + scratch

    def remedy(room: int) -> str:
        return f"it would fit {max(room, 0) // each:,} sites"

    return [Offer("local", True, size, remedy, lambda: Local(model, need, kernel, points()))]
