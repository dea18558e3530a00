"""The best of a graph's runs, settled exactly where float64 would lose an edge among the others."""

import math
from collections import deque
from functools import cached_property
from typing import Any

import numpy as np

from .inputs import UserGraph

_ROUNDING = 2.0**-40  # of the total weight: the most that the kernels' sums are taken to be off


class Best:
    """Takes a graph's runs in their order, and keeps the first of the heaviest."""

    side: np.ndarray

    def __init__(self, graph: UserGraph, refine: bool, compared: bool) -> None:
        self.graph, self.refine, self.compared, self.score = graph, refine, compared, -np.inf

    @cached_property
    def doubt(self) -> float:
        """It is found when the first runs come in, while later ones are under way."""
        return _doubt(self.graph) if self.refine or self.compared else 0

    def offer(self, sides: np.ndarray, scores: np.ndarray) -> None:
        if not self.doubt:
            if scores[top := scores.argmax()] > self.score:
                self.side, self.score = sides[top].copy(), scores[top]
            return
        edges = None
        for side, score in zip(sides, scores, strict=True):
            if score >= self.score - self.doubt:
                edges = edges or Edges(self.graph)
                side = edges.climb(side) if self.refine else side.copy()
                if self.score == -np.inf or edges.heavier(side, self.side):
                    self.side = side
                self.score = max(self.score, score)


def _doubt(graph: UserGraph) -> float:
    """How far rounding may move a score, or 0 if that can hide no edge."""
    weights = graph.matrix.data if graph.sparse else graph.matrix
    sizes = np.abs(weights.astype(float, copy=False))
    total = math.sqrt(sizes.size * np.vdot(sizes, sizes))  # or more, in a quarter of the time
    total = total if 1e-100 < total < 1e100 else sizes.sum()
    if weights.dtype.kind != "f":
        return _ROUNDING * total if total >= 2**52 else 0
    slight = np.count_nonzero(sizes < _ROUNDING * total)
    loops = 0 if graph.sparse else graph.size - np.count_nonzero(sizes.diagonal())
    return _ROUNDING * total if slight > loops and slight > np.count_nonzero(sizes == 0) else 0


class Edges:
    """A graph in the user's own numbers. Each edge is listed at both ends, with one weight."""

    def __init__(self, graph: UserGraph) -> None:
        if graph.sparse:
            listed = graph.matrix.tocoo()
            first, second, weights = listed.row, listed.col, listed.data
        else:
            first, second = graph.matrix.nonzero()
            weights = graph.matrix[first, second]
        first, second, weights = (part[first < second] for part in (first, second, weights))
        order = np.argsort(owners := np.append(first, second), kind="stable")
        self.owners, self.ends = owners[order], np.append(second, first)[order]
        self.weights = np.tile(weights, 2)[order]
        self.rough = self.weights.astype(float)
        self.offsets = np.searchsorted(self.owners, np.arange(graph.size + 1))

    def heavier(self, side: np.ndarray, other: np.ndarray) -> bool:
        cut, other_cut = self._cut(side), self._cut(other)
        return self._exceeds(cut & ~other_cut, other_cut & ~cut)

    def climb(self, side: np.ndarray) -> np.ndarray:
        """Flip single vertices until none helps."""
        side = side.copy()
        gains = np.bincount(self.owners, np.where(self._cut(side), -self.rough, self.rough))
        doubts = _ROUNDING * np.bincount(self.owners, abs(self.rough))
        waiting = deque(np.flatnonzero(gains > -doubts))
        while waiting:
            v = waiting.popleft()
            edges = np.arange(self.offsets[v], self.offsets[v + 1])
            cut = side[self.ends[edges]] != side[v]
            if self._exceeds(edges[~cut], edges[cut]):
                side[v] = ~side[v]
                waiting.extend(self.ends[edges[cut == (self.rough[edges] > 0)]])
        return side

    def _cut(self, side: np.ndarray) -> np.ndarray:
        return side[self.owners] != side[self.ends]

    def _exceeds(self, some: np.ndarray, others: np.ndarray) -> bool:
        """Whether some edges weigh more than others."""
        terms = np.append(self.rough[some], -self.rough[others])
        lead: Any = terms.sum()
        if abs(lead) > _ROUNDING * abs(terms).sum():
            return lead > 0
        if self.weights.dtype.kind == "f":
            return math.fsum(terms) > 0
        return sum(self.weights[some].tolist()) > sum(self.weights[others].tolist())
