"""Sweeps of swaps, until none helps. On a fine mesh the cheap, near ones come first."""

import warnings

import jax
import numpy as np

from ...progress import progress
from ..covariance.covariance import Covariance
from ..sites.lookup import build_tree
from .network import Network, Search
from .steps import Run, jit_fused, take_steps
from .swaps import NearSwaps, Swaps, Tiles, describe_tiles

_MOST_SWEEPS = 2000  # A guard against endless swaps, far above what the benchmarks need.
_NEIGHBOURS = 6  # The sensors that one's move may unsettle, as in a hexagonal lattice.

_describe_tiles = jit_fused(describe_tiles)


def swap_until_stable(
    search: Search, covariance: Covariance, network: Network, slots: np.ndarray
) -> Network:
    """Swap the sensors in some slots until a whole sweep moves none."""
    layout, model = covariance.layout, covariance.model
    # Stop at any placement seen before, not only the last: approximate gains need not add up to
    # one objective, so their swaps can go round in a circle.
    seen = {np.asarray(network.cells).tobytes()}

    def sweep(some: np.ndarray, tiles: Tiles | None = None) -> np.ndarray:
        """Try to move the sensors in some slots, and return the slots of those that moved."""
        nonlocal network
        turns, before = jax.device_put(np.resize(some, covariance.slots)), np.array(network.cells)
        strategy = Swaps(turns) if tiles is None else NearSwaps(turns, tiles, layout.near)
        run = Run(network, jax.device_put(np.zeros((), int)))
        network = take_steps(strategy, search, run, len(some)).network
        after = np.asarray(network.cells)
        is_new = after.tobytes() not in seen and len(seen) < _MOST_SWEEPS
        seen.add(after.tobytes())
        report(len(seen))
        return np.flatnonzero((before != after) & is_new)

    def with_neighbours(moved: np.ndarray) -> np.ndarray:
        cells = np.asarray(network.cells)[slots]
        sensors = build_tree(model.sites.positions(model.support[layout.rows[cells]]))
        count = min(_NEIGHBOURS + 1, len(slots))
        return slots[np.unique(sensors.query(sensors.data[np.isin(slots, moved)], count)[1])]

    def sweep_nearby() -> bool:
        """Sweep ever fewer sensors over their own tiles, and tell whether any moved."""
        tiles, unsettled, any_moved = _describe_tiles(search, network), slots, False
        while len(moved := sweep(unsettled, tiles)):
            unsettled, any_moved = with_neighbours(moved), True
        return any_moved

    with progress("swapping sensors", None) as report:
        while True:
            while layout.tile and sweep_nearby():
                pass
            # With lazy columns, a sweep over all cells would cost n k^2 for each sensor.
            if covariance.structure.rough or not len(sweep(slots)):
                break
    if len(seen) >= _MOST_SWEEPS:
        warnings.warn(f"swaps still helped after {len(seen)} sweeps", stacklevel=2)
    return network
