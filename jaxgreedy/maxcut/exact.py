"""Exact comparison and local search, on the host, for weights that float64 cannot add."""

import math
from collections import deque

import numpy as np

from .inputs import UserGraph

# A float64 sum is taken to be off by at most this share of the total weight, or 4096 roundings.
ROUNDING = 2.0**-40


def score_tolerance(graph: UserGraph) -> float:
    """Return how far rounding may move a cut's score, or 0 if that can hide no edge."""
    weights = graph.matrix.data if graph.sparse else graph.matrix
    magnitudes = np.abs(weights.astype(float, copy=False))
    # Cauchy and Schwarz bound the total in a quarter of the time, unless the squares overflow.
    total = math.sqrt(magnitudes.size * np.vdot(magnitudes, magnitudes))
    if not 1e-100 < total < 1e100:
        total = magnitudes.sum()
    tolerance = ROUNDING * total
    if weights.dtype.kind != "f":
        return tolerance if total >= 2**52 else 0
    tiny = np.count_nonzero(magnitudes < tolerance)
    diagonal_zeros = 0 if graph.sparse else graph.size - np.count_nonzero(magnitudes.diagonal())
    # The diagonal is quick to count, and often accounts for all the tiny entries.
    hides_an_edge = tiny > diagonal_zeros and tiny > np.count_nonzero(magnitudes == 0)
    return tolerance if hides_an_edge else 0


class ExactGraph:
    """A graph in the user's own numbers. Each edge is listed at both ends, with one weight."""

    def __init__(self, graph: UserGraph) -> None:
        if graph.sparse:
            listed = graph.matrix.tocoo()
            first, second, weights = listed.row, listed.col, listed.data
        else:
            first, second = graph.matrix.nonzero()
            weights = graph.matrix[first, second]
        first, second, weights = (part[first < second] for part in (first, second, weights))
        sources = np.append(first, second)
        order = np.argsort(sources, kind="stable")
        self.sources, self.ends = sources[order], np.append(second, first)[order]
        self.weights = np.tile(weights, 2)[order]
        self.floats = self.weights.astype(float)
        self.offsets = np.searchsorted(self.sources, np.arange(graph.size + 1))

    def is_heavier(self, side: np.ndarray, other: np.ndarray) -> bool:
        """Tell whether one cut is strictly heavier than another."""
        cut, other_cut = self._crossing(side), self._crossing(other)
        return self._outweigh(cut & ~other_cut, other_cut & ~cut)

    def refine(self, side: np.ndarray) -> np.ndarray:
        """Flip single vertices until none helps, and return the new sides."""
        side = side.copy()
        edge_gains = np.where(self._crossing(side), -self.floats, self.floats)
        gains = np.bincount(self.sources, edge_gains)
        tolerances = ROUNDING * np.bincount(self.sources, abs(self.floats))
        waiting = deque(np.flatnonzero(gains > -tolerances))
        while waiting:
            v = waiting.popleft()
            edges = np.arange(self.offsets[v], self.offsets[v + 1])
            cut = side[self.ends[edges]] != side[v]
            if self._outweigh(edges[~cut], edges[cut]):
                side[v] = ~side[v]
                # Only the neighbours whose edge has just become worse can now gain by a flip.
                waiting.extend(self.ends[edges[cut == (self.floats[edges] > 0)]])
        return side

    def _crossing(self, side: np.ndarray) -> np.ndarray:
        return side[self.sources] != side[self.ends]

    def _outweigh(self, some: np.ndarray, others: np.ndarray) -> bool:
        """Tell whether some edges weigh more than others, exactly if rounding leaves a doubt."""
        terms = np.append(self.floats[some], -self.floats[others])
        lead = terms.sum()
        if abs(lead) > ROUNDING * abs(terms).sum():
            return lead > 0
        if self.weights.dtype.kind == "f":
            return math.fsum(terms) > 0
        return sum(self.weights[some].tolist()) > sum(self.weights[others].tolist())
