"""The best of two cuts, domain by domain.

The vertices on which two cuts differ fall into connected domains, and no edge joins two of them.
So each domain's flip can be judged alone. The same goes for the vertices on which they agree.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components


class Recombiner:
    def __init__(self, matrix: Any) -> None:
        upper = sparse.triu(matrix, format="coo")  # in the order of its rows
        self.first, self.second, self.weights = upper.row, upper.col, upper.data
        self.n = matrix.shape[0]

    def __call__(self, spins: np.ndarray, other: np.ndarray) -> np.ndarray:
        """A cut that is no lighter than either."""
        differs = spins != other
        within = differs.take(self.first) == differs.take(self.second)
        inner, borders = np.flatnonzero(within), np.flatnonzero(~within)
        if not len(borders):
            return spins
        offsets = np.append(0, np.bincount(self.first.take(inner), minlength=self.n).cumsum())
        parts = np.ones(len(inner)), self.second.take(inner), offsets.astype(np.int32)
        count, domains = connected_components(sparse.csr_array(parts, (self.n, self.n)), False)

        first, second = self.first.take(borders), self.second.take(borders)
        gains = self.weights.take(borders) * (spins.take(first) * spins.take(second))
        first, second = domains.take(first), domains.take(second)
        kinds, flipped = np.zeros(count, bool), np.zeros(count, bool)
        kinds[domains] = differs
        for kind in (kinds, ~kinds, kinds):
            totals = np.bincount(first, gains, count) + np.bincount(second, gains, count)
            flips = kind & (totals > 0)
            gains[flips.take(first) != flips.take(second)] *= -1
            flipped ^= flips
        return np.where(flipped.take(domains), -spins, spins)
