"""How many sensors a spacing leaves room for."""

import numpy as np

_MARGIN = 1e-6  # Keeps a cube's diagonal below the spacing, whatever the rounding.


def most_that_fit(positions: np.ndarray, spacing: float) -> int:
    """Return an upper bound on how many of some positions can keep a spacing from each other.

    A cube whose diagonal is shorter than the spacing holds at most one of them.

    >>> most_that_fit(np.linspace(0, 1, 1000)[None], 0.3)
    4
    """
    side = spacing * (1 - _MARGIN) / np.sqrt(len(positions))
    cubes = np.floor((positions - positions.min(axis=1, keepdims=True)) / side)
    ordered = cubes[:, np.lexsort(cubes)]
    return 1 + int(np.count_nonzero(np.diff(ordered, axis=1).any(axis=0)))
