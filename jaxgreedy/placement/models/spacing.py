"""What the distances between sites say of a problem before it is solved."""

import numpy as np

from ...errors import InputError
from ..gaussian.kernels import Kernel
from ..sites.lookup import tree
from ..sites.sites import Sites

# Two sites that correlate less than this share under 1e-8 nats, which is near the size of a tie.
_LEAST_CORRELATION = 1e-4
_SURELY_CORRELATED = 2.0  # Lengths. Each built-in kernel is still above 0.13 at this distance.
_GLANCE = 2**14  # Sites whose distances to the next in the list are looked at first.


def require_correlated_sites(kernel: Kernel, sites: Sites, support: np.ndarray, k: int) -> None:
    """Refuse a stationary kernel so short that the sites tell nothing of each other.

    That is so if fewer than k sites, and under a tenth of all, correlate with any other. The usual
    cause is a length in degrees where kilometres are meant.
    """
    n = len(support)
    needed = min(k, n / 10)
    first = kernel.in_lengths(sites.positions(support[:_GLANCE]))
    steps = np.linalg.norm(np.diff(first), axis=0)
    if n < 2 or np.count_nonzero(steps < _SURELY_CORRELATED) >= needed:
        return
    positions = sites.positions(support)
    neighbours = tree(kernel.in_lengths(positions))
    distances, nearest = (part[:, 1] for part in neighbours.query(neighbours.data, 2))
    if np.count_nonzero(distances < _SURELY_CORRELATED) >= needed:
        return
    correlations = abs(np.asarray(kernel.correlation(distances**2)))
    if np.count_nonzero(correlations > _LEAST_CORRELATION) < needed:
        spacing = np.median(np.linalg.norm(positions - positions[:, nearest], axis=0))
        unit = "km, not degrees" if sites.lon_lat else "the units of the coordinates"
        raise InputError(
            f"the kernel's length, {np.max(kernel.length):g}, is far below the sites' spacing of "
            f"about {spacing:.3g}, so they tell nothing of each other: lengths are in {unit}"
        )
