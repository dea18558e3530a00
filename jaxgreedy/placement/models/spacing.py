"""What the distances between sites say of a problem before it is solved."""

import numpy as np

from ...errors import InputError
from ..gaussian.kernels import Composite, Kernel, Product
from ..sites.base import Sites
from ..sites.lookup import build_tree

# Two sites that correlate less than this share under 1e-8 nats, which is near the size of a tie.
LEAST_CORRELATION = 1e-4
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
    neighbours = build_tree(kernel.in_lengths(positions))
    distances, nearest = (part[:, 1] for part in neighbours.query(neighbours.data, 2))
    if np.count_nonzero(distances < _SURELY_CORRELATED) >= needed:
        return
    correlations = (
        abs(np.asarray(kernel(list(positions), list(positions[:, nearest])))) / kernel.variance
    )
    if np.count_nonzero(correlations > LEAST_CORRELATION) < needed:
        spacing = np.median(np.linalg.norm(positions - positions[:, nearest], axis=0))
        unit = "km, not degrees" if sites.lon_lat else "the units of the coordinates"
        length = _longest_length(kernel)
        raise InputError(
            f"the kernel's length, {length:g}, is far below the sites' spacing of "
            f"about {spacing:.3g}, so they tell nothing of each other: lengths are in {unit}"
        )


def _longest_length(kernel: Kernel) -> float:
    """Return the length that limits a kernel's reach. In a product that is the shorter factor's."""
    if not isinstance(kernel, Composite):
        return float(np.max(kernel.length))
    lengths = [_longest_length(part) for part in kernel.parts]
    return min(lengths) if isinstance(kernel, Product) else max(lengths)
