"""Finding each site's nearest neighbours, and its precision given them, for the local solver."""

import jax
import numpy as np
from jaxtyping import Array, Bool, Float
from scipy.spatial import KDTree

from ... import runtime
from ...progress import progress
from ..models.kernels import Kernel
from ..models.model import GaussianProcess
from ..models.sites import Grid
from .local import LocalPrecision, last_precision

NEIGHBOURS = 32  # of every site, to choose by
WIDE = 400  # of the chosen sites alone, to report their value


class Neighbourhoods:
    def __init__(self, model: GaussianProcess) -> None:
        self.model = model
        self.points = model.sites.positions(model.support)
        # Nearness is measured in the kernel's own lengths.
        self.scaled = self.points.T / model.kernel.length
        self.tree = KDTree(self.scaled, balanced_tree=False, compact_nodes=False)

    def precision(self) -> LocalPrecision:
        n = len(self.scaled)
        table = np.empty((n, min(NEIGHBOURS + 1, n)), np.int32)
        typical = _fill_from_stencil(self.model, table)
        # Sites with the same surroundings have the same precision, so one stands for them all.
        own = np.flatnonzero(~typical)
        for part in np.array_split(own, len(own) // 2**18 + 1):
            table[part] = self._nearest(part, table.shape[1])
        own = np.append(own, typical.argmax())
        found = self._precisions(table, own)
        initial = np.full(n, found[-1])
        initial[own] = found
        kernel, noise = self.model.kernel, self.model.noise
        return LocalPrecision(*jax.device_put((kernel, noise, self.points, table, initial)))

    def pivots(self, sites: np.ndarray) -> np.ndarray:
        """A lower bound on p at each site in turn, once those before it are chosen."""
        table = self._nearest(sites, min(WIDE, len(self.scaled)))
        turn = np.full(len(self.scaled), len(sites))
        turn[sites] = np.arange(len(sites))
        usable = turn[table] > np.arange(len(sites))[:, None]
        return self._precisions(table, np.arange(len(sites)), usable)

    def _nearest(self, sites: np.ndarray, count: int) -> np.ndarray:
        found = self.tree.query(self.scaled[sites], count, workers=-1)[1].reshape(-1, count)
        # Where sites coincide, a site need not come first among its own neighbours, or at all.
        found = np.where(found == sites[:, None], found[:, :1], found)
        found[:, 0] = sites
        return found[:, ::-1]

    def _precisions(
        self, table: np.ndarray, rows: np.ndarray, usable: np.ndarray | None = None
    ) -> np.ndarray:
        entries = 2**20 if runtime.on_cpu() else 2**26
        size = max(1, min(entries // table.shape[1] ** 2, 2 ** len(rows).bit_length()))

        def solve(start: int) -> Array:
            chunk = np.resize(rows[start : start + size], size)
            use = np.ones((size, table.shape[1]), bool) if usable is None else usable[chunk]
            return _solve(self.model.kernel, self.model.noise, self.points[:, table[chunk]], use)

        parts = []
        with progress("local kernels", len(rows)) as report:
            for start in range(0, len(rows), size):  # in turn: see `in_parallel`
                parts.append(np.asarray(solve(start)))
                report(len(parts) * size)
        return np.concatenate(parts)[: len(rows)]


@jax.jit
def _solve(
    kernel: Kernel, noise: float, points: Float[Array, "d b m"], usable: Bool[Array, "b m"]
) -> Float[Array, " b"]:
    return jax.vmap(last_precision, (None, None, 1, 0))(kernel, noise, points, usable)


def _fill_from_stencil(model: GaussianProcess, table: np.ndarray) -> np.ndarray:
    """On an even planar grid, fill the rows of the sites whose nearest cells all exist.

    Returns a mask of those sites.
    """
    grid, (n, count) = model.sites, table.shape
    if not isinstance(grid, Grid) or grid.lon_lat or min(grid.shape) < 2 or len(grid.shape) > 3:
        return np.zeros(n, bool)
    steps = [np.diff(axis) for axis in grid.axes]
    if not all(np.allclose(step, step[0], rtol=1e-9, atol=0) for step in steps):
        return np.zeros(n, bool)

    box = np.indices((2 * count + 1,) * len(steps)).reshape(len(steps), -1).T - count
    distance = np.linalg.norm(box * [step[0] for step in steps] / model.kernel.length, axis=1)
    stencil = box[np.argsort(distance, kind="stable")[:count][::-1]]
    place = np.full(grid.size, -1, np.int32)
    place[model.support] = np.arange(n)
    reach = abs(stencil).max(axis=0)
    padded = np.pad(place.reshape(grid.shape), np.c_[reach, reach], constant_values=-1)
    centres = np.flatnonzero(padded >= 0)
    offsets = stencil @ (np.array(padded.strides) // padded.itemsize)
    for start in range(0, n, 2**14):
        table[start : start + 2**14] = padded.ravel()[
            centres[start : start + 2**14, None] + offsets
        ]
    return table.min(axis=1) >= 0
