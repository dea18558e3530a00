"""Finding each site's nearest neighbours, and its precision given them, for the local solver."""

from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from ...progress import progress
from ...runtime import backend
from ...runtime.backend import aligned
from ...runtime.compiled import jit
from ...runtime.threads import one_at_a_time
from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..sites.lookup import ABSENT, build_tree
from .local_precision import last_precision
from .stencils import fill_from_stencils

# With these counts, the benchmarks' plans reach 99.8% or more of exact greedy's MI.
NEIGHBOURS = 32  # Of every site, to choose by.
WIDE = 400  # Of the chosen sites alone, to report their value.
_FAR = 200  # More from anywhere, for a record whose patterns reach across the field.


class Neighbourhoods:
    """A model's sites, with a search tree over them. `points` are what the kernel compares."""

    def __init__(self, model: Model, kernel: Pairwise, points: np.ndarray) -> None:
        self.model, self.kernel, self.points = model, kernel, points
        self.noise = np.broadcast_to(model.sensor_noise + model.nugget, model.support.shape)

    @cached_property
    def _tree(self) -> Any:
        return build_tree(self.kernel.in_lengths(self.points))

    def precisions(self, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Return a table of each site's neighbours, padded to `size`, and the precisions."""
        n = len(self.noise)
        table = aligned((size, min(NEIGHBOURS + 1, n)), np.int32)
        stencils = fill_from_stencils(self.model, self.kernel, table[:n])
        irregular = np.flatnonzero(stencils == ABSENT)
        for part in np.array_split(irregular, len(irregular) // 2**18 + 1):
            table[part] = self._nearest(part, table.shape[1])
        if not self.kernel.stationary or np.ptp(self.noise):
            return table, self._last_precisions(table, np.arange(n))
        # Sites with the same stencil have the same precision, so one stands for them all.
        stencils[irregular] = stencils.max() + 1 + np.arange(len(irregular))
        representatives = np.zeros(stencils.max() + 1, int)
        representatives[stencils] = np.arange(n)
        return table, self._last_precisions(table, representatives)[stencils]

    def pivots(self, rows: np.ndarray) -> np.ndarray:
        """Return a lower bound on p at each of some rows, once those before it are chosen."""
        n, turns = len(self.noise), np.arange(len(rows))
        table = self._nearest(rows, min(WIDE, n))
        usable = np.ones(table.shape, bool)
        if not self.kernel.stationary and n > WIDE + _FAR:
            far = np.random.default_rng(0).choice(n, _FAR, replace=False)
            usable = np.c_[[~np.isin(far, near) for near in table], usable]
            table = np.c_[np.tile(far, (len(table), 1)), table]
        chosen_at = np.full(n, len(rows))
        chosen_at[rows] = turns
        return self._last_precisions(table, turns, usable & (chosen_at[table] > turns[:, None]))

    def _nearest(self, rows: np.ndarray, count: int) -> np.ndarray:
        """Return the neighbours of some rows: the farthest first, and the row itself last."""
        found = self._tree.query(self._tree.data[rows], count, workers=backend.cores())[1]
        found = found.reshape(-1, count)
        # Where sites coincide, a site need not come first among its own neighbours, or at all.
        found = np.where(found == rows[:, None], found[:, :1], found)
        found[:, 0] = rows
        return found[:, ::-1]

    def _last_precisions(
        self, table: np.ndarray, lines: np.ndarray, usable: np.ndarray | None = None
    ) -> np.ndarray:
        """For some lines of a table, return the precision of the last site given the others."""
        entries = table.shape[1] * (table.shape[1] + len(self.points))
        size = max(1, backend.current().neighbourhood_entries // entries)
        parts: list[Array] = []
        by_site = np.ascontiguousarray(self.points.T)
        with progress("local kernels", len(lines)) as report:
            for start in range(0, len(lines), size):
                chunk = np.resize(lines[start : start + size], size)
                around = table[chunk]
                points = aligned((*around.shape, by_site.shape[1]))
                by_site.take(around, axis=0, out=points, mode="clip")
                use = np.ones(around.shape, bool) if usable is None else usable[chunk]
                parts.append(_precisions(self.kernel, points, self.noise[around], use))
                report(len(parts) * size)
        return np.concatenate(parts)[: len(lines)]


@one_at_a_time
@jit
def _precisions(
    kernel: Pairwise,
    points: Float[Array, "b m d"],
    noise: Float[Array, "b m"],
    usable: Bool[Array, "b m"],
) -> Float[Array, " b"]:
    return jax.vmap(last_precision, (None, 0, 0, 0))(kernel, points.mT, noise, usable)
