"""Finding each site's nearest neighbours, and its precision given them, for the local solver."""

from functools import cached_property
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Bool, Float

from ...progress import progress
from ...runtime import backend
from ...runtime.compiled import jit
from ...runtime.threads import one_at_a_time
from ..gaussian.kernels import Pairwise
from ..models.model import Model
from ..sites.lookup import ABSENT, tree
from .layout import aligned
from .revised import last_precision
from .stencils import fill_from_stencils

NEIGHBOURS = 32  # of every site, to choose by
WIDE = 400  # of the chosen sites alone, to report their value
_FAR = 200  # more, from anywhere


class Neighbourhoods:
    def __init__(self, model: Model, kernel: Pairwise, points: np.ndarray) -> None:
        self.model, self.kernel, self.points = model, kernel, points
        self.noise = np.broadcast_to(model.sensor_noise + model.nugget, model.support.shape)

    @cached_property
    def tree(self) -> Any:
        return tree(self.kernel.in_lengths(self.points))

    def precisions(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """A table of so many rows that starts with each site's neighbours, and the precisions."""
        n = len(self.noise)
        table = aligned((rows, min(NEIGHBOURS + 1, n)), np.int32)
        kinds = fill_from_stencils(self.model, self.kernel, table[:n])
        odd = np.flatnonzero(kinds == ABSENT)
        for part in np.array_split(odd, len(odd) // 2**18 + 1):
            table[part] = self._nearest(part, table.shape[1])
        if not self.kernel.stationary or np.ptp(self.noise):
            return table, self._solve(table, np.arange(n))
        # Sites with the same surroundings have the same precision, so one stands for them all.
        kinds[odd] = kinds.max() + 1 + np.arange(len(odd))
        typical = np.zeros(kinds.max() + 1, int)
        typical[kinds] = np.arange(n)
        return table, self._solve(table, typical)[kinds]

    def pivots(self, places: np.ndarray) -> np.ndarray:
        """A lower bound on p at each place in turn, once those before it are chosen."""
        n, turns = len(self.noise), np.arange(len(places))
        table = self._nearest(places, min(WIDE, n))
        usable = np.ones(table.shape, bool)
        if not self.kernel.stationary and n > WIDE + _FAR:  # a record's patterns reach everywhere
            far = np.random.default_rng(0).choice(n, _FAR, replace=False)
            usable = np.c_[[~np.isin(far, row) for row in table], usable]
            table = np.c_[np.tile(far, (len(table), 1)), table]
        turn = np.full(n, len(places))
        turn[places] = turns
        return self._solve(table, turns, usable & (turn[table] > turns[:, None]))

    def _nearest(self, places: np.ndarray, count: int) -> np.ndarray:
        found = self.tree.query(self.tree.data[places], count, workers=backend.cores())[1]
        found = found.reshape(-1, count)
        # Where sites coincide, a site need not come first among its own neighbours, or at all.
        found = np.where(found == places[:, None], found[:, :1], found)
        found[:, 0] = places
        return found[:, ::-1]

    def _solve(
        self, table: np.ndarray, rows: np.ndarray, usable: np.ndarray | None = None
    ) -> np.ndarray:
        each = table.shape[1] * (table.shape[1] + len(self.points))
        size = max(1, backend.current().neighbourhood_entries // each)
        parts: list[Array] = []
        by_site = np.ascontiguousarray(self.points.T)
        with progress("local kernels", len(rows)) as report:
            for start in range(0, len(rows), size):
                chunk = np.resize(rows[start : start + size], size)
                around = table[chunk]
                points = backend.aligned((*around.shape, by_site.shape[1]))
                by_site.take(around, axis=0, out=points, mode="clip")
                use = np.ones(around.shape, bool) if usable is None else usable[chunk]
                parts.append(_each(self.kernel, points, self.noise[around], use))
                report(len(parts) * size)
        return np.concatenate(parts)[: len(rows)]


@one_at_a_time
@jit
def _each(
    kernel: Pairwise,
    points: Float[Array, "b m d"],
    noise: Float[Array, "b m"],
    usable: Bool[Array, "b m"],
) -> Float[Array, " b"]:
    return jax.vmap(last_precision, (None, 0, 0, 0))(kernel, points.mT, noise, usable)
