"""Sweeps of swaps, until none helps. On a fine mesh the cheap, near ones come first."""

import warnings

import jax
import numpy as np

from ...progress import progress
from ..covariance.covariance import Covariance
from ..sites.lookup import tree
from .network import Network, Search
from .steps import Run, fused, take_steps
from .swaps import NearSwaps, Swaps, Tiles, survey

_MOST_SWEEPS = 2000
_NEIGHBOURS = 6  # that a sensor's move may unsettle

_survey = fused(survey)


def settle(search: Search, covariance: Covariance, network: Network, slots: np.ndarray) -> Network:
    """Swap the sensors in some slots."""
    layout, model = covariance.layout, covariance.model
    # Stop at any placement seen before, not only the last: approximate gains need not add up to
    # one objective, so their swaps can go round in a circle.
    seen = {np.asarray(network.cells).tobytes()}

    def sweep(some: np.ndarray, tiles: Tiles | None = None) -> np.ndarray:
        """The slots whose sensors moved."""
        nonlocal network
        turns, before = jax.device_put(np.resize(some, covariance.slots)), np.array(network.cells)
        strategy = Swaps(turns) if tiles is None else NearSwaps(turns, tiles, layout.near)
        run = Run(network, jax.device_put(np.zeros((), int)))
        network = take_steps(strategy, search, run, len(some)).network
        after = np.asarray(network.cells)
        new = after.tobytes() not in seen and len(seen) < _MOST_SWEEPS
        seen.add(after.tobytes())
        report(len(seen))
        return np.flatnonzero((before != after) & new)

    def unsettled(moved: np.ndarray) -> np.ndarray:
        cells = np.asarray(network.cells)[slots]
        sensors = tree(model.sites.positions(model.support[layout.places[cells]]))
        count = min(_NEIGHBOURS + 1, len(slots))
        return slots[np.unique(sensors.query(sensors.data[np.isin(slots, moved)], count)[1])]

    def near_sweeps() -> bool:
        """Whether any sensor moved."""
        tiles, some, sweeps = _survey(search, network), slots, 0
        while len(moved := sweep(some, tiles)):
            some, sweeps = unsettled(moved), sweeps + 1
        return sweeps > 0

    with progress("swapping sensors", None) as report:
        while True:
            while layout.tile and near_sweeps():
                pass
            if covariance.structure.rough or not len(sweep(slots)):
                break
    if len(seen) >= _MOST_SWEEPS:
        warnings.warn(f"swaps still helped after {len(seen)} sweeps", stacklevel=2)
    return network
