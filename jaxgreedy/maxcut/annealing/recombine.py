"""Recombining two cuts into one that takes the better of each domain (partition crossover).

The vertices on which two cuts differ fall into connected domains, and no edge joins two of them.
So each domain's flip can be judged alone. The same goes for the vertices on which they agree.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


class Recombiner:
    """Holds a graph's edges, and recombines any two of its cuts."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        upper = sparse.triu(matrix, format="coo")  # Its edges are in the order of their rows.
        self.first, self.second, self.weights = upper.row, upper.col, upper.data
        self.n = matrix.shape[0]

    def __call__(self, spins: np.ndarray, other: np.ndarray) -> np.ndarray:
        """Return the spins of a cut that is no lighter than either."""
        differs = spins != other
        within = differs.take(self.first) == differs.take(self.second)
        borders = np.flatnonzero(~within)
        if not len(borders):
            return spins
        count, domains = self._components(np.flatnonzero(within))

        first, second = self.first.take(borders), self.second.take(borders)
        gains = self.weights.take(borders) * (spins.take(first) * spins.take(second))
        first, second = domains.take(first), domains.take(second)
        differing, flipped = np.zeros(count, bool), np.zeros(count, bool)
        differing[domains] = differs
        # Domains of one kind never touch, so all of them can be judged at once.
        for kind in (differing, ~differing, differing):
            totals = np.bincount(first, gains, count) + np.bincount(second, gains, count)
            flips = kind & (totals > 0)
            gains[flips.take(first) != flips.take(second)] *= -1
            flipped ^= flips
        return np.where(flipped.take(domains), -spins, spins)

    def _components(self, edges: np.ndarray) -> tuple[int, np.ndarray]:
        """Count the connected components that these edges make, and find each vertex's."""
        degrees = np.bincount(self.first.take(edges), minlength=self.n)
        offsets = np.append(0, degrees.cumsum()).astype(np.int32)
        parts = np.ones(len(edges)), self.second.take(edges), offsets
        return connected_components(sparse.csr_array(parts, (self.n, self.n)), directed=False)
